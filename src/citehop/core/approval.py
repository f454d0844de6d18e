"""Who may call a tool, and what must come first."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from citehop.core.records import Caller, Evidence

Ruling = Literal["allow", "ask", "deny"]


@dataclass(frozen=True)
class Proposal:
    """A call that a planner wants made, as an approval rule sees it."""

    tool: str
    arguments: dict[str, JsonValue]
    caller: Caller
    evidence: tuple[Evidence, ...]
    records: dict[str, JsonValue]
    """By tool: its latest record in this run, of those whose call agrees with this one on every shared argument."""


Rule = Callable[[Proposal], Ruling | Awaitable[Ruling]]


@dataclass(frozen=True)
class Guard:
    rule: Rule | None = None
    """With none, every call is allowed."""
    requires_evidence: bool = False
    groups: tuple[str, ...] = ()
    """With any, only callers in one of them are offered the tool."""

    def admits(self, caller: Caller) -> bool:
        return not self.groups or bool(set(self.groups) & set(caller.groups))
