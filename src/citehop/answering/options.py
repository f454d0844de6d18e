"""Answers from a checklist or a form, where an item holds only if it is ticked."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from citehop.answering.selector import Candidate
from citehop.encoders.entailment import Entailment
from citehop.questions.grammar import as_statement
from citehop.text.blocks import blocks_of
from citehop.text.excerpts import as_excerpt
from citehop.text.markup import plain
from citehop.text.terms import NEGATION, share_found, term_set
from citehop.text.ticks import Option, option_in

_ENTAILED = 0.6
_RULED_OUT = 0.001
_STILL_OPEN = re.compile(
    r"(?i)\b(?:un(?:ticked|checked|done|finished)|open|outstanding|remain\w*|left|missing|still)\b"
)
_VERDICTS = ("yes", "no")


def option_of(candidate: Candidate) -> Option | None:
    return option_in(candidate.text, candidate.item.text) if candidate.unit.kind in ("item", "prose") else None


def favour_chosen(question: str, candidates: Sequence[Candidate]) -> None:
    """The options of one list look alike to an encoder. Unless one is named, the ticked ones are the answer."""
    wants_unticked = bool(NEGATION.search(question) or _STILL_OPEN.search(question))
    for before, options in _lists(candidates):
        if any(share_found(option.label, question) > 0.5 for option in options.values() if not _is_verdict(option)):
            continue
        is_worded = all(map(_is_verdict, options.values()))
        wanted = [one for one, option in options.items() if option.is_chosen is (is_worded or not wants_unticked)]
        # An item is quoted with its lead-in anyway, and a stretch from there would take in the other options.
        whole = [*options, *(one for one in before[-1:] if one.text.endswith((":", "?")))]
        best = max(whole, key=lambda candidate: candidate.chance)
        chance, features = best.chance, best.features | {"introduces": False}
        for one in whole if wanted else ():
            one.chance, one.features = (chance, features) if one in wanted else (_RULED_OUT, one.features)


def verdict_of(statement: str, candidate: Candidate, option: Option, entailment: Entailment) -> str | None:
    """The box's state, if the statement is what ticking it would say. Under "Exclusions" it would say the opposite."""
    if option.is_chosen is None or (_is_verdict(option) and not option.is_chosen):
        return None
    lead_in = plain(as_excerpt(candidate.item, candidate.unit.span).rpartition("\n\n")[0])
    if _is_verdict(option):
        premise, verdict = as_statement(lead_in) or lead_in, option.label.lower().rstrip(".")
    else:
        is_whole = term_set(statement) <= term_set(option.label)
        premise = option.label if is_whole else f"{lead_in or candidate.item.label} {option.label}"
        verdict = "yes" if option.is_chosen else "no"
        if not term_set(statement) & term_set(option.label):
            return None
    return verdict if entailment.infer([(premise, statement)])[0].entailed > _ENTAILED else None


def _is_verdict(option: Option) -> bool:
    return option.label.lower().rstrip(".") in _VERDICTS


def _depth(candidate: Candidate) -> int | None:
    return blocks_of(candidate.item.text)[candidate.unit.block].indent if option_of(candidate) else None


def _lists(candidates: Sequence[Candidate]) -> Iterator[tuple[list[Candidate], dict[Candidate, Option]]]:
    """Each run of options, and what stands before it."""
    for _, own in groupby(candidates, lambda candidate: candidate.item.handle):
        runs = [list(run) for _, run in groupby(own, _depth)]
        for before, run in pairwise([[], *runs]):
            if options := {one: option for one in run if (option := option_of(one))}:
                yield before, options
