"""Starts the order service on loopback, and works through five support requests."""

import os
import secrets
import tempfile
from pathlib import Path

from service import OrderService, serving

from citehop import Agent, Answer, Caller, Index, ScriptedPlanner, Settings

HERE = Path(__file__).parent
CUSTOMER = Caller(user="c-17", values={"customer_id": "c-17", "ticket_id": "T-1"})


def refund_script(order_id: str, amount_cents: int, reason: str) -> ScriptedPlanner:
    call = ScriptedPlanner.call
    return ScriptedPlanner(
        [
            [call("get_order", order_id=order_id), call("ask_docs", question="How long can an order be refunded?")],
            call("issue_refund", order_id=order_id, amount_cents=amount_cents, reason=reason),
            ScriptedPlanner.answer(f"Order {order_id} has been refunded.", "e4"),
        ]
    )


def report(answer: Answer, service: OrderService) -> Answer:
    writes = "".join(f" · {write.tool}: {write.outcome}" for write in answer.writes)
    print(f"{answer.text}\n  {answer.status}{writes} · refunds at the service: {len(service.refunds)}")
    return answer


def main(home: str, service: OrderService) -> None:
    index, settings = Index(home), Settings.load(HERE / "citehop.toml")
    index.sync(HERE / "docs")
    ask_docs = Agent([index]).as_tool()

    def scripted(title: str, order_id: str, amount_cents: int, reason: str) -> tuple[Agent, Answer]:
        print(f"\n# {title} (scripted planner, not a model)")
        agent = Agent([index], [ask_docs], settings=settings, planner=refund_script(order_id, amount_cents, reason))
        return agent, report(agent.ask(f"Please refund order {order_id}.", caller=CUSTOMER), service)

    print("# A policy and a live record together (builtin planner)")
    question = "What is the status of order A-1002, and how much does express delivery cost?"
    report(Agent([index], settings=settings).ask(question, caller=CUSTOMER), service)
    scripted("A $25 refund, which the rule lets through", "A-1002", 2500, "arrived broken")
    scripted("The same refund again, in other words", "A-1002", 2500, "it was damaged")
    scripted("The same refund with another amount", "A-1002", 2000, "a part was missing")
    agent, waiting = scripted("A $180 refund, which needs a person", "A-1003", 18000, "wrong colour")
    print("  Approving it. The service commits the refund and then hangs, so it is sent again with the same key.")
    service.hangs = 1
    report(agent.approve(waiting, by="team lead"), service)


if __name__ == "__main__":
    orders = OrderService(token=secrets.token_hex(16))
    with serving(orders) as url, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(ORDERS_URL=url, ORDERS_TOKEN=orders.token)
        main(folder, orders)
