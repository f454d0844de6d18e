"""What a sync needs of the index that it writes into."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from citehop.core.records import Document, Passage


class Destination(Protocol):
    def register_source(self, root: Path | str, groups: Sequence[str] | None) -> str:
        """The name of the source at this path or web address. It keeps its groups unless `groups` is given."""

    def file_stamps(self, source: str) -> dict[str, str]: ...

    def documents(self, source: str) -> dict[str, tuple[str, str]]:
        """The file and digest of each document, by id."""

    def stamp_file(self, source: str, name: str, stamp: str, error: str | None = None) -> None:
        """With an `error`, the file's documents are stale. With a stamp that starts with WITHHELD, nobody sees them."""

    def forget_files(self, source: str, names: Iterable[str]) -> None: ...

    def put(self, source: str, file: str, digest: str, document: Document, passages: Sequence[Passage]) -> None: ...

    def delete(self, source: str, doc_id: str) -> None: ...

    def commit(self) -> None: ...
