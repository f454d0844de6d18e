"""The span of a text that answers a question, and whether there is one at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from citehop.encoders.model import Model
from citehop.text.sentences import trim

_LONGEST_ANSWER = 30
_SPANS = 3


@dataclass(frozen=True)
class AnswerSpan:
    start: int
    end: int
    margin: float
    """Its score less that of "no answer": above 0, the reader believes it."""
    share: float
    """Its probability, given that the text does hold an answer."""


class Reader:
    def __init__(self, name: str) -> None:
        self.model = Model(name, "span")
        self.models: tuple[Model, ...] = (self.model,)
        self._read = lru_cache(maxsize=1024)(self._compute)

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[AnswerSpan, ...]]:
        """For each (question, text), the best spans that do not overlap, best first."""
        return self.model.map(self._read, pairs)

    def _compute(self, pair: tuple[str, str]) -> tuple[AnswerSpan, ...]:
        encoding = self.model.encode(*pair)
        inside = [i for i, sequence in enumerate(encoding.sequence_ids) if sequence == 1]
        if not inside:
            return ()
        logits = self.model.run(encoding)
        no_answer = float(logits[0].sum())
        scores = np.add.outer(logits[inside, 0], logits[inside, 1])
        length = -np.subtract.outer(np.arange(len(inside)), np.arange(len(inside)))
        scores[(length < 0) | (length >= _LONGEST_ANSWER)] = -np.inf
        total = float(scores.max() + np.log(np.exp(scores - scores.max()).sum()))
        offsets, spans = encoding.offsets, list[AnswerSpan]()
        while len(spans) < _SPANS and np.isfinite(best := float(scores.max())):
            first, last = divmod(int(scores.argmax()), len(inside))
            start, end = trim(pair[1], offsets[inside[first]][0], offsets[inside[last]][1])
            if start < end:
                spans.append(
                    AnswerSpan(*_whole_words(pair[1], start, end), best - no_answer, float(np.exp(best - total)))
                )
            scores[: last + 1, first:] = -np.inf
        return tuple(spans)


class NoReader(Reader):
    """For a language that has none. It finds nothing, and downloads nothing."""

    def __init__(self) -> None:
        super().__init__("none")
        self.models = ()

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[AnswerSpan, ...]]:
        return [() for _ in pairs]


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    def splits_word(at: int) -> bool:
        return 0 < at < len(text) and text[at - 1 : at + 1].isalnum() and text[at] < "\u3000"

    while splits_word(start):
        start -= 1
    while splits_word(end):
        end += 1
    return start, end
