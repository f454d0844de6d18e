"""The versions of all that produces a run."""

from collections.abc import Mapping, Sequence

from citehop.agent.assembly import Parts
from citehop.agent.index import Index
from citehop.core.engine import Engine
from citehop.core.events import Mode
from citehop.core.protocols import Planner
from citehop.judge.local import LocalJudge
from citehop.judge.model import ModelJudge

_SHAPE_CONFIDENCE = ("planner", "model", "judge", "weights", "reranker", "reader", "entailment")


def ready_versions(mode: Mode, parts: Parts, planner: Planner, sources: Sequence[Engine]) -> dict[str, str]:
    """Loads whatever it names."""
    versions = {**parts.versions, "planner": planner.name}
    for index in (source for source in sources if isinstance(source, Index)):
        versions[f"index.{index.name}"] = str(index.require_contents())
        if index.settings.index.vectors:
            versions[f"embedder.{index.name}"] = index.settings.encoders.embedder
    for client in parts.clients:
        client.prepare()
    if not sources and not isinstance(parts.judge, LocalJudge | ModelJudge):
        return versions  # nothing is sure to need an encoder, so none is downloaded
    needed = {"reranker": parts.encoders.reranker.model, "reader": parts.encoders.reader.model}
    if mode == "ask":
        needed["entailment"] = parts.encoders.entailment.model
    return versions | {role: f"{model.name}@{model.manifest['digest']}" for role, model in needed.items()}


def basis_of(versions: Mapping[str, str]) -> dict[str, str]:
    """What a calibration depends on. New documents, limits or instructions leave it good."""
    return {name: versions[name] for name in _SHAPE_CONFIDENCE if name in versions}
