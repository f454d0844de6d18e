"""A POST whose reply is read as it comes."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from citehop.net.client import REDIRECTS, bounded, inflated, joined, origin_of, pool

_MOST_ERROR_BYTES = 100_000
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Received:
    """Named as the providers' SDKs name a response's parts."""

    status_code: int
    headers: Mapping[str, str]
    text: str


class BadStatusError(Exception):
    def __init__(self, response: Received) -> None:
        self.response = response


def proxy_for(url: str) -> str:
    """Empty if there is none."""
    parts = urlsplit(url)
    if parts.hostname in _THIS_MACHINE or proxy_bypass(parts.netloc):
        return ""
    proxy = getproxies().get(parts.scheme) or getproxies().get("all", "")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


async def post(url: str, body: bytes, headers: Mapping[str, str], proxy: str, most: int) -> AsyncGenerator[bytes, None]:
    """Only on the shared loop. The caller limits the time, and stops once it has more than `most` bytes."""
    for _ in range(REDIRECTS + 1):
        async with pool(None, proxy).stream("POST", url, content=body, headers=headers) as reply:
            if reply.is_success:
                async with aclosing(inflated(reply, most)) as chunks:
                    async for chunk in chunks:
                        yield chunk
                return
            said = await bounded(reply, _MOST_ERROR_BYTES, whole=False)
        target = joined(url, reply.headers.get("location", ""))
        if reply.status_code not in (307, 308) or origin_of(target) != origin_of(url):
            break
        url = target
    raise BadStatusError(Received(reply.status_code, reply.headers, said.decode("utf-8-sig", "replace")))
