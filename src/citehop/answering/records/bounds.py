"""The figures and dates of a request, as bounds on the fields that they can mean."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from citehop.answering.records.values import Mention, column_terms
from citehop.core.tables import Condition
from citehop.encoders.embedder import Embedder
from citehop.questions.wishes import Wish
from citehop.tables.columns import Column
from citehop.tables.table import Table
from citehop.text.quantities import MONEY, dates, quantities, unit_of
from citehop.text.terms import spaced

Op = Literal["eq", "gt", "gte", "lt", "lte"]

_LESS = "less|fewer|lower|smaller|shorter|lighter|cheaper|slower|earlier|older|narrower|thinner|weaker|closer"
_BEFORE: dict[str, Op] = {
    rf"at most|up to|not? (?:over|above|after|exceeding)|not? (?!{_LESS})(?:more|\w+er) than|max(?:imum)?(?: of)?"
    r"|within|until|through|<=|≤": "lte",
    rf"at least|since|not? (?:under|below|before)|not? (?:{_LESS}) than|min(?:imum)?(?: of)?|>=|≥": "gte",
    rf"under|below|before|prior to|pre|(?:{_LESS})(?: \w+)? than|<": "lt",
    r"over|above|after|post|exceed(?:s|ing)?|(?:more|\w+er)(?: \w+)? than|>": "gt",
}
_AFTER: dict[str, Op] = {
    rf"(?:or|and) (?:{_LESS}|under|below|before)|at most|max(?:imum)?|tops": "lte",
    r"\+|(?:or|and) (?:more|over|above|up|after|\w+er)|onwards?|at least|min(?:imum)?|plus": "gte",
}
_TENS = "twenties thirties forties fifties sixties seventies eighties nineties"
_DECADE = re.compile(rf"(?<!\w)['’]?(\d\d)?(\d)0['’]?s\b|\b({_TENS.replace(' ', '|')})\b", re.IGNORECASE)
_PLAIN = re.compile(r"(?<![\w.,])\d+(?:\.\d+)?(?=st\b|nd\b|rd\b|th\b|(?![\w]|[.,]\d))")
_RANGE = re.compile(r" ?(?:-|–|to|through|until) ?")
_OF_TIME = re.compile(r"\b(?:before|after|since|from|in|during|until|pre|post)\W+(?:the )?$", re.IGNORECASE)
_LEAST_FIT, _NAMED = 0.6, 2


@dataclass(frozen=True)
class Figure:
    start: int
    end: int
    low: float | str
    high: float | str
    """A year, a month or a decade runs from `low` to `high`. Days are in ISO 8601."""
    unit: tuple[str, float] | None = None

    @property
    def may_be_a_year(self) -> bool:
        return isinstance(self.low, str) or (not self.unit and self.low % 1 == 0 and 1000 <= self.low <= 2200)


def bounds(wish: Wish, table: Table, embedder: Embedder, taken: set[int]) -> Iterator[Mention]:
    """What is found is added to `taken`."""
    free = [figure for figure in _figures(wish.text) if taken.isdisjoint(_places(wish, figure.start, figure.end))]
    figures = _with_ranges([figure for figure in free if _places(wish, figure.start, figure.end)], wish.text)
    columns = [column for column in table.columns if column.kind in ("number", "date")]
    relations = [_relation(wish.text, figure, columns) for figure in figures] if columns else []
    places = [_places(wish, start, end) for _, start, end in relations]
    fits = [
        np.array([_fit(wish, own, figure, column, embedder, taken) for column in columns])
        for figure, own in zip(figures, places, strict=False)
    ]
    for at in [*range(1, len(fits)), *range(len(fits) - 1, 0, -1)]:  # "3 or 5 rooms" names its field once
        is_listed = re.fullmatch(r",? ?(?:or|and|but)? ?", wish.text[relations[at - 1][2] : relations[at][1]])
        weak, strong = sorted(fits[at - 1 : at + 1], key=max)
        if is_listed and max(weak) < _NAMED and figures[at - 1].may_be_a_year == figures[at].may_be_a_year:
            fits[at - 1] = fits[at] = strong
    for figure, (op, _, _), own, fit in zip(figures, relations, places, fits, strict=False):
        if fit.max() >= _LEAST_FIT and (condition := _condition(columns[int(fit.argmax())], op, figure)):
            taken.update(own)
            yield Mention(own[0], own[-1], (condition,))


def _places(wish: Wish, start: int, end: int) -> list[int]:
    return [at for at, word in enumerate(wish.words) if word.start < end and start < word.end]


def _figures(text: str) -> list[Figure]:
    found = []
    for match in _DECADE.finditer(text):
        tens = int(match[2]) if match[2] else _TENS.split().index(match[3].lower()) + 2
        first = 100 * int(match[1] or (19 if tens > 2 else 20)) + 10 * tens
        found.append(Figure(*match.span(), first, first + 9))
    for day in (day for day in dates(text) if day.year and day.month):
        month, last = f"{day.year:04}-{day.month:02}", calendar.monthrange(day.year, day.month)[1]
        found.append(Figure(*day.span, f"{month}-{day.day or 1:02}", f"{month}-{day.day or last:02}"))
    for amount in quantities(text):
        unit = (amount.dimension, amount.value / (amount.written or 1) or 1) if amount.dimension else None
        found.append(Figure(*amount.span, amount.written, amount.written, unit))
    found += [Figure(*match.span(), float(match[0]), float(match[0])) for match in _PLAIN.finditer(text)]
    kept: list[Figure] = []
    for figure in found:
        if not any(figure.start < other.end and other.start < figure.end for other in kept):
            kept.append(figure)
    return sorted(kept, key=lambda figure: figure.start)


def _with_ranges(figures: list[Figure], text: str) -> list[Figure]:
    joined: list[Figure] = []
    for figure in figures:
        last = joined[-1] if joined else None
        between = text[last.end : figure.start] if last else ""
        opened = (
            last and re.fullmatch(r" and (?:\w+ )?", between) and re.search(r"between (?:\w+ )?$", text[: last.start])
        )
        if last and (opened or _RANGE.fullmatch(between)) and isinstance(last.low, str) == isinstance(figure.high, str):
            joined[-1] = Figure(last.start, figure.end, last.low, figure.high, figure.unit or last.unit)
        else:
            joined.append(figure)
    return joined


def _relation(text: str, figure: Figure, columns: list[Column]) -> tuple[Op, int, int]:
    """With where it starts and ends. A field's name may stand beside the figure: "below level 2", "3 rooms or more"."""
    names = {word for column in columns for word in spaced(column.name).split()}
    field = rf"(?:(?:{'|'.join(map(re.escape, sorted(names)))})s?)"
    for words, op in _AFTER.items():
        if match := re.compile(rf"(?:[ -]{field})? ?(?:{words})(?![\w$€£]| [\d$€£])", re.I).match(text, figure.end):
            return op, figure.start, match.end()
    for words, op in _BEFORE.items():
        if match := re.search(rf"(?<!\w)(?:{words})[ -]?(?:the |{field} )?$", text[: figure.start], re.IGNORECASE):
            is_age = "older" in match[0] and not figure.may_be_a_year
            return "gt" if is_age else op, match.start(), figure.end
    return "eq", figure.start, figure.end


