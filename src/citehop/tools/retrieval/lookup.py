"""`lookup`: one record or document by its id, or the text around a passage."""

import asyncio
from collections.abc import Sequence
from typing import Any

from citehop.core.engine import Engine
from citehop.core.protocols import ToolOutput, ToolSpec, object_schema
from citehop.core.records import Passage
from citehop.core.state import RunState
from citehop.text.terms import share_found
from citehop.tools.retrieval.cutting import parts_near
from citehop.tools.retrieval.search import source_argument
from citehop.tools.retrieval.sources import Sources

_BEFORE, _AFTER = 1, 3


class LookupTool:
    def __init__(self, engines: Sequence[Engine], guarded: Sequence[str] = ()) -> None:
        self._engines = engines
        wanted = {"type": "string", "minLength": 1, "maxLength": 2000, "description": 'An id, or a handle such as "e1"'}
        self.spec = ToolSpec(
            name="lookup",
            description="Fetch a record, or the start of a document, by id. Given a handle, fetch the text around it.",
            parameters=object_schema(["id"], id=wanted, **source_argument(engines, guarded)),
            is_search=True,
            guarded_sources=tuple(guarded),
        )

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        sources, seen = Sources(self._engines, state, arguments.get("source")), state.evidence.get(arguments["id"])
        anchor = seen if seen and seen.doc_id is not None else None
        hits = await sources.lookup(str(anchor.doc_id) if anchor else arguments["id"])
        found = await asyncio.to_thread(_around, hits, anchor)
        return sources.output(found, found)


def _around(hits: list[Passage], anchor: Passage | None) -> list[Passage]:
    documents: dict[str, list[Passage]] = {}
    for hit in (hit for hit in hits if anchor is None or hit.source == anchor.source):
        documents.setdefault(hit.source, []).extend(parts_near(hit, anchor.text if anchor else ""))
    found = []
    for passages in documents.values():
        likeness = [(p.key == anchor.key, share_found(anchor.text, p.text)) for p in passages] if anchor else []
        at = likeness.index(max(likeness)) if likeness else 0
        found += passages[max(at - _BEFORE, 0) : at + _AFTER + 1]
    return found
