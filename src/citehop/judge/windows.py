"""Claims that a record's date falls inside or outside a period. Entailment models cannot count days."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from citehop.judge.records import Field
from citehop.language.quantities import dates, quantities
from citehop.language.terms import NEGATION, term_set

_DAY = 86400
_SIDE = re.compile(r"\b(?:(?P<inside>inside|within)|outside|past|beyond)\b", re.IGNORECASE)


def window_holds(claim: str, fields: Sequence[Field], policy: str, today: date) -> bool | None:
    """None unless the claim places one of the record's dates against one period that the policy states."""
    if not (side := _SIDE.search(claim)):
        return None
    stated = {quantity.value for quantity in quantities(policy) if quantity.dimension == "time"}
    periods = {q.value for q in quantities(claim[side.end() :]) if q.dimension == "time"} or stated
    days = []
    for field in fields:
        for day in dates(field.stated) if isinstance(field.value, str) else ():
            with suppress(ValueError):
                days.append((field, (today - date(day.year, day.month, day.day)).days))
    named = (
        [elapsed for field, elapsed in days if term_set(field.name) & term_set(claim) - term_set("date order")]
        or [elapsed for field, elapsed in days if term_set(field.name) & term_set(claim)]
        or [elapsed for _, elapsed in days]
    )
    if len(periods) != 1 or not periods <= stated or len(set(named)) != 1 or min(periods) < _DAY:
        return None
    inside = bool(side["inside"]) != bool(NEGATION.search(claim[max(side.start() - 16, 0) : side.start()]))
    return inside == (named[0] * _DAY <= min(periods))
