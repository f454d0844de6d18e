"""Claims that a record's date falls inside or outside a period. Entailment models cannot count days."""

import re
from collections.abc import Sequence
from datetime import date

from citehop.judge.checks.attribution import nearest_named
from citehop.judge.checks.records import Field
from citehop.ranking.profiles import roots
from citehop.text.quantities import dates, quantities
from citehop.text.sentences import sentences
from citehop.text.terms import NEGATION

_DAY = 86400
_SIDE = re.compile(r"\b(?:(?P<inside>inside|within)|outside|past|beyond)\b", re.IGNORECASE)
_ALLOWED = re.compile(r"\b(?:can(?:not|['’]t)?|eligible|qualif(?:y|ies))\b", re.IGNORECASE)
_DEADLINE = re.compile(r"\bwithin \S+ (?:\w+ )?\w+", re.IGNORECASE)
Period = tuple[str, float]


def window_holds(claim: str, fields: Sequence[Field], policy: str, today: date) -> bool | None:
    """None unless the claim places one of the record's dates against one period that the policy states."""
    if side := _SIDE.search(claim):
        stated = _periods(policy)
        periods = _periods(claim[side.end() :]) or _deadlines(claim, policy) or stated
        inside = bool(side["inside"]) != _negated(claim, side)
    elif side := _ALLOWED.search(claim):
        periods = stated = _deadlines(claim[side.end() :], policy)
        inside = not _negated(claim, side)
    else:
        return None
    dated = [(f.name, day) for f in fields if isinstance(f.value, str) for d in dates(f.value) if (day := d.exact)]
    elapsed = next((q for q in quantities(claim[: side.start()]) if q.dimension in ("time", "months")), None)
    meant = nearest_named(claim, elapsed.span[0] if elapsed else side.start(), [name for name, _ in dated])
    days = {dated[at][1] for at in meant}
    if len(periods) != 1 or not periods <= stated or len(days) != 1:
        return None
    is_inside = _is_inside(min(days), min(periods), today)
    if side.re is _ALLOWED and not elapsed:
        # With no days counted, what is allowed or refused may rest on something else. Only lateness is certain.
        return False if inside and not is_inside else None
    return inside == is_inside


def _periods(text: str) -> set[Period]:
    found = quantities(text)
    return {
        (q.dimension, q.value) for q in found if q.dimension == "months" or (q.dimension == "time" and q.value >= _DAY)
    }


def _deadlines(subject: str, policy: str) -> set[Period]:
    """Those that the policy sets in its sentences on this subject."""
    rules = (sentence for sentence in sentences(policy) if roots(subject) & roots(sentence))
    return {period for rule in rules for deadline in _DEADLINE.findall(rule) for period in _periods(deadline)}


def _negated(claim: str, side: re.Match[str]) -> bool:
    return bool(NEGATION.search(claim[max(side.start() - 16, 0) : side.end() + 4]))


def _is_inside(day: date, period: Period, today: date) -> bool:
    dimension, length = period
    if dimension == "time":
        return (today - day).days * _DAY <= length
    return (12 * (today.year - day.year) + today.month - day.month, today.day) <= (length, day.day)
