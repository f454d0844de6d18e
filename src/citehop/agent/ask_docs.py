"""The whole cited pipeline, as one tool for another agent."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from citehop.agent import blocking
from citehop.agent.showing import ClosePassage, closest_passages, used_citations
from citehop.core.engine import Filter
from citehop.core.pipelines import read_answer
from citehop.core.protocols import ToolOutput, ToolSpec, object_schema
from citehop.core.records import Caller, Passage
from citehop.core.results import Answer
from citehop.core.state import RunState

DESCRIPTION = (
    "Answer one question from the documents, with checked citations. "
    "If confidence is LOW or answerable is false, do not act or guess: escalate to a person."
)

Ask = Callable[[str, Caller, Sequence[Filter]], Awaitable[Answer]]


class AskDocs:
    """Give it to an Agent, or call it from any other framework with the schema in `spec`."""

    def __init__(self, ask: Ask, name: str, about: str, categories: Sequence[str], timeout: float) -> None:
        self._ask = ask
        category = {"type": "string", "description": "Only documents of this category"}
        self.spec = ToolSpec(
            name=name,
            description=f"{DESCRIPTION} {about}".strip(),
            parameters=object_schema(
                ["question"],
                question={"type": "string", "pattern": r"\w", "maxLength": 4000},
                category=category | ({"enum": list(categories)} if categories else {}),
            ),
            is_write=False,
            timeout=timeout,
        )

    def __call__(self, question: str, category: str | None = None, *, caller: Caller | None = None) -> dict[str, Any]:
        return blocking.wait_for(lambda: self.acall(question, category, caller=caller))

    async def acall(
        self, question: str, category: str | None = None, *, caller: Caller | None = None
    ) -> dict[str, Any]:
        return summary(await self._ask(question, caller or Caller(), in_category(category)))

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        """The cited passages come too, so that the outer answer can cite the documents themselves.

        A decline only locates the closest passages, or their words could back an answer.
        """
        filters = (*state.request.filters, *in_category(arguments.get("category")))
        answer = await self._ask(arguments["question"], state.request.caller, filters)
        cited = {citation.evidence for citation in answer.citations} if answer.status == "answered" else set()
        passages = [
            Passage.model_validate(dict(item) | {"lead": None})
            for item in answer.evidence
            if item.handle in cited and item.doc_id
        ]
        result = read_answer(summary(answer, previews=False))
        assert result
        return ToolOutput([result.as_evidence(self.spec.name, " ".join(map(str, arguments.values()))), *passages])


def in_category(category: str | None) -> tuple[Filter, ...]:
    return (Filter(field="category", value=category),) if category else ()


def summary(answer: Answer, previews: bool = True) -> dict[str, Any]:
    shown = {"number", "source", "doc_id", "quote", "line", "page", "url"}
    closest = [_located(close) | ({"text": close.preview} if previews else {}) for close in closest_passages(answer)]
    return {
        "answer": answer.text,
        "citations": [c.model_dump(include=shown, exclude_none=True) for c in used_citations(answer)],
        "confidence": answer.confidence.grade,
        "answerable": answer.status == "answered",
        "gaps": [f"{gap.need} ({gap.reason})" for gap in answer.gaps],
    } | ({"closest": closest} if closest else {})


def _located(close: ClosePassage) -> dict[str, Any]:
    return close.item.model_dump(include={"source", "doc_id", "line", "page", "url"}, exclude_none=True)
