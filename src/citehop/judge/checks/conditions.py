"""Claims that keep a rule's words and lose its terms. An entailment model passes these, as it cannot compare sizes."""

import re

from citehop.judge.checks.evidence import Grounds
from citehop.judge.checks.features import new_words
from citehop.ranking.profiles import roots
from citehop.text.quantities import MONEY, bound_before, dates, quantities, same_amount, without_figures
from citehop.text.sentences import OPENING_VERDICT
from citehop.text.terms import NEGATION

_RESTATED = 0.6
_OTHER_SIDE = re.compile(r"\b(?:outside|past|beyond|exceed\w*|expired|too|but|although|than)\b", re.IGNORECASE)
_CONCLUSION = re.compile(r"\b(?:so|therefore|thus|hence|which|because|since|as)\b", re.IGNORECASE)
_SIDE = re.compile(r"\b(?:(?P<outside>outside|past|beyond)|inside|within|can(?:not|['’]t)?|eligible|qualif(?:y|ies))\b")
_OF_PERIODS = roots("ago inside within outside past beyond window period limit still not no longer cannot eligible")
_DAYS = {"time": 86400, "months": 1 / 30.44}
_PROVISO = re.compile(r"\b(?:only (?:if|when)|provided that|as long as)\b.*", re.IGNORECASE)


def broken_condition(claim: str, grounds: Grounds) -> str | None:
    """What the evidence requires and the claim ignores."""
    lines = [line.text for line in grounds.lines if not line.field]
    said = roots(without_figures(claim))
    if claim.endswith("?") or any(said <= roots(line) and _is_unconditional(line) for line in lines):
        return None
    for one in (one for one in grounds.lines if one.about.endswith("?") and not NEGATION.search(claim)):
        if (reply := OPENING_VERDICT.match(one.text)) and reply[1].lower() == "no" and said <= roots(one.about):
            return f'the evidence answers "{one.about}" with no'
    for line in lines:
        if bool(NEGATION.search(line)) != bool(NEGATION.search(claim)):
            continue
        if terms := _dropped_proviso(said, line) or _unmet_limit(claim, said, line):
            return f'the evidence says so only with the condition "{terms}"'
    return None


def missed_window(claim: str, grounds: Grounds) -> str | None:
    """What is refused may be refused for another reason, so that is never wrong here."""
    side, holds = _SIDE.search(claim), _window_holds(claim, grounds)
    is_wrong = side and holds is False and (side["outside"] or not NEGATION.search(claim))
    return "the date falls on the other side of that period" if is_wrong else None


def only_counts_days(claim: str, grounds: Grounds) -> bool:
    """Whether it places a date rightly against a deadline, and says nothing more."""
    return "days ago" in claim and new_words(claim, grounds) <= _OF_PERIODS and bool(_window_holds(claim, grounds))


def _window_holds(claim: str, grounds: Grounds) -> bool | None:
    """None unless the claim puts a date inside or outside the one deadline that runs from it."""
    if not (side := _SIDE.search(claim)) or any(roots(claim) <= line.roots for line in grounds.lines):
        return None
    is_inside = bool(side["outside"]) == bool(NEGATION.search(claim[max(side.start() - 16, 0) : side.end() + 4]))
    days = [(line.field or line.text, one.exact) for line in grounds.lines for one in dates(line.text) if one.exact]
    margins = []
    for rule in (line for line in grounds.lines if not line.field and roots(claim[side.end() :]) & line.roots):
        for period in (one for one in quantities(rule.text) if one.dimension in _DAYS and not dates(rule.text)):
            starts = [day for name, day in days if roots(name) & roots(rule.text[period.span[1] :])]
            margins += [period.value / _DAYS[period.dimension] - (grounds.today - day).days for day in starts]
    return (margins[0] >= 0) == is_inside if len(margins) == 1 else None


def _is_unconditional(line: str) -> bool:
    return not (line.endswith("?") or _PROVISO.search(line) or any(bound_before(line, q) for q in quantities(line)))


def _dropped_proviso(said: frozenset[str], line: str) -> str | None:
    proviso = _PROVISO.search(line)
    return proviso[0].rstrip(".") if proviso and said <= roots(line[: proviso.start()]) else None


def _unmet_limit(claim: str, said: frozenset[str], line: str) -> str | None:
    """The rule's one limit, if the claim applies the rule to a figure beyond it, or to any amount at all."""
    limits = [(q, bound) for q in quantities(line) if q.dimension and (bound := bound_before(line, q))]
    if len(limits) != 1 or _OTHER_SIDE.search(claim):
        return None
    limit, bound = limits[0]
    before, after = roots(line[: bound.start]), roots(line[limit.span[1] :])
    if len((before | after) & said) < _RESTATED * len(before | after):
        return None
    alike = [figure for figure in quantities(claim) if figure.dimension == limit.dimension]
    own = [figure for figure in alike if not same_amount(figure, limit)]
    # A claim that gives the limit too may only be listing two facts.
    applies = _CONCLUSION.search(claim) if own != alike else before <= said
    beyond = applies and own and all((figure.value > limit.value) != bound.is_floor for figure in own)
    unlimited = not alike and limit.dimension in MONEY and before & said and after & said and said <= before | after
    return line[bound.start : limit.span[1]] if beyond or unlimited else None
