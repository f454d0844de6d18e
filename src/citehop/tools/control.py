"""What a model may ask of the harness itself. It can ask; the harness decides."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from citehop.core.errors import ToolError
from citehop.core.moves import Need
from citehop.core.protocols import ToolOutput, ToolSpec, object_schema
from citehop.core.state import RunState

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
