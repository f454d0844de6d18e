"""Whether a claim's numbers and dates agree with its evidence, as they stand or by plain arithmetic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from citehop.judge.checks.arithmetic import Arithmetic
from citehop.text.quantities import Date, Quantity, bound_before, dates, quantities, same_amount
from citehop.text.spellings import other_spellings, with_24_hour_times

_ROUGHLY = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost|some|circa) $|~$", re.IGNORECASE)
_EVENT = re.compile(r"\b\w{3,30}ed on $")
_WORKING = re.compile(r"business|working")
_NUMBERING = re.compile(r"^[ \t]*\d{1,3}[.)] |\[\d{1,3}\]", re.MULTILINE)


@dataclass
class FigureCheck:
    wrong: list[str] = field(default_factory=list)
    derived: list[str] = field(default_factory=list)


def check_figures(claim: str, evidence: str, question: str, today: date) -> FigureCheck:
    """The question's own figures may be repeated and computed with. Whether they are then true is not settled here."""
    claim, evidence = with_24_hour_times(_NUMBERING.sub(" ", claim)), with_24_hour_times(evidence)
    spelled = f"{evidence}\n\n{other_spellings(evidence)}"
    known_dates = [*dates(spelled), *dates(question)]
    known = [*quantities(spelled), *(Quantity(day.year, "", day.year, day.span) for day in known_dates)]
    arithmetic = Arithmetic(claim, evidence, question, today)
    result = FigureCheck()
    for figure in quantities(claim):
        before, written = claim[: figure.span[0]], claim[slice(*figure.span)]
        tolerance = max(_rounding(written), 0.05 if _ROUGHLY.search(before) else 0)
        equal = [other for other in known if same_amount(figure, other, tolerance)]
        if any(_counts_alike(written, spelled[slice(*other.span)]) for other in equal):
            continue
        if bound := bound_before(claim, figure):
            stands = _bounded(figure, bound.is_floor, evidence)
        elif stands := arithmetic.gives(figure, tolerance):
            result.derived.append(written)
        if not stands and not any(same_amount(figure, other) for other in quantities(question)):
            result.wrong.append(written)
    result.wrong = [written for written in result.wrong if written not in arithmetic.multipliers_used]
    for stated in (found for found in dates(claim) if found.month and not _among(found, known_dates)):
        (result.derived if _among(stated, arithmetic.dates()) else result.wrong).append(claim[slice(*stated.span)])
    result.wrong += [claim[slice(*day.span)] for day in dates(claim) if _of_another_event(day, claim, evidence)]
    return result


def _of_another_event(stated: Date, claim: str, evidence: str) -> bool:
    """Whether the claim has "delivered on" this day, and the evidence has those words only before other days."""
    event = _EVENT.search(claim[: stated.span[0]])
    days = [day for day in dates(evidence) if event and evidence.endswith(event[0], 0, day.span[0])]
    return bool(days) and bool(stated.month) and not _among(stated, days)


def _counts_alike(ours: str, theirs: str) -> bool:
    """A claim may leave out that days are working days, but may neither add nor deny it."""
    if _WORKING.search(theirs):
        return "calendar" not in ours
    return not _WORKING.search(ours) or not theirs[-1:].isalpha()


def _rounding(written: str) -> float:
    """A figure such as 2.5 million stands for anything that rounds to it."""
    scaled = re.search(r"(\d+)(?:\.(\d+))? [mbt]r?illion", written)
    return 0.5 / int(scaled[1] + (scaled[2] or "")) if scaled and int(scaled[1]) else 1e-9


def _bounded(figure: Quantity, is_floor: bool, evidence: str) -> bool:
    """Whether every like figure lies within the bound. One that is itself only a bound shows nothing."""
    alike = [other for other in quantities(evidence) if other.dimension == figure.dimension]
    exact = not any(bound_before(evidence, other) for other in alike)
    return bool(alike) and exact and all((other.value > figure.value) == is_floor for other in alike)


def _among(stated: Date, known: Sequence[Date]) -> bool:
    """A claim may be vaguer than its evidence. It may also add the year, which pages often give elsewhere."""
    days = [other for other in known if stated.month == other.month and stated.day in (0, other.day)]
    years = {other.year for other in days} - {0}
    return bool(days) and (not stated.year or not years or stated.year in years)
