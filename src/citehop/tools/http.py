"""HTTP endpoints as tools. Arguments fill their own places and nothing else."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote, unquote, urlencode

from pydantic import JsonValue

from citehop.core.errors import CallError, ConfigError, ToolError
from citehop.core.protocols import object_schema
from citehop.core.sections import parse_section
from citehop.net.client import Response
from citehop.net.variables import Connection
from citehop.tools.adapter import Adapter
from citehop.tools.options import Paging, ToolOptions, ToolSettings
from citehop.tools.paging import read_pages

Place = Literal["query", "header", "body", "whole_body"]
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
JSON, FORM = "application/json", "application/x-www-form-urlencoded"


@dataclass(frozen=True)
class Operation:
    method: str
    url: str
    """With `{name}` for the arguments that go in it."""
    places: Mapping[str, Place] = field(default_factory=dict)
    """An argument with no place goes in the body, or in the query of a GET or DELETE."""
    media_type: str = JSON
    paging: Paging = field(default_factory=Paging)
    joined: Collection[str] = ()
    """The lists that go in the query as one value, with commas."""


class HttpService:
    def __init__(self, connection: Connection, operation: Operation, options: ToolOptions) -> None:
        self.origin = connection.client.origin
        self._connection, self._operation, self._options = connection, operation, options
        self._key_header = options.idempotency.header if options.idempotency else None
        if options.idempotency and options.idempotency.argument:
            raise ConfigError("An HTTP tool sends its key by idempotency.header, not by an argument.")
        self._is_write = options.is_write(operation.method != "GET")
        if self._is_write and operation.paging != Paging():
            raise ConfigError("A write cannot have paging. If this one only reads, set read_only = true.")

    @property
    def route(self) -> tuple[Connection, str]:
        """Its address, with a value in each slot that is unlikely to name anything real."""
        return self._connection, PLACEHOLDER.sub("0", self._operation.url)

    def request(self, arguments: dict[str, Any]) -> JsonValue:
        operation, in_url = self._operation, PLACEHOLDER.findall(self._operation.url)
        default: Place = "query" if operation.method in ("GET", "DELETE") else "body"
        placed: dict[Place, dict[str, Any]] = {"query": {}, "header": {}, "body": {}, "whole_body": {}}
        for name, value in arguments.items():
            value = ",".join(map(_text, value)) if name in operation.joined and isinstance(value, list) else value
            if name not in in_url and (value is not None or operation.places.get(name, default) == "body"):
                placed[operation.places.get(name, default)][name] = value
        path, mark, query = operation.url.partition("?")
        url = PLACEHOLDER.sub(lambda slot: _segment(slot[1], arguments.get(slot[1])), path) + mark
        url += PLACEHOLDER.sub(lambda slot: quote(_text(arguments.get(slot[1])), safe="", errors="replace"), query)
        url += f"{'&' if mark else '?'}{_form(placed['query'])}" if placed["query"] else ""
        headers: dict[str, JsonValue] = {name: _header(name, value) for name, value in placed["header"].items()}
        content, body = next(iter(placed["whole_body"].values()), placed["body"]), None
        if placed["whole_body"] or placed["body"] or default == "body":
            headers["Content-Type"] = operation.media_type
            body = _form(content) if operation.media_type.startswith(FORM) else json.dumps(content)
        return {"method": operation.method, "url": url, "headers": headers, "body": body}

    async def prepare(self) -> None:
        await self._connection.client.prepare()

    async def send(self, request: Any, key: str | None) -> Any:
        address, layers = self._connection.revealed(request["url"]), [request["headers"], self._connection.headers]
        layers += [{self._key_header: key}] if key and self._key_header else []
        headers = dict({name.lower(): (name, value) for layer in layers for name, value in layer.items()}.values())
        body = None if request["body"] is None else request["body"].encode()

        async def fetch(url: str, most_bytes: int) -> Response:
            return await self._connection.client.request(request["method"], url, body, headers, most_bytes)

        if not self._is_write:
            return await read_pages(fetch, address, self._options, self._operation.paging)
        response = await fetch(address, self._options.max_bytes)
        try:
            return response.json(exact=True)
        except CallError:
            if response.text.lstrip().startswith("<"):  # more likely a proxy's page than the service's word
                raise
            return response.text


def http_tool(name: str, **settings: Any) -> Adapter:
    """A tool for one endpoint. `settings` are those of `[tools.NAME]`."""
    return from_settings(name, parse_section(ToolSettings, settings, name))


def from_settings(name: str, settings: ToolSettings) -> Adapter:
    connection = Connection(settings.url or "", f"The tool {name}", settings)
    in_url = PLACEHOLDER.findall(connection.url)
    if unknown := [slot for slot in in_url if slot not in (*settings.parameters, *settings.bind)]:
        raise ConfigError(f"The url of {name} has {{{unknown[0]}}}, which is not one of its parameters.")
    properties: dict[str, Any] = {bound: {} for bound in settings.bind}
    required, places = [], {}
    for parameter, given in settings.parameters.items():
        optional = given.get("required") is False or "default" in given
        if "in" in given:
            if given["in"] not in ("query", "header", "body"):
                raise ConfigError(f'The parameter {parameter} of {name} can be in "query", "header" or "body".')
            places[parameter] = given["in"]
        own = ("in", "required") if isinstance(given.get("required"), bool) else ("in",)
        properties[parameter] = {key: value for key, value in given.items() if key not in own}
        required += [] if optional else [parameter]
    media_type = FORM if settings.encoding == "form" else JSON
    operation = Operation(settings.method, connection.url, places, media_type, settings.paging)
    service, schema = HttpService(connection, operation, settings), object_schema(required, **properties)
    return Adapter(name, "", schema, service, settings, writes=settings.method != "GET")


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _form(values: Mapping[str, Any]) -> str:
    listed = {
        name: value if isinstance(value, list) else [value] for name, value in values.items() if value is not None
    }
    return urlencode([(name, _text(item)) for name, items in listed.items() for item in items], errors="replace")


def _segment(name: str, value: Any) -> str:
    """Escaping alone is not enough, as many servers unescape a path before they route it."""
    text = _text(value)
    unescaped = unquote(unquote(text))
    if not unescaped.partition(";")[0].strip(". ") or re.search(r"[/\\]", unescaped) or not unescaped.isprintable():
        raise ToolError(f"{name} must be one plain value: not blank, not dots, and with no slash.")
    return quote(text, safe="")


def _header(name: str, value: Any) -> str:
    if not re.fullmatch(r"[ -~]*", text := _text(value)):
        raise ToolError(f"{name} can hold only plain ASCII text.")
    return text.strip()
