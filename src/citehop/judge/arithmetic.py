"""Figures that a claim may have worked out from its evidence.

Each operation needs its cue in the claim's words: with a dozen operands, nearly any number could be reached somehow.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import combinations, permutations

from citehop.language.quantities import MONEY, Date, Quantity, dates, quantities, same_amount, unit_of
from citehop.language.sentences import enclosing
from citehop.language.terms import term_set

_DAY = 86400
_MOST_OPERANDS = 10
_SUM = re.compile(r"\b(?:total\w*|in all|altogether|together|combined|sum|plus|comes? to)\b", re.IGNORECASE)
_DIFFERENCE = re.compile(r"\b(?:than|extra|difference|apart|left|remain\w+|sav\w+|rose|fell|\w+creased?)\b", re.I)
_LESS = re.compile(r"\b(?:less|fewer|cheaper|shorter|smaller|lower|earlier)\b", re.IGNORECASE)
_SHARE = re.compile(r"(?:%|percent) (?:of|off)\b", re.IGNORECASE)
_ELAPSED = re.compile(r"\b(?:ago|since|old|aged?|after|before|later|earlier|left|remain\w+|until|in \d+)\b", re.I)
_RATE = re.compile(r" ?(?:per |each |every |an? |/ ?)([a-z]+)| (hour|dai|week|month|year)ly\b")


class Arithmetic:
    def __init__(self, claim: str, evidence: str, question: str, today: date) -> None:
        self._claim, self._evidence, self._today = claim, evidence, today
        self._known = quantities(evidence)[:_MOST_OPERANDS]
        self._operands = [*self._known, *quantities(question)[:3]]
        self._days = [day for day in (*dates(evidence)[:_MOST_OPERANDS], *dates(question)) if day.year]
        self.multipliers_used: set[str] = set()
        """Such as the "three hours" that a rate was multiplied by."""

    def gives(self, figure: Quantity, tolerance: float) -> bool:
        tolerance = max(tolerance, 1e-4)
        for price, multiplier in self._prices():
            if same_amount(figure, price, tolerance):
                self.multipliers_used.add(multiplier)
                return True
        results = (*self._sums(), *self._differences(), *self._shares(), *self._elapsed())
        return any(same_amount(figure, other, tolerance) for other in results)

    def dates(self) -> list[Date]:
        """Today if the claim says so, and a stated day plus a stated period."""
        today = [self._today] if re.search(r"\b(?:today|now)\b", self._claim, re.IGNORECASE) else []
        starts = [*today, *(exact for day in self._days if (exact := _exact(day)) and 20 < exact.year < 9000)]
        periods = [span.value for span in self._known if span.dimension == "time" and _DAY <= span.value < 4000 * _DAY]
        ends = [*today, *(start + timedelta(seconds=period) for start in starts for period in periods)]
        return [Date(end.year, end.month, end.day, (0, 0)) for end in ends]

    def _sums(self) -> Iterator[Quantity]:
        if _SUM.search(self._claim):
            yield from (_like(a, a.value + b.value) for a, b in self._pairs())
            yield from (_like(a, sum(b.value for b in self._known if b.dimension == a.dimension)) for a in self._known)

    def _differences(self) -> Iterator[Quantity]:
        if _DIFFERENCE.search(self._claim):
            for larger, smaller in ((a, b) for a, b in self._pairs() if a.value > b.value and self._in_order(a, b)):
                gap = larger.value - smaller.value
                yield _like(larger, gap)
                yield from (share for base in (larger, smaller) for share in _percent(gap, base.value))

    def _in_order(self, larger: Quantity, smaller: Quantity) -> bool:
        """In "A has more than B", B must not be the one with the larger figure."""
        _, than, other = self._claim.partition(" than ")
        if not than or larger not in self._known or smaller not in self._known:
            return True
        high, low = (term_set(self._evidence[slice(*enclosing(self._evidence, *q.span))]) for q in (larger, smaller))
        wrong_side = low - high if _LESS.search(self._claim) else high - low
        return not wrong_side & term_set(other)

    def _shares(self) -> Iterator[Quantity]:
        if _SHARE.search(self._claim):
            yield from (share for part, whole in self._pairs() for share in _percent(part.value, whole.value))

    def _prices(self) -> Iterator[tuple[Quantity, str]]:
        """An amount, times any count that the claim gives for its rate, with or without a stated percentage."""
        rates = [other.value / 100 for other in self._operands if other.dimension == "percent"]
        factors = [1, *(factor for rate in rates for factor in (rate, 1 - rate, 1 + rate))]
        counts = [count for count in quantities(self._claim) if count.dimension not in (*MONEY, "cent", "percent")]
        for amount in (amount for amount in self._known if amount.dimension in (*MONEY, "cent")):
            rate = _RATE.match(self._evidence, amount.span[1])
            dimension, size = (rate and unit_of((rate[1] or rate[2]).replace("dai", "day"))) or ("", 1)
            times = [(c.value / size, self._claim[slice(*c.span)]) for c in counts if rate and c.dimension == dimension]
            for count, written in times or [(1, "")]:
                yield from ((_like(amount, amount.value * count * factor), written) for factor in factors)

    def _elapsed(self) -> Iterator[Quantity]:
        now = Date(self._today.year, self._today.month, self._today.day, (0, 0))
        for pair in combinations([*self._days, now], 2) if _ELAPSED.search(self._claim) else ():
            early, late = sorted(pair, key=lambda day: day.ordinal)
            short_of_a_year = bool(early.month) and (late.month or 13, late.day) < (early.month, early.day)
            years = late.year - early.year - short_of_a_year
            yield Quantity(12 * years, "months", years, (0, 0))
            if (start := _exact(early)) and (end := _exact(late)):
                gap = (end - start).days
                left = [round(span.value / _DAY) - gap for span in self._known if span.dimension == "time"]
                counts = [gap, *left] if late is now and re.search("left|remain", self._claim) else [gap]
                yield from (Quantity(count * _DAY, "time", count, (0, 0)) for count in counts)

    def _pairs(self) -> Iterator[tuple[Quantity, Quantity]]:
        return ((a, b) for a, b in permutations(self._operands, 2) if a.dimension == b.dimension)


def _like(model: Quantity, value: float) -> Quantity:
    return Quantity(value, model.dimension, value * model.written / model.value if model.value else value, model.span)


def _percent(part: float, whole: float) -> list[Quantity]:
    shares = [round(100 * part / whole, digits) for digits in (0, 1)] if whole else []
    return [Quantity(share, "percent", share, (0, 0)) for share in shares]


def _exact(day: Date) -> date | None:
    try:
        return date(day.year, day.month, day.day)
    except ValueError:
        return None
