"""The agent: sources, tools, a planner and a judge, assembled around the loop."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Generator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypedDict, Unpack, cast

from pydantic import ValidationError

from citehop import __version__
from citehop.agent import blocking
from citehop.agent.assembly import assemble
from citehop.agent.index import Index
from citehop.agent.settings import PathLike, Settings, expanded
from citehop.core.decoding import storable
from citehop.core.engine import Engine
from citehop.core.errors import ConfigError, InputError
from citehop.core.events import Event, Mode, RunStarted
from citehop.core.limits import Limits
from citehop.core.protocols import Judge, Planner, Tool
from citehop.core.records import Caller, Message
from citehop.core.results import Answer, SearchResult
from citehop.core.threads import in_daemon
from citehop.harness.loop import Run
from citehop.planners.builtin import BuiltinPlanner
from citehop.ranking.fitted import weights_version
from citehop.store.runs import RunStore

LONGEST_QUESTION = 4000


class Request(TypedDict, total=False):
    """What may go with a question."""

    caller: Caller
    history: Sequence[Message | Mapping[str, str]]
    id: str | int | None
    """The application's own id for the question, repeated in the result."""
    on_event: Callable[[Event], None] | None


class Agent:
    """Answers questions from `sources` and `tools`. One agent serves any number of runs at once.

    Runs are stored in `home`: by default that of the first Index. With neither, or False, they stay in memory.
    """

    def __init__(
        self,
        sources: Sequence[Engine] = (),
        tools: Sequence[Tool | Callable[..., Any]] = (),
        *,
        model: str | None = None,
        planner: Planner | None = None,
        judge: Judge | None = None,
        limits: Limits | None = None,
        settings: Settings | None = None,
        home: PathLike | Literal[False] | None = None,
    ) -> None:
        if wrong := [source for source in sources if not isinstance(source, Engine)]:
            raise ConfigError(f"{wrong[0]!r} is not a source. For a folder, make an Index and sync it.")
        if len({source.name for source in sources}) < len(sources):
            raise ConfigError("Two sources have the same name. Give each its own, as in Index(name=...).")
        self._indexes = [source for source in sources if isinstance(source, Index)]
        settings = settings or (self._indexes[0].settings if self._indexes else Settings())
        self.settings = settings.with_model(model).model_copy(update={"limits": limits or settings.limits})
        self._parts = assemble(self.settings, sources, tools, planner, judge)
        if home is None and self._indexes:
            home = self._indexes[0].home
        self.runs = RunStore(expanded(home).absolute() if home else None)

    def ask(self, question: str, **request: Unpack[Request]) -> Answer:
        return blocking.wait_for(lambda: self.aask(question, **request))

    async def aask(self, question: str, **request: Unpack[Request]) -> Answer:
        return cast(Answer, await self._run("ask", question, self._parts.planner, request))

    def search(self, question: str, *, one_pass: bool = False, **request: Unpack[Request]) -> SearchResult:
        """Gather and rank evidence, without answering."""
        return blocking.wait_for(lambda: self.asearch(question, one_pass=one_pass, **request))

    async def asearch(self, question: str, *, one_pass: bool = False, **request: Unpack[Request]) -> SearchResult:
        return await self._run(
            "search", question, BuiltinPlanner(one_pass=True) if one_pass else self._parts.planner, request
        )

    def stream(self, question: str, **request: Unpack[Request]) -> Generator[Event, None, None]:
        """The run's events as they happen. The last one holds the answer. Leaving early cancels the run."""
        return blocking.iterate(lambda deliver: self._run("ask", question, self._parts.planner, request, deliver))

    async def astream(self, question: str, **request: Unpack[Request]) -> AsyncIterator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        run = asyncio.ensure_future(self._run("ask", question, self._parts.planner, request, events.put_nowait))
        run.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while (event := await events.get()) is not None:
                yield event
            run.result()
        finally:
            run.cancel()
            await asyncio.wait([run])

    async def _run(
        self, mode: Mode, question: str, planner: Planner, request: Request, *listeners: Callable[[Event], None]
    ) -> SearchResult:
        if unknown := sorted(request.keys() - Request.__annotations__.keys()):
            raise TypeError(f"'{unknown[0]}' is not one of {', '.join(Request.__annotations__)}")
        try:
            started = RunStarted.model_validate(
                {
                    **request,
                    "run_id": uuid.uuid4().hex[:16],
                    "mode": mode,
                    "question": checked_question(question),
                    "limits": self.settings.limits,
                    "planner": planner.name,
                    "write_tools": [s.name for s in self._parts.dispatcher.specs if s.is_write],
                    "other_tools": [
                        s.name for s in self._parts.dispatcher.specs if not s.is_search and not s.is_control
                    ],
                }
            )
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"Bad {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
        versions = await in_daemon(partial(self._get_ready, mode), "citehop-load")
        listeners = (partial(self.runs.append, started.run_id), *listeners, *filter(None, [request.get("on_event")]))
        try:
            started = started.model_copy(update={"versions": versions})
            return await Run(started, planner, self._parts.dispatcher, self._parts.judge, listeners).execute()
        finally:
            self.runs.release(started.run_id)

    def _get_ready(self, mode: Mode) -> dict[str, str]:
        """The versions that the run will use. Downloads happen here, outside its time limit."""
        versions = {"citehop": __version__, "settings": self.settings.version, "weights": weights_version()}
        for index in self._indexes:
            versions[f"index.{index.name}"] = str(index.require_contents())
        for client in self._parts.clients:
            client.prepare()
        encoders = self._parts.encoders
        needed = {"reranker": encoders.reranker.model, "reader": encoders.reader.model}
        if mode == "ask":
            needed["entailment"] = encoders.entailment.model
        return versions | {role: f"{model.name}@{model.manifest['digest']}" for role, model in needed.items()}


def checked_question(question: object) -> str:
    if not isinstance(question, str):
        raise InputError("The question must be a string.")
    if len(question) > LONGEST_QUESTION:
        raise InputError(f"The question has {len(question):,} characters, and the limit is {LONGEST_QUESTION:,}.")
    if not any(character.isalnum() for character in question):
        raise InputError("The question is blank.")
    return " ".join(storable(question).replace("\0", " ").split())
