"""`search_docs`: one pass of retrieval and reranking, over any engine."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from citehop.core.engine import Engine, Query
from citehop.core.protocols import ToolOutput, ToolSpec
from citehop.core.records import Passage
from citehop.core.state import RunState
from citehop.encoders.reranker import Reranker
from citehop.language.markup import searchable
from citehop.tools.sources import Sources

_FETCHED = 50
_RERANKED = 20
_RERANKED_PER_DOCUMENT = 4
_ENGINE_WEIGHT = 1.0
_DEFAULT_K = 5


def scored(passage: Passage, **scores: float) -> Passage:
    return passage.model_copy(update={"scores": passage.scores | {k: round(v, 4) for k, v in scores.items()}})


class SearchTool:
    def __init__(self, engines: Sequence[Engine], reranker: Reranker) -> None:
        self._engines, self._reranker = engines, reranker
        properties: dict[str, Any] = {
            "query": {"type": "string", "pattern": r"\S", "maxLength": 8000, "description": "One thing to find"},
            "k": {"type": "integer", "minimum": 1, "maximum": _RERANKED, "default": _DEFAULT_K},
        }
        if len(engines) > 1:
            properties["source"] = {"enum": [engine.name for engine in engines], "description": "Default: all"}
        self.spec = ToolSpec(
            name="search_docs",
            description="Search for passages. " + " ".join(f"{e.name}: {e.description}" for e in engines),
            parameters={
                "type": "object",
                "properties": properties,
                "required": ["query"],
                "additionalProperties": False,
            },
            is_search=True,
        )

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        query, k = arguments["query"], int(arguments.get("k", _DEFAULT_K))
        sources = Sources([e for e in self._engines if arguments.get("source", e.name) == e.name], state.request.caller)
        hits = await sources.search(Query(text=query, k=_FETCHED))
        hits = [scored(hit, rank=rank) for rank, hit in enumerate(hits, 1)]
        chosen, rest = _for_reranking(hits)
        logits = await asyncio.to_thread(self._reranker.score, [(query, searchable(hit)) for hit in chosen])
        # On text unlike its training data the reranker alone does harm, so the engine's order keeps a say.
        reranked = [
            scored(hit, rerank=logit, blend=logit - _ENGINE_WEIGHT * math.log(hit.scores["rank"]))
            for hit, logit in zip(chosen, logits, strict=True)
        ]
        ranked = sorted(reranked, key=lambda hit: -hit.scores["blend"]) + rest
        return sources.output(top(ranked, k), ranked)


def _for_reranking(hits: list[Passage]) -> tuple[list[Passage], list[Passage]]:
    """The engine's best, without letting one long document crowd out the others."""
    seen: Counter[tuple[str, str]] = Counter()

    def crowding(hit: Passage) -> bool:
        seen[hit.document] += 1
        return seen[hit.document] > _RERANKED_PER_DOCUMENT

    ordered = sorted(hits, key=crowding)
    return ordered[:_RERANKED], ordered[_RERANKED:]


def top(ranked: Sequence[Passage], k: int) -> list[Passage]:
    """The best `k` passages, and then the best of further documents until there are `k` documents."""
    chosen = list(ranked[:k])
    documents = {hit.document for hit in chosen}
    for hit in ranked[k:]:
        if len(documents) < k and hit.document not in documents:
            chosen.append(hit)
            documents.add(hit.document)
    return chosen
