"""Starting and resuming runs: each is readied, held, stored and, where it must be, handed off."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

from pydantic import ValidationError

from citehop import __version__
from citehop.agent.assembly import Parts
from citehop.agent.escalation import Escalation
from citehop.agent.index import Index
from citehop.agent.resuming import Identify, check_resumable, settled
from citehop.agent.settings import Settings
from citehop.core.decoding import storable
from citehop.core.engine import Engine, Filter
from citehop.core.errors import InputError
from citehop.core.events import Event, Mode, Resumed, RunStarted
from citehop.core.protocols import Planner
from citehop.core.records import Caller, Message
from citehop.core.results import Answer, SearchResult
from citehop.core.state import RunState
from citehop.core.threads import in_daemon
from citehop.harness.loop import Run
from citehop.ranking.fitted import weights_version
from citehop.store.runs import RunStore

LONGEST_QUESTION = 4000

Listener = Callable[[Event], None]


class Request(TypedDict, total=False):
    """What may go with a question."""

    caller: Caller
    history: Sequence[Message | Mapping[str, str]]
    conversation: str | None
    """The application's id for the conversation. Its runs are listed together, and get the same variant."""
    filters: Sequence[Filter]
    """They hold for every search and lookup of the run."""
    id: str | int | None
    """The application's own id for the question, repeated in the result."""
    on_event: Listener | None


@dataclass(frozen=True)
class Runner:
    settings: Settings
    sources: Sequence[Engine]
    parts: Parts
    store: RunStore
    escalation: Escalation
    identify: Identify | None

    async def start(
        self,
        mode: Mode,
        question: str,
        request: Request,
        *listeners: Listener,
        planner: Planner | None = None,
        advisory: bool = False,
    ) -> SearchResult:
        """An `advisory` run only informs its caller: it makes no write, waits for no one, and hands nothing off."""
        planner = planner or self.parts.planner
        opening = self._opening(mode, question, planner, request, advisory)
        dispatcher = await self.parts.toolbox.offered(opening)
        others = [spec for spec in dispatcher.specs if not spec.is_search and not spec.is_control]
        known = {
            "versions": await in_daemon(partial(self.get_ready, mode), "citehop-load"),
            "other_tools": tuple(spec.name for spec in others),
            "write_tools": tuple(spec.name for spec in others if spec.is_write),
            "guarded_sources": self.parts.toolbox.guarded_sources,
        }
        state = RunState(opening.model_copy(update=known))
        async with self.store.working_on(opening.run_id) as (_, journal):
            told = (journal.append, *listeners, *filter(None, [request.get("on_event")]))
            result = await Run(state, planner, dispatcher, self.parts.judge, told).execute(state.request, journal.flush)
            return await self._ended(state, result)

    async def resume(self, reference: str, wanted: Resumed, on_event: Listener | None) -> SearchResult:
        prefix, _, number = reference.partition(".")
        run = await in_daemon(lambda: self.store.find(prefix), "citehop-find")
        await in_daemon(partial(self.get_ready, "ask"), "citehop-load")
        async with self.store.working_on(run.run_id) as (past, journal):
            state = RunState.of(past)
            check_resumable(past, state, wanted, number, self.parts.toolbox.names)
            opening = await settled(wanted, state, self.sources, self.identify)
            request = state.request.model_copy(update={"caller": opening.caller or state.request.caller})
            dispatcher, told = await self.parts.toolbox.offered(request), (journal.append, *filter(None, [on_event]))
            run_on = Run(state, self.parts.planner, dispatcher, self.parts.judge, told)
            return await self._ended(state, await run_on.execute(opening, journal.flush))

    def get_ready(self, mode: Mode) -> dict[str, str]:
        """The versions that a run will use. Downloads happen here, outside its time limit."""
        versions = {"citehop": __version__, "settings": self.settings.version, "weights": weights_version()}
        for index in (source for source in self.sources if isinstance(source, Index)):
            versions[f"index.{index.name}"] = str(index.require_contents())
        for client in self.parts.clients:
            client.prepare()
        encoders = self.parts.encoders
        needed = {"reranker": encoders.reranker.model, "reader": encoders.reader.model}
        if mode == "ask":
            needed["entailment"] = encoders.entailment.model
        return versions | {role: f"{model.name}@{model.manifest['digest']}" for role, model in needed.items()}

    def _opening(self, mode: Mode, question: str, planner: Planner, request: Request, advisory: bool) -> RunStarted:
        if unknown := sorted(request.keys() - Request.__annotations__.keys()):
            raise TypeError(f"'{unknown[0]}' is not one of {', '.join(Request.__annotations__)}")
        ours: dict[str, Any] = {"run_id": uuid.uuid4().hex[:16], "mode": mode, "limits": self.settings.limits}
        ours |= {"question": checked_question(question), "planner": planner.name, "advisory": advisory or mode != "ask"}
        try:
            return RunStarted.model_validate({**request, **ours})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"Bad {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None

    async def _ended(self, state: RunState, result: SearchResult) -> SearchResult:
        if isinstance(result, Answer) and result.escalate and self.escalation.connected and not state.request.advisory:
            await self.escalation.hand_off(state.request, result)
        return result


def checked_question(question: object, what: str = "question") -> str:
    if not isinstance(question, str):
        raise InputError(f"The {what} must be a string.")
    if len(question) > LONGEST_QUESTION:
        raise InputError(f"The {what} has {len(question):,} characters, and the limit is {LONGEST_QUESTION:,}.")
    if not any(character.isalnum() for character in question):
        raise InputError(f"The {what} is blank.")
    return " ".join(storable(question).replace("\0", " ").split())
