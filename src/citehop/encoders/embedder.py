"""Text to unit vectors."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from citehop.encoders.model import Model, on_all_cores


class Embedder:
    def __init__(self, name: str) -> None:
        self.model = Model(name, "hidden")
        self._embed_query = lru_cache(maxsize=256)(self._embed)

    @property
    def fingerprint(self) -> str:
        """Equal for two embedders whose vectors can be compared, whatever they are called."""
        return "|".join(self.model.manifest[key] for key in ("digest", "pooling", "query_prefix", "passage_prefix"))

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embed_query(self.model.manifest["query_prefix"] + text)

    def embed_passages(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        prefix = self.model.manifest["passage_prefix"]
        return on_all_cores(self._embed, [prefix + text for text in texts])

    def _embed(self, text: str) -> NDArray[np.float32]:
        tokens = self.model.run(self.model.encode(text))
        pooling = self.model.manifest["pooling"]
        vector = tokens[0] if pooling == "cls_token" else tokens.max(0) if pooling == "max_tokens" else tokens.mean(0)
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12), np.float32)
