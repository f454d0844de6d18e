"""Low-rank changes to the default reranker, and a head that scores its tokens. See benchmarks/tune_reranker.py."""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from citehop.encoders.graph import Weights

FILE = Path(__file__).with_name("tuning.safetensors")


@cache
def tuning_version() -> str:
    return hashlib.sha256(FILE.read_bytes()).hexdigest()[:12]


def tuned(weights: "Weights", digest: str) -> "Weights | None":
    """None unless these are the very weights that the changes were fitted to."""
    from safetensors import safe_open

    with safe_open(FILE, "numpy") as file:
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
