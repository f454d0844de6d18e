"""From settings to the parts that the loop drives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from citehop.agent.settings import EncoderSettings, Settings
from citehop.agent.toolbox import Toolbox
from citehop.core.engine import Engine
from citehop.core.errors import ConfigError
from citehop.core.protocols import Judge, Planner, Tool
from citehop.encoders.suite import Encoders, shared_embedder, shared_entailment, shared_reader, shared_reranker
from citehop.judge.local import LocalJudge
from citehop.judge.model import ModelJudge
from citehop.judge.policy import PolicyEvidence
from citehop.llm.client import ChatClient
from citehop.llm.providers import client_for
from citehop.planners.assisted import AssistedPlanner
from citehop.planners.builtin import BuiltinPlanner
from citehop.planners.llm.planner import LlmPlanner
from citehop.store.ledger import Ledger
from citehop.tools.options import Approval


@dataclass(frozen=True)
class Parts:
    encoders: Encoders
    planner: Planner
    toolbox: Toolbox
    judge: Judge
    clients: Sequence[ChatClient]


def assemble(
    settings: Settings,
    sources: Sequence[Engine],
    tools: Sequence[Tool],
    approvals: Mapping[str, Approval],
    ledger: Ledger,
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
    configured = {name: source.approval for name, source in settings.sources.items() if source.approval}
    policy = PolicyEvidence(encoders.reranker, settings.confidence.threshold)
    toolbox = Toolbox(sources, tools, {**configured, **approvals}, encoders, policy, ledger, settings.sources)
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
    return Parts(encoders, planner or BuiltinPlanner(embedder=encoders.embedder), toolbox, judge, clients)
