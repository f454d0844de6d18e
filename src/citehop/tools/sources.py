"""Putting one tool call's queries to the connected engines."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import zip_longest

from citehop.core.engine import Engine, Query
from citehop.core.errors import SourceError
from citehop.core.events import RunStarted
from citehop.core.filtering import passes
from citehop.core.protocols import ToolOutput
from citehop.core.records import Passage


class Sources:
    """Counts the queries, and carries on while any engine works."""

    def __init__(self, engines: Sequence[Engine], request: RunStarted, named: str | None = None) -> None:
        """With no source `named`, all are asked but those that may need permission."""
        self.engines = [e for e in engines if (e.name == named if named else e.name not in request.guarded_sources)]
        self._caller, self._bound = request.caller, request.filters
        self._queries = 0
        self._failures: list[str] = []

    async def search(self, query: Query) -> list[Passage]:
        able = [engine for engine in self.engines if engine.capabilities.mentions or not query.mentions]
        filters = (*self._bound, *query.filters)

        async def search(engine: Engine) -> list[Passage]:
            if engine.capabilities.filters:
                return await engine.search(query.model_copy(update={"filters": filters}), self._caller)
            hits = await engine.search(query.model_copy(update={"filters": ()}), self._caller)
            return [hit for hit in hits if passes(hit, filters)]

        return await self._ask(able, search)

    async def lookup(self, doc_id: str) -> list[Passage]:
        found = await self._ask(self.engines, lambda engine: engine.lookup(doc_id, self._caller))
        return [passage for passage in found if passes(passage, self._bound)]

    def output(
        self, found: Sequence[Passage], candidates: Sequence[Passage], followed: Sequence[str] = ()
    ) -> ToolOutput:
        failures = "; ".join(dict.fromkeys(self._failures))
        if failures and len(self._failures) == self._queries:
            raise SourceError(failures)
        warning = f"Results may be incomplete: {failures}" if failures else None
        return ToolOutput(found, candidates, self._queries, warning, followed)

    async def _ask(self, engines: Sequence[Engine], ask: Callable[[Engine], Awaitable[list[Passage]]]) -> list[Passage]:
        """The engines' results by turns, since their scores cannot be compared."""

        async def one(engine: Engine) -> list[Passage]:
            self._queries += 1
            try:
                return [
                    hit if hit.source else hit.model_copy(update={"source": engine.name}) for hit in await ask(engine)
                ]
            except Exception as error:  # a user's engine may raise anything
                self._failures.append(f"the source '{engine.name}' failed ({str(error) or type(error).__name__})")
                return []

        results = await asyncio.gather(*map(one, engines))
        return [hit for tier in zip_longest(*results) for hit in tier if hit is not None]
