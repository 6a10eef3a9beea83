"""Slows down password guessing, by user name and by client address."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable

# How many failures cause no wait. An address gets more, as several people may share it.
_FREE_FAILURES = {"name": 3, "address": 20}
_MAX_WAIT_SECONDS = 60
_FAILURE_EXPIRY_SECONDS = 15 * 60


class TooManyAttempts(Exception):
    """An attempt was rejected without being checked, because of earlier failures."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds


class LoginThrottle:
    """Counts failed sign-ins. After the free failures, each one doubles the wait before the next attempt."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # By name or address: the number of failures, and the time of the last one.
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}
        self._lock = threading.Lock()

    def attempt(self, name: str, address: str, verify: Callable[[], bool]) -> bool:
        """Return the result of `verify`, or raise TooManyAttempts.

        Attempts run one at a time, so a burst of guesses is counted in full, and correct attempts never count.
        """
        keys = [("name", name), ("address", address)]
        with self._lock:
            now = self._clock()
            cutoff = now - _FAILURE_EXPIRY_SECONDS
            self._failures = {key: (count, last) for key, (count, last) in self._failures.items() if last > cutoff}
            if (wait := max(map(self._next_attempt_time, keys)) - now) > 0:
                raise TooManyAttempts(math.ceil(wait))
            if verify():
                # The address keeps its failures, or an attacker could clear them by signing in to their own account.
                self._failures.pop(("name", name), None)
                return True
            for key in keys:
                self._failures[key] = (self._failures.get(key, (0, 0))[0] + 1, self._clock())
            return False

    def _next_attempt_time(self, key: tuple[str, str]) -> float:
        count, last = self._failures.get(key, (0, 0))
        excess = count - _FREE_FAILURES[key[0]]
        return last + min(1 << min(excess, 10), _MAX_WAIT_SECONDS) if excess >= 0 else 0
