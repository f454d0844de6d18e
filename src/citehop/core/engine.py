"""The protocol that a search engine implements."""

from typing import Literal, Protocol, runtime_checkable

from pydantic import JsonValue

from citehop.core.records import Caller, Passage, Record


class Filter(Record):
    """A condition on a typed field. On a list field, it holds if any item meets it."""

    field: str
    op: Literal["eq", "in", "gt", "gte", "lt", "lte"] = "eq"
    value: JsonValue


class Sort(Record):
    field: str
    descending: bool = False


class Query(Record):
    text: str
    k: int = 10
    filters: tuple[Filter, ...] = ()
    sort: Sort | None = None
    mentions: bool = False
    """Return the opening passage of each document whose title occurs in `text`, instead of matching `text`."""


class Capabilities(Record):
    """The parts of a Query that an engine honours beyond `text` and `k`. It is never sent the others."""

    filters: bool = False
    sort: bool = False
    mentions: bool = False


@runtime_checkable
class Engine(Protocol):
    """A source of passages. It returns only what `caller` may see, and raises when it cannot search."""

    name: str
    description: str
    capabilities: Capabilities

    async def search(self, query: Query, caller: Caller) -> list[Passage]:
        """Up to `query.k` passages, best first."""

    async def lookup(self, doc_id: str, caller: Caller) -> list[Passage]:
        """The passages of one document, in order. Empty if it is missing or hidden from the caller."""
