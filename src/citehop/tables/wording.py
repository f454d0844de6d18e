"""A query in plain words, so that an answer can show how its request was read."""

from typing import Any

from citehop.core.tables import Condition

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


def condition_in_words(condition: Condition) -> str:
    values = condition.value if isinstance(condition.value, list) else [condition.value]
    relation = _RELATIONS[condition.op][condition.negated]
    if isinstance(values[0], str) or "year" in condition.field.lower():
        relation = _OF_DATES.get(relation, relation)
    joint = " to " if condition.op == "between" else " or "
    return f"{condition.field} {relation} {joint.join(map(value_in_words, values))}"


def value_in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(value_in_words, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
