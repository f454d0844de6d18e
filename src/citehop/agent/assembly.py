"""From settings to the parts that the loop drives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from citehop.agent.settings import EncoderSettings, Settings
from citehop.core.engine import Engine
from citehop.core.errors import ConfigError
from citehop.core.protocols import Judge, Planner, Tool
from citehop.encoders.suite import Encoders, shared_embedder, shared_entailment, shared_reader, shared_reranker
from citehop.harness.dispatch import Dispatcher
from citehop.judge.local import LocalJudge
from citehop.judge.model import ModelJudge
from citehop.llm.client import ChatClient
from citehop.llm.providers import client_for
from citehop.planners.assisted import AssistedPlanner
from citehop.planners.builtin import BuiltinPlanner
from citehop.planners.llm.planner import LlmPlanner
from citehop.tools.control import AskUser, StateNeeds
from citehop.tools.follow import FollowTool
from citehop.tools.function import FunctionTool
from citehop.tools.search import SearchTool


@dataclass(frozen=True)
class Parts:
    encoders: Encoders
    planner: Planner
    dispatcher: Dispatcher
    judge: Judge
    clients: Sequence[ChatClient]


def assemble(
    settings: Settings,
    sources: Sequence[Engine],
    tools: Sequence[Tool | Callable[..., Any]],
    planner: Planner | None,
    judge: Judge | None,
) -> Parts:
    """A planner or judge that is given takes the place of the one in the settings."""
    names = settings.encoders
    encoders = Encoders(
        shared_embedder(names.embedder),
        shared_reranker(names.reranker),
        shared_reader(names.reader),
        shared_entailment(names.entailment),
    )
    offered: list[Tool] = [SearchTool(sources, encoders.reranker), FollowTool(sources, encoders)] if sources else []
    offered += [tool if isinstance(tool, Tool) else FunctionTool(tool) for tool in tools]
    offered += [StateNeeds(), AskUser(can_search=bool(sources))]
    clients = []
    if planner is None and (model := settings.model):
        clients.append(client_for(model))
        planner = AssistedPlanner(LlmPlanner(clients[-1], settings.instructions), model.head_start, model.fallback)
    if judge is None:
        as_fitted = names == EncoderSettings(embedder=names.embedder)
        judge = LocalJudge(encoders, settings.confidence.threshold, as_fitted)
        if settings.judge:
            clients.append(client_for(settings.judge))
            judge = ModelJudge(clients[-1], judge)
    if settings.limits.cost is not None and (unpriced := [c.settings.name for c in clients if not c.settings.prices]):
        raise ConfigError(f"'limits.cost' cannot hold without prices for {unpriced[0]}. Add them to its settings.")
    return Parts(encoders, planner or BuiltinPlanner(), Dispatcher(offered), judge, clients)
