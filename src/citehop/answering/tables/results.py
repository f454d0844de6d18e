"""A query's result as evidence: one record that states it, and then the first rows that it rests on."""

import json
from collections.abc import Mapping
from typing import Any

from citehop.core.records import Evidence, Passage
from citehop.core.tables import TableQuery
from citehop.tables.columns import Column
from citehop.tables.running import Outcome, run_query
from citehop.tables.table import Table
from citehop.tables.wording import query_in_words, value_in_words

_ROWS_CITED = 10
_ROWS_OF_A_FIGURE = 5
_MOST_LISTED = 100
_MOST_RANGES = 30
_DECIMALS = 4


def result_of(table: Table, query: TableQuery, scores: Mapping[str, float] | None = None) -> list[Passage]:
    outcome = run_query(table, query)
    result, count = _result(table, query, outcome)
    data = {
        "table": table.name,
        "read_as": query_in_words(query),
        "result": result,
        **({"results_left_out": count - _MOST_LISTED} if count > _MOST_LISTED else {}),
        "rows_matched": len(outcome.rows),
        "rows_in_table": table.size,
        "rows": _ranges(sorted(set(outcome.rows.tolist()))),
        "complete": table.complete,
        "query": query.model_dump(mode="json", exclude_defaults=True),
    }
    is_listing = query.operation == "list" and not query.group_by
    cited = outcome.rows[: _ROWS_CITED if is_listing or len(outcome.rows) <= _ROWS_CITED else _ROWS_OF_A_FIGURE]
    rows = [table.passage(row) for row in dict.fromkeys(cited.tolist())]
    record = Evidence(
        handle="",
        source=table.source,
        title=table.name,
        text=json.dumps(data, ensure_ascii=False),
        data=data,
        stale=bool(table.size) and table.passage(0).stale,
        scores={"rows_matched": len(outcome.rows), **(scores or {})},
    )
    return [record, *rows]


def _result(table: Table, query: TableQuery, outcome: Outcome) -> tuple[Any, int]:
    """With how many items it has in all."""
    if query.group_by:
        groups = [{"name": name, "value": _rounded(value)} for name, value in outcome.groups[:_MOST_LISTED]]
        return groups, len(outcome.groups)
    if query.operation != "list":
        return _rounded(outcome.value), 1
    column = table.column(query.field) if query.field else naming_column(table)
    cells = (column.cell(row) for row in outcome.rows[:_MOST_LISTED].tolist())
    return [value_in_words(cell) for cell in cells if cell not in (None, "", [])], len(outcome.rows)


def naming_column(table: Table) -> Column:
    """The one by which a person would call a row: the first of text whose values mostly differ."""
    for name in table.cells:
        column = table.column(name)
        if column.kind == "text" and not column.measure and len(column.shown) > 0.7 * table.size:
            return column
    return table.column(next(iter(table.cells)))


def _rounded(value: Any) -> Any:
    return round(value, _DECIMALS) if isinstance(value, float) and abs(value) >= 1 else value


def _ranges(rows: list[int]) -> str:
    """Such as "1-4, 9", counted from 1."""
    runs: list[list[int]] = []
    for row in rows:
        if runs and runs[-1][1] == row:
            runs[-1][1] = row + 1
        elif len(runs) == _MOST_RANGES:
            return f"{_written(runs)}, …"
        else:
            runs.append([row + 1, row + 1])
    return _written(runs)


def _written(runs: list[list[int]]) -> str:
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
