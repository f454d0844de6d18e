"""Claims that keep a rule's words and lose its terms. An entailment model passes these, as it cannot compare sizes."""

import re
from collections.abc import Sequence
from itertools import pairwise

from citehop.ranking.profiles import roots
from citehop.text.quantities import MONEY, bound_before, quantities, same_amount, without_figures
from citehop.text.sentences import OPENING_VERDICT
from citehop.text.terms import NEGATION

_RESTATED = 0.6
_OTHER_SIDE = re.compile(r"\b(?:outside|past|beyond|exceed\w*|expired|too|but|although|than)\b", re.IGNORECASE)
_CONCLUSION = re.compile(r"\b(?:so|therefore|thus|hence|which|because|since|as)\b", re.IGNORECASE)
_PROVISO = re.compile(r"\b(?:only (?:if|when)|provided that|as long as)\b.*", re.IGNORECASE)


def broken_condition(claim: str, lines: Sequence[str]) -> str | None:
    """What the evidence requires and the claim ignores. `lines` are its sentences, in order."""
    said = roots(without_figures(claim))
    if claim.endswith("?") or any(said <= roots(line) and _is_unconditional(line) for line in lines):
        return None
    for line, following in pairwise([*lines, ""]):
        if bool(NEGATION.search(line)) != bool(NEGATION.search(claim)):
            continue
        reply = OPENING_VERDICT.match(following)
        if line.endswith("?") and reply and reply[1].lower() == "no" and said <= roots(line):
            return f'the evidence answers "{line}" with no'
        if terms := _dropped_proviso(said, line) or _unmet_limit(claim, said, line):
            return f'the evidence says so only with the condition "{terms}"'
    return None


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
