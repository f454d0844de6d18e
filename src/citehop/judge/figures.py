"""Whether a claim's numbers and dates agree with its evidence, as they stand or by plain arithmetic."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import combinations

from citehop.language.quantities import Date, Quantity, dates, quantities

_MONEY = ("dollar", "euro", "pound", "yen")
_DAY = 86400
_MOST_OPERANDS = 10
_ROUGHLY = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost|some|circa) $|~$", re.IGNORECASE)
_BOUND = re.compile(r"\b(?:(over|above|more than|at least)|under|below|less than|fewer than) $", re.IGNORECASE)
_SUM = re.compile(r"\b(?:total\w*|in all|altogether|together|combined|sum|plus|comes? to)\b", re.IGNORECASE)
_DIFFERENCE = re.compile(
    r"\b(?:\w+er than|more|less|fewer|extra|difference|apart|left|remain\w+|sav\w+|later|earlier)\b", re.IGNORECASE
)
_ELAPSED = re.compile(
    r"\b(?:ago|since|old|aged?|after|before|later|earlier|left|remain\w+|until|ends?|expires?|due|in \d+)\b",
    re.IGNORECASE,
)
_RATE = re.compile(r"\b(?:per|each|every|an? (?:hour|day|night|week|month|year))\b|/", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^[ \t]*\d{1,3}[.)] ", re.MULTILINE)


@dataclass
class FigureCheck:
    wrong: list[str] = field(default_factory=list)
    stated: list[Quantity] = field(default_factory=list)
    """Of the evidence's own quantities, those that the claim repeats."""
    derived: list[str] = field(default_factory=list)


def same_amount(first: Quantity, second: Quantity, tolerance: float = 1e-9) -> bool:
    """Equal once units are converted. A bare number matches the same number with any unit."""
    if not first.dimension or not second.dimension:
        return math.isclose(first.written, second.written, rel_tol=tolerance)
    scales = {(money, "cent"): 100.0 for money in _MONEY} | {("cent", money): 0.01 for money in _MONEY}
    scale = 1 if first.dimension == second.dimension else scales.get((first.dimension, second.dimension))
    return scale is not None and math.isclose(first.value * scale, second.value, rel_tol=tolerance)


def check_figures(claim: str, evidence: str, question: str, today: date) -> FigureCheck:
    """The question's own figures may be repeated and computed with. Whether they are then true is not settled here."""
    claim = _LIST_NUMBER.sub(lambda match: " " * len(match[0]), claim)
    known, given = quantities(evidence), quantities(question)
    known_dates = [*dates(evidence), *dates(question)]
    years = [Quantity(found.year, "", found.year, found.span) for found in known_dates]
    result = FigureCheck()
    for figure in quantities(claim):
        before = claim[: figure.span[0]]
        tolerance = _rounding(figure, claim) if not _ROUGHLY.search(before) else max(_rounding(figure, claim), 0.05)
        if matches := [other for other in known if same_amount(figure, other, tolerance)]:
            result.stated += matches
        elif any(same_amount(figure, other) for other in (*given, *years)):
            continue
        elif _bounded(figure, before, known) or any(
            same_amount(figure, other, max(tolerance, 1e-4))
            for other in _derivable(claim, known, given, known_dates, evidence, today)
        ):
            result.derived.append(claim[slice(*figure.span)])
        else:
            result.wrong.append(claim[slice(*figure.span)])
    priced = any(figure.dimension in _MONEY for text in result.derived for figure in quantities(text))
    if priced and len(result.wrong) == 1 and _RATE.search(evidence) and _is_count(quantities(result.wrong[0])):
        result.derived.append(result.wrong.pop())  # the "three hours" that a rate was multiplied by
    for stated in (found for found in dates(claim) if found.month):
        if not any(_within(stated, other) for other in known_dates):
            reachable = any(_within(stated, other) for other in _derivable_dates(known_dates, known, today))
            (result.derived if reachable else result.wrong).append(claim[slice(*stated.span)])
    return result


def _is_count(figures: Sequence[Quantity]) -> bool:
    return all(figure.dimension not in (*_MONEY, "cent", "percent") for figure in figures)


