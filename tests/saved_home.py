"""Fills a home folder with one of each thing that is stored. scripts/save_formats.py keeps the result."""

import json
import sys
from pathlib import Path

from citehop import Agent, Caller, Index, Limits, ScriptedPlanner, evaluate, tool

QUESTION = "How many letters must a password have?"
DOCUMENTS = {
    "rules.md": "# Passwords\n\nA password has at least ten letters.",
    "gear.jsonl": json.dumps({"_id": "tent", "text": "A tent for two.", "price": 90, "groups": ["sales"]}),
}
refunded = []


@tool(idempotency={"key": ["order_id"]})
def refund(order_id: str) -> dict:
    refunded.append(order_id)
    return {"refund_id": f"R-{order_id}"}


def refunding(home, order_id):
    planner = ScriptedPlanner([ScriptedPlanner.call("refund", order_id=order_id)])
    return Agent([Index(home)], [refund], planner=planner, limits=Limits(approval="36500d"))


def nobody_is_there(handoff):
    raise OSError


if __name__ == "__main__":
    home = Path(sys.argv[1])
    (docs := home.parent / "docs").mkdir()
    for name, text in DOCUMENTS.items():
        (docs / name).write_text(text)
    Index(home).sync(docs)
    agent = Agent([Index(home)], on_escalate=nobody_is_there)
    answer = agent.ask(QUESTION, caller=Caller(user="u1"), conversation="c1")
    agent.runs.feedback.add(answer.run_id, right=True, note="Exactly.")
    agent.ask("Who is the chief executive?")
    (known := Path("known.csv")).write_text(f"question,answer,source\n{QUESTION},ten,rules.md\n")
    evaluate(agent, known)
    paying = refunding(home, "A-1")
    paying.approve(paying.ask("Refund A-1."))
    refunding(home, "A-2").ask("Refund A-2.")
