"""How often a visitor may do something costly."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from toklab.core.errors import ToklabError

_MINUTE = 60


class Rate:
    """At most `per_minute` of `what` in any sixty seconds."""

    def __init__(
        self, what: str, per_minute: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._what, self._most, self._clock = what, per_minute, clock
        self._times: deque[float] = deque()
        self._lock = threading.Lock()

    def charge(self) -> None:
        """Count one more, or raise if that is too many."""
        with self._lock:
            now = self._clock()
            while self._times and self._times[0] <= now - _MINUTE:
                self._times.popleft()
            if len(self._times) >= self._most:
                wait = math.ceil(self._times[0] + _MINUTE - now)
                raise ToklabError(
                    f"This server allows a visitor {self._most:g} {self._what} a minute. "
                    f"Try again in {wait} s."
                )
            self._times.append(now)
