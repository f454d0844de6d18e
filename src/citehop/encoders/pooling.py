"""From token vectors to one vector, as a sentence-transformers checkpoint describes it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from citehop.core.errors import EncoderError
from citehop.encoders.checkpoint import WEIGHTS, read_json

Floats = NDArray[np.floating[Any]]

_LAYERS = "layers.safetensors"
# In the order in which they are joined. The names are part of an index's fingerprint.
_MODES: dict[str, Callable[[Floats], Floats]] = {
    "cls_token": lambda tokens: tokens[0],
    "max_tokens": lambda tokens: tokens.max(0),
    "mean": lambda tokens: tokens.mean(0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(0) / np.sqrt(len(tokens)),
    "weightedmean_tokens": lambda tokens: np.average(tokens, 0, np.arange(1, len(tokens) + 1)),
    "lasttoken": lambda tokens: tokens[-1],
}
_SHORT_NAMES = {"cls": "cls_token", "max": "max_tokens", "weightedmean": "weightedmean_tokens"}
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": lambda vector: vector,
    "Tanh": np.tanh,
    "ReLU": lambda vector: np.maximum(vector, 0),
}


class Pooling:
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self._modes = [_MODES[mode] for mode in manifest["pooling"].split("+")]
        self._layers: list[str] = manifest.get("layers", [])
        self._weights = load_file(folder / _LAYERS) if self._layers else {}

    def __call__(self, tokens: Floats) -> NDArray[np.float32]:
        vector = np.concatenate([pool(tokens) for pool in self._modes])
        for at, layer in enumerate(self._layers):
            if layer == "Normalize":
                vector = _unit(vector)
            else:
                weight, bias = self._weights[f"{at}.linear.weight"], self._weights.get(f"{at}.linear.bias", 0)
                vector = _ACTIVATIONS[layer](weight @ vector + bias)
        return np.asarray(_unit(vector), np.float32)


def save_pooling(checkpoint: Path, target: Path) -> dict[str, Any]:
    """The manifest's entries. A layer is named by its activation, and its weights are written to `target`."""
    config: dict[str, Any] = {}
    layers: list[str] = []
    weights: dict[str, Floats] = {}
    for kind, folder in _modules(checkpoint):
        if kind == "Pooling":
            config = read_json(folder / "config.json")
        elif kind == "Dense":
            activation, own = _dense(folder)
            weights |= {f"{len(layers)}.{name}": value for name, value in own.items()}
            layers.append(activation)
        elif kind == "Normalize":
            layers.append(kind)
        elif kind not in ("Transformer", "Dropout"):
            raise EncoderError(f"its {kind} module is not supported")
    entries: dict[str, Any] = {"pooling": _modes(config), "pools_prefix": config.get("include_prompt", True)}
    if weights:
        save_file(weights, target / _LAYERS)
        digest = hashlib.sha256((target / _LAYERS).read_bytes() + repr(layers).encode())
        entries |= {"layers": layers, "layers_digest": digest.hexdigest()[:16]}
    return entries


def _modules(checkpoint: Path) -> list[tuple[str, Path]]:
    listed: Any = read_json(checkpoint / "modules.json")
    if listed:
        return [(module["type"].rpartition(".")[2], checkpoint / module["path"]) for module in listed]
    return [(folder.name.partition("_")[2], folder) for folder in sorted(checkpoint.glob("[0-9]_*/"))]


def _modes(config: dict[str, Any]) -> str:
    """Newer checkpoints name their modes, and older ones have a flag for each."""
    flags = {mode: "pooling_mode_mean_tokens" if mode == "mean" else f"pooling_mode_{mode}" for mode in _MODES}
    named = config.get("pooling_mode") or [mode for mode, flag in flags.items() if config.get(flag)] or "mean"
    modes = [_SHORT_NAMES.get(mode, mode) for mode in ([named] if isinstance(named, str) else named)]
    if unknown := next((mode for mode in modes if mode not in _MODES), None):
        raise EncoderError(f"its pooling mode '{unknown}' is not supported")
    return "+".join(modes)


def _dense(folder: Path) -> tuple[str, dict[str, Floats]]:
    config = read_json(folder / "config.json")
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _ACTIVATIONS:
        raise EncoderError(f"the activation {activation} of its {folder.name} layer is not supported")
    if config.get("use_residual") or config.get("module_input_name", "sentence_embedding") != "sentence_embedding":
        raise EncoderError(f"its {folder.name} layer is residual or acts on tokens, which is not supported")
    if not (folder / WEIGHTS).is_file():
        raise EncoderError(f"its {folder.name} layer has no {WEIGHTS}")
    return activation, {name: value.astype(np.float32) for name, value in load_file(folder / WEIGHTS).items()}


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
