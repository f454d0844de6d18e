"""Changing the index, so that being killed at any moment loses nothing that was committed.

New passages reach the derived files first and SQLite last. Old ones leave SQLite first and the derived files last.
The derived files thus always hold every live passage, and a search ignores whatever else they hold.
"""

import hashlib
import json
import logging
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from citehop.core.records import Document, Passage
from citehop.encoders.embedder import Embedder
from citehop.engines.embedded.database import SELECT_PASSAGES, connect, read_state, storage_errors, to_passage
from citehop.engines.embedded.keywords import KeywordWriter
from citehop.engines.embedded.snapshot import Snapshot, derived_folder
from citehop.engines.embedded.sources import register
from citehop.engines.embedded.vectors import write_vectors
from citehop.language.markup import searchable
from citehop.language.names import title_key

log = logging.getLogger(__name__)

_EMBED_EVERY = 64
_COMMIT_EVERY = 1024


@contextmanager
def open_writer(folder: Path, embedder: Embedder) -> Iterator["IndexWriter"]:
    """The one writer of an index. A second waits for the first. What is not committed on leaving is dropped."""
    with storage_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "write.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Another process is indexing into %s; waiting for it", folder)
            lock.acquire()
        try:
            db = connect(folder, create=True)
            assert db is not None
            with closing(db), closing(IndexWriter(folder, db, embedder)) as writer:
                yield writer
                writer.tidy()
        finally:
            lock.release()


