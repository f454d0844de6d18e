"""Typed filters, sorting and facets, meaning what they do on the embedded index."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from citehop.core.engine import LONGEST_CHOICE, MOST_CHOICES, Facet, Filter, Sort
from citehop.core.errors import SourceError
from citehop.engines.opensearch.cluster import Json
from citehop.engines.opensearch.layout import Column, Layout, any_of

_MOST_FACETS = 100


def conditions(layout: Layout, filters: Sequence[Filter]) -> list[Json]:
    """A value of the wrong type, or a field that is not there, matches nothing."""
    clauses = []
    for condition in filters:
        values = condition.value if isinstance(condition.value, list) else [condition.value]
        op = "eq" if condition.op == "in" else condition.op
        pairs = [(column, value) for column in layout.columns(condition.field) for value in values]
        clauses.append(any_of([clause for column, value in pairs if (clause := _clause(column, op, value))]))
    return clauses


def _clause(column: Column, op: str, value: Any) -> Json | None:
    if not isinstance(value, str | int | float) or isinstance(value, str) != (column.kind in ("choice", "date")):
        return None
    if column.is_keyword and op == "eq":
        # The engine's own folding covers ASCII alone.
        spellings = [value] if str(value).isascii() else sorted({f(str(value)) for f in (str, str.lower, str.title)})
        return any_of([{"term": {column.path: {"value": one, "case_insensitive": True}}} for one in spellings])
    if column.kind == "boolean":
        return {"term": {column.path: bool(value)}} if op == "eq" and value in (0, 1) else None
    value = int(value) if isinstance(value, bool) else value
    bounds = {"gte": value, "lte": value} if op == "eq" else {op: value}
    if column.kind == "date" and not column.is_keyword:
        try:
            datetime.fromisoformat(str(value))  # or the engine would take it for date arithmetic
        except ValueError:
            return None
        bounds["format"] = "strict_date_optional_time"
    return {"range": {column.path: bounds}}


def ordering(layout: Layout, sort: Sort | None) -> list[Any]:
    columns = sorted(layout.columns(sort.field), key=lambda column: column.kind != "number") if sort else []
    direction = "desc" if sort and sort.descending else "asc"
    return [{column.path: {"order": direction, "missing": "_last"}} for column in columns] + layout.order


def aggregations(layout: Layout) -> Json:
    asked: Json = {}
    for field in layout.offered[:_MOST_FACETS]:
        for column in layout.columns(field):
            values = {"values": {"terms": {"field": column.path, "size": MOST_CHOICES + 1}}}
            inner = {"aggs": values} if column.kind == "choice" else {}
            asked[_name(column)] = {"filter": {"exists": {"field": column.path}}, **inner}
    return asked


def facets_from(layout: Layout, counted: Json) -> list[Facet]:
    """A field has the type that most of its values have. Text is a choice if it has few values, all short."""
    facets = []
    for field in layout.offered[:_MOST_FACETS]:
        if not (columns := layout.columns(field)):
            continue
        if any(_name(column) not in counted for column in columns):
            raise SourceError("its reply lacks the counts that were asked for")
        column = max(columns, key=lambda column: counted[_name(column)]["doc_count"])
        found = counted[_name(column)]
        values = sorted((bucket["key"] for bucket in found.get("values", {}).get("buckets", ())), key=str.lower)
        if found["doc_count"] and len(values) <= MOST_CHOICES and all(len(one) <= LONGEST_CHOICE for one in values):
            distinct = {value.lower(): value for value in values}
            facets.append(Facet(field=field, type=column.kind, values=tuple(distinct.values())))
    return facets


def _name(column: Column) -> str:
    """An aggregation's name cannot hold every sign that a field's can."""
    return column.path.encode().hex()
