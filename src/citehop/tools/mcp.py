"""Tools from an MCP server, over stdio or Streamable HTTP."""

import asyncio
import atexit
import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from citehop.core.decoding import parse_json
from citehop.core.errors import CallError, ConfigError, did_you_mean
from citehop.core.sections import parse_section, required_variable
from citehop.core.threads import on_shared_loop, start_on_shared_loop
from citehop.net.client import trust
from citehop.net.credentials import Secrets
from citehop.net.retries import within
from citehop.net.variables import Connection
from citehop.tools.adapter import Adapter, tool_name
from citehop.tools.options import McpSettings, ToolOptions

if TYPE_CHECKING:
    from mcp import Client

_MOST_PAGES = 100
_ENVELOPE_BYTES = 1 << 20
_NO_SUCH_METHOD, _INVALID_PARAMETERS = -32601, -32602


def mcp_tools(name: str, **settings: Any) -> list[Adapter]:
    """`settings` are those of `[mcp.NAME]`. It connects at once, to learn the tools' schemas."""
    return from_settings(name, parse_section(McpSettings, settings, name))


def from_settings(name: str, settings: McpSettings) -> list[Adapter]:
    server = _Server(name, settings)
    try:
        listed = start_on_shared_loop(within(settings.startup_timeout, server.list_tools())).result()
        if unknown := [wanted for wanted in settings.tools if wanted not in listed]:
            raise CallError(f"it has no tool '{unknown[0]}'.{did_you_mean(unknown[0], listed)}")
        # A server's own word that a tool only reads is not trusted: it is a write unless the settings say otherwise.
        return [
            Adapter(options.name or tool_name(remote), *listed[remote], _Call(server, remote, options), options, True)
            for remote, options in settings.tools.items()
        ]
    except (CallError, ConfigError) as error:
        server.close()
        raise ConfigError(f"Cannot use the MCP server {name}: {error}") from None


