"""Whether a record is about a topic that it may never name."""

import re
from functools import lru_cache

from citehop.encoders.suite import Encoders
from citehop.text.markup import plain
from citehop.text.sentences import Span, sentence_spans
from citehop.text.terms import STOP_WORDS

_NEAR = 0.23
_ENTAILED = 0.6
_MOST_SENTENCES = 8
_MOST_WORDS = 30
_KEY_WORDS = 2


@lru_cache(maxsize=256)
def sentence_about(topic: str, text: str, encoders: Encoders) -> tuple[Span, float] | None:
    """The sentence that shows it, and how near that is in meaning. A long text as a whole is near to nothing.

    Nearness alone would take any creature for a dinosaur, so the sentence, or its key words, must also entail it.
    """
    embedder = encoders.embedder
    sought = embedder.embed_query(topic)

    def nearness(pieces: list[str]) -> list[float]:
        return [float(sought @ vector) for vector in embedder.embed_passages(pieces)]

    spans = sentence_spans(text)[:_MOST_SENTENCES]
    near, span = max(zip(nearness([plain(text[slice(*s)]) for s in spans]), spans, strict=True), default=(0, (0, 0)))
    if near < _NEAR:
        return None
    sentence = plain(text[slice(*span)])
    if encoders.entailment.infer([(sentence, f"It involves {topic}.")])[0].entailed > _ENTAILED:
        return span, near
    common = [word for word in dict.fromkeys(re.findall(r"\b[a-z]{3,}\b", sentence)) if word not in STOP_WORDS]
    ranked = sorted(zip(nearness(common[:_MOST_WORDS]), common, strict=False), reverse=True)
    pairs = [(f"It is about {word}.", f"It is about {topic}.") for _, word in ranked[:_KEY_WORDS]]
    return (span, near) if any(one.entailed > _ENTAILED for one in encoders.entailment.infer(pairs)) else None
