"""JSON to one address, with aiohttp. It takes well under half of httpx's CPU time a call."""

import atexit
import os
from collections.abc import AsyncGenerator
from concurrent.futures import wait
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from citehop import __version__
from citehop.core.threads import start_on_shared_loop
from citehop.llm.exchange import BadStatusError, Received
from citehop.net.client import trust

_MOST_ERROR_BYTES = 100_000
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class Poster:
    def __init__(self, base_url: str, path: str, key: str) -> None:
        base = URL(base_url)
        self._url = base.with_path(base.raw_path.rstrip("/") + path, encoded=True, keep_query=True)
        self._headers = {"Authorization": f"Bearer {key or 'none'}", "Content-Type": "application/json"}
        is_azure = "api-version" in base.query or (base.host or "").endswith(".azure.com")
        if is_azure and key and not key.startswith("eyJ"):  # an Entra token is only ever a bearer
            self._headers["api-key"] = key
        self._proxy = _proxy_for(self._url)
        self._trust = trust(None) if self._url.scheme == "https" else None

    async def post(self, body: bytes) -> AsyncGenerator[bytes, None]:
        """Only on the shared loop. The caller limits the time and the size."""
        sending = _session(os.getpid()).post(
            self._url,
            data=body,
            headers=self._headers,
            proxy=self._proxy,
            ssl=self._trust or True,
            allow_redirects="api-key" not in self._headers,  # which aiohttp would carry to another origin
        )
        async with sending as reply:
            error = bytearray()
            while len(error) < _MOST_ERROR_BYTES and (chunk := await reply.content.readany()):
                if reply.status < 300:
                    yield chunk
                else:
                    error += chunk
        if reply.status >= 300:
            raise BadStatusError(Received(reply.status, reply.headers, error.decode("utf-8-sig", "replace")))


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
