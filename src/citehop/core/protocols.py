"""The three parts that the harness drives: tools, a planner and a judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from citehop.core.moves import Draft, Move, Need
from citehop.core.records import Passage, Record
from citehop.core.results import Write
from citehop.core.state import RunState
from citehop.core.tables import Reading
from citehop.core.verdicts import Review, Verdict


def object_schema(required: Sequence[str], /, **properties: Any) -> dict[str, Any]:
    """JSON Schema for an object with these properties and no others."""
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any]
    """JSON Schema. The harness validates every call against it."""
    is_search: bool = False
    """Whether a call counts against the search limit."""
    is_control: bool = False
    """It speaks to the harness, and returns no evidence."""
    is_write: bool = False
    """It changes something outside the run."""
    sources: dict[str, str] = {}
    """What each value of its `source` argument holds, to route by."""
    guarded_sources: tuple[str, ...] = ()
    """Those that may need permission, and so are searched only when `source` names them."""
    timeout: float = 30


@dataclass(frozen=True)
class ToolOutput:
    found: Sequence[Passage] = ()
    candidates: Sequence[Passage] = ()
    engine_queries: int = 0
    warning: str | None = None
    """A failure that left a result all the same, such as one source of several being down."""
    followed: Sequence[str] = ()
    needs: Sequence[Need] = ()
    tools: Sequence[str] = ()
    question: str | None = None
    """For the user. The run pauses here, to wait for the reply."""
    write: Write | None = None
    advice: str = ""
    """What a planner should do about `warning`."""
    respelled: str | None = None
    reading: Reading | None = None


@runtime_checkable
class Tool(Protocol):
    spec: ToolSpec

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput: ...


class Planner(Protocol):
    """Keeps nothing between turns: all that it knows is in `state`, so one planner serves any number of runs."""

    name: str

    async def plan(self, state: RunState, tools: Sequence[ToolSpec]) -> Move: ...


class Judge(Protocol):
    async def assess(self, state: RunState) -> Verdict:
        """Which needs does the evidence cover?"""

    async def review(self, draft: Draft, state: RunState) -> Review:
        """Does this answer stand on the evidence?"""
