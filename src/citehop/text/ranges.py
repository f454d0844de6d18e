"""Ranges as tables write them: "10-49", "200 or more", "below 95%"."""

import operator
import re

from citehop.text.quantities import quantities, unit_of
from citehop.text.tables import Row
from citehop.text.terms import term_set

_DASH = re.compile(r"(?<=\S) ?[-–—] ?(?=[$€£]?\d)")
_OPEN_ENDED = {
    r"(?:up to|at most|≤|<=) ?#|# (?:or|and) (?:less|fewer|under|below)": operator.le,
    r"(?:from|at least|≥|>=) ?#|# (?:or|and) (?:more|over|above|up)|#\+": operator.ge,
    r"(?:under|below|less than|fewer than|<) ?#": operator.lt,
    r"(?:over|above|more than|>) ?#": operator.gt,
}
_CLOSED = re.compile(r"(?:from )?# to #|between # and #")


def holds_figure(row: Row, question: str) -> bool | None:
    """Whether the question's figure is in the range that opens the row. None if either is lacking."""
    text = _DASH.sub(" to ", row.cells[0].lower())
    asked, ends = quantities(question), quantities(text)
    if len(asked) != 1 or not ends or not term_set(question) & term_set(row.header[0]):
        return None
    unit = (ends[-1].dimension, ends[-1].value / ends[-1].written if ends[-1].written else 1)
    if not unit[0]:
        unit = next(filter(None, map(unit_of, re.findall(r"(?<=\()[^()]+(?=\))", row.header[0]))), unit)
    if asked[0].dimension != unit[0]:
        return None
    shape = text
    for end in reversed(ends):
        shape = f"{shape[: end.span[0]]}#{shape[end.span[1] :]}"
    # In "2 to 5 kg", the unit is written once.
    figure, limits = asked[0].value, [end.value if end.dimension else end.written * unit[1] for end in ends]
    if len(limits) == 2:
        return limits[0] <= figure <= limits[1] if _CLOSED.match(shape) else None
    holds = next((holds for cue, holds in _OPEN_ENDED.items() if re.match(cue, shape)), None)
    return bool(holds(figure, limits[0])) if holds and len(limits) == 1 else None


def gives_figure(row: Row, question: str) -> bool:
    """Whether a later cell has the question's figure, which is then no value to look up in the ranges."""
    stated = {(one.dimension, one.value) for cell in row.cells[1:] for one in quantities(cell)}
    return any((one.dimension, one.value) in stated for one in quantities(question))
