"""The index's SQLite file: the source of truth, and the single commit point.

A passage's `slot` is its row in the vector file and its id in the keyword index. Slots are never reused
within an epoch, and each epoch has a folder of its own for those derived files.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path

from citehop.core.errors import ConfigError, StorageError
from citehop.core.records import Passage
from citehop.encoders.embedder import Embedder

FORMAT = 1
FILE = "index.db"

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE state (epoch, generation, next_slot, dimensions, embedder, fingerprint);
INSERT INTO state VALUES (0, 0, 0, 0, '', '');
CREATE TABLE sources (name TEXT PRIMARY KEY, path TEXT NOT NULL, relative_path TEXT NOT NULL, groups TEXT NOT NULL);
CREATE TABLE files (source TEXT, name TEXT, stamp TEXT NOT NULL, error TEXT, PRIMARY KEY (source, name));
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, source TEXT NOT NULL, doc_id TEXT NOT NULL, file TEXT NOT NULL, digest TEXT NOT NULL,
    title TEXT NOT NULL, title_key TEXT NOT NULL, url TEXT, fields TEXT NOT NULL, groups TEXT, UNIQUE (doc_id, source)
);
CREATE INDEX documents_by_title ON documents (title_key);
CREATE TABLE texts (document INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE passages (
    slot INTEGER PRIMARY KEY, document INTEGER NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL,
    line INTEGER, page INTEGER, heading TEXT NOT NULL, table_header TEXT NOT NULL, digest BLOB NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX passages_by_document ON passages (document);
CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE dead_slots (slot INTEGER PRIMARY KEY);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
SELECT_PASSAGES = """
SELECT slot, digest, source, doc_id, title, url, fields, start, end, line, page, heading, table_header, text
FROM passages JOIN (SELECT id, source, doc_id, title, url, fields FROM documents) ON id = document
"""


@dataclass(frozen=True)
class State:
    epoch: int
    generation: int
    """Rises with every commit that changes what a search can return."""
    next_slot: int
    dimensions: int
    embedder: str
    fingerprint: str

    def check_embedder(self, embedder: Embedder) -> None:
        if self.next_slot and self.fingerprint != embedder.fingerprint:
            raise ConfigError(
                f"This index was built with the embedder '{self.embedder}', and '{embedder.model.name}' gives other "
                "vectors. Set encoders.embedder back, or index into another --home."
            )


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise StorageError(f"Cannot use the index in {folder}: {error}.") from error


def connect(folder: Path, create: bool = False) -> sqlite3.Connection | None:
    """None where there is no index yet. Only the holder of the write lock may `create` one."""
    if not create and not (folder / FILE).is_file():
        return None
    db = sqlite3.connect(folder / FILE, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        db.row_factory = sqlite3.Row
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise StorageError(f"The index in {folder} has format {version}, from a newer citehop. Upgrade citehop.")
        if version == 0 and create:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(_SCHEMA)
        elif version == 0:
            db.close()
            return None
    except BaseException:
        db.close()
        raise
    return db


def read_state(db: sqlite3.Connection) -> State:
    return State(*db.execute(f"SELECT {', '.join(field.name for field in fields(State))} FROM state").fetchone())


def to_passage(row: sqlite3.Row, scores: dict[str, float] | None = None) -> Passage:
    return Passage.model_validate({**dict(row), "fields": json.loads(row["fields"]), "scores": scores})
