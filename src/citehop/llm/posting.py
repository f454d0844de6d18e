"""JSON to one address, with aiohttp. It takes well under half of httpx's CPU time a call."""

import atexit
import os
from collections.abc import Mapping
from concurrent.futures import wait
from dataclasses import dataclass
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from citehop import __version__
from citehop.core.errors import ModelError
from citehop.core.threads import start_on_shared_loop
from citehop.net.client import trust

MOST_REPLY_BYTES = 10_000_000
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Received:
    """Named as the SDKs name a response's parts."""

    status_code: int
    headers: Mapping[str, str]
    text: str


class BadStatusError(Exception):
    def __init__(self, response: Received) -> None:
        self.response = response


class Poster:
    def __init__(self, url: str, key: str) -> None:
        self._url = URL(url)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._proxy = _proxy_for(self._url)
        self._trust = trust(None) if self._url.scheme == "https" else None

    async def post(self, body: bytes) -> Received:
        """Only on the shared loop. The caller limits the time."""
        sending = _session(os.getpid()).post(
            self._url, data=body, headers=self._headers, proxy=self._proxy, ssl=self._trust or True
        )
        data = bytearray()
        async with sending as reply:
            while chunk := await reply.content.readany():
                data += chunk
                if len(data) > MOST_REPLY_BYTES:
                    raise ModelError(f"its reply is larger than the limit of {MOST_REPLY_BYTES:,} bytes")
        received = Received(reply.status, reply.headers, data.decode("utf-8-sig", "replace"))
        if reply.status >= 300:
            raise BadStatusError(received)
        return received


def _proxy_for(url: URL) -> str | None:
    """Found once: aiohttp would read the environment, and ~/.netrc, for every call."""
    if url.host in _THIS_MACHINE or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    proxy = getproxies().get(url.scheme) or getproxies().get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


@cache
def _session(process: int) -> aiohttp.ClientSession:
    """Per process, as the shared loop is."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        headers={"User-Agent": f"citehop/{__version__}"},
    )

    @atexit.register
    def close() -> None:
        if os.getpid() == process:
            wait([start_on_shared_loop(session.close())], timeout=1)

    return session
