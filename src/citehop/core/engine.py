"""The protocol that a search engine implements."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, Protocol, runtime_checkable

from pydantic import JsonValue

from citehop.core.errors import InputError, SourceError
from citehop.core.records import Caller, Many, Passage, Record

MOST_CHOICES = 60
LONGEST_CHOICE = 80
MOST_FILTERS = 200


class Filter(Record):
    """A condition on a typed field. On a list field, it holds if any item meets it."""

    field: str
    op: Literal["eq", "in", "gt", "gte", "lt", "lte"] = "eq"
    value: JsonValue


def check_filter_count(filters: Sequence[Filter]) -> None:
    if len(filters) > MOST_FILTERS:
        raise InputError(
            f"There are {len(filters):,} filters, and the limit is {MOST_FILTERS}. "
            'To allow any of many values, give one filter with op="in" and a list.'
        )


class Sort(Record):
    field: str
    descending: bool = False


class Query(Record):
    text: str
    """Blank lists whatever meets the filters."""
    k: int = 10
    filters: Many[Filter] = ()
    sort: Sort | None = None
    since: date | None = None
    """Documents dated before this day will be dropped, so an engine may as well leave them out."""
    mentions: bool = False
    """Return the opening passage of each document whose title occurs in `text`, instead of matching `text`."""
    fuzzy: bool = False
    """`text` may be misspelt: return passages that have a word within two edits of one of its words."""


class Capabilities(Record):
    """The parts of a Query that an engine honours beyond `text` and `k`. It is never sent the others."""

    filters: bool = False
    sort: bool = False
    mentions: bool = False
    fuzzy: bool = False
    lookup: bool = True
    """False where `lookup` cannot tell whether a document exists."""
    ranked: bool = False
    """Its own order is to be kept, and not reranked."""


class Facet(Record):
    """A typed field to filter or sort by, as one caller may see it."""

    field: str
    type: Literal["choice", "boolean", "number", "date"]
    values: Many[str] = ()
    """Of a choice: all of them, and at most MOST_CHOICES."""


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


@runtime_checkable
class Faceted(Protocol):
    """An engine whose fields the search tool offers as filters."""

    async def facets(self, caller: Caller, filters: Sequence[Filter]) -> list[Facet]:
        """Only from documents that the caller may see and that meet `filters`."""


class PartialResults(SourceError):
    """Raise this from `search` when only part of the engine answered. Its hits are used, and the fault is reported."""

    def __init__(self, message: str, hits: list[Passage]) -> None:
        super().__init__(message)
        self.hits = hits
