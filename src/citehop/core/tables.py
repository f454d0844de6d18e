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


class Constraint(Record):
    """One thing that a request asks of a record."""

    text: str
    """In the request's own words."""
    need: str = ""
    """With the kind of record, so that it can be searched for, or named as a gap."""
    kind: Literal["field", "tag", "name", "topic", "feature", "audience", "order"]
    """A record that lacks a tag may still deserve it. The four after that are looked for in its prose."""
    conditions: Many[Condition] = ()
    any_of: bool = False
    """One of the conditions is enough."""
    of_a_list: bool = False
    sought: str = ""
    role: str = ""
    """How a name must be involved, as in "directed"."""
    negated: bool = False


class Hop(Record):
    """How a description in a request was put to a name."""

    phrase: str
    name: str
    source: str
    doc_id: str | None
    quote: str = ""
    """The sentence of that record which shows it, unless a field does."""


class Reading(Record):
    """A request for records, as it was understood. With no `source`, it was found not to be one."""

    constraints: Many[Constraint] = ()
    noun: str = ""
    several: bool = False
    """It asks for all that there are, and not for one."""
    sort: Sort | None = None
    limit: int | None = None
    asked: str = ""
    """The question, with the record's title in it, where something is asked of one record."""
    attribute: str = ""
    """The words of that question which say what."""
    hops: Many[Hop] = ()
    source: str = ""
    rows: int = 0
    """How many records it was run over."""
    complete: bool = False
    """Those were all that could match."""
    met: int = 0
    undecided: int = 0
    """How many of them meet it, and how many more might."""


class RecordRules(Record):
    """What the application has said about its records."""

    meanings: dict[str, Many[Condition]] = {}
    keys: Many[str] = ()
