"""The units in which a practical page says things: a sentence, a table's row, or a short reply to its own question."""

import re
from dataclasses import dataclass
from itertools import pairwise

from citehop.core.records import Evidence
from citehop.core.verdicts import Excerpt
from citehop.text.markup import plain, readable
from citehop.text.names import is_a_release
from citehop.text.sentences import Span, sentence_spans, trim
from citehop.text.tables import Row, table_rows

LIST = re.compile(r"(?:^[ \t]*+(?:[-+*]|\d{1,3}[.)])[ \t].*+(?:\n[ \t]*+(?=\n)|\n[ \t]++\S.*+)*+\n?){2,}+", re.M)
_CODE = re.compile(r"^[ \t]*+```.*+\n(?:(?![ \t]*+```).*+\n)*+[ \t]*+```", re.MULTILINE)
_OWN_QUESTION = re.compile(r"^(?:\*\*[^\n*]{1,200}+\*\*|[^\n?]{1,200}+\?)[ \t]*+\n\s*+(?:\S.*+\n?)++", re.MULTILINE)
_REFERS_BACK = re.compile(
    r"(?:(?:after|before|if|for) )?"
    r"(?:its?|s?he|his|her|they|that|then|otherwise|these|those|this(?= is| means| can))\b",
    re.IGNORECASE,
)
_SIGNPOST = re.compile(r"(?:For (?:more |further )?(?:information|details)|To learn more)\b[^.]{0,200}\bsee\b")
_SHORT_REPLY = 240
_SHORT_BLOCK = 500


@dataclass(frozen=True)
class Statement:
    item: Evidence
    span: Span
    said: str
    """Without markup, and a row under its headers."""
    row: Row | None = None

    @property
    def labelled(self) -> str:
        return f"{self.item.label}\n{self.said}".strip()

    @property
    def as_written(self) -> str:
        return self.item.text[slice(*self.span)]

    @property
    def excerpt(self) -> Excerpt:
        return Excerpt(evidence=self.item.handle, start=self.span[0], end=self.span[1])

    @property
    def exchange(self) -> tuple[str, str]:
        """The question that the page asks itself here, if any, and the reply."""
        question, mark, reply = self.said.partition("? ")
        heading = self.item.section if self.item.section.endswith("?") else ""
        return (f"{question}?", reply) if mark else (heading, self.said)

    def overlaps(self, other: "Statement") -> bool:
        return self.item.handle == other.item.handle and self.span[0] < other.span[1] and other.span[0] < self.span[1]


def statements_of(item: Evidence) -> list[Statement]:
    text = item.text
    rows = {row.span: row for row in table_rows(text, item.table_header)}
    if item.section.endswith("?") and len(text) <= _SHORT_REPLY and not rows:
        return [Statement(item, trim(text, 0, len(text)), readable(text))]
    sentences = [span for span in sentence_spans(text) if text[span[0]] != "|"]
    replies = [trim(text, *found.span()) for found in _OWN_QUESTION.finditer(text) if len(found[0]) <= _SHORT_REPLY]
    whole = replies + _introduced(_CODE, text, sentences)
    spans = [span for span in _with_antecedents(text, sentences) if not any(_within(span, other) for other in whole)]
    spans = [span for span in spans if not plain(text[slice(*span)]).endswith(("?", ":"))]
    spans = [span for span in spans if not _SIGNPOST.match(text, span[0])]
    found = [*spans, *whole, *_introduced(LIST, text, sentences)]
    said = {span: " ".join(plain(text[slice(*span)]).split()) for span in found}
    release = f"{item.section}: " if is_a_release(item.section) else ""
    prose = [Statement(item, span, release + words) for span, words in said.items() if any(map(str.isalnum, words))]
    return prose + [Statement(item, span, row.spelled_out, row) for span, row in rows.items()]


def _with_antecedents(text: str, sentences: list[Span]) -> list[Span]:
    """ "It is free on Sundays" means nothing without the sentence before it."""
    return sentences[:1] + [
        (before[0], end)
        if _REFERS_BACK.match(text, start) and text[before[1] : start].count("\n") < 2
        else (start, end)
        for before, (start, end) in pairwise(sentences)
    ]


def _introduced(block: re.Pattern[str], text: str, sentences: list[Span]) -> list[Span]:
    """Each short block, with the sentence that leads to it."""
    spans = [
        trim(text, max((start for start, end in sentences if end <= found.start()), default=found.start()), found.end())
        for found in block.finditer(text)
    ]
    return [(start, end) for start, end in spans if end - start < _SHORT_BLOCK]


def _within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]
