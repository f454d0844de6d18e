"""Finding a checkpoint's files, in a folder or on the Hugging Face hub."""

import json
import logging
from pathlib import Path
from typing import Any

from citehop.core.errors import ConfigError, EncoderError

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_SMALL_FILES = frozenset(
    {
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "vocab.txt",
        "vocab.json",
        "merges.txt",
        "1_Pooling/config.json",
        "sentence_bert_config.json",
        "config_sentence_transformers.json",
    }
)


def local_folder(name: str) -> Path | None:
    """The folder that `name` stands for, or None for a hub name."""
    path = Path(name).expanduser()
    if (path / "config.json").is_file():
        return path.resolve()
    if path.is_absolute() or name.startswith("."):
        raise ConfigError(f"'{name}' is not a checkpoint folder: it has no config.json.")
    return None


def read_json(path: Path) -> dict[str, Any]:
    """An optional file of a checkpoint."""
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def fetch(name: str, buildable: frozenset[str]) -> Path:
    """Download what is needed, with the hub's progress bars and atomic cache.

    Weights are preferred to an ONNX file for the `buildable` model types, as the graph made from them is faster.
    """
    if folder := local_folder(name):
        return folder
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_OFFLINE

    try:
        if HF_HUB_OFFLINE:
            return Path(hub.snapshot_download(name, local_files_only=True, allow_patterns=["config.json"]))
        listed = {file.rfilename for file in hub.model_info(name, timeout=30).siblings or ()}
        log.info("Downloading %s (once)", name)
        config = Path(hub.hf_hub_download(name, "config.json"))
        choices = (WEIGHTS, *ONNX_FILES) if read_json(config).get("model_type") in buildable else ONNX_FILES
        for file in [*sorted(listed & _SMALL_FILES), *[choice for choice in choices if choice in listed][:1]]:
            hub.hf_hub_download(name, file, revision=config.parent.name)
        return config.parent
    except Exception as error:  # the hub client raises its own, its HTTP library's and the OS's errors
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise EncoderError(
            f"Could not download the encoder '{name}': {cause.rstrip('.')}. "
            "Check the name and the connection, or name a local folder under [encoders] in the settings."
        ) from error
