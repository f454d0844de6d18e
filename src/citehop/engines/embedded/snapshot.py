"""The derived files as of one commit."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from citehop.core.engine import Facet
from citehop.engines.embedded.database import State, read_state, stamp_of
from citehop.engines.embedded.facets import facets
from citehop.engines.embedded.keywords import MANIFEST, KeywordReader
from citehop.engines.embedded.vectors import VectorReader

T = TypeVar("T")

_MOST_KEPT = 64


def derived_folder(folder: Path, state: State) -> Path:
    return folder / f"derived-{state.epoch}"


class Snapshot:
    """Raises OSError or ValueError if the derived files are missing, damaged or behind SQLite."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.state = read_state(db)
        derived, embedded = derived_folder(folder, self.state), self.state.embedded
        self._manifest, self._stamp = derived / MANIFEST, stamp_of(derived / MANIFEST)
        self.keywords = KeywordReader(derived, self.state.language)
        self.vectors = (
            VectorReader(derived, embedded, self.state.dimensions) if embedded * self.state.dimensions else None
        )
        if len(self.keywords) < db.execute("SELECT count(*) FROM passages").fetchone()[0]:
            raise ValueError("the keyword index lacks passages")
        self._kept: dict[str, Any] = {}

    @classmethod
    def is_whole(cls, folder: Path, db: sqlite3.Connection) -> bool:
        try:
            cls(folder, db)
        except (OSError, ValueError):
            return False
        return True

    def is_of(self, state: State) -> bool:
        """An index that was built anew in the same place can reach the same state with other contents."""
        return state == self.state and stamp_of(self._manifest) == self._stamp

    def allowed(self, db: sqlite3.Connection, condition: str, parameters: list[Any]) -> NDArray[np.bool_]:
        """Which slots are live and belong to a document that meets the condition."""

        def mask() -> NDArray[np.bool_]:
            query = f"SELECT group_concat(slot) FROM documents CROSS JOIN passages ON document = id WHERE {condition}"
            slots = np.zeros(self.state.next_slot, np.bool_)
            slots[np.fromstring(db.execute(query, parameters).fetchone()[0] or "", np.int64, sep=",")] = True
            return slots

        return self._once(repr(("mask", condition, parameters)), mask)

    def facets(self, db: sqlite3.Connection, condition: str, parameters: list[Any]) -> list[Facet]:
        return self._once(repr(("facets", condition, parameters)), lambda: facets(db, condition, parameters))

    def _once(self, key: str, compute: Callable[[], T]) -> T:
        if (value := self._kept.get(key)) is None:
            value = compute()
            self._kept = {**(self._kept if len(self._kept) < _MOST_KEPT else {}), key: value}
        return cast(T, value)
