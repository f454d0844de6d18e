"""Typed fields as arguments of the search tool: fixed choices, booleans and ranges, and never a query language."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from typing import Any

from citehop.core.engine import MOST_CHOICES, Facet, Filter, Sort
from citehop.core.protocols import object_schema

MOST_FIELDS = 24


class Filters:
    def __init__(self, facets: Iterable[Facet] = ()) -> None:
        """Sources that share a field share its filter."""
        by_field: dict[str, Facet] = {}
        for facet in facets:
            known = by_field.setdefault(facet.field, facet)
            by_field[facet.field] = known.model_copy(update={"values": tuple(sorted({*known.values, *facet.values}))})
        self._facets: dict[str, Facet] = {}
        for facet in [facet for facet in by_field.values() if len(facet.values) <= MOST_CHOICES][:MOST_FIELDS]:
            name = re.sub(r"[^A-Za-z0-9_.-]+", "_", facet.field).strip("_")[:60] or "field"  # as model APIs demand
            self._facets[f"{name}_{len(self._facets)}" if name in self._facets else name] = facet

    def __bool__(self) -> bool:
        return bool(self._facets)

    @property
    def properties(self) -> dict[str, Any]:
        schemas = {name: _schema(facet, name) for name, facet in self._facets.items()}
        properties = {"filters": object_schema([], **schemas)} if schemas else {}
        if sortable := [name for name, facet in self._facets.items() if facet.type in ("number", "date")]:
            properties["sort"] = object_schema(["by"], by={"enum": sortable}, descending={"type": "boolean"})
        return properties

    def read(self, arguments: Mapping[str, Any]) -> tuple[tuple[Filter, ...], Sort | None]:
        """From arguments that are valid by `properties`."""
        given, order = arguments.get("filters", {}), arguments.get("sort")
        filters = tuple(found for name, value in given.items() for found in _filters(self._facets[name], value))
        if not order:
            return filters, None
        return filters, Sort(field=self._facets[order["by"]].field, descending=order.get("descending", False))


def _schema(facet: Facet, name: str) -> dict[str, Any]:
    called = {} if name == facet.field else {"title": facet.field[:80]}
    if facet.type == "choice":
        return called | {"type": "array", "items": {"enum": list(facet.values)}, "description": "Any of these"}
    if facet.type == "boolean":
        return called | {"type": "boolean"}
    bound = {"type": "number"} if facet.type == "number" else {"type": "string", "format": "date"}
    return called | object_schema([], min=bound, max=bound)


def _filters(facet: Facet, value: Any) -> Iterator[Filter]:
    if not isinstance(value, dict):
        if value != []:
            yield Filter(field=facet.field, op="in" if isinstance(value, list) else "eq", value=value)
        return
    if "min" in value:
        yield Filter(field=facet.field, op="gte", value=value["min"])
    if "max" in value and facet.type == "number":
        yield Filter(field=facet.field, op="lte", value=value["max"])
    elif "max" in value and (last := date.fromisoformat(value["max"])) < date.max:  # to the end of that day
        yield Filter(field=facet.field, op="lt", value=str(last + timedelta(days=1)))
