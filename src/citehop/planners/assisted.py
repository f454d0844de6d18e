"""A chat model with the builtin planner before it and behind it: a head start, and a fallback."""

from collections.abc import Sequence

from citehop.core.moves import Move
from citehop.core.protocols import Planner, ToolSpec
from citehop.core.state import RunState
from citehop.encoders.suite import Encoders
from citehop.planners.builtin import BuiltinPlanner


class AssistedPlanner:
    def __init__(self, model: Planner, encoders: Encoders, head_start: bool, fallback: bool) -> None:
        self.name = model.name
        self._model, self._builtin = model, BuiltinPlanner(encoders=encoders)
        self._head_start, self._fallback = head_start, fallback

    async def plan(self, state: RunState, tools: Sequence[ToolSpec]) -> Move:
        if any(step.move.failure and step.move.failure.reason == "model_error" for step in state.steps):
            return await self._builtin.plan(state, tools)
        if self._head_start and (move := await self._ahead(state, tools)):
            return move
        move = await self._model.plan(state, tools)
        if self._fallback and move.failure and move.failure.reason == "model_error":
            message = f"{move.failure.message} The builtin planner took over."
            failure = move.failure.model_copy(update={"message": message})
            taken_over = {"failure": failure, "spend": move.spend, "model_call": move.model_call}
            return (await self._builtin.plan(state, tools)).model_copy(update=taken_over)
        return move

    async def _ahead(self, state: RunState, tools: Sequence[ToolSpec]) -> Move | None:
        """The builtin planner's next searches, while they fit in half of each limit."""
        limits = state.request.limits
        goes_on = state.verdict.leads or state.verdict.reading
        if not all(step.move.head_start for step in state.steps) or (state.steps and not goes_on):
            return None
        if 2 * (len(state.steps) + 1) > limits.steps or 2 * state.seconds > limits.seconds:
            return None
        searches = [tool for tool in tools if tool.is_search]
        planned = (await self._builtin.plan(state, searches)).calls if searches else ()
        guarded = state.request.guarded_sources
        calls = tuple(call for call in planned if call.arguments.get("source") not in guarded)
        calls = calls[: limits.searches // 2 - len(state.searches)]
        return Move(calls=calls, planner=self._builtin.name, head_start=True) if calls else None
