"""Filters and sorting applied to passages in hand. They mean the same as they do inside an engine."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from citehop.core.engine import Filter, Sort
from citehop.core.records import Passage

P = TypeVar("P", bound=Passage)

_OPERATORS = {
    "eq": operator.eq,
    "in": operator.eq,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


def passes(passage: Passage, filters: Sequence[Filter]) -> bool:
    return all(
        any(
            isinstance(ours, str) == isinstance(theirs, str) and _OPERATORS[condition.op](ours, theirs)
            for ours in _comparable(passage.fields.get(condition.field))
            for theirs in _comparable(condition.value)
        )
        for condition in filters
    )


def in_order(passages: Sequence[P], sort: Sort) -> list[P]:
    """Those that lack the field come last."""
    valued = [(values[0], p) for p in passages if (values := _comparable(p.fields.get(sort.field)))]
    valued.sort(key=lambda pair: (isinstance(pair[0], str) != sort.descending, pair[0]), reverse=sort.descending)
    return [p for _, p in valued] + [p for p in passages if not _comparable(p.fields.get(sort.field))]


def with_places_kept(passages: Sequence[P], place: Callable[[P], tuple[Hashable, float] | None]) -> list[P]:
    """Passages with a `place` in one list swap positions until they are in that list's order. The rest stay put."""
    lists: dict[Hashable, list[tuple[float, int]]] = {}
    for position, passage in enumerate(passages):
        if found := place(passage):
            lists.setdefault(found[0], []).append((found[1], position))
    moved = {
        to: origin for members in lists.values() for (_, to), (_, origin) in zip(members, sorted(members), strict=True)
    }
    return [passages[moved.get(position, position)] for position in range(len(passages))]


def _comparable(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    return [item.lower() if isinstance(item, str) else item for item in items if isinstance(item, str | int | float)]