def _rounding(figure: Quantity, claim: str) -> float:
    """ "2.5 million" stands for anything that rounds to it."""
    scaled = re.search(r"(\d+)(?:\.(\d+))? [mbt]r?illion", claim[slice(*figure.span)])
    return 0.5 / int(scaled[1] + (scaled[2] or "")) if scaled and int(scaled[1]) else 1e-9


def _bounded(figure: Quantity, before: str, known: Sequence[Quantity]) -> bool:
    """ "Over 200" for 230. Only near bounds count, since any far one is true of some number."""
    if not (bound := _BOUND.search(before)) or not figure.value:
        return False
    ratios = [other.value / figure.value for other in known if other.dimension == figure.dimension]
    return any(1 < ratio < 1.25 if bound[1] else 0.8 < ratio < 1 for ratio in ratios)


def _derivable(
    claim: str, known: Sequence[Quantity], given: Sequence[Quantity], days: Sequence[Date], evidence: str, today: date
) -> Iterator[Quantity]:
    """Each operation needs its cue in the words, or with a dozen operands nearly any number could be reached."""

    def result(value: float, like: Quantity) -> Quantity:
        return Quantity(value, like.dimension, value * like.written / like.value if like.value else value, like.span)

    operands = [*known[:_MOST_OPERANDS], *given[:3]]
    for first, second in combinations(operands, 2):
        if first.dimension == second.dimension:
            yield from [result(first.value + second.value, first)] * bool(_SUM.search(claim))
            yield from [result(abs(first.value - second.value), first)] * bool(_DIFFERENCE.search(claim))
            if first.value and second.value:
                for part, whole in ((first.value, second.value), (second.value, first.value)):
                    shares = (part / whole, abs(part - whole) / whole) if _DIFFERENCE.search(claim) else (part / whole,)
                    yield from (
                        Quantity(round(100 * s, d), "percent", round(100 * s, d), first.span)
                        for s in shares
                        for d in (0, 1)
                    )
    for amount in known[:_MOST_OPERANDS]:
        if _SUM.search(claim):
            yield result(sum(other.value for other in known if other.dimension == amount.dimension), amount)
        if amount.dimension in (*_MONEY, "cent"):
            rated = _RATE.search(evidence, amount.span[1], amount.span[1] + 14)
            counts = [q.written for q in quantities(claim) if rated and _is_count([q])]
            rates = [other.value / 100 for other in operands if other.dimension == "percent"]
            for subtotal in (amount.value * count for count in counts or [1]):
                yield from (result(subtotal * f, amount) for f in [1, *(f for r in rates for f in (r, 1 - r, 1 + r))])
    if _ELAPSED.search(claim):
        yield from _elapsed(days, known, today)


def _elapsed(days: Sequence[Date], known: Sequence[Quantity], today: date) -> Iterator[Quantity]:
    now = Date(today.year, today.month, today.day, (0, 0))
    for first, second in combinations([*(day for day in days[:_MOST_OPERANDS] if day.year), now], 2):
        early, late = sorted((first, second), key=lambda day: day.ordinal)
        full_years = (
            late.year - early.year - (bool(early.month) and (late.month or 13, late.day) < (early.month, early.day))
        )
        yield Quantity(12 * full_years, "months", full_years, (0, 0))
        if (start := _exact(early)) and (end := _exact(late)):
            gap = (end - start).days
            left = [round(span.value / _DAY) - gap for span in known if span.dimension == "time" and late is now]
            yield from (Quantity(count * _DAY, "time", count, (0, 0)) for count in (gap, *left))


def _derivable_dates(days: Sequence[Date], known: Sequence[Quantity], today: date) -> Iterator[Date]:
    spans = [0.0, *(span.value for span in known if span.dimension == "time" and _DAY <= span.value < 4000 * _DAY)]
    for start in [today, *(exact for day in days if (exact := _exact(day)) and 20 < exact.year < 9000)]:
        for seconds in spans:
            end = start + timedelta(seconds=seconds)
            yield Date(end.year, end.month, end.day, (0, 0))


def _exact(day: Date) -> date | None:
    try:
        return date(day.year, day.month, day.day)
    except ValueError:
        return None


def _within(stated: Date, known: Date) -> bool:
    """A claim may be vaguer than its evidence. It may also add the year, which pages often give elsewhere."""
    return (
        stated.month == known.month
        and stated.day in (0, known.day)
        and (stated.year in (0, known.year) or not known.year)
    )