def _fit(wish: Wish, places: list[int], figure: Figure, column: Column, embedder: Embedder, taken: set[int]) -> float:
    """How well a field suits a figure: by the words and unit beside it, and by the values that it holds."""
    numbers = column.numbers[~np.isnan(column.numbers)]
    holds_years = column.kind == "date" or (len(numbers) > 0 and numbers.min() >= 1000 and numbers.max() <= 2200)
    if not len(numbers) or (column.kind == "date" and not figure.may_be_a_year):
        return 0
    if isinstance(figure.low, str) and column.kind != "date":
        return 0
    name, beside = spaced(column.name), _beside(wish, places, taken)
    initials = "".join(word[0] for word in name.split())
    naming = [at for at in beside if wish.words[at].stem in column_terms(name) or wish.words[at].key == initials]
    named = max((3 - 0.3 * min(abs(at - place) for place in places) for at in naming), default=0)
    hint = " ".join(wish.words[at].text for at in sorted(beside))
    is_price = figure.unit[0] in (*MONEY, "cent") if figure.unit else not (hint or figure.may_be_a_year)
    hint = "price cost" if is_price else hint
    nearness = float(embedder.embed_query(hint) @ embedder.embed_query(name)) if hint else 0
    own = _unit_of(column)
    fit = named + 2 * nearness + (1.5 if own and figure.unit and _factor(figure.unit, own) else 0)
    if figure.may_be_a_year and holds_years:
        is_timed = figure.low != figure.high or _OF_TIME.search(wish.text[: figure.start]) or not hint
        return fit + 0.7 + 0.8 * bool(is_timed) + 0.3 * (column.kind == "number")
    size = float(figure.low) * (_factor(figure.unit, own) or 1)
    return fit + 0.2 * bool(numbers.min() <= size <= numbers.max()) - 2 * holds_years * (not named)