class _Server:
    """One connection, made again when it is lost. It lives on the shared loop."""

    def __init__(self, name: str, settings: McpSettings) -> None:
        user, self._settings = f"The MCP server {name}", settings
        connection = Connection(settings.url, user, settings) if settings.url else None
        self._http = connection.client if connection else None
        self._headers = connection.headers if connection else {}
        self.secrets = self._http.secrets if self._http else Secrets()
        self.origin = self._http.origin if self._http else f"mcp:{name}"
        self._env = {variable: self.secrets.add(required_variable(variable, user)) for variable in settings.env}
        self._most_bytes = 2 * max(options.max_bytes for options in settings.tools.values()) + _ENVELOPE_BYTES
        self._holder: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Client | CallError] | None = None
        atexit.register(self.close)

    async def list_tools(self) -> dict[str, tuple[str, dict[str, Any]]]:
        client, cursor = await self._client(), None
        tools: dict[str, Any] = {}
        try:
            for _ in range(_MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools |= {t.name: tuple(self.secrets.struck([t.description or "", t.input_schema])) for t in page.tools}
                if not (cursor := page.next_cursor):
                    break
        except Exception as error:
            raise CallError(self._cause(error)) from None
        return tools

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        from mcp import MCPError

        client, holder = await self._client(), self._holder
        try:
            return await client.call_tool(name, arguments)
        except Exception as error:
            if isinstance(error, MCPError) and error.code in (_NO_SUCH_METHOD, _INVALID_PARAMETERS):
                # Some servers say the latter of a tool's output too, after it has run.
                raise CallError(self._cause(error), may_have_run=error.code == _INVALID_PARAMETERS) from None
            # Dropping it ends every call under way. And another call may already have made a new connection.
            if _is_lost(error) and self._holder is holder:
                self._drop()
            raise CallError(self._cause(error), may_have_run=True, transient=True) from None

    def close(self) -> None:
        async def stop() -> None:
            if holder := self._drop():
                await asyncio.wait([holder], timeout=3)

        atexit.unregister(self.close)
        start_on_shared_loop(stop()).result()

    def _drop(self) -> asyncio.Task[None] | None:
        holder, self._holder = self._holder, None
        if holder:
            holder.cancel()
        return holder

    async def _client(self) -> "Client":
        if self._holder is None or self._holder.done() or self._ready is None:
            self._ready = asyncio.get_running_loop().create_future()
            self._holder = asyncio.create_task(self._hold(self._ready))
        if isinstance(outcome := await asyncio.shield(self._ready), CallError):
            raise CallError(str(outcome), transient=True)
        return outcome

    async def _hold(self, ready: "asyncio.Future[Client | CallError]") -> None:
        """A task of its own, since the SDK's connection must be opened and closed by one task."""
        from mcp import Client

        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    transport = await self._transport(stack, log)
                    ready.set_result(await stack.enter_async_context(Client(transport)))
                    await asyncio.Event().wait()
            except Exception as error:
                log.seek(0)
                said = self.secrets.struck(log.read(100_000)).strip().rpartition("\n")[2][:200]
                with suppress(asyncio.InvalidStateError):
                    ready.set_result(CallError(f"it could not be reached ({said or self._cause(error)})"))

    async def _transport(self, stack: AsyncExitStack, log: Any) -> Any:
        import httpx2
        from mcp import StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        settings, http, most = self._settings, self._http, self._most_bytes
        if http is None:
            command, *arguments = settings.command
            return stdio_client(
                StdioServerParameters(command=command, args=arguments, env=self._env, cwd=settings.cwd), log
            )

        class Bounded(httpx2.AsyncByteStream):
            def __init__(self, stream: Any) -> None:
                self._stream = stream

            async def __aiter__(self) -> AsyncIterator[bytes]:
                received = 0
                async for chunk in self._stream:
                    if (received := received + len(chunk)) > most:
                        raise httpx2.ReadError("the reply is larger than the limit")
                    yield chunk

            async def aclose(self) -> None:
                await self._stream.aclose()

        async def authorise(request: httpx2.Request) -> None:
            http.check_origin(str(request.url))
            request.headers.update(await http.credentials())

        async def bound(response: httpx2.Response) -> None:
            response.stream = Bounded(response.stream)

        client = httpx2.AsyncClient(
            verify=trust(settings.ca_file),
            timeout=httpx2.Timeout(None, connect=settings.startup_timeout),
            headers={**self._headers, "Accept-Encoding": "identity"},
            event_hooks={"request": [authorise], "response": [bound]},
        )
        return streamable_http_client(http.url, http_client=await stack.enter_async_context(client))

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        return str(self.secrets.struck(str(error) or type(error).__name__))[:240]


def _is_lost(error: BaseException) -> bool:
    """Whether the transport failed, as against one call. A server may use any error code for a call."""
    from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

    if isinstance(error, BaseExceptionGroup):
        return any(map(_is_lost, error.exceptions))
    return isinstance(error, ConnectionClosedError | SessionNotFoundError | OSError)


class _Call:
    def __init__(self, server: _Server, name: str, options: ToolOptions) -> None:
        self.origin, self._server, self._name, self._most_bytes = server.origin, server, name, options.max_bytes
        self._key_argument = options.idempotency.argument if options.idempotency else None
        if options.idempotency and options.idempotency.header:
            raise ConfigError(f"{name} is an MCP tool, so it takes its key by idempotency.argument, not by a header.")

    def request(self, arguments: dict[str, Any]) -> JsonValue:
        return arguments

    async def prepare(self) -> None:
        await on_shared_loop(self._server._client())

    async def send(self, request: Any, key: str | None) -> Any:
        arguments = request | ({self._key_argument: key} if self._key_argument and key else {})
        result = await on_shared_loop(self._server.call(self._name, arguments))
        text = "\n".join(getattr(block, "text", f"({block.type} content, not shown)") for block in result.content)
        if result.is_error:  # MCP does not say whether a tool that failed had changed anything
            raise CallError(" ".join(self._server.secrets.struck(text).split())[:300], may_have_run=True)
        if (structured := result.structured_content) is not None:
            wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
            text = json.dumps(structured["result"] if wrapped else structured)
        if len(text) > self._most_bytes:
            raise CallError(f"the reply is larger than the limit of {self._most_bytes:,} bytes", may_have_run=True)
        try:
            return self._server.secrets.struck(parse_json(text))
        except ValueError:
            return self._server.secrets.struck(text)
