"""How well a passage answers a query."""

from collections.abc import Sequence
from functools import lru_cache

from citehop.encoders.model import Model, on_all_cores

_MAX_TOKENS = 320


class Reranker:
    def __init__(self, name: str) -> None:
        self.model = Model(name, "classify")
        self._score = lru_cache(maxsize=2048)(self._compute)

    def score(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """A logit for each (query, passage): above 0 is likely relevant."""
        return on_all_cores(self._score, pairs)

    def _compute(self, pair: tuple[str, str]) -> float:
        logits = self.model.run(self.model.encode(*pair, limit=_MAX_TOKENS))[0]
        return float(logits[0] if len(logits) == 1 else logits[-1] - logits[0])