def _beside(wish: Wish, places: list[int], taken: set[int]) -> list[int]:
    """The words around a figure, as far as another figure, another condition or a new clause."""

    def reach(steps: range) -> Iterator[int]:
        for at in steps:
            word = wish.words[at]
            if at in taken or word.key in ("and", "but", "that", "which") or word.text[0].isdigit():
                return
            yield at

    before = reach(range(places[0] - 1, max(places[0] - 5, -1), -1))
    after = reach(range(places[-1] + 1, min(places[-1] + 4, len(wish.words))))
    own = [at for at in places if wish.words[at].text.isalpha() and len(wish.words[at].text) > 1]
    return [
        at for at in (*before, *own, *after) if wish.words[at].is_content and wish.words[at].key not in _PLAIN_BOUNDS
    ]


_PLAIN_BOUNDS = frozenset({"more", "less", "least", "most", "fewer", "max", "min"})


def _unit_of(column: Column) -> tuple[str, float] | None:
    """In its name, as in `weight_kg`, or else beside its first value."""
    if "per" in (words := spaced(column.name).replace("(", " ").replace(")", " ").split()):
        words = words[: words.index("per")] if words[-1] in ("night", "day", "month", "hour", "unit") else []
    named = next(filter(None, (unit_of(word) for word in reversed(words) if word != "year")), None)
    shown = quantities(str(column.shown[0])) if column.shown else ()
    return named or next(
        ((one.dimension, one.value / one.written) for one in shown if one.dimension and one.value), None
    )


def _factor(given: tuple[str, float] | None, own: tuple[str, float] | None) -> float | None:
    """From the request's unit to the field's. None where one cannot be turned into the other."""
    if not given or not own:
        return None
    if given[0] in MONEY and own[0] == "cent":
        return 100
    return given[1] / own[1] if given[0] == own[0] else None


def _condition(column: Column, op: Op, figure: Figure) -> Condition | None:
    own = _unit_of(column)
    if figure.unit and own and not _factor(figure.unit, own):
        return None
    low, high = figure.low, figure.high
    if column.kind == "date" and not isinstance(low, str):
        low, high = f"{int(low)}-01-01", f"{int(high)}-12-31"
    elif not isinstance(low, str):
        scaled = (round(float(one) * (_factor(figure.unit, own) or 1), 9) for one in (low, high))
        low, high = (int(one) if one.is_integer() else one for one in scaled)
    if op == "eq" and low != high:
        return Condition(field=column.name, op="between", value=[low, high])
    return Condition(field=column.name, op=op, value=high if op in ("gt", "lte") else low)
