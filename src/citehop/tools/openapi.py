"""Tools from the listed operations of an OpenAPI 3.0 or 3.1 file."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from citehop.core.decoding import decode, parse_json
from citehop.core.errors import ConfigError, InputError, did_you_mean
from citehop.core.protocols import object_schema
from citehop.core.sections import parse_section
from citehop.net.variables import Connection
from citehop.tools.adapter import Adapter, tool_name
from citehop.tools.http import FORM, JSON, HttpService, Operation, Place
from citehop.tools.options import OpenApiSettings, OperationOptions

_METHODS = ("get", "post", "put", "patch", "delete")
_LARGEST_FILE = 50 << 20
_MOST_NODES = 20_000
_DROPPED = ("example", "examples", "xml", "externalDocs", "discriminator", "nullable", "readOnly", "writeOnly")
_LITERALS = ("enum", "const", "default")


def openapi_tools(file: str | Path, **settings: Any) -> list[Adapter]:
    """`settings` are those of `[openapi.NAME]`."""
    return from_settings(parse_section(OpenApiSettings, {"file": str(file), **settings}, str(file)))


def from_settings(settings: OpenApiSettings) -> list[Adapter]:
    description = _Description(Path(settings.file))
    api = Connection(settings.base_url, f"The API in {settings.file}", settings)
    try:
        return [description.tool(name, options, api, settings) for name, options in settings.operations.items()]
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ConfigError(f"{settings.file} is not a valid OpenAPI file ({type(error).__name__}: {error}).") from None


class _Description:
    def __init__(self, file: Path) -> None:
        self._file, self._root, self._nodes = file, _read(file), 0
        self._dropped: tuple[str, ...] = _DROPPED

    def tool(self, name: str, options: OperationOptions, api: Connection, settings: OpenApiSettings) -> Adapter:
        path, method, shared, described = self._find(name)
        # What an update leaves out stays as it is, and a default would overwrite that.
        self._nodes, self._dropped = 0, (*_DROPPED, "default") if options.is_write(method != "get") else _DROPPED
        properties: dict[str, Any] = {}
        required: list[str] = []
        places: dict[str, Place] = {}
        joined: list[str] = []
        supplied = {*settings.headers, "Accept", "Authorization", "Content-Type", "Host"}
        supplied |= {str(given.header) for given in (settings.auth, options.idempotency) if given}
        for parameter in map(self._followed, [*shared, *described.get("parameters", ())]):
            key, place = parameter["name"], parameter["in"]
            if place == "cookie" or (place == "header" and key.lower() in map(str.lower, supplied)):
                continue
            about = {"description": parameter["description"]} if parameter.get("description") else {}
            properties[key] = self._schema(parameter.get("schema", {}), ()) | about
            required += [key] * bool(parameter.get("required") or place == "path")
            places[key] = "header" if place == "header" else "query"
            joined += [key] * (parameter.get("explode") is False or place != "query")
        body, media_type = self._body(name, self._followed(described.get("requestBody", {})))
        if body.get("properties") and not body["properties"].keys() & properties.keys():
            properties, required = properties | body["properties"], [*required, *body.get("required", ())]
            places |= dict.fromkeys(body["properties"], "body")
        elif body:
            properties["body"], places["body"], required = body, "whole_body", [*required, "body"]
        base, mark, query = api.url.partition("?")
        url = base.rstrip("/") + path + mark + query
        operation = Operation(method.upper(), url, places, media_type, options.paging, joined)
        about_it = ". ".join(dict.fromkeys(str(described.get(k, "")).strip(" .\n") for k in ("summary", "description")))
        schema = object_schema([key for key in dict.fromkeys(required) if key in properties], **properties)
        service = HttpService(api, operation, options)
        return Adapter(
            options.name or tool_name(name), about_it.strip(". ")[:600], schema, service, options, method != "get"
        )

    def _find(self, name: str) -> tuple[str, str, list[Any], dict[str, Any]]:
        """By its operationId, or as "GET /path"."""
        known: dict[str, tuple[str, str, list[Any], dict[str, Any]]] = {}
        for path, item in (self._root.get("paths") or {}).items():
            item = self._followed(item) if path.startswith("/") else {}
            for method in (method for method in _METHODS if method in item):
                found = path, method, item.get("parameters", []), item[method]
                route = f"{method.upper()} {path}"
                known |= {route: found, str(item[method].get("operationId", route)): found}
        if name not in known:
            raise ConfigError(f"{self._file} has no operation '{name}'.{did_you_mean(name, known)}")
        return known[name]

    def _body(self, name: str, body: dict[str, Any]) -> tuple[dict[str, Any], str]:
        content = body.get("content", {})
        for pattern in (rf"{JSON}\b(?!-)", r"application/[\w.+-]*json", FORM):
            if kind := next((kind for kind in content if re.match(pattern, kind)), None):
                return self._schema(content[kind].get("schema", {}), ()), kind
        if content:
            raise ConfigError(f"The operation {name} takes {', '.join(content)}. Only JSON and forms can be sent.")
        return {}, JSON

    def _followed(self, node: dict[str, Any], trail: tuple[str, ...] = ()) -> dict[str, Any]:
        if "$ref" not in node:
            return node
        return self._followed(self._target(node["$ref"], trail), (*trail, node["$ref"]))

    def _target(self, reference: str, trail: tuple[str, ...]) -> Any:
        if reference in trail:
            loop = " → ".join(step.rpartition("/")[2] for step in (*trail, reference))
            raise ConfigError(f"{self._file} has a circular $ref ({loop}), which a tool's parameters cannot have.")
        if not reference.startswith("#/"):
            raise ConfigError(f"{self._file} refers to '{reference}', outside itself. Bundle it into one file.")
        node: Any = self._root
        try:
            for step in (unquote(step).replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:]):
                node = node[int(step) if isinstance(node, list) else step]
        except (LookupError, ValueError, TypeError):
            raise ConfigError(f"{self._file} refers to '{reference}', which it does not hold.") from None
        return node

    def _schema(self, node: Any, trail: tuple[str, ...], is_literal: bool = False) -> Any:
        """As JSON Schema, with references inlined and with what the server alone sets left out."""
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise ConfigError(f"An operation in {self._file} has a schema of more than {_MOST_NODES:,} parts.")
        if isinstance(node, list):
            return [self._schema(item, trail, is_literal) for item in node]
        if not isinstance(node, dict):
            return node
        if is_literal:
            return {key: self._schema(value, trail, True) for key, value in node.items()}
        if isinstance(reference := node.get("$ref"), str):
            beside = {key: value for key, value in node.items() if key != "$ref"}
            return self._schema(self._target(reference, trail) | beside, (*trail, reference))
        kept = {k: v for k, v in node.items() if k not in (*self._dropped, "properties") and not k.startswith("x-")}
        schema = {key: self._schema(value, trail, key in _LITERALS) for key, value in kept.items()}
        if "properties" in node:
            settable = {
                k: v for k, v in node["properties"].items() if v is True or not self._followed(v).get("readOnly")
            }
            schema["properties"] = {key: self._schema(value, trail) for key, value in settable.items()}
            schema["required"] = [k for k in node.get("required", ()) if k in settable or k not in node["properties"]]
        if node.get("nullable") and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
                schema[exclusive] = schema.pop(bound)
        return _merged(schema)


def _merged(schema: dict[str, Any]) -> dict[str, Any]:
    """An `allOf` of objects as one object, whose fields can then be a tool's parameters."""
    parts = [*schema.get("allOf", ()), schema]
    if len(parts) == 1 or not all(isinstance(part, dict) and "properties" in part for part in parts[:-1]):
        return schema
    properties = {key: value for part in parts for key, value in part.get("properties", {}).items()}
    required = list(dict.fromkeys(key for part in parts for key in part.get("required", ())))
    return {"type": "object", "properties": properties, "required": required}


def _read(file: Path) -> dict[str, Any]:
    import yaml

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        """As JSON would: dates and times stay strings, and so do "on" and "no"."""

    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
    Loader.add_constructor(
        "tag:yaml.org,2002:bool", lambda _, n: {"true": True, "false": False}.get(n.value.lower(), n.value)
    )
    Loader.add_constructor(
        "tag:yaml.org,2002:int", lambda loader, n: n.value if ":" in n.value else loader.construct_yaml_int(n)
    )
    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise InputError(f"it is larger than {_LARGEST_FILE >> 20} MiB")
        text = decode(file.read_bytes())
        root = parse_json(text) if text.lstrip().startswith("{") else yaml.load(text, Loader)
    except (OSError, InputError, ValueError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise ConfigError(f"Cannot read the OpenAPI file {file}: {cause}.") from None
    if not isinstance(root, dict) or not re.match(r"3\.\d", str(root.get("openapi"))):
        raise ConfigError(f"{file} is not an OpenAPI 3.0 or 3.1 file.")
    return root
