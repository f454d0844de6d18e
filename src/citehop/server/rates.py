"""How often each user may call."""

import time
from collections import OrderedDict
from collections.abc import Callable

from citehop.server.errors import Refusal


class RateLimit:
    """A token bucket for each user, which holds a minute's worth."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._clock = per_minute, clock
        self._buckets: OrderedDict[str | None, tuple[float, float]] = OrderedDict()

    def spend(self, user: str | None) -> None:
        now, each_second = self._clock(), self._per_minute / 60
        while self._buckets and now - next(iter(self._buckets.values()))[1] > 60:  # full again, so as good as new
            self._buckets.popitem(last=False)
        left, then = self._buckets.pop(user, (self._per_minute, now))
        left = min(left + (now - then) * each_second, self._per_minute)
        self._buckets[user] = (left - 1 if left >= 1 else left, now)
        if left < 1:
            message = f"The limit is {self._per_minute:,} requests a minute."
            raise Refusal(429, message, retry_after=(1 - left) / each_second)
