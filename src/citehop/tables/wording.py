"""A query in plain words, so that an answer can show how its request was read."""

from typing import Any

from citehop.core.tables import ROW, Condition, TableQuery
from citehop.tables.measures import measure_of

_RELATIONS = {
    "eq": ("is", "is not"),
    "in": ("is", "is not"),
    "contains": ("has", "does not have"),
    "gt": ("is over", "is at most"),
    "gte": ("is at least", "is under"),
    "lt": ("is under", "is at least"),
    "lte": ("is at most", "is over"),
    "between": ("is from", "is not from"),
}
_OF_DATES = {"is over": "is after", "is under": "is before", "is at least": "is from", "is at most": "is up to"}
_OPERATIONS = {
    "count_distinct": "number of different values of",
    "sum": "sum of",
    "average": "average of",
    "min": "lowest",
    "max": "highest",
    "difference": "difference in",
}


def query_in_words(query: TableQuery) -> str:
    """A noun phrase, such as "the sum of Amount where Region is North"."""
    where = " and ".join(map(condition_in_words, query.filters))
    where = f" where {where}" if where else ""
    if query.operation == "count" or (query.operation == "list" and query.group_by):
        subject = "number of rows"
    elif query.operation == "list":
        subject = query.field or "rows"
    else:
        subject = f"{_OPERATIONS[query.operation]} {query.field}"
    descending = query.sort.descending if query.sort else True
    end, few = "highest" if descending else "lowest", f"{query.limit} " if query.limit != 1 else ""
    if query.group_by and query.limit and not (query.sort and query.sort.field == query.group_by):
        return f"the {few}{query.group_by} with the {end} {subject}{where}"
    if query.group_by:
        return f"the {subject} for each {query.group_by}{where}"
    if not query.limit:
        return f"the {subject}{where}" + (f", from the {end} {query.sort.field}" if query.sort else "")
    rows = "row" if query.limit == 1 else "rows"
    lead = "the" if subject == "rows" else f"the {subject} in the"
    if not query.sort or query.sort.field == ROW:
        return f"{lead} {'last' if query.sort and descending else 'first'} {few}{rows}{where}"
    return f"{lead} {few}{rows} with the {end} {query.sort.field}{where}"


def condition_in_words(condition: Condition) -> str:
    values = condition.value if isinstance(condition.value, list) else [condition.value]
    if isinstance(condition.value, bool):
        return f"{condition.field} is {value_in_words(condition.value != condition.negated)}"
    relation = _RELATIONS[condition.op][condition.negated]
    if any(map(_is_date, values)) or ("year" in condition.field.lower() and len(str(values[0])) == 4):
        relation = _OF_DATES.get(relation, relation)
    joint = " to " if condition.op == "between" else " or "
    field = "the row's number" if condition.field == ROW else condition.field
    return f"{field} {relation} {joint.join(map(value_in_words, values))}"


def _is_date(value: Any) -> bool:
    return isinstance(value, str) and measure_of([value]) == "day"


def value_in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(value_in_words, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
