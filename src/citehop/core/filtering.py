"""Filters applied to a passage in hand. They mean the same as they do inside an engine."""

import operator
from collections.abc import Sequence
from typing import Any

from citehop.core.engine import Filter
from citehop.core.records import Passage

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


def _comparable(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    return [item.lower() if isinstance(item, str) else item for item in items if isinstance(item, str | int | float)]
