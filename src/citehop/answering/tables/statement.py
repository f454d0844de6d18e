"""A query's result in sentences: how the request was read, what came of it, and from how many rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from citehop.core.tables import TableQuery
from citehop.tables.wording import query_in_words, value_in_words
from citehop.text.excerpts import inert


def statement_of(query: TableQuery, data: Mapping[str, Any], notes: Sequence[str], rows_shown: int) -> str:
    result, asked = data["result"], ", ".join([query_in_words(query), *notes])
    asked = f"{asked[0].upper()}{asked[1:]}"
    sentences = [*_extent(data, rows_shown)]
    if not query.group_by or not result or (query.limit and len(result) == 1):
        return inert(" ".join([f"{asked}: {_listed(result, data)}.", *sentences]))
    measure = query.operation.replace("_", " ") + f" of {query.field}" if query.field else "count"
    rows = [(query.group_by, measure), *((value_in_words(group["name"]), _figure(group["value"])) for group in result)]
    lines = ["| " + " | ".join(inert(cell).replace("|", "\\|") for cell in row) + " |" for row in rows]
    more = [f"{data['results_left_out']:,} more are left out."] if "results_left_out" in data else []
    return "\n".join([inert(" ".join([f"{asked}.", *sentences, *more])), "", lines[0], "|---|---|", *lines[1:]])


def _listed(result: Any, data: Mapping[str, Any]) -> str:
    if not isinstance(result, list):
        return _figure(result)
    items = [f"{value_in_words(i['name'])}, with {_figure(i['value'])}" if isinstance(i, dict) else i for i in result]
    items = list(dict.fromkeys(items))
    more = f", and {data['results_left_out']:,} more" if "results_left_out" in data else ""
    return ("; " if any("," in item for item in items) else ", ").join(items).rstrip(".") + more or "none"


def _figure(value: Any) -> str:
    """Years and other short figures have no separator."""
    if value is None:
        return "none"
    return f"{value:,}" if type(value) in (int, float) and abs(value) >= 10_000 else value_in_words(value)


def _extent(data: Mapping[str, Any], rows_shown: int) -> list[str]:
    matched, size = data["rows_matched"], data["rows_in_table"]
    some = "all" if matched == size > 1 else f"{matched:,} of the"
    shown = f"; the first {rows_shown} follow" if 0 < rows_shown < matched else ""
    said = [f"That is from {some} {size:,} {'row' if size == 1 else 'rows'} of {data['table']}{shown}."]
    return said + ["The source may have more rows, so this may be incomplete."] * (not data["complete"])
