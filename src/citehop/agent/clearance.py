"""Whether a reader may see, today, what a run once retrieved. Reading a stored run and resuming one both ask."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from pydantic import JsonValue

from citehop.agent.index import Index
from citehop.core.engine import Engine
from citehop.core.events import Candidate, Event, RunFinished, RunStarted, ToolFinished
from citehop.core.records import Caller, Evidence, Passage
from citehop.core.threads import in_daemon
from citehop.engines.scoped import ScopedEngine

_LOOKUP_SECONDS = 10
_LOOKUPS_AT_ONCE = 8


def retrieved_in(events: Iterable[Event]) -> dict[str, Evidence]:
    """By handle. What a tool returned counts as that tool's, whichever source it names."""
    found: dict[str, Evidence] = {}
    for event in events:
        if isinstance(event, ToolFinished):
            origin = {} if event.is_search else {"source": event.call.name}
            found = {item.handle: item.model_copy(update=origin) for item in event.evidence} | found
        elif isinstance(event, RunFinished):
            found = {item.handle: item for item in event.result.evidence} | found
    return found


class Clearance:
    """For one request: it remembers what the sources said. If one of them fails, its error is raised."""

    def __init__(self, sources: Sequence[ScopedEngine], reader: Caller) -> None:
        # A document's age is no matter of access.
        self._sources = [ScopedEngine(source.engine, replace(source.scope, max_age=None)) for source in sources]
        self._reader = reader
        self._turns = asyncio.Semaphore(_LOOKUPS_AT_ONCE)
        self._found: dict[tuple[int, str, tuple[str, ...]], list[Passage]] = {}
        self._stalled: set[str] = set()
        self._folders: dict[str, set[str]] | None = None

    async def allows(self, run: RunStarted, evidence: Iterable[Evidence]) -> bool:
        documents: dict[tuple[str, str], list[Evidence]] = {}
        for item in evidence:
            documents.setdefault(item.document, []).append(item)
        await self._learn_folders()
        return all(await asyncio.gather(*(self._allows(run, items) for items in documents.values())))

    async def among(self, candidates: Sequence[Candidate], shown: Iterable[Evidence]) -> tuple[Candidate, ...]:
        """A search considers many documents, so only the embedded index is asked about those that it passed over."""
        await self._learn_folders()
        allowed = {(item.source, item.doc_id) for item in shown}
        local = {(c.source, c.doc_id) for c in candidates if c.doc_id is not None and self._is_one_index(c.source)}
        seen = await asyncio.gather(*(self._visible(*document) for document in local))
        allowed |= {document for document, passages in zip(local, seen, strict=True) if passages}
        return tuple(candidate for candidate in candidates if (candidate.source, candidate.doc_id) in allowed)

    async def document_of(self, run: RunStarted, item: Evidence) -> list[Passage]:
        """As it is now. A source that needs approval gives no more than the run was allowed."""
        await self._learn_folders()
        if item.doc_id is None or item.source in run.other_tools or self._is_guarded(run, item.source):
            return []
        return await self._visible(item.source, item.doc_id)

    async def _allows(self, run: RunStarted, items: Sequence[Evidence]) -> bool:
        """`items` are of one document. What no source can vouch for needs a reader who could have been the asker."""
        name, doc_id = items[0].source, items[0].doc_id
        if name in run.other_tools:
            return self._is_like(run.caller, ())
        sources = self._sources_of(name)
        like_asker = self._is_like(run.caller, sources)
        if doc_id is None or not all(source.capabilities.lookup for source in sources):
            return like_asker
        if self._is_guarded(run, name) and not like_asker:
            return False
        if not (passages := await self._visible(name, doc_id)):
            return like_asker and (await self._is_gone(name, doc_id) or await self._lacks_scoped_fields(name, doc_id))
        # Two sources, or two tenants of one, may each have a document of this id.
        id_is_enough = self._is_one_index(name) or like_asker or (len(sources) == 1 and not self._differs(run.caller))
        return id_is_enough or all(_holds_text(passages, item) for item in items)

    def _is_like(self, asker: Caller, sources: Sequence[ScopedEngine]) -> bool:
        """The reader has the asker's groups, their values that these sources bind, and no other in place of any."""
        ours, theirs = self._reader.bindable, asker.bindable
        bound = (name for source in sources for name in source.scope.bind.values())
        has_bound = all(_covers(ours.get(name), theirs.get(name)) for name in bound)
        return set(asker.groups) <= set(self._reader.groups) and has_bound and not self._differs(asker)

    def _differs(self, asker: Caller) -> bool:
        ours = self._reader.values
        return any(name in ours and not _covers(ours[name], value) for name, value in asker.values.items())

    async def _visible(self, name: str, doc_id: str) -> list[Passage]:
        able = (source for source in self._sources_of(name) if self._has_values_for(source))
        return await self._lookup(able, name, doc_id, self._reader)

    def _has_values_for(self, source: ScopedEngine) -> bool:
        return all(_listed(self._reader.bindable.get(name)) for name in source.scope.bind.values())

    async def _is_gone(self, name: str, doc_id: str) -> bool:
        """Deleted, not hidden. Only the embedded index can tell the two apart."""
        engines = [source.engine for source in self._sources_of(name)]
        indexes = [engine for engine in engines if isinstance(engine, Index)]
        if not indexes or indexes != engines:
            return False
        groups = await in_daemon(lambda: tuple(chain(*(index.groups() for index in indexes))), "citehop-groups")
        return not await self._lookup(indexes, name, doc_id, Caller(groups=groups))

    async def _lacks_scoped_fields(self, name: str, doc_id: str) -> bool:
        """An outside source's lookup may give the text alone, and so be unable to meet a filter that its search met."""
        outside = [source for source in self._sources_of(name) if not isinstance(source.engine, Index)]
        scoped = {field for s in outside for field in (*s.scope.bind, *(rule.field for rule in s.scope.filters))}
        passages = await self._lookup((s.engine for s in outside), name, doc_id, self._reader) if scoped else []
        return bool(passages) and not any(scoped & passage.fields.keys() for passage in passages)

    async def _lookup(self, engines: Iterable[Engine], name: str, doc_id: str, caller: Caller) -> list[Passage]:
        found: list[Passage] = []
        for engine in (engine for engine in engines if engine.capabilities.lookup):
            if (key := (id(engine), doc_id, tuple(caller.groups))) not in self._found:
                self._found[key] = await self._ask(engine, doc_id, caller)
            found += [hit for hit in self._found[key] if (hit.source or engine.name) == name]
        return found

    async def _ask(self, engine: Engine, doc_id: str, caller: Caller) -> list[Passage]:
        """A source that hangs is waited for once, however many runs are being read."""
        async with self._turns:
            if engine.name in self._stalled:
                raise TimeoutError
            try:
                return await asyncio.wait_for(engine.lookup(doc_id, caller), _LOOKUP_SECONDS)
            except TimeoutError:
                self._stalled.add(engine.name)
                raise

    def _is_guarded(self, run: RunStarted, name: str) -> bool:
        return any(source.name in run.guarded_sources for source in self._sources_of(name))

    def _is_one_index(self, name: str) -> bool:
        return [isinstance(source.engine, Index) for source in self._sources_of(name)] == [True]

    def _sources_of(self, name: str) -> Sequence[ScopedEngine]:
        """An index names its passages' source after their folder, and any other engine may name them as it likes."""
        folders = self._folders or {}
        return [s for s in self._sources if name in folders.get(s.name, [s.name])] or self._sources

    async def _learn_folders(self) -> None:
        if self._folders is None:
            indexes = [source.engine for source in self._sources if isinstance(source.engine, Index)]
            self._folders = await in_daemon(lambda: {i.name: set(i.source_paths()) for i in indexes}, "citehop-folders")


def _listed(value: JsonValue) -> set[str]:
    """As text, since an id from a token is text where the application may give a number."""
    return {str(item) for item in (value if isinstance(value, list) else [value]) if item not in (None, "")}


def _covers(ours: JsonValue, theirs: JsonValue) -> bool:
    return _listed(theirs) <= _listed(ours)


def _holds_text(passages: Sequence[Passage], item: Evidence) -> bool:
    return " ".join(item.text.split()) in " ".join(word for passage in passages for word in passage.text.split())
