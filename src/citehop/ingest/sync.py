"""Bring the index in line with one folder or file."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from citehop.core.errors import InputError
from citehop.core.records import Document
from citehop.engines.embedded.writer import IndexWriter
from citehop.ingest.chunking import split
from citehop.ingest.readers import READERS
from citehop.ingest.walk import Listing

LARGEST_FILE = 1 << 30
_CLOCK_GRAIN_NS = 2_000_000_000

Progress = Callable[[float, float], None]
"""Told how many bytes are done, and of how many."""


@dataclass
class SyncReport:
    """What a sync did. The counts are of documents."""

    source: str
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    """The cause, by file. A file that failed keeps the version that was last indexed."""
    unsupported: list[str] = field(default_factory=list)


class Sync:
    def __init__(self, writer: IndexWriter, root: Path, listing: Listing, groups: Sequence[str] | None) -> None:
        self._writer, self._listing = writer, listing
        self._source = writer.register_source(root, groups)
        self._stamps = writer.file_stamps(self._source)
        self._known = writer.documents(self._source)
        self._seen: dict[str, str] = {}
        """The file that each document is now known to stand in."""
        self.report = SyncReport(self._source, failed=dict(listing.unreadable), unsupported=listing.unsupported)

    def run(self, progress: Progress | None) -> SyncReport:
        changed = self._changed_files()
        self._keep(lambda file: file in self._listing.files and file not in changed)
        self.report.unchanged = len(self._seen)
        done, total = 0.0, sum(size for size, _ in changed.values())
        for name, (size, stamp) in changed.items():
            try:
                documents = self._read(name, size)
            except (InputError, OSError) as error:
                self._fail(name, error)
                done += size
                continue
            for document in documents:
                self._store(name, document)
                done += size / len(documents)
                if progress:
                    progress(done, total)
            self._writer.stamp_file(self._source, name, stamp)
        self._remove_missing()
        self._writer.commit()
        return self.report

    def _changed_files(self) -> dict[str, tuple[int, str]]:
        changed = {}
        for name, path in self._listing.files.items():
            try:
                status = path.stat()
            except OSError as error:
                self._fail(name, error)
                continue
            stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            if self._stamps.get(name) != stamp:
                # A file this fresh could change again within the clock's grain and keep its stamp.
                settled = abs(time.time_ns() - status.st_mtime_ns) > _CLOCK_GRAIN_NS
                changed[name] = status.st_size, stamp if settled else ""
        return changed

    def _read(self, name: str, size: int) -> list[Document]:
        path = self._listing.files[name]
        if size > LARGEST_FILE:
            raise InputError(f"it is larger than the limit of {LARGEST_FILE >> 30} GiB")
        documents = READERS[path.suffix.lower()](name, path.read_bytes())
        if clash := next((document.doc_id for document in documents if document.doc_id in self._seen), None):
            raise InputError(f"the id '{clash}' is also used in {self._seen[clash]}")
        return documents

    def _store(self, file: str, document: Document) -> None:
        digest = hashlib.sha256(document.model_dump_json().encode()).hexdigest()[:32]
        known = self._known.get(document.doc_id)
        self._seen[document.doc_id] = file
        if known == (file, digest):
            self.report.unchanged += 1
            return
        self._writer.put(self._source, file, digest, document, split(document))
        self.report.added += known is None
        self.report.updated += known is not None

    def _fail(self, name: str, error: Exception) -> None:
        self.report.failed[name] = getattr(error, "strerror", None) or str(error)
        self._writer.stamp_file(self._source, name, "", self.report.failed[name])

    def _keep(self, holds: Callable[[str], bool]) -> None:
        self._seen |= {doc_id: file for doc_id, (file, _) in self._known.items() if holds(file)}

    def _remove_missing(self) -> None:
        if self._known and not self._listing.files:
            self.report.failed.setdefault(".", "it has no readable files now (unmounted?), so nothing was removed")
            return
        unknown_folders = tuple(f"{folder}/" for folder in self._listing.unreadable)
        self._keep(lambda file: file in self.report.failed or file.startswith(unknown_folders))
        for doc_id in self._known.keys() - self._seen.keys():
            self._writer.delete(self._source, doc_id)
            self.report.removed += 1
        self._writer.forget_files(self._source, self._stamps.keys() - self._listing.files.keys())
