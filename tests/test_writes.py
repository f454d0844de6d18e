import asyncio
import time

import pytest
from services import Reply
from stubs import call, results_of, scripted, use

from citehop import Agent, Caller, InputError, ToolError, http_tool, tool
from citehop.store.runs import RunStore

pytestmark = pytest.mark.usefixtures("quick_retries")
PAID = {"id": "R-1"}
FREELY = {"approval": "never", "requires_evidence": False}


def payer(server, header="Idempotency-Key", **idempotency):
    return http_tool(
        "pay",
        method="POST",
        url=f"{server.url}/pay",
        parameters={"order": {"type": "string"}, "cents": {"type": "number"}, "reason": {"default": ""}},
        idempotency={"key": ["order"], "match": ["cents"], "header": header, **idempotency},
        timeout=0.4,
        **FREELY,
    )


def pay(tool, **arguments):
    return use(tool, **{"order": "A", "cents": 5, **arguments}).write.outcome


def keys(server):
    return [seen.headers["Idempotency-Key"] for seen in server.seen]


@pytest.fixture
def ledger(tmp_path):
    return RunStore(tmp_path / "home").ledger


def test_the_intent_is_stored_before_anything_is_sent(service, ledger):
    server = service(lambda seen: {"states": [entry.state for entry in ledger.entries()]})
    assert use(payer(server), order="A", cents=5).write.result == {"states": ["unknown"]}


def test_a_repeat_sends_nothing(service):
    server = service(PAID)
    assert [pay(payer(server), **other) for other in ({}, {"reason": "other", "cents": 5.0, "order": " A"})] == [
        "done",
        "already_done",
    ]
    assert "already made with cents 5" in use(payer(server), order="A", cents=6).error
    assert len(server.seen) == 1
    assert pay(payer(service(PAID))) == "done"  # another origin


@pytest.mark.parametrize("fault", [Reply(status=500), Reply(delay=5), Reply(drop=True)])
def test_an_unknown_outcome_is_retried_with_the_same_key_and_bytes(service, fault):
    server = service(fault, fault, PAID)
    assert [pay(payer(server), reason=reason) for reason in ("first", "reworded")] == ["unknown", "done"]
    assert len(server.seen) == 3
    assert len({(seen.headers["Idempotency-Key"], seen.body) for seen in server.seen}) == 1


@pytest.mark.parametrize("status", [400, 401, 404, 409, 429])
def test_a_refusal_after_an_unknown_outcome_settles_nothing(service, status):
    server = service(Reply(drop=True), Reply(status=status))
    assert [pay(payer(server)), pay(payer(server)), pay(payer(server), cents=6)] == ["unknown", "unknown", "conflict"]
    assert len(set(keys(server))) == 1


@pytest.mark.parametrize("settings", [{"header": None}, {"ttl": 0.2}])
@pytest.mark.parametrize(("happened", "then", "sent"), [(True, "already_done", 1), (False, "done", 2)])
def test_with_no_key_to_rely_on_a_person_settles_it(service, cli, ledger, settings, happened, then, sent):
    server = service(Reply(delay=5), PAID)
    first = use(payer(server, **settings), order="A", cents=5)
    assert f"citehop runs resolve {first.write.key[:12]}" in first.error
    assert (pay(payer(server, **settings)), len(server.seen)) == ("unknown", 1)
    if "ttl" in settings:
        ledger.resolve(first.write.key, happened=happened)
    else:
        assert (
            cli(
                "runs", "resolve", first.write.key[:12], "--done" if happened else "--not-done", "--home", "home"
            ).returncode
            == 0
        )
    assert (pay(payer(server, **settings)), len(server.seen)) == (then, sent)
    with pytest.raises(InputError, match="already settled"):
        ledger.resolve(first.write.key, happened=False)


@pytest.mark.parametrize(("status", "distinct_keys"), [(402, 2), (422, 1)])
def test_a_definite_failure_can_be_tried_again(service, status, distinct_keys):
    server = service(Reply(status=status), PAID)
    assert [pay(payer(server)), pay(payer(server), cents=4)] == ["failed", "done"]
    assert (len(set(keys(server))), server.seen[1].json["cents"]) == (distinct_keys, 4)


def test_a_page_in_place_of_a_receipt_confirms_nothing(service):
    assert pay(payer(service(Reply(b"<html>Sign in</html>")))) == "unknown"
    assert pay(payer(service(Reply(b"", 204)))) == "done"


