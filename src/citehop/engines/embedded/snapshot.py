"""The derived files as of one commit."""

import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from citehop.engines.embedded.database import State, read_state
from citehop.engines.embedded.keywords import KeywordReader
from citehop.engines.embedded.vectors import VectorReader

_MASKS_KEPT = 32


def derived_folder(folder: Path, state: State) -> Path:
    return folder / f"derived-{state.epoch}"


class Snapshot:
    """Raises OSError or ValueError if the derived files are missing, damaged or behind SQLite."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.state = read_state(db)
        self.keywords = KeywordReader(derived_folder(folder, self.state))
        self.vectors = VectorReader(derived_folder(folder, self.state), self.state.next_slot, self.state.dimensions)
        if len(self.keywords) < db.execute("SELECT count(*) FROM passages").fetchone()[0]:
            raise ValueError("the keyword index lacks passages")
        self._masks: dict[str, NDArray[np.bool_]] = {}

    @classmethod
    def is_whole(cls, folder: Path, db: sqlite3.Connection) -> bool:
        try:
            cls(folder, db)
        except (OSError, ValueError):
            return False
        return True

    def allowed(self, db: sqlite3.Connection, condition: str, parameters: list[Any]) -> NDArray[np.bool_]:
        """Which slots are live and belong to a document that meets the condition."""
        key = repr((condition, parameters))
        if (mask := self._masks.get(key)) is None:
            query = f"SELECT slot FROM documents CROSS JOIN passages ON document = documents.id WHERE {condition}"
            mask = np.zeros(self.state.next_slot, np.bool_)
            mask[np.fromiter((slot for (slot,) in db.execute(query, parameters)), np.int64)] = True
            self._masks = {**(self._masks if len(self._masks) < _MASKS_KEPT else {}), key: mask}
        return mask
