"""A typed query over the rows of one table. It has fixed parameters, and there is no query language."""

from typing import Literal

from pydantic import JsonValue

from citehop.core.engine import Sort
from citehop.core.records import Many, Record

ROW = "#"
"""A column that every table has: the row's position, from 1."""

Operation = Literal["list", "count", "count_distinct", "sum", "average", "min", "max", "difference"]
"""`difference` is the largest value less the smallest."""


class Condition(Record):
    """It holds if any item of the cell meets it. An empty cell meets neither it nor its negation."""

    field: str
    op: Literal["eq", "in", "contains", "gt", "gte", "lt", "lte", "between"] = "eq"
    """`contains` looks for whole words. `between` takes two values, and includes both."""
    value: JsonValue
    negated: bool = False


class TableQuery(Record):
    filters: Many[Condition] = ()
    operation: Operation = "list"
    field: str | None = None
    """What is summed, averaged or listed."""
    group_by: str | None = None
    sort: Sort | None = None
    """Groups are ordered by their result, unless this names `group_by`."""
    limit: int | None = None
    """Rows that tie with the last one are kept too."""
