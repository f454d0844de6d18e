"""What must hold for any moves, any failures and any edits."""

import asyncio
import json
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st
from stubs import PAGES, StubEngine, answer, call, search

from citehop import Agent, Caller, Index, Limits, Query, ScriptedPlanner, ToolError, tool
from citehop.core.events import Planned, ToolFinished
from citehop.core.state import RunState
from citehop.language.quantities import dates, quantities

ENGINE = StubEngine(results={"rules": ["p2", "p1"], "lock": ["p3"], "down": OSError("refused")})
FATES = st.lists(st.sampled_from(["works", "refuses", "crashes", "hangs"]), max_size=6)
CALLS = st.one_of(
    st.sampled_from(["rules", "lock", "down", "nothing", ""]).map(search),
    st.builds(call, st.sampled_from(["pay", "peek"]), order=st.sampled_from(["A", "B", 7]), note=st.sampled_from("xy")),
    st.builds(call, st.just("lookup"), id=st.sampled_from(["p3", "e1", "p9"])),
    st.just(call("follow_evidence", query="lock", evidence=["e1"])),
    st.just(call("serch_docs")),
    st.just(call("ask_user", question="Which account?")),
)
ANSWERS = st.builds(answer, st.sampled_from([PAGES["p3"], "Unsure."]), st.sampled_from(["p3", "p1", "e1", "e2", "e99"]))
MOVES = st.lists(st.lists(CALLS | ANSWERS, min_size=1, max_size=4), max_size=7)
LIMITS = st.builds(Limits, searches=st.integers(0, 4), steps=st.integers(1, 8), retries=st.integers(0, 2))


@mock.patch("citehop.net.retries._FIRST_BACKOFF", 0)
@settings(max_examples=100)
@given(MOVES, FATES, LIMITS, st.lists(st.booleans(), max_size=4), st.booleans())
def test_any_run_keeps_the_loops_promises(moves, fates, limits, approvals, needs_approval):
    paid, fates, approvals = Counter(), iter(fates), iter(approvals)

    async def act(order, effect):
        fate = next(fates, "works")
        if fate == "refuses":
            raise ToolError("no")
        paid[order] += effect
        if fate == "crashes":
            raise RuntimeError("after the fact")
        await asyncio.sleep(60 * (fate == "hangs"))
        return {"order": order}

    async def pay(order: str, note: str) -> dict:
        return await act(order, 1)

    async def peek(order: str, note: str) -> dict:
        return await act(order, 0) if next(fates, "") != "hangs" else 1 / 0

    writes = {"idempotency": {"key": ["order"]}, "approval": "always" if needs_approval else "never"}
    tools = [tool(pay, timeout=0.02, requires_evidence=False, **writes), tool(peek, timeout=0.02)]
    agent = Agent([ENGINE], tools, planner=ScriptedPlanner(moves), limits=limits, home=False)
    for _ in range(2):
        result = agent.ask("How long am I locked out?")
        while result.pending:
            if result.status == "needs_clarification":
                result = agent.reply(result, "mine")
            else:
                result = agent.approve(result) if next(approvals, True) else agent.deny(result)
        events = agent.runs.events(result.run_id)
        state, finished = RunState.of(events), [event for event in events if isinstance(event, ToolFinished)]
        proposed = [one.id for event in events if isinstance(event, Planned) for one in event.move.calls]
        assert sorted(event.call.id for event in finished) == sorted(set(proposed)) == sorted(proposed)
        assert (len(state.steps) <= limits.steps, result.usage.searches <= limits.searches) == (True, True)
        if result.status == "answered":
            seen = {item.handle: item.text for event in finished for item in event.evidence}
            assert result.citations
            assert all(citation.quote in seen[citation.evidence] for citation in result.citations)
    assert max(paid.values(), default=0) <= 1
    known = {entry.arguments["order"] for entry in agent.runs.ledger.entries() if entry.state in ("done", "unknown")}
    assert known >= set(+paid)


NAMES = st.sampled_from(["a.md", "b.md", "sub/a.md", "r.jsonl", "s.jsonl"])
WORDS = st.lists(st.sampled_from(["tide", "moon", "bread", "\n\n# Salt\n\n"]), min_size=1, max_size=5).map(" ".join)
EDITS = st.lists(
    st.tuples(st.sampled_from(["write", "write", "move", "delete", "sync"]), NAMES, NAMES, WORDS), max_size=12
)


@settings(max_examples=20)
@given(EDITS)
def test_after_any_edits_a_sync_equals_a_clean_build(edits):
    def contents(index):
        index.sync(docs)
        found = asyncio.run(index.search(Query(text="tide moon bread salt", k=200), Caller()))
        stages = [(hit.scores.get("vector"), "keyword" in hit.scores) for hit in found]
        return sorted(
            repr((hit.model_dump(exclude={"scores"}), stage)) for hit, stage in zip(found, stages, strict=True)
        )

    with tempfile.TemporaryDirectory() as folder:
        docs, index = Path(folder, "docs"), Index(Path(folder, "home"))
        (docs / "sub").mkdir(parents=True)
        (docs / "kept.md").write_text("Moon.")
        for number, (action, name, other, text) in enumerate(edits):
            file, target = docs / name, docs / other
            if action == "write":
                rows = [json.dumps({"_id": f"{number}-{n}", "text": text}) for n in range(2)]
                file.write_text("\n".join(rows) if file.suffix == ".jsonl" else text)
            elif action == "move" and file.exists() and file.suffix == target.suffix:
                file.replace(target)
            elif action == "delete":
                file.unlink(missing_ok=True)
            elif action == "sync":
                index.sync(docs)
        assert contents(index) == contents(Index(Path(folder, "clean")))


FIGURES = [
    "1",
    "0",
    "9" * 400,
    ",",
    ".",
    "-",
    "/",
    ":",
    " ",
    "$",
    "%",
    "e",
    "½",
    "٣",
    "²",
    "two",
    "hundred",
    "May",
    "pm",
    "h",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FIGURES) | st.text(max_size=2), max_size=12).map("".join))
def test_no_text_breaks_the_reading_of_figures(text):
    assert all(0 <= quantity.span[0] < quantity.span[1] <= len(text) for quantity in quantities(text))
    assert all(0 <= date.span[0] < date.span[1] <= len(text) for date in dates(text))
