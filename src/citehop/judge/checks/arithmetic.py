"""Figures that a claim may have worked out from its evidence.

Each operation needs its cue in the claim's words: with a dozen operands, nearly any number could be reached somehow.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import combinations, permutations

from citehop.answering.scope import names_another_kind
from citehop.judge.checks.attribution import best_named, nearest_named, own_clause
from citehop.ranking.profiles import roots
from citehop.text.quantities import MONEY, Date, Quantity, dates, quantities, same_amount, unit_of, without_figures
from citehop.text.sentences import enclosing
from citehop.text.terms import term_set

_DAY = 86400
_MOST_OPERANDS = 10
_SUM = re.compile(r"\b(?:total\w*|in all|altogether|together|combined|sum|plus|comes? to)\b", re.IGNORECASE)
_DIFFERENCE = re.compile(r"\b(?:than|extra|difference|apart|left|remain\w+|sav\w+|rose|fell|\w+creased?)\b", re.I)
_LESS = re.compile(r"\b(?:less|fewer|cheaper|shorter|smaller|lower|earlier)\b", re.IGNORECASE)
_SHARE = re.compile(r"(?:%|percent) (?:of|off)\b", re.IGNORECASE)
_ELAPSED = re.compile(r"\b(?:ago|since|old|aged?|after|before|later|earlier|left|remain\w+|until|in \d+)\b", re.I)
_LEFT = re.compile(r"\b(?:left|remain)")
_RATE = re.compile(r" ?(?:per |each |every |an? |/ ?)([a-z]+)| (hour|dai|week|month|year)ly\b")
_REDUCTION = re.compile(r"\b(?:off|discount\w*|reduc\w+|sav\w+|less)\b", re.IGNORECASE)
_NOT_YET_APPLIED = re.compile(r"\b(?:before|without|excluding|instead of)\b", re.IGNORECASE)
_OF_WORKING = roots(
    "ago age aged altogether amount after apart before charge cheaper combined come cost costs decrease difference "
    "discount due earlier extra fell fewer get higher hour day week month year increase inside later larger left less "
    "longer lower more now off old outside pay per plus price remain rose save shorter since smaller still sum "
    "therefore today together total until window within all means"
)


def only_works_out(claim: str, known: str) -> bool:
    """Whether the claim has no words but those of `known` and of arithmetic."""
    return roots(without_figures(claim)) <= roots(known) | _OF_WORKING


class Arithmetic:
    def __init__(self, claim: str, evidence: str, question: str, today: date) -> None:
        self._claim, self._evidence, self._question, self._today = claim, evidence, question, today
        self._known = quantities(evidence)[:_MOST_OPERANDS]
        self._asked = quantities(question)[:3]
        self._events = [*_events(evidence), *_events(question)]
        self.multipliers_used: set[str] = set()
        """Such as the "three hours" that a rate was multiplied by."""

    def gives(self, figure: Quantity, tolerance: float) -> bool:
        tolerance = max(tolerance, 1e-4)
        for price, multiplier in self._prices():
            if same_amount(figure, price, tolerance):
                self.multipliers_used.add(multiplier)
                return True
        results = (*self._sums(), *self._differences(), *self._shares(), *self._elapsed(figure))
        return any(same_amount(figure, other, tolerance) for other in results)

    def dates(self) -> list[Date]:
        """Today if the claim says so, and a stated day plus a stated period."""
        today = [self._today] if re.search(r"\b(?:today|now)\b", self._claim, re.IGNORECASE) else []
        starts = [*today, *(exact for day, _ in self._events if (exact := day.exact) and 20 < exact.year < 9000)]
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
        """An amount, times any count that the claim gives for its rate, after any percentage that applies."""
        counts = [count for count in quantities(self._claim) if count.dimension not in (*MONEY, "cent", "percent")]
        for amount in self._named([amount for amount in self._known if amount.dimension in (*MONEY, "cent")]):
            rate = _RATE.match(self._evidence, amount.span[1])
            dimension, size = (rate and unit_of((rate[1] or rate[2]).replace("dai", "day"))) or ("", 1)
            times = [(c.value / size, self._claim[slice(*c.span)]) for c in counts if rate and c.dimension == dimension]
            factors = self._factors(amount)
            for count, written in times or [(1, "")]:
                yield from ((_like(amount, amount.value * count * factor), written) for factor in factors)

    def _factors(self, amount: Quantity) -> list[float]:
        """A percentage counts only if the claim or the question gives it, or says whose it is."""
        stated = [figure for figure in quantities(self._claim) if figure.dimension == "percent"]
        clauses = [(q, self._clause(q)) for q in self._known if q.dimension == "percent"]
        clauses += [(q, self._question) for q in self._asked if any(same_amount(q, ours) for ours in stated)]
        factors: list[float] = []
        optional = True
        for percentage, clause in clauses:
            whose = roots(without_figures(clause))
            whose -= set() if clause == self._clause(amount) else roots(self._clause(amount))
            claimed = bool(whose & roots(self._claim)) or any(same_amount(percentage, ours) for ours in stated)
            if (claimed or whose & roots(self._question)) and not names_another_kind(self._claim, clause):
                factors += self._applied(percentage.value / 100, clause)
                optional &= not claimed or bool(_NOT_YET_APPLIED.search(self._claim))
        return [1, *factors] if optional else factors

    def _applied(self, rate: float, clause: str) -> list[float]:
        if _REDUCTION.search(clause):
            return [1 - rate, rate] if _REDUCTION.search(self._claim) else [1 - rate]
        return [rate] if _SHARE.search(clause) else [rate, 1 + rate]

    def _elapsed(self, figure: Quantity) -> Iterator[Quantity]:
        now = Date(self._today.year, self._today.month, self._today.day, (0, 0))
        pairs = list(combinations([*(day for day, _ in self._events), now], 2)) if _ELAPSED.search(self._claim) else []
        if _LEFT.search(self._claim, max(figure.span[0] - 16, 0), figure.span[1] + 12):
            yield from self._days_left()
            return
        if self._claim.startswith(" ago", figure.span[1]):
            meant = nearest_named(self._claim, figure.span[0], [clause for _, clause in self._events])
            pairs = [(day, now) for at in meant if (day := self._events[at][0]).ordinal <= now.ordinal]
        for pair in pairs:
            early, late = sorted(pair, key=lambda day: day.ordinal)
            short_of_a_year = bool(early.month) and (late.month or 13, late.day) < (early.month, early.day)
            years = late.year - early.year - short_of_a_year
            yield Quantity(12 * years, "months", years, (0, 0))
            if (start := early.exact) and (end := late.exact):
                yield _days((end - start).days)

    def _days_left(self) -> Iterator[Quantity]:
        """Until a day that is to come, or the end of a period that runs from the event which it names."""
        days = [day.exact for day, _ in self._events]
        yield from (_days((day - self._today).days) for day in days if day and day >= self._today)
        for period in (figure for figure in self._known if figure.dimension == "time"):
            rest = self._evidence[period.span[1] : enclosing(self._evidence, *period.span)[1]]
            starts = (days[at] for at in nearest_named(rest, 0, [clause for _, clause in self._events]))
            yield from (_days(round(period.value / _DAY) - (self._today - day).days) for day in starts if day)

    def _pairs(self) -> Iterator[tuple[Quantity, Quantity]]:
        """Of one dimension. Where the claim names two or more of the figures, only of those."""
        for dimension in {figure.dimension for figure in (*self._known, *self._asked)}:
            known, asked = ([q for q in figures if q.dimension == dimension] for figures in (self._known, self._asked))
            named = self._named(known)
            yield from permutations([*(named if len(named) > 1 else known), *asked], 2)

    def _named(self, figures: Sequence[Quantity]) -> list[Quantity]:
        return [figures[at] for at in best_named(self._claim, [without_figures(self._clause(q)) for q in figures])]

    def _clause(self, figure: Quantity) -> str:
        return own_clause(self._evidence, figure.span, [other.span for other in self._known])


def _events(text: str) -> list[tuple[Date, str]]:
    """Each date, with the words that say what happened on it."""
    days = [day for day in dates(text)[:_MOST_OPERANDS] if day.year]
    return [(day, without_figures(own_clause(text, day.span, [other.span for other in days]))) for day in days]


def _days(count: int) -> Quantity:
    return Quantity(count * _DAY, "time", count, (0, 0))


def _like(model: Quantity, value: float) -> Quantity:
    return Quantity(value, model.dimension, value * model.written / model.value if model.value else value, model.span)


def _percent(part: float, whole: float) -> list[Quantity]:
    shares = [round(100 * part / whole, digits) for digits in (0, 1)] if whole else []
    return [Quantity(share, "percent", share, (0, 0)) for share in shares]
