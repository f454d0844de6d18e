"""Which of several like values a claim is speaking of."""

from collections.abc import Sequence

from citehop.questions.requests import direction_of
from citehop.ranking.profiles import roots
from citehop.text.sentences import JOINT, Span, enclosing
from citehop.text.terms import WORD


def own_clause(text: str, span: Span, others: Sequence[Span]) -> str:
    """The sentence around `span`, less the clauses that belong to the other values in it."""
    start, end = enclosing(text, *span)
    for other in others:
        if start <= other[0] < span[0] and (joints := list(JOINT.finditer(text, other[1], span[0]))):
            start = joints[-1].end()
        elif span[0] < other[0] < end and (joints := list(JOINT.finditer(text, span[1], other[0]))):
            end = joints[-1].start()
    return text[start:end]


def best_named(claim: str, descriptions: Sequence[str]) -> list[int]:
    """All but those that the claim names only by words which another has too, and more besides."""
    named = [roots(description) & roots(claim) for description in descriptions]
    return [at for at, ours in enumerate(named) if not any(ours < theirs for theirs in named)]


def nearest_named(claim: str, position: int, descriptions: Sequence[str]) -> list[int]:
    """Those that have the nearest word which tells them apart, looking back from `position` first. Failing one, all."""
    for word in [*reversed(WORD.findall(claim[:position])), *WORD.findall(claim[position:])]:
        having = [at for at, description in enumerate(descriptions) if _has(description, word)]
        if 0 < len(having) < len(descriptions):
            return having
    return list(range(len(descriptions)))


def _has(description: str, word: str) -> bool:
    is_a_name = len(description.split()) <= 3  # and not a whole clause
    return bool(roots(word) & roots(description)) or (is_a_name and word.lower() == direction_of(description))
