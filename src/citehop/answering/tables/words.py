"""A question as numbered words. A set of words is an integer, with one bit for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from citehop.core.tables import Condition
from citehop.questions.table_cues import ASKING, WORD_CLASSES, YES_OR_NO, cues_in
from citehop.ranking.fitted import Features
from citehop.tables.columns import CELL_WORD, Column, Mask, folded
from citehop.text.sentences import Span
from citehop.text.terms import STOP_WORDS, stem

_LIGHT = STOP_WORDS | {
    "all",
    "many",
    "much",
    "please",
    "us",
    "out",
    "up",
    "during",
    "between",
    "among",
    "across",
    "via",
}


class Words:
    def __init__(self, text: str) -> None:
        found = list(CELL_WORD.finditer(text))
        self.text, self.spans = text, [word.span() for word in found]
        self.words = [folded(word[0]) for word in found]
        self.stems = [stem(word.replace("people", "person")) for word in self.words]
        self.light = sum(1 << at for at, word in enumerate(self.words) if word in _LIGHT)
        self.cues: dict[str, int] = {}
        for name, span in cues_in(text):
            self.cues[name] = self.cues.get(name, 0) | self.within(span)
        self.cued = self.of(*self.cues)
        asking = ASKING.search(text)
        self.asking = "whether" if YES_OR_NO.match(text) else asking[0].lower() if asking else "none"
        opening = self.within(asking.span()) if asking else 0
        self.light |= opening if not self.asking.startswith("how") else 0
        self.content = (1 << len(found)) - 1 & ~self.light
        after = [at for at in places(self.content & ~self.cued) if at >= opening.bit_length()]
        named = [at for at in after if self.stems[at] not in ("name", "list")] or after
        self.focus = named[0] if named else -1
        """The first word of what is asked for."""

    def of(self, *cues: str) -> int:
        found = 0
        for name in cues:
            found |= self.cues.get(name, 0)
        return found

    def within(self, *spans: Span) -> int:
        touched = (
            at for at, own in enumerate(self.spans) if any(own[0] < end and own[1] > start for start, end in spans)
        )
        return sum(1 << at for at in touched)

    def class_of(self, at: int) -> str:
        if not 0 <= at < len(self.words):
            return "edge"
        cue = next((name for name, own in self.cues.items() if own >> at & 1), None)
        return WORD_CLASSES.get(self.words[at]) or cue or ("light" if self.light >> at & 1 else "word")

    def before(self, chosen: int) -> int:
        """The place of the word before these, articles aside."""
        at = first(chosen) - 1
        while at >= 0 and self.words[at] in ("the", "a", "an"):
            at -= 1
        return at

    def between(self, one: int, other: int) -> int:
        both = one | other
        return (1 << both.bit_length()) - (1 << first(both)) & ~both

    def said(self, chosen: int) -> list[str]:
        return [self.text[slice(*self.spans[at])] for at in places(chosen)]


@dataclass(eq=False)
class Clause:
    """One thing that some words may ask of a row."""

    conditions: tuple[Condition, ...]
    column: Column
    kind: str
    used: int
    rows: Mask
    promise: float
    """A rough worth, by which the clauses that are tried together are chosen."""
    features: Features = field(default_factory=dict)
    naming: int = 0
    """Words that name its column, which other parts of a query may share."""
    is_anchor: bool = False
    """It only names the row that another clause starts from."""
    note: str = ""
    """What a reader needs to know of how its values were found."""


def places(chosen: int) -> Iterator[int]:
    return (at for at in range(chosen.bit_length()) if chosen >> at & 1)


def first(chosen: int) -> int:
    return (chosen & -chosen).bit_length() - 1


def distance(one: int, other: int) -> int:
    return min((abs(a - b) for a in places(one) for b in places(other)), default=99)


def nearest_before(chosen: int, cues: int, reach: int) -> int:
    """Those of `cues` that stand at most `reach` words before `chosen`."""
    start = first(chosen)
    return cues & (1 << start) - (1 << max(start - reach, 0))
