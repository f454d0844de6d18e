"""What a model may ask of the harness itself. It can ask; the harness decides."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from citehop.core.errors import ToolError
from citehop.core.moves import Need
from citehop.core.protocols import ToolOutput, ToolSpec, object_schema
from citehop.core.state import RunState
from citehop.encoders.embedder import Embedder
from citehop.ranking.tool_relevance import FIND_TOOLS, by_relevance

_TOOLS_FOUND = 5
_MOST_NEEDS = 6
_TEXT = {"type": "string", "pattern": r"\S", "maxLength": 400}


class StateNeeds:
    """Stated needs are added to the judge's own, so a model can raise the bar but never lower it."""

    spec = ToolSpec(
        name="state_needs",
        description="Optional, for a question with several parts: list them, so that each is tracked.",
        parameters=object_schema(
            ["needs"],
            needs={
                "type": "array",
                "minItems": 1,
                "maxItems": _MOST_NEEDS,
                "items": object_schema(
                    ["question"],
                    question=_TEXT,
                    after={
                        "type": "array",
                        "items": {"type": "integer"},
                        "description": "Earlier needs it uses, from 1",
                    },
                ),
            },
        ),
        is_control=True,
    )

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        if state.stated_needs:
            raise ToolError("the needs were already stated, and cannot be changed.")
        used = {earlier for need in arguments["needs"] for earlier in need.get("after", ())}
        needs = []
        for number, need in enumerate(arguments["needs"], 1):
            if not all(0 < earlier < number for earlier in need.get("after", ())):
                raise ToolError(f"need {number} can come only after earlier needs.")
            after = tuple(f"m{int(earlier)}" for earlier in need.get("after", ()))
            needs.append(
                Need(id=f"m{number}", text=need["question"], after=after, kind="link" if number in used else "fact")
            )
        return ToolOutput(needs=needs)


class FindTools:
    """Over the tools that this run's caller may use."""

    def __init__(self, tools: Sequence[ToolSpec], embedder: Embedder) -> None:
        self._tools, self._embedder = tools, embedder
        self.spec = ToolSpec(
            name=FIND_TOOLS,
            description="There are more tools than those listed. Say what you need done, to see the ones that fit.",
            parameters=object_schema(["query"], query={"type": "string", "maxLength": 400}),
            is_control=True,
        )

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        seen = {name for result in state.results for name in result.tools}
        seen.update(name for step in state.steps for name in step.move.offered)
        if not (unseen := [tool for tool in self._tools if tool.name not in seen]):
            raise ToolError("every tool has been shown.")
        ranked = await asyncio.to_thread(by_relevance, arguments["query"], unseen, self._embedder)
        return ToolOutput(tools=[tool.name for tool in ranked[:_TOOLS_FOUND]])


class AskUser:
    spec = ToolSpec(
        name="ask_user",
        description="Ask the user one question, in one sentence, about something that they alone know.",
        parameters=object_schema(["question"], question={**_TEXT, "pattern": r"^(?:[^.!?\n]|\.\S)*[?？؟]\s*$"}),
        is_control=True,
    )

    def __init__(self, can_search: bool, problems_of: Callable[[str, RunState], Sequence[str]]) -> None:
        self._can_search, self._problems_of = can_search, problems_of

    async def run(self, arguments: dict[str, Any], state: RunState) -> ToolOutput:
        if self._can_search and not state.searches and state.request.limits.searches:
            raise ToolError("search first, as the sources may settle it.")
        question = arguments["question"].strip()
        if problems := await asyncio.to_thread(self._problems_of, question, state):
            raise ToolError(f"the user was not asked. {' '.join(problems)}")
        return ToolOutput(question=question)
