"""The one sync wrapper. Its event loop has a thread of its own, so it also works where a loop is already running."""

import asyncio
import os
import queue
import threading
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_CLEANUP_SECONDS = 5
_lock = threading.Lock()


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """Per process, since a fork leaves the thread behind."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="citehop-loop", daemon=True).start()
    return loop


def iterate(work: Callable[[Callable[[T], None]], Coroutine[Any, Any, object]]) -> Generator[T, None, None]:
    """Yield what `work` passes to its callback. On Ctrl-C, or if the consumer leaves, it is cancelled and tidies up."""
    items: queue.SimpleQueue[tuple[T] | None] = queue.SimpleQueue()
    ended = threading.Event()

    async def run() -> None:
        try:
            await work(lambda item: items.put((item,)))
        finally:
            ended.set()
            items.put(None)

    with _lock:
        loop = _loop_of(os.getpid())
    if threading.current_thread().name == "citehop-loop":
        raise RuntimeError("An async tool must await aask() or asearch(): the sync methods would block it for ever.")
    future: Future[None] = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        while (boxed := items.get()) is not None:
            yield boxed[0]
        future.result()
    finally:
        future.cancel()
        ended.wait(_CLEANUP_SECONDS)


def wait_for(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    async def run(deliver: Callable[[T], None]) -> None:
        deliver(await work())

    (result,) = iterate(run)
    return result
