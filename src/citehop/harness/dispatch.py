"""Validate a turn's tool calls and run them together. Each gets exactly one result, in call order."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from citehop.core.decoding import storable
from citehop.core.errors import CitehopError, ConfigError, did_you_mean
from citehop.core.events import Candidate, ToolFinished
from citehop.core.moves import Move, ToolCall, claim_id
from citehop.core.protocols import Tool, ToolOutput
from citehop.core.records import Evidence
from citehop.core.state import RunState

MOST_CALLS_A_TURN = 32
_LONGEST_ERROR = 600


def with_unique_ids(move: Move, state: RunState) -> Move:
    taken = {result.call.id for result in state.results}
    calls = (call.model_copy(update={"id": claim_id(call.id, taken)}) for call in move.calls)
    return move.model_copy(update={"calls": tuple(calls)})


@dataclass
class _Attempt:
    """A call on its way to a result. It counts as cancelled until something else becomes of it."""

    result: ToolFinished
    output: ToolOutput = field(default_factory=ToolOutput)

    def end(self, outcome: str, error: str | None, **details: Any) -> None:
        error = error and storable(error[:_LONGEST_ERROR])
        self.result = self.result.model_copy(update={"outcome": outcome, "error": error, **details})


class Dispatcher:
    def __init__(self, tools: Sequence[Tool]) -> None:
        from jsonschema import Draft202012Validator

        self.specs = [tool.spec for tool in tools]
        self._tools = {tool.spec.name: tool for tool in tools}
        self._validators = {spec.name: Draft202012Validator(spec.parameters) for spec in self.specs}
        names = [spec.name for spec in self.specs]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ConfigError(f"Two tools are named '{repeated}'.")

    async def dispatch(
        self,
        calls: Sequence[ToolCall],
        state: RunState,
        clock: Callable[[], float],
        deadline: float,
        emit: Callable[[ToolFinished], None],
    ) -> None:
        attempts = self._admit(calls, state)
        try:
            await asyncio.gather(*(self._run(one, state, clock, deadline) for one in attempts if one.result.ran))
        finally:
            for attempt in attempts:
                emit(_with_evidence(attempt, state))

    def _admit(self, calls: Sequence[ToolCall], state: RunState) -> list[_Attempt]:
        attempts = []
        searches_left = state.request.limits.searches - len(state.searches)
        for position, call in enumerate(calls):
            is_search = call.name in self._tools and self._tools[call.name].spec.is_search
            attempt = _Attempt(ToolFinished(call=call, outcome="cancelled", error="Cancelled.", is_search=is_search))
            if state.closing:
                attempt.end("refused", "The run is closing, so no more tools run.")
            elif position >= MOST_CALLS_A_TURN:
                attempt.end("refused", f"At most {MOST_CALLS_A_TURN} calls run in one turn.")
            elif problem := self._problem(call):
                attempt.end("invalid", problem)
            elif is_search and searches_left <= 0:
                attempt.end("refused", "No searches are left. Answer from the evidence so far.", limit="search_limit")
            else:
                searches_left -= is_search
            attempts.append(attempt)
        return attempts

    def _problem(self, call: ToolCall) -> str | None:
        if call.name not in self._tools:
            name, known = call.name[:80], ", ".join(self._tools) or "none"
            return f"There is no tool '{name}'.{did_you_mean(name, self._tools)} The tools are: {known}."
        if call.problem:
            return call.problem
        problems = [
            f"{'.'.join(map(str, error.path))}: {error.message[-200:]}".removeprefix(": ")
            for error in self._validators[call.name].iter_errors(call.arguments)
        ]
        return f"Invalid arguments for {call.name}: {'; '.join(problems)}." if problems else None

    async def _run(self, attempt: _Attempt, state: RunState, clock: Callable[[], float], deadline: float) -> None:
        call, started = attempt.result.call, clock()
        tool = self._tools[call.name]
        patience = max(min(tool.spec.timeout, deadline - started), 0)
        task = asyncio.ensure_future(tool.run(dict(call.arguments), state))
        try:
            # Unlike wait_for, this does not wait for a tool that ignores its cancellation.
            await asyncio.wait([task], timeout=patience)
        finally:
            task.cancel()
        timing = {"started": round(started, 4), "seconds": round(clock() - started, 4)}
        if not task.done():
            message = f"{call.name} gave no result within {patience:.3g} s. Go on without it, or try another way."
            attempt.end("timed_out", message, limit="time_limit" if patience < tool.spec.timeout else None, **timing)
        elif error := asyncio.CancelledError() if task.cancelled() else task.exception():
            cause = str(error) if isinstance(error, CitehopError) else f"{type(error).__name__}: {error}"
            attempt.end("failed", f"{call.name} failed: {cause}", **timing)
        else:
            attempt.output = task.result()
            attempt.end("ok", attempt.output.warning, **timing)


def _with_evidence(attempt: _Attempt, state: RunState) -> ToolFinished:
    """Give each item its handle: the one it already has, or the next."""
    handles = {item.key: handle for handle, item in state.evidence.items()}
    evidence: dict[str, Evidence] = {}
    for passage in attempt.output.found:
        handle = handles.setdefault(passage.key, f"e{len(handles) + 1}")
        evidence.setdefault(handle, Evidence.model_validate({**dict(passage), "handle": handle}))
    candidates = [Candidate.model_validate(passage, from_attributes=True) for passage in attempt.output.candidates]
    return attempt.result.model_copy(
        update={
            "evidence": tuple(evidence.values()),
            "new": tuple(handle for handle in evidence if handle not in state.evidence),
            "followed": tuple(attempt.output.followed),
            "needs": tuple(attempt.output.needs),
            "question": attempt.output.question,
            "candidates": tuple(candidates),
            "engine_queries": attempt.output.engine_queries,
        }
    )
