"""Whether one text follows from another."""

from collections.abc import Sequence
from functools import lru_cache, partial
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
        self.tuned = Model(name, "support")
        self.models: tuple[Model, ...] = (self.model, self.tuned)
        self._infer = lru_cache(maxsize=1024)(self._compute)

    def infer(self, pairs: Sequence[tuple[str, str]], tuned: bool = False) -> list[Inference]:
        """Probabilities for each (premise, hypothesis). The default checkpoint is also `tuned` to check answers."""
        model = self.tuned if tuned else self.model
        return model.map(partial(self._infer, model), pairs)

    def _compute(self, model: Model, pair: tuple[str, str]) -> Inference:
        logits = model.run(model.encode(*pair))[0]
        odds = np.exp(logits - logits.max())
        labels = model.manifest["config"].get("id2label", {})
        chances = {label.lower(): float(odds[int(at)] / odds.sum()) for at, label in labels.items()}
        if "entailment" not in chances:
            raise EncoderError(f"Cannot use '{self.model.name}' for entailment: it has no label of that name.")
        return Inference(chances["entailment"], chances.get("contradiction", 0.0))


class NoEntailment(Entailment):
    """For a language that has none. To it every pair is neutral, and it downloads nothing."""

    def __init__(self) -> None:
        super().__init__("none")
        self.models = ()

    def infer(self, pairs: Sequence[tuple[str, str]], tuned: bool = False) -> list[Inference]:
        return [Inference(0, 0) for _ in pairs]
