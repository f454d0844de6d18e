"""Sending a run to its client, whole or as it happens, and noticing when the client has left."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from citehop.core.events import Event, RunFinished
from citehop.server.disclosure import Screen
from citehop.server.errors import Refusal
from citehop.server.jobs import Job
from citehop.server.markdown.display import displayed

T = TypeVar("T")

_KEEP_ALIVE_SECONDS = 10
_STREAM_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"x-accel-buffering", b"no")]


class Wording:
    """How a run reads on the wire: in the API's own way, unless a subclass says otherwise."""

    def whole(self, last: RunFinished) -> str:
        return last.result.model_dump_json()

    def step(self, event: Event) -> str:
        return f"event: {event.type}\ndata: {displayed(event).model_dump_json()}\n\n"

    def failure(self, refusal: Refusal) -> str:
        return f"event: error\ndata: {json.dumps({'type': 'error', **refusal.body})}\n\n"


class RunResponse(Response):
    """It returns only when its run has ended, so a server that drains its requests drains the runs too."""

    def __init__(self, start: Callable[[], Job], screen: Screen, stream: bool, wording: Wording | None = None) -> None:
        super().__init__()
        self._start, self._screen, self._stream, self._wording = start, screen, stream, wording or Wording()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        job = self._start()
        sending = asyncio.ensure_future(self._send(job, scope, receive, send))
        leaving = asyncio.ensure_future(_disconnection(receive))
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            sending.cancel()
            job.abandon()
            await asyncio.wait([job.ended, sending])
        except asyncio.CancelledError:
            job.cancel()
            await asyncio.wait([job.ended, sending], timeout=5)
            raise
        finally:
            sending.cancel()
            leaving.cancel()
            scope["state"]["run_id"] = job.opening and job.opening.run_id
        if sending.cancelled() and not job.ended.cancelled() and (error := job.ended.exception()):
            Refusal.of(error)  # no one is left to tell but the log
        with suppress(OSError, asyncio.CancelledError):  # either says that the client has left
            sending.result()

    async def _send(self, job: Job, scope: Scope, receive: Receive, send: Send) -> None:
        stream = _Stream(send)
        try:
            async for event in self._events(job, stream.keep_alive):
                if self._stream:
                    await stream.write(self._wording.step(event), last=isinstance(event, RunFinished))
                elif isinstance(event, RunFinished):
                    await Response(self._wording.whole(event), media_type="application/json")(scope, receive, send)
        except Exception as error:
            if stream.is_open:
                await stream.write(self._wording.failure(Refusal.of(error)), last=True)
            else:
                await Refusal.of(error).response()(scope, receive, send)

    async def _events(self, job: Job, idle: Callable[[], Awaitable[None]]) -> AsyncIterator[Event]:
        """The last one waits until the run is stored and let go of, so that a client can act on it at once."""
        last = None
        while event := await _next(job, idle):
            if isinstance(event, RunFinished):
                last = event
            elif self._stream and (shown := await self._screen.shown(event)):
                yield shown
        if job.ended.cancelled():
            raise Refusal(503, "The server is shutting down, so the run was cancelled.")
        job.ended.result()
        if last and (shown := await self._screen.shown(last)):
            yield shown


class _Stream:
    """It opens with its first event, so that what fails before that is a plain HTTP error."""

    def __init__(self, send: Send) -> None:
        self._send, self.is_open = send, False

    async def write(self, text: str, last: bool = False) -> None:
        if not self.is_open:
            self.is_open = True
            await self._send({"type": "http.response.start", "status": 200, "headers": list(_STREAM_HEADERS)})
        if text:
            await self._send({"type": "http.response.body", "body": _on_one_line(text), "more_body": not last})

    async def keep_alive(self) -> None:
        if self.is_open:
            await self.write(": working\n\n")


def _on_one_line(text: str) -> bytes:
    """JSON may hold these as they are, and some clients would split a line at them."""
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085").encode()


async def _next(job: Job, idle: Callable[[], Awaitable[None]]) -> Event | None:
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                return await job.events.get()
        await idle()


async def unless_left(receive: Receive, work: Awaitable[T]) -> T:
    """For slow work that is no run. It is cancelled if the client leaves."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(_disconnection(receive))
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
