"""`search_docs`: one pass of retrieval and reranking, over any engine."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from citehop.core.engine import Engine, Query
from citehop.core.protocols import ToolOutput, ToolSpec, object_schema
from citehop.core.records import Passage
from citehop.core.state import RunState
from citehop.encoders.reranker import Reranker
from citehop.language.markup import searchable
from citehop.language.names import mention_keys, title_key
from citehop.tools.sources import Sources

_FETCHED = 50
_RERANKED = 20
_RERANKED_PER_DOCUMENT = 4
_ENGINE_WEIGHT = 1.0
_NAMED = 4
_DEFAULT_K = 5


def scored(passage: Passage, **scores: float) -> Passage:
    return passage.model_copy(update={"scores": passage.scores | {k: round(v, 4) for k, v in scores.items()}})


class SearchTool:
    def __init__(self, engines: Sequence[Engine], reranker: Reranker, guarded: Sequence[str] = ()) -> None:
        self._engines, self._reranker = engines, reranker
        properties: dict[str, Any] = {
            "query": {"type": "string", "pattern": r"\S", "maxLength": 8000, "description": "One thing to find"},
            "k": {"type": "integer", "minimum": 1, "maximum": _RERANKED, "default": _DEFAULT_K},
        }
        if len(engines) > 1 or guarded:
            default = f"Default: all{' but ' * bool(guarded)}{', '.join(guarded)}"
            properties["source"] = {"enum": [engine.name for engine in engines], "description": default}
        self.spec = ToolSpec(
            name="search_docs",
            description="Search for passages that state facts, rules or policies. "
            + " ".join(f"{e.name}: {e.description}" for e in engines),
            parameters=object_schema(["query"], **properties),
            is_search=True,
            sources={engine.name: engine.description for engine in engines} if "source" in properties else {},
            guarded_sources=tuple(guarded),
        )

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        query, k = arguments["query"], int(arguments.get("k", _DEFAULT_K))
        sources = Sources(self._engines, state.request, arguments.get("source"))
        hits, titled = await asyncio.gather(
            sources.search(Query(text=query, k=_FETCHED)), sources.search(Query(text=query, k=20, mentions=True))
        )
        hits = [scored(hit, rank=rank) for rank, hit in enumerate(hits, 1)]
        chosen, rest = _for_reranking(hits, min(_RERANKED, 4 * k))
        named = _named(query, titled, hits)
        chosen += [hit for hit in named if hit not in chosen]
        rest = [hit for hit in rest if hit not in named]
        logits = await asyncio.to_thread(self._reranker.score, [(query, searchable(hit)) for hit in chosen])
        # On text unlike its training data the reranker alone does harm, so the engine's order keeps a say.
        reranked = [
            scored(hit, rerank=logit, blend=logit - _ENGINE_WEIGHT * math.log(hit.scores["rank"]))
            for hit, logit in zip(chosen, logits, strict=True)
        ]
        ranked = sorted(reranked, key=lambda hit: -hit.scores["blend"]) + rest
        best = top(ranked, k)
        keys = {hit.key for hit in named}
        return sources.output(best + [hit for hit in ranked if hit.key in keys and hit not in best], ranked)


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
