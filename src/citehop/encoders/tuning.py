"""Low-rank changes to the default reranker and entailment model. See benchmarks/tune_*.py."""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from citehop.encoders.graph import Weights

FILES = {
    "highlight": Path(__file__).with_name("tuning.safetensors"),
    "support": Path(__file__).with_name("support_tuning.safetensors"),
}


@cache
def tuning_version(head: str = "highlight") -> str:
    return hashlib.sha256(FILES[head].read_bytes()).hexdigest()[:12]


def tuned(weights: "Weights", digest: str, head: str) -> "Weights | None":
    """None unless these are the very weights that the changes were fitted to."""
    from safetensors import safe_open

    with safe_open(FILES[head], "numpy") as file:
        if file.metadata()["checkpoint"] != digest:
            return None
        changes = {name: file.get_tensor(name).astype("float32") for name in file.keys()}  # noqa: SIM118  it is no dict
    merged = dict(weights)
    for name, change in changes.items():
        layer, _, part = name.rpartition(".")
        if part == "up":
            merged[f"{layer}.weight"] = weights[f"{layer}.weight"] + change @ changes[f"{layer}.down"]
        elif part != "down":
            merged[name] = change
    return merged
