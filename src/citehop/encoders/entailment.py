"""Whether one text follows from another."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from citehop.core.errors import EncoderError
from citehop.encoders.model import Model


class Inference(NamedTuple):
    entailed: float
    contradicted: float


class Entailment:
    def __init__(self, name: str) -> None:
        self.model = Model(name, "classify")
        self._infer = lru_cache(maxsize=1024)(self._compute)

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """Probabilities for each (premise, hypothesis)."""
        return self.model.map(self._infer, pairs)

    def _compute(self, pair: tuple[str, str]) -> Inference:
        logits = self.model.run(self.model.encode(*pair))[0]
        odds = np.exp(logits - logits.max())
        labels = self.model.manifest["config"].get("id2label", {})
        chances = {label.lower(): float(odds[int(at)] / odds.sum()) for at, label in labels.items()}
        if "entailment" not in chances:
            raise EncoderError(f"Cannot use '{self.model.name}' for entailment: it has no label of that name.")
        return Inference(chances["entailment"], chances.get("contradiction", 0.0))
