"""All that later releases must keep, one promise a line. Run this file to add new ones to data/promises.txt."""

import dataclasses
import inspect
from pathlib import Path
from typing import Unpack, get_args, get_origin

import typer
from pydantic import BaseModel

import citehop
from citehop import extending, server
from citehop.cli.commands import app
from citehop.core.events import Event

FILE = Path(__file__).parent / "data" / "promises.txt"
OURS_ALONE = {
    "Index": {"embed_some", "file_of", "require_contents", "source_paths"},
    "OpenSearch": {"can_filter"},
    "Elasticsearch": {"can_filter"},
    "FeedbackStore": {"run_ids"},
    "Calibrations": {"apply"},
}
MADE_ONLY_BY_US = ("Runs", "SyncReport")
OF_STATE = ("request", "results", "searches", "evidence", "ranked_evidence", "verdict", "review", "closing")


def arguments(label, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        if get_origin(parameter.annotation) is Unpack:
            yield from (f"{label}({name}=)" for name in get_args(parameter.annotation)[0].__annotations__)
        elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield f"{label}({position}: {parameter.name})"
        elif parameter.kind == parameter.KEYWORD_ONLY:
            yield f"{label}({parameter.name}=)"


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from models_in(inner)


def fields(model, seen):
    """A record's, and those of the records in it."""
    if model not in seen:
        seen.add(model)
        for name, field in model.model_fields.items():
            yield f"{model.__name__}.{name}"
            for inner in models_in(field.annotation):
                yield from fields(inner, seen)


def setting_keys(model, table=""):
    for name, field in model.model_fields.items():
        key = f"{table}{field.alias or name}"
        yield f"setting {key}"
        for inner in models_in(field.annotation):
            yield from setting_keys(inner, f"{key}.*." if get_origin(field.annotation) is dict else f"{key}.")


def methods(kind):
    if dataclasses.is_dataclass(kind):
        yield from (f"{kind.__name__}.{field.name}" for field in dataclasses.fields(kind))
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_") and name not in OURS_ALONE.get(kind.__name__, ()):
            if isinstance(member, property) or inspect.isfunction(member):
                yield f"{kind.__name__}.{name}"
            if inspect.isfunction(member):
                yield from arguments(f"{kind.__name__}.{name}", member)


def names():
    seen = {citehop.Settings}
    yield from setting_keys(citehop.Settings)
    for method in ("load", "parse", "with_model"):
        yield from arguments(f"Settings.{method}", getattr(citehop.Settings, method))
    for store in ("feedback", "reviews", "calibrations"):
        kind = type(getattr(citehop.Agent().runs, store))
        yield from (line.replace(kind.__name__, f"Runs.{store}", 1) for line in methods(kind))
    for model in models_in(Event):
        yield from fields(model, seen)
    for module in (citehop, extending, server):
        for name in module.__all__:
            yield f"{module.__name__}.{name}"
            if (thing := getattr(module, name)) is extending.RunState:
                held = {*dir(thing), *thing.__dataclass_fields__}
                yield from (f"RunState.{member}" for member in OF_STATE if member in held)
            elif inspect.isfunction(thing):
                yield from arguments(name, thing)
            elif isinstance(thing, type) and issubclass(thing, BaseModel):
                yield from fields(thing, seen)
            elif isinstance(thing, type):
                yield from methods(thing)
                if inspect.isfunction(thing.__init__) and name not in MADE_ONLY_BY_US:
                    yield from arguments(name, thing.__init__)


def flags(command, path="citehop"):
    yield f"$ {path}"
    for parameter in command.params:
        yield from (f"$ {path} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{path} {name}")


def routes():
    paths = server.create_app(citehop.Agent()).openapi()["paths"]
    for path, operations in paths.items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route} ?{p['name']}" for p in operation.get("parameters", ()) if p["in"] == "query")


def kept():
    return {*names(), *flags(typer.main.get_command(app)), *routes()}


def made():
    return set(FILE.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    FILE.touch()
    FILE.write_text("".join(f"{line}\n" for line in sorted(made() | kept())), encoding="utf-8")
