"""The settings in `citehop.toml`."""

import hashlib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from citehop.core.decoding import decode
from citehop.core.errors import ConfigError, InputError, did_you_mean
from citehop.core.limits import Limits
from citehop.core.records import Record
from citehop.llm.settings import ModelSettings

PathLike = str | os.PathLike[str]


class _Section(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class EncoderSettings(_Section):
    """Each is a Hugging Face hub name or a folder."""

    embedder: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    reranker: str = Field(default="cross-encoder/ms-marco-MiniLM-L6-v2", min_length=1)
    reader: str = Field(default="deepset/tinyroberta-squad2", min_length=1)
    entailment: str = Field(default="cross-encoder/nli-deberta-v3-small", min_length=1)


class ConfidenceSettings(_Section):
    threshold: float = Field(default=0.5, ge=0, le=1)
    """An answer less likely than this to be right is LOW: it is withheld, and the question escalates."""


class Settings(_Section):
    instructions: str = ""
    model: ModelSettings | None = None
    """Without one, the builtin planner answers and nothing leaves the machine."""
    judge: ModelSettings | None = None
    limits: Limits = Limits()
    encoders: EncoderSettings = EncoderSettings()
    confidence: ConfidenceSettings = ConfidenceSettings()

    @classmethod
    def load(cls, path: PathLike | None = None) -> "Settings":
        """From a TOML file. With no path, from `./citehop.toml` if there is one."""
        file = Path("citehop.toml" if path is None else path)
        if path is None and not file.exists():
            return cls()
        try:
            values = tomllib.loads(decode(file.read_bytes()))
        except OSError as error:
            raise ConfigError(f"Cannot read the settings in {file}: {error.strerror}.") from None
        except (tomllib.TOMLDecodeError, InputError, RecursionError) as error:
            raise ConfigError(f"{file} is not valid TOML: {error}.") from None
        if isinstance(encoders := values.get("encoders"), dict):
            for role, name in encoders.items():
                if isinstance(name, str) and name and (name.startswith(".") or (file.parent / name).is_dir()):
                    encoders[role] = str((file.parent / name).resolve())
        return cls.parse(values, str(file))

    @classmethod
    def parse(cls, values: Mapping[str, Any], origin: str = "Settings") -> "Settings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = " ".join(_explain(problem["loc"], problem["type"], problem["msg"]) for problem in error.errors())
            raise ConfigError(f"{origin}: {problems}") from None

    def with_model(self, name: str | None, base_url: str | None = None) -> "Settings":
        """Another provider inherits nothing, so that its key never goes to the old address. Prices are per model."""
        if name is None and base_url is None:
            return self
        kept = self.model.model_dump() if self.model else {}
        if self.model and name not in (None, self.model.name):
            kept = kept | {"prices": None} if str(name).startswith(f"{self.model.provider}:") else {}
        given = {key: value for key, value in (("name", name), ("base_url", base_url)) if value is not None}
        return self.parse({**self.model_dump(), "model": kept | given})

    @property
    def version(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


def expanded(path: PathLike) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InputError(f"There is no home folder for {path}.") from None


def default_home() -> Path:
    return Path(os.environ.get("CITEHOP_HOME") or ".citehop")


def _explain(location: tuple[int | str, ...], kind: str, message: str) -> str:
    """Names the key but never echoes its value, which may be a secret put in the wrong place."""
    key = ".".join(map(str, location))
    if kind == "extra_forbidden":
        known = _keys(Settings)
        same_name = [other for other in known if other.endswith(f".{location[-1]}") or other == location[-1]]
        hint = f" Did you mean '{same_name[0]}'?" if same_name else did_you_mean(key, known)
        return f"'{key}' is not a setting.{hint}"
    if kind == "missing":
        return f"'{key}' is required."
    if kind == "model_type":
        return f"'{key}' should be a table, as in [{key}]."
    return f"'{key}' {message.removeprefix('Input ').removeprefix('String ').removeprefix('Value error, ')}."


def _keys(section: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in section.model_fields.items():
        keys.append(name)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                keys += [f"{name}.{key}" for key in _keys(kind)]
    return keys
