"""Whether a reader may see, today, what a run once retrieved. Doubt counts as no."""

import asyncio
from collections.abc import Iterable, Sequence

from citehop.agent.index import Index
from citehop.core.engine import Engine
from citehop.core.events import Candidate, RunStarted
from citehop.core.records import Caller, Evidence, Passage
from citehop.core.threads import in_daemon

_LOOKUP_SECONDS = 10
_LOOKUPS_AT_ONCE = 8


class Clearance:
    """For one request. It asks the sources about each document once."""

    def __init__(self, sources: Sequence[Engine], reader: Caller) -> None:
        self._sources, self._reader = sources, reader
        self._turns = asyncio.Semaphore(_LOOKUPS_AT_ONCE)
        self._visible: dict[tuple[str, str], bool] = {}
        self._folders: dict[str, set[str]] | None = None

    async def allows(self, run: RunStarted, evidence: Iterable[Evidence]) -> bool:
        """What no source can be asked about, such as a tool's record, takes every group that the asker had."""
        await self._learn_folders()
        has_askers_groups = set(run.caller.groups) <= set(self._reader.groups)

        async def allows_one(source: str, doc_id: str | None) -> bool:
            engines = self._engines(source)
            if doc_id is None or source in run.other_tools or not all(e.capabilities.lookup for e in engines):
                return has_askers_groups
            return await self._sees(source, doc_id) or (has_askers_groups and await self._is_gone(source, doc_id))

        documents = {(item.source, item.doc_id) for item in evidence}
        return all(await asyncio.gather(*(allows_one(*document) for document in documents)))

    async def among(self, candidates: Sequence[Candidate], shown: Iterable[Evidence]) -> tuple[Candidate, ...]:
        """A search considers many documents, so only the embedded index is asked about those that it passed over."""
        await self._learn_folders()
        allowed = {(item.source, item.doc_id) for item in shown}
        local = {(c.source, c.doc_id) for c in candidates if c.doc_id is not None and self._is_local(c.source)}
        seen = await asyncio.gather(*(self._sees(*document) for document in local))
        allowed |= {document for document, visible in zip(local, seen, strict=True) if visible}
        return tuple(candidate for candidate in candidates if (candidate.source, candidate.doc_id) in allowed)

    async def passages(self, source: str, doc_id: str) -> list[Passage]:
        await self._learn_folders()
        return await self._lookup(source, doc_id, self._reader) or []

    async def _sees(self, source: str, doc_id: str) -> bool:
        if (source, doc_id) not in self._visible:
            self._visible[source, doc_id] = bool(await self.passages(source, doc_id))
        return self._visible[source, doc_id]

    async def _is_gone(self, source: str, doc_id: str) -> bool:
        """Deleted, not hidden. Only the embedded index can tell the two apart."""
        if not self._is_local(source):
            return False
        indexes = [engine for engine in self._engines(source) if isinstance(engine, Index)]
        groups = await in_daemon(
            lambda: tuple(group for index in indexes for group in index.groups()), "citehop-groups"
        )
        return await self._lookup(source, doc_id, Caller(groups=groups)) == []

    async def _lookup(self, source: str, doc_id: str, caller: Caller) -> list[Passage] | None:
        """None if a source failed."""
        found: list[Passage] = []
        try:
            for engine in (engine for engine in self._engines(source) if engine.capabilities.lookup):
                async with self._turns, asyncio.timeout(_LOOKUP_SECONDS):
                    found += [
                        hit for hit in await engine.lookup(doc_id, caller) if (hit.source or engine.name) == source
                    ]
        except Exception:  # a user's engine may raise anything
            return None
        return found

    def _is_local(self, source: str) -> bool:
        engines = self._engines(source)
        return bool(engines) and all(isinstance(engine, Index) for engine in engines)

    def _engines(self, source: str) -> Sequence[Engine]:
        """An index names its passages' source after their folder, and any other engine may name them as it likes."""
        folders = self._folders or {}
        return [e for e in self._sources if source in folders.get(e.name, [e.name])] or self._sources

    async def _learn_folders(self) -> None:
        if self._folders is None:
            indexes = [engine for engine in self._sources if isinstance(engine, Index)]
            self._folders = await in_daemon(lambda: {i.name: set(i.source_paths()) for i in indexes}, "citehop-folders")
