"""The versions of all that produces a run."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import date

from citehop import __version__
from citehop.agent.assembly import Parts
from citehop.agent.index import Index
from citehop.core.engine import Engine
from citehop.core.events import Mode
from citehop.core.protocols import Planner
from citehop.judge.model import PROMPTS
from citehop.planners.llm.prompts import system_prompt
from citehop.ranking.fitted import weights_version

_SHAPE_CONFIDENCE = ("planner", "model", "judge", "weights", "reranker", "reader", "entailment")


def ready_versions(mode: Mode, parts: Parts, planner: Planner, sources: Sequence[Engine]) -> dict[str, str]:
    """Loads whatever it names."""
    settings, encoders = parts.settings, parts.encoders
    versions = {"citehop": __version__, "settings": settings.version, "weights": weights_version()}
    versions["planner"] = planner.name
    for index in (source for source in sources if isinstance(source, Index)):
        versions[f"index.{index.name}"] = str(index.require_contents())
        if index.settings.index.vectors:
            versions[f"embedder.{index.name}"] = index.settings.encoders.embedder
    for client in parts.clients:
        client.prepare()
        versions["model" if client.settings is settings.model else "judge"] = client.settings.name
    if parts.clients:
        prompts = [system_prompt(settings.instructions, date.min, tools) for tools in (None, ())]
        versions["prompts"] = hashlib.sha256(ascii([*prompts, *PROMPTS]).encode()).hexdigest()[:12]
    needed = {"reranker": encoders.reranker.model, "reader": encoders.reader.model}
    if mode == "ask":
        needed["entailment"] = encoders.entailment.model
    return versions | {role: f"{model.name}@{model.manifest['digest']}" for role, model in needed.items()}


def basis_of(versions: Mapping[str, str]) -> dict[str, str]:
    """What a calibration depends on. New documents, limits or instructions leave it good."""
    return {name: versions[name] for name in _SHAPE_CONFIDENCE if name in versions}
