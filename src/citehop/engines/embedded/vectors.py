"""Vector search over memory-mapped files, one row for each slot. Derived from SQLite, and rebuildable.

Every row is scanned at one byte a dimension, and the best are scored again at full precision. A third file
holds the checksums of each slot's two rows.
"""

import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from citehop.engines.embedded.damage import DerivedDamage

_EXACT, _COARSE, _CHECKSUMS = "vectors.f32", "vectors.i8", "vectors.crc"
_CHECKED_AT_ONCE = 4096
_RESCORED = 4
_SAMPLE_STEP = 32


def write_vectors(folder: Path, first_slot: int, vectors: NDArray[np.float32]) -> None:
    """Writing at an offset also overwrites whatever a killed indexer left there."""
    checksums = checksums_of(first_slot, vectors)
    for name, rows in ((_EXACT, vectors), (_COARSE, _coarse(vectors)), (_CHECKSUMS, checksums)):
        (folder / name).touch()
        with (folder / name).open("r+b") as file:
            file.seek(first_slot * rows[0].nbytes)
            file.write(rows.tobytes())
            file.flush()
            os.fsync(file.fileno())


def has_checksums(folder: Path) -> bool:
    return (folder / _CHECKSUMS).exists()


def checksums_of(first_slot: int, vectors: NDArray[np.float32]) -> NDArray[np.uint32]:
    slots = np.arange(first_slot, first_slot + len(vectors))
    return np.stack([_checksums(slots, vectors), _checksums(slots, _coarse(vectors))], axis=1)


def _checksums(slots: NDArray[np.intp], rows: NDArray[Any]) -> NDArray[np.uint32]:
    """Each starts from its slot, so that a row in the wrong place fails too."""
    return np.fromiter(map(zlib.crc32, np.asarray(rows), slots.tolist()), np.uint32, len(slots))


def _coarse(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Each row has a scale of its own, which a cosine ignores."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors / largest * 127), np.int8)


def _nearest(distances: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """The nearest of a sample bound the nearest of all, which spares a partition of the whole."""
    sample = distances[:: max(min(len(distances) // (2 * count), _SAMPLE_STEP), 1)]
    near = np.flatnonzero(distances <= np.partition(sample, count)[count])
    return np.sort(near[np.argpartition(distances[near], count)[:count]])


class VectorReader:
    """Raises OSError or ValueError if a file is missing or short."""

    def __init__(self, folder: Path, rows: int, dimensions: int, checksums: NDArray[np.uint32] | None = None) -> None:
        """`checksums` stand in for a file of them."""
        self._exact = np.memmap(folder / _EXACT, np.float32, "r", shape=(rows, dimensions))
        self._coarse = np.memmap(folder / _COARSE, np.int8, "r", shape=(rows, dimensions))
        self._path = folder / _EXACT
        if checksums is None:
            checksums = np.fromfile(folder / _CHECKSUMS, np.uint32, 2 * rows).reshape(rows, 2)
        self._checksums = checksums

    def check(self, slots: NDArray[np.intp], thorough: bool) -> None:
        """Every search scans the coarse rows. The exact ones are checked as they are read, or now if `thorough`."""
        for start in range(0, len(slots), _CHECKED_AT_ONCE):
            some = slots[start : start + _CHECKED_AT_ONCE]
            self._compare(some, self._coarse[some], column=1)
            if thorough:
                self._compare(some, self._rows(some), column=0)

    def _compare(self, slots: NDArray[np.intp], rows: NDArray[Any], column: int) -> None:
        if not np.array_equal(_checksums(slots, rows), self._checksums[slots, column]):
            raise DerivedDamage("a vector does not match its checksum")

    def search(self, vector: NDArray[np.float32], k: int, allowed: NDArray[np.bool_]) -> dict[int, float]:
        import simsimd

        allowed, wanted = allowed[: len(self._coarse)], _RESCORED * k
        if np.count_nonzero(allowed) <= wanted:
            slots = np.flatnonzero(allowed)
        else:
            distances = np.asarray(simsimd.cdist(_coarse(vector[None]), self._coarse, "cosine", out_dtype="float32"))[0]
            slots = _nearest(np.where(allowed, distances, np.inf), wanted)
        exact = self._rows(slots)
        self._compare(slots, exact, column=0)
        # einsum, because BLAS's threads go on spinning on the cores that the encoders need next.
        scores = np.einsum("ij,j->i", exact, vector)
        return {int(slots[at]): float(scores[at]) for at in np.argsort(-scores, kind="stable")[:k]}

    def _rows(self, slots: NDArray[np.intp]) -> NDArray[np.float32]:
        """Read, not mapped: the pages around each row would in time bring the whole file into this process."""
        rows = np.empty((len(slots), self._exact.shape[1]), np.float32)
        try:
            with self._path.open("rb", buffering=0) as file:
                for slot, row in zip(slots.tolist(), rows, strict=True):
                    file.seek(slot * row.nbytes)
                    file.readinto(row)
        except FileNotFoundError:  # a newer epoch has taken its place, and only the map still holds it
            return np.asarray(self._exact[slots])
        return rows
