"""What a limit is, and how one is tried."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel

from citehop import Settings

ACCEPTED = "accepted"
KEYWORDS = Settings.parse({"index": {"vectors": False}})

Trial = Callable[[int], str]
"""Gives the product input of that size. Returns ACCEPTED or what became of it, or lets the error through."""


@dataclass(frozen=True)
class Limit:
    name: str
    """Its row in docs/limits.md."""
    numbers: tuple[float, ...]
    """Those of its row, from the code. The first is the one tried."""
    trial: Trial
    past: str
    """What must be said of input past it."""
    edge: bool = True
    """False where input at the edge takes too long to be worth reading."""
    margin: int = 0
    """How far to each side it is tried, where it is not exact. By default, at the limit and one more."""
    waits: bool = False
    """It takes real time and no CPU, so it runs beside the others."""


LIMITS: list[Limit] = []


def limit(name: str, *numbers: float, past: str, **how: int) -> Callable[[Trial], Trial]:
    def register(trial: Trial) -> Trial:
        LIMITS.append(Limit(name, numbers, trial, past, **how))
        return trial

    return register


def time_limit(name: str, *numbers: float, past: str, **how: int) -> Callable[[Trial], Trial]:
    return limit(name, *numbers, past=past, **{"margin": 5, "waits": True} | how)


def most(model: type[BaseModel], field: str) -> int:
    """The upper bound in a field's schema."""
    schema = model.model_json_schema()["properties"][field]
    return next(one[key] for one in schema.get("anyOf", [schema]) for key in one if key.startswith("max"))


def default(model: type[BaseModel], field: str) -> int:
    return model.model_fields[field].default


def accepted_if(whole: object, otherwise: object) -> str:
    return ACCEPTED if whole else str(otherwise)
