"""Finding a checkpoint's files, in a folder or on the Hugging Face hub."""

import json
import logging
import re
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
        "modules.json",
        "sentence_bert_config.json",
        "config_sentence_transformers.json",
    }
)
_MODULE_FILE = re.compile(r"\d+_\w+/(?:config\.json|model\.safetensors)")
# The tunings and the fitted models were made with these very weights.
REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "deepset/tinyroberta-squad2": "12b287c9df677e28b07f0a023850dba68c997dbf",
    "cross-encoder/nli-deberta-v3-small": "fa2804872c3b4bd748f38c0185cc85775361e735",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
}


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


def is_data_of(graph: str, file: str) -> bool:
    """A large ONNX graph keeps its weights beside it, as in model.onnx_data."""
    return file.startswith((f"{graph}_data", f"{graph}.data"))


def fetch(name: str, buildable: frozenset[str]) -> Path:
    """A folder with the checkpoint's files. Without the hub, an earlier download will do."""
    if folder := local_folder(name):
        return folder
    from huggingface_hub.constants import HF_HUB_OFFLINE

    if HF_HUB_OFFLINE:
        if folder := _downloaded(name):
            return folder
        raise EncoderError(
            f"The encoder '{name}' is not on this machine, and HF_HUB_OFFLINE forbids downloading it. Run "
            "`citehop check` once without that variable, or name a local folder under [encoders] in the settings."
        )
    try:
        return _download(name, buildable)
    except Exception as error:  # the hub client raises its own, its HTTP library's and the OS's errors
        if folder := _downloaded(name):
            return folder
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise EncoderError(
            f"Could not download the encoder '{name}': {cause.rstrip('.')}. "
            "Check the name and the connection, or name a local folder under [encoders] in the settings."
        ) from error


def _download(name: str, buildable: frozenset[str]) -> Path:
    """Weights are preferred to an ONNX file for the `buildable` model types, as the graph made from them is faster."""
    import huggingface_hub as hub

    revision, listed = _listing(name)
    log.info("Downloading %s (once)", name)
    config = Path(hub.hf_hub_download(name, "config.json", revision=revision))
    choices = (WEIGHTS, *ONNX_FILES) if read_json(config).get("model_type") in buildable else ONNX_FILES
    wanted = [file for file in listed if file in _SMALL_FILES or _MODULE_FILE.fullmatch(file)]
    if model := next((choice for choice in choices if choice in listed), None):
        wanted += [*(file for file in listed if is_data_of(model, file)), model]  # last, to mark a whole download
    for file in wanted:
        hub.hf_hub_download(name, file, revision=config.parent.name)
    return config.parent


def _listing(name: str) -> tuple[str | None, list[str]]:
    """The revision to download, and its files."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    revision = REVISIONS.get(name)
    try:
        info = hub.model_info(name, revision=revision, timeout=30)
    except HfHubHTTPError as error:
        if not revision or error.response.status_code not in (403, 404):
            raise
        info = hub.model_info(name, timeout=30)  # some mirrors keep only the newest
        if info.sha != revision:
            log.warning("The hub lacks the revision of %s that citehop was fitted with, so its newest is used.", name)
        revision = None
    return revision, sorted(file.rfilename for file in info.siblings or ())


def _downloaded(name: str) -> Path | None:
    import huggingface_hub as hub

    for revision in (REVISIONS.get(name), None):
        try:
            config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        except ValueError:  # no hub's name
            return None
        if isinstance(config, str) and any((Path(config).parent / file).is_file() for file in (WEIGHTS, *ONNX_FILES)):
            return Path(config).parent
    return None
