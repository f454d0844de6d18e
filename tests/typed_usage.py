"""Calls as users write them. `make check` holds this file to `mypy --strict`, and a test runs it."""

from citehop import Agent, Answer, Caller, Facet, Filter, Index, Known, Limits, Message, Query
from citehop.extending import Cite, Draft, DraftClaim, Move, Need, NeedStatus, Review, ToolCall, Verdict


def get_stock(product: str) -> int:
    return len(product)


def first_held_tool(answer: Answer) -> str | None:
    return answer.pending["calls"][0]["tool"] if answer.pending else None


def question_asked(answer: Answer) -> str | None:
    return answer.pending["question"] if answer.pending else None


caller = Caller(groups=["staff"])
query = Query(text="tent", filters=[Filter(field="colour", op="in", value=["red", "blue"])])
facet = Facet(field="colour", type="choice", values=["red", "blue"])
known = Known(id="1", question="Why?", answers=["a"], sources=["a.md"], history=[Message(role="user", content="Hm.")])
move = Move(
    calls=[ToolCall(name="search_docs", arguments={"query": "tent"})],
    draft=Draft(claims=[DraftClaim(text="Tents are red.", cites=[Cite(evidence="e1")])], gaps=[]),
)
verdict = Verdict(needs=[NeedStatus(need=Need(id="n2", text="Why?", after=["n1"]), state="open", leads=["e1"])])
review = Review(claims=[], citations=[], gaps=[])
agents = [
    Agent(Index(settings={"index": {"vectors": False}}), get_stock, limits={"approval": "1h"}, home=False),
    Agent(tools=[get_stock], limits=Limits(steps=3)),
]
