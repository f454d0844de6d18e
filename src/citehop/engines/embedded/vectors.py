"""Exact vector search over a memory-mapped file, one row for each slot. Derived from SQLite, and rebuildable."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_FILE = "vectors.f32"


def write_vectors(folder: Path, offset: int, vectors: Iterable[bytes]) -> None:
    """Writing at an offset also overwrites whatever a killed indexer left there."""
    (folder / _FILE).touch()
    with (folder / _FILE).open("r+b") as file:
        file.seek(offset)
        file.writelines(vectors)
        file.flush()
        os.fsync(file.fileno())


class VectorReader:
    """Raises OSError or ValueError if the file is missing or short."""

    def __init__(self, folder: Path, rows: int, dimensions: int) -> None:
        self._rows = np.memmap(folder / _FILE, np.float32, "r", shape=(rows, dimensions))

    def search(self, vector: NDArray[np.float32], k: int, allowed: NDArray[np.bool_]) -> dict[int, float]:
        # einsum, because BLAS's threads go on spinning on the cores that the encoders need next.
        scores = np.where(allowed, np.einsum("ij,j->i", self._rows, vector), -np.inf)
        best = np.argpartition(-scores, k)[:k] if k < len(scores) else np.arange(len(scores))
        return {int(slot): float(scores[slot]) for slot in sorted(best, key=lambda s: (-scores[s], s)) if allowed[slot]}
