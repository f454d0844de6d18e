"""One indexer at a time, on whichever machine. The holder keeps rewriting one entry, and a waiter that sees it stand
still takes it over, so no two clocks need agree."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from typing import Self

from citehop.core.errors import StorageError
from citehop.engines.opensearch.cluster import Json
from citehop.engines.opensearch.entries import Entries

log = logging.getLogger(__name__)

_LAPSES_SECONDS = 30.0
_PATH = "/_doc/lease"


class Lease:
    def __init__(self, entries: Entries) -> None:
        self._entries, self._entry = entries, {"kind": "lease", "state": {"holder": uuid.uuid4().hex}}
        self._ended, self._renewing = threading.Event(), threading.Lock()
        self._keeper = threading.Thread(target=self._keep, name="citehop-lease", daemon=True)

    def __enter__(self) -> Self:
        seen, since = None, 0.0
        while not self._is_ours(held := self._read()):
            if held and _unchanged(held) != seen:
                if seen is None:
                    log.info("Another process is indexing into %s; waiting for it", self._entries.name)
                seen, since = _unchanged(held), time.monotonic()
            if held is None or time.monotonic() - since > _LAPSES_SECONDS:
                self._write(held)
            else:
                time.sleep(_LAPSES_SECONDS / 60)
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        with suppress(StorageError), self._renewing:  # it lapses by itself
            if (held := self._read()) and self._is_ours(held):
                self._entries.call("DELETE", f"{_PATH}?{_unchanged(held)}", unless=(404, 409))

    def renew(self) -> None:
        with self._renewing:
            if self._ended.is_set():
                return
            # A write that was retried conflicts with itself, so a conflict is followed by another look.
            if not (self._is_ours(held := self._read()) and (self._write(held) or self._is_ours(self._read()))):
                raise StorageError(f"Another process has taken over indexing into '{self._entries.name}'.")

    def _keep(self) -> None:
        while not self._ended.wait(_LAPSES_SECONDS / 6):
            with suppress(StorageError):  # the writer finds out when it next commits
                self.renew()

    def _read(self) -> Json | None:
        return self._entries.call("GET", _PATH, unless=(404,))

    def _write(self, held: Json | None) -> bool:
        condition = _unchanged(held) if held else "op_type=create"
        return self._entries.call("PUT", f"{_PATH}?{condition}", self._entry, unless=(409,)) is not None

    def _is_ours(self, held: Json | None) -> bool:
        return held is not None and held["_source"] == self._entry


def _unchanged(held: Json) -> str:
    return f"if_seq_no={held['_seq_no']}&if_primary_term={held['_primary_term']}"
