"""Signs that a claim is its evidence with a name, a number or a "not" changed. Entailment models often miss these."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from citehop.ranking.fitted import Features
from citehop.ranking.profiles import roots
from citehop.text.names import names
from citehop.text.terms import NEGATION, STOP_WORDS, WORD, fold

_ALIGNED = 3
_LONGEST_SWAP = 5


def alteration_signals(claim: str, lines: Sequence[str]) -> Features:
    """`lines` are the evidence's sentences, each under its heading."""
    wanted, line_roots = roots(claim), [roots(line) for line in lines]
    overlaps = [len(wanted & found) for found in line_roots]
    closest = sorted(range(len(lines)), key=lambda at: -overlaps[at])[:_ALIGNED]
    swapped, flipped = _changes(claim, [lines[at] for at in closest])
    specifics = [*names(claim[:1].lower() + claim[1:]), *re.findall(r"\d[\d,.]*\d|\d", claim)]
    whole = f" {' '.join(WORD.findall(fold(' '.join(lines))))} "

    def company(specific: str) -> float:
        """How much of the rest of the claim stands in one sentence with it."""
        own = roots(specific)
        beside = [overlap for overlap, found in zip(overlaps, line_roots, strict=True) if own <= found]
        return max(beside, default=0) / (max(overlaps) or 1)

    return {
        "swapped": swapped,
        "flipped": flipped,
        "company": min(map(company, specifics), default=1),
        "apart": sum(not any(roots(f"{a} {b}") <= found for found in line_roots) for a, b in pairwise(specifics)),
        "strangers": sum(
            not any(_beside(specific, claim) & _beside(specific, line) for line in lines) for specific in specifics
        ),
        "unseen_names": sum(f" {' '.join(WORD.findall(fold(name)))} " not in whole for name in specifics),
    }


def _changes(claim: str, lines: Sequence[str]) -> tuple[int, int]:
    """The most words that agree around a swapped name or number, and around an added or dropped negation.

    A stretch that some line has just as the claim has it is no change, whatever the other lines say.
    """
    ours = WORD.findall(claim)
    theirs = [WORD.findall(line) for line in lines]
    folded = [f" {fold(' '.join(line))} " for line in theirs]
    swapped = flipped = 0
    for their_words in theirs:
        steps = SequenceMatcher(None, [*map(fold, ours)], [*map(fold, their_words)], autojunk=False).get_opcodes()
        for at, (kind, start, end, their_start, their_end) in enumerate(steps):
            put, taken = ours[start:end], their_words[their_start:their_end]
            stretch = f" {fold(' '.join(ours[max(start - 1, 0) : end + 1]))} "
            if kind == "equal" or max(len(put), len(taken)) > _LONGEST_SWAP or any(stretch in line for line in folded):
                continue
            around = sum(min(step[2] - step[1], 6) for step in steps[max(at - 1, 0) : at + 2] if step[0] == "equal")
            if _specific(put[start == 0 :]) and _specific(taken):
                swapped = max(swapped, around)
            if bool(NEGATION.search(" ".join(put))) != bool(NEGATION.search(" ".join(taken))) and len(put + taken) < 3:
                flipped = max(flipped, around)
    return swapped, flipped


def _beside(specific: str, text: str) -> frozenset[str]:
    """The words just around each place where it stands."""
    places = re.finditer(rf"(?<!\w){re.escape(specific)}(?!\w)", text) if specific in text else ()
    near = " ".join(f"{text[max(m.start() - 40, 0) : m.start()]} {text[m.end() : m.end() + 40]}" for m in places)
    return roots(near)


def _specific(stretch: Sequence[str]) -> bool:
    return any((word[0].isupper() or word[0].isdigit()) and word.lower() not in STOP_WORDS for word in stretch)
