"""The loop: the planner proposes, the harness validates and executes, the judge assesses."""

import asyncio
import time
from collections.abc import Callable, Sequence

from citehop.core.events import Event, Judged, Planned, Reviewed, RunFinished, RunStarted, Stopping
from citehop.core.protocols import Judge, Planner
from citehop.core.results import SearchResult
from citehop.core.state import RunState
from citehop.harness import stop_rules
from citehop.harness.conclusion import conclude
from citehop.harness.dispatch import Dispatcher, with_unique_ids


class Run:
    def __init__(
        self,
        request: RunStarted,
        planner: Planner,
        dispatcher: Dispatcher,
        judge: Judge,
        listeners: Sequence[Callable[[Event], None]],
    ) -> None:
        self.state = RunState(request)
        self._planner, self._dispatcher, self._judge, self._listeners = planner, dispatcher, judge, listeners
        self._started = time.monotonic()

    async def execute(self) -> SearchResult:
        self._emit(self.state.request)
        try:
            await self._work()
            if self.state.closing and stop_rules.closing_turn_fits(self.state, self._clock()):
                await self._turn()
        except asyncio.CancelledError:
            self._emit(Stopping(rule="cancelled"))
            self._finish()
            raise
        return self._finish()

    async def _work(self) -> None:
        while not self.state.closing and not stop_rules.is_done(self.state):
            if rule := stop_rules.first_fired(self.state, self._clock()):
                self._emit(Stopping(rule=rule))
            else:
                await self._turn()

    async def _turn(self) -> None:
        state, time_limit = self.state, self.state.request.limits.seconds
        deadline = state.working_seconds
        try:
            async with asyncio.timeout(deadline - self._clock()) as timer:
                move = with_unique_ids(await self._planner.plan(state, self._dispatcher.specs), state)
            self._emit(Planned(move=move.model_copy(update={"planner": move.planner or self._planner.name})))
            await self._dispatcher.dispatch(move.calls, state, self._clock, deadline, self._emit)
            async with asyncio.timeout(time_limit - self._clock()) as timer:
                if any(result.ran for result in state.steps[-1].results):
                    self._emit(Judged(verdict=await self._judge.assess(state)))
                if move.draft is not None and state.request.mode == "ask":
                    self._emit(Reviewed(review=await self._judge.review(move.draft, state)))
        except TimeoutError:
            if not timer.expired():
                raise
            self._emit(Stopping(rule="time_limit"))

    def _finish(self) -> SearchResult:
        self.state.seconds = self._clock()
        result = conclude(self.state)
        self._emit(RunFinished(result=result))
        return result

    def _emit(self, event: Event) -> None:
        event = event.model_copy(update={"at": round(self._clock(), 4)})
        self.state.apply(event)
        for listener in self._listeners:
            listener(event)

    def _clock(self) -> float:
        return time.monotonic() - self._started