class IndexWriter:
    def __init__(self, folder: Path, db: sqlite3.Connection, embedder: Embedder) -> None:
        self._folder, self._db, self._embedder = folder, db, embedder
        self._state = read_state(db)
        self._state.check_embedder(embedder)
        self._keywords: KeywordWriter | None = None
        self._added: list[bytes] = []
        self._to_embed: dict[bytes, str] = {}
        self._changed = False
        if self._state.next_slot and not Snapshot.is_whole(folder, db):
            log.info("Rebuilding the keyword and vector files in %s", folder)
            self._rebuild()
        db.execute("BEGIN IMMEDIATE")

    def register_source(self, root: Path, groups: Sequence[str] | None) -> str:
        name, access_changed = register(self._db, self._folder, root, groups)
        if access_changed:
            self._changed = True
            self.commit()  # a change of access does not wait for the embedding
        return name

    def file_stamps(self, source: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, stamp FROM files WHERE source = ?", (source,)).fetchall())

    def documents(self, source: str) -> dict[str, tuple[str, str]]:
        """The file and digest of each document, by id."""
        rows = self._db.execute("SELECT doc_id, file, digest FROM documents WHERE source = ?", (source,))
        return {doc_id: (file, digest) for doc_id, file, digest in rows}

    def stamp_file(self, source: str, name: str, stamp: str, error: str | None = None) -> None:
        self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (source, name, stamp, error))

    def forget_files(self, source: str, names: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM files WHERE source = ? AND name = ?", [(source, name) for name in names])

    def put(self, source: str, file: str, digest: str, document: Document, passages: Sequence[Passage]) -> None:
        """Add or replace a document. Only passages with text that the index has not seen are embedded."""
        self.delete(source, document.doc_id)
        title = passages[0].title if passages else document.title
        groups = json.dumps(document.groups) if document.groups else None
        described = (title, title_key(title), document.url, json.dumps(document.fields), groups)
        owner = self._db.execute(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (source, document.doc_id, file, digest, *described),
        ).lastrowid
        self._db.execute("INSERT INTO texts VALUES (?, ?)", (owner, document.text))
        for passage in passages:
            slot, text = self._state.next_slot + len(self._added), searchable(passage)
            key = hashlib.sha256(text.encode()).digest()[:16]
            place = (passage.start, passage.end, passage.line, passage.page, passage.heading, passage.table_header)
            row = (slot, owner, *place, key, passage.text)
            self._db.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            self._keyword_writer().add(slot, text)
            self._added.append(key)
            if self._vector(key) is None:
                self._to_embed[key] = text
            if len(self._to_embed) >= _EMBED_EVERY:
                self._embed()
        self._changed = True
        if len(self._added) >= _COMMIT_EVERY:
            self.commit()

    def delete(self, source: str, doc_id: str) -> None:
        found = "DELETE FROM documents WHERE source = ? AND doc_id = ? RETURNING id"
        for (owner,) in self._db.execute(found, (source, doc_id)).fetchall():
            self._db.execute("INSERT INTO dead_slots SELECT slot FROM passages WHERE document = ?", (owner,))
            self._db.execute("DELETE FROM passages WHERE document = ?", (owner,))
            self._db.execute("DELETE FROM texts WHERE document = ?", (owner,))
            self._changed = True

    def commit(self) -> None:
        if self._added:
            self._embed()
            vectors = [self._vector(key) or b"" for key in self._added]
            write_vectors(derived_folder(self._folder, self._state), self._state.next_slot * len(vectors[0]), vectors)
            self._keyword_writer().commit()
            self._db.execute(
                "UPDATE state SET next_slot = next_slot + ?, dimensions = ?, embedder = ?, fingerprint = ?",
                (len(vectors), len(vectors[0]) // 4, self._embedder.model.name, self._embedder.fingerprint),
            )
        if self._changed:
            self._db.execute("UPDATE state SET generation = generation + 1")
        self._db.execute("COMMIT")
        self._state, self._added, self._changed = read_state(self._db), [], False
        self._db.execute("BEGIN IMMEDIATE")

    def tidy(self) -> None:
        """Clear out what deleted passages left behind. It comes last, so that moved text keeps its vectors."""
        self.commit()
        if dead := [slot for (slot,) in self._db.execute("SELECT slot FROM dead_slots")]:
            self._keyword_writer().delete(dead)
            self._keyword_writer().commit()
            self._db.execute("DELETE FROM dead_slots")
            self._db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")
        self._db.execute("COMMIT")
        if dead and 2 * self._db.execute("SELECT count(*) FROM passages").fetchone()[0] < self._state.next_slot:
            self._rebuild()

    def close(self) -> None:
        keywords, self._keywords = self._keywords, None
        if keywords:
            keywords.close()

    def _keyword_writer(self) -> KeywordWriter:
        if self._keywords is None:
            self._keywords = KeywordWriter(derived_folder(self._folder, self._state), self._state.next_slot)
        return self._keywords

    def _vector(self, key: bytes) -> bytes | None:
        row = self._db.execute("SELECT vector FROM vectors WHERE digest = ?", (key,)).fetchone()
        return row[0] if row else None

    def _embed(self) -> None:
        vectors = [vector.tobytes() for vector in self._embedder.embed_passages(list(self._to_embed.values()))]
        self._db.executemany("INSERT INTO vectors VALUES (?, ?)", zip(self._to_embed, vectors, strict=True))
        self._to_embed = {}

    def _rebuild(self) -> None:
        """Number the passages afresh, and write the derived files of a new epoch from SQLite alone."""
        self.close()
        self._db.execute("BEGIN IMMEDIATE")
        slots = [slot for (slot,) in self._db.execute("SELECT slot FROM passages ORDER BY slot")]
        self._db.executemany("UPDATE passages SET slot = ? WHERE slot = ?", enumerate(slots))
        self._db.execute("DELETE FROM dead_slots")
        self._db.execute("UPDATE state SET epoch = epoch + 1, generation = generation + 1, next_slot = ?", [len(slots)])
        self._state = read_state(self._db)
        derived = derived_folder(self._folder, self._state)
        shutil.rmtree(derived, ignore_errors=True)
        keywords = self._keyword_writer()
        for row in self._db.execute(SELECT_PASSAGES):
            keywords.add(row["slot"], searchable(to_passage(row)))
        keywords.commit()
        ordered = self._db.execute("SELECT vector FROM passages JOIN vectors USING (digest) ORDER BY slot")
        write_vectors(derived, 0, (vector for (vector,) in ordered))
        self._db.execute("COMMIT")
        for old in set(self._folder.glob("derived-*")) - {derived}:
            shutil.rmtree(old, ignore_errors=True)
