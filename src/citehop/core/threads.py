"""Moving blocking work off the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def start_daemon(work: Callable[[], T], name: str) -> Future[T]:
    """Run `work` in a thread of its own, so that if it hangs it fills no pool and cannot keep the process alive."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def run() -> None:
        try:
            future.set_result(context.run(work))
        except (StopIteration, SystemExit) as error:  # neither may cross into an event loop
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


async def in_daemon(work: Callable[[], T], name: str) -> T:
    return await asyncio.wrap_future(start_daemon(work, name))