@pytest.mark.parametrize("by_id", [True, False])
def test_cancelling_releases_the_booking(by_id):
    log = []

    @tool(idempotency={"key": ["room"]}, **FREELY)
    def book(room: str) -> dict:
        log.append("book")
        return {"id": len(log)}

    @tool(releases={"tool": "book", "fields": {"which": "id" if by_id else "room"}}, **FREELY)
    def cancel(which: int | str) -> None:
        log.append("cancel")

    moves = [call("book", room="Focus"), call("book", room="Studio")]
    for booking in (1, 4):
        moves += [call("cancel", which=booking if by_id else "Focus")] * 2 + [call("book", room="Focus")]
    answer = scripted([[*moves, call("book", room="Studio")]], [book, cancel]).ask("Rebook.")
    assert log == ["book", "book", "cancel", "book", "cancel", "book"]
    assert [write.outcome for write in answer.writes].count("already_done") == 3


def test_a_function_is_given_its_key_and_only_tool_error_is_a_definite_failure():
    seen, errors = [], [TimeoutError(), ToolError("Declined.")]

    @tool(idempotency={"key": ["order"], "argument": "key"}, **FREELY)
    def charge(order: str, key: str) -> None:
        seen.append(key)
        if errors:
            raise errors.pop()

    assert "key" not in charge.spec.parameters["properties"]
    assert [use(charge, order="A").write.outcome for _ in range(2)] == ["failed", "done"]
    assert seen[1] == seen[2]
    assert len(seen[1]) == 32


def test_a_completed_write_is_reported_when_the_planner_gives_up(service):
    answer = scripted([call("pay", order="A", cents=5)], [payer(service(PAID))]).ask("Pay.")
    assert answer.text == 'Done: pay(order="A", cents=5)'
    assert answer.writes[0].result == PAID


def test_a_completed_write_is_reported_when_the_planner_crashes(service):
    class Crashing:
        name = "crashing"

        async def plan(self, state, tools):
            if state.steps:
                raise RuntimeError("bug")
            return await scripted([call("pay", order="A", cents=5)], []).runner.parts.planner.plan(state, tools)

    answer = Agent(tools=[payer(service(PAID))], planner=Crashing()).ask("Pay.")
    assert (answer.stop_reason, answer.writes[0].outcome, answer.escalate) == ("model_error", "done", True)


def test_a_cancelled_write_is_an_unknown_outcome(service, ledger):
    server = service(Reply(delay=5))
    agent = scripted([call("pay", order="A", cents=5)], [payer(server)])

    async def cancel_midway():
        run = asyncio.ensure_future(agent.aask("Pay."))
        await asyncio.to_thread(lambda: [time.sleep(0.005) for _ in iter(lambda: bool(server.seen), True)])
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(cancel_midway())
    result = agent.runs.events(agent.runs.find("last").run_id)[-1].result
    assert (result.stop_reason, result.text) == ("cancelled", "Outcome unknown: pay")
    assert [(entry.key, entry.state) for entry in ledger.entries()] == [(result.writes[0].key, "unknown")]


def test_a_search_is_offered_no_write(service):
    server = service(PAID)
    agent = scripted([call("pay", order="A", cents=5)], [payer(server)])
    assert results_of(agent, agent.search("Pay.", caller=Caller()))[0].outcome == "invalid"
    assert not server.seen


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ({"ok": False}, "unknown"),
        ({"error": "no such account"}, "unknown"),
        ({"errors": [{"message": "denied"}], "data": None}, "unknown"),
        ({"success": True, "error": None, "errors": []}, "done"),
    ],
)
def test_a_failure_inside_a_success_confirms_nothing(service, reply, outcome):
    assert pay(payer(service(reply))) == outcome


def test_writes_that_lack_their_key_are_not_taken_for_one(service):
    server = service(PAID)
    result = use(payer(server, key=["reason"], match=[]), order="A", cents=5)
    assert (result.write.outcome, server.seen) == ("failed", [])
    assert "it needs reason" in result.error


def test_one_callers_cancellation_releases_no_other_callers_booking():
    booked = []

    @tool(idempotency={"key": ["slot"]}, bind=["user"], **FREELY)
    def book(slot: str, user: str) -> None:
        booked.append(user)

    @tool(idempotency={"key": ["slot"]}, bind=["user"], releases="book", **FREELY)
    def cancel(slot: str, user: str) -> None: ...

    for name, user in [("book", "x"), ("book", "y"), ("cancel", "x"), ("book", "y"), ("book", "x")]:
        scripted([call(name, slot="yoga")], [book, cancel]).ask("Do it.", caller=Caller(user=user))
    assert booked == ["x", "y", "x"]


@pytest.mark.parametrize(("order", "reported"), [("B", True), ("A", False)])
def test_only_the_same_write_makes_up_for_a_refusal(service, order, reported):
    moves = [call("pay", order="A", cents=9), call("pay", order=order, cents=5)]
    answer = scripted(moves, [payer(service(Reply(status=402), PAID))]).ask("Pay.")
    assert ("Not done: pay" in answer.text) == reported
