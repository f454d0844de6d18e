"""`search_docs`: one pass of retrieval and reranking, over any engine."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from citehop.core.engine import Engine, Facet, Query
from citehop.core.errors import ToolError
from citehop.core.filtering import in_order, with_places_kept
from citehop.core.protocols import ToolOutput, ToolSpec, object_schema
from citehop.core.records import Passage
from citehop.core.state import RunState
from citehop.encoders.reranker import Reranker
from citehop.text.markup import searchable
from citehop.text.names import mention_keys, title_key
from citehop.tools.retrieval.filters import Filters
from citehop.tools.retrieval.sources import Sources, scored

_FETCHED = 50
_RERANKED = 20
_RERANKED_PER_DOCUMENT = 4
_ENGINE_WEIGHT = 1.0
_NAMED = 4
_DEFAULT_K = 5
_RELEVANT_MARGIN = 7.0


def source_argument(engines: Sequence[Engine], guarded: Sequence[str]) -> dict[str, Any]:
    default = f"Default: all{' but ' * bool(guarded)}{', '.join(guarded)}"
    schema = {"enum": [engine.name for engine in engines], "description": default}
    return {"source": schema} if len(engines) > 1 or guarded else {}


class SearchTool:
    def __init__(
        self, engines: Sequence[Engine], reranker: Reranker, guarded: Sequence[str] = (), facets: Iterable[Facet] = ()
    ) -> None:
        self._engines, self._reranker, self._filters = engines, reranker, Filters(facets)
        wanted = "One thing to find" + ". Leave it out to list what meets the filters" * bool(self._filters)
        properties: dict[str, Any] = {
            "query": {"type": "string", "pattern": r"\S", "maxLength": 8000, "description": wanted},
            "k": {"type": "integer", "minimum": 1, "maximum": _RERANKED, "default": _DEFAULT_K},
            **source_argument(engines, guarded),
            **self._filters.properties,
        }
        self.spec = ToolSpec(
            name="search_docs",
            description="Search for passages that state facts, rules or policies. "
            + " ".join(f"{e.name}: {e.description}" for e in engines),
            parameters=object_schema([] if self._filters else ["query"], **properties),
            is_search=True,
            sources={engine.name: engine.description for engine in engines} if "source" in properties else {},
            guarded_sources=tuple(guarded),
        )

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        filters, sort = self._filters.read(arguments)
        query = Query(text=arguments.get("query", ""), k=_FETCHED, filters=filters, sort=sort)
        k, sources = int(arguments.get("k", _DEFAULT_K)), Sources(self._engines, state, arguments.get("source"))
        if not (query.text or filters or sort):
            raise ToolError("give a query, a filter or a sort.")
        return await (self._listed if sort or not query.text else self._ranked)(query, k, sources)

    async def _ranked(self, query: Query, k: int, sources: Sources) -> ToolOutput:
        by_title = query.model_copy(update={"k": 20, "mentions": True})
        hits, titled = await asyncio.gather(sources.search(query), sources.search(by_title))
        hits = [scored(hit, rank=rank) for rank, hit in enumerate(hits, 1)]
        chosen, rest = _for_reranking(hits, min(_RERANKED, 4 * k))
        named = _named(query.text, titled, hits)
        chosen += [hit for hit in named if hit not in chosen]
        rest = [hit for hit in rest if hit not in named]
        ranked = sorted(await self._reranked(query.text, chosen), key=lambda hit: -hit.scores["blend"]) + rest
        ranked = with_places_kept(ranked, lambda h: (h.source, h.scores["place"]) if "place" in h.scores else None)
        best = top(ranked, k)
        keys = {hit.key for hit in named}
        return sources.output(best + [hit for hit in ranked if hit.key in keys and hit not in best], ranked)

    async def _listed(self, query: Query, k: int, sources: Sources) -> ToolOutput:
        """In the order of a field. A vector search matches everything a little, so what is far off is left out."""
        hits = candidates = await sources.search(query)
        if query.text and hits:
            candidates = await self._reranked(query.text, [scored(hit, rank=1) for hit in hits])
            floor = max(hit.scores["rerank"] for hit in candidates) - _RELEVANT_MARGIN
            hits = [hit for hit in candidates if hit.scores["rerank"] >= floor or "place" in hit.scores]
        hits = top(in_order(hits, query.sort) if query.sort else hits, k)
        return sources.output([scored(hit, place=place) for place, hit in enumerate(hits, 1)], candidates)

    async def _reranked(self, query: str, hits: list[Passage]) -> list[Passage]:
        """The judge needs these scores even where they do not decide the order."""
        logits = await asyncio.to_thread(self._reranker.score, [(query, searchable(hit)) for hit in hits])
        # On text unlike its training data the reranker alone does harm, so the engine's order keeps a say.
        return [
            scored(hit, rerank=logit, blend=logit - _ENGINE_WEIGHT * math.log(hit.scores["rank"]))
            for hit, logit in zip(hits, logits, strict=True)
        ]


def _named(query: str, titled: list[Passage], hits: list[Passage]) -> list[Passage]:
    """The documents that the query calls by their title, however the engine ranked them."""
    keys, ranked = mention_keys(query), {hit.key: hit for hit in hits}
    spans = [(span, hit) for hit in titled if (span := keys.get(title_key(hit.title)))]
    spans = [(span, hit) for span, hit in spans if not query[slice(*span)].islower()]
    outermost = [h for s, h in spans if not any(s != o and o[0] <= s[0] and s[1] <= o[1] for o, _ in spans)]
    found = [ranked.get(hit.key) or scored(hit, rank=_FETCHED) for hit in outermost]
    return sorted(found, key=lambda hit: hit.scores["rank"])[:_NAMED]


def _for_reranking(hits: list[Passage], count: int) -> tuple[list[Passage], list[Passage]]:
    """The engine's best, without letting one long document crowd out the others."""
    seen: Counter[tuple[str, str]] = Counter()

    def crowding(hit: Passage) -> bool:
        seen[hit.document] += 1
        return seen[hit.document] > _RERANKED_PER_DOCUMENT

    ordered = sorted(hits, key=crowding)
    return ordered[:count], ordered[count:]


def top(ranked: Sequence[Passage], k: int) -> list[Passage]:
    """The best `k` passages, and then the best of further documents until there are `k` documents."""
    chosen = list(ranked[:k])
    documents = {hit.document for hit in chosen}
    for hit in ranked[k:]:
        if len(documents) < k and hit.document not in documents:
            chosen.append(hit)
            documents.add(hit.document)
    return chosen
