"""Slowing down whoever guesses passwords."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable

# The failures that cost nothing. Several people may share an address.
_FREE_FAILURES = {"name": 3, "address": 20}
_MAX_WAIT_SECONDS = 60
_FAILURE_EXPIRY_SECONDS = 15 * 60


class TooManyAttempts(Exception):
    """A try was refused unchecked, because of earlier failures."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds


class LoginThrottle:
    """Past the free failures for a name or an address, each one doubles the wait for the next try."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # The number of failures, and the time of the last.
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}
        self._lock = threading.Lock()

    def attempt(self, name: str, address: str, is_right: Callable[[], bool]) -> bool:
        """Returns the result of `is_right`, or raises TooSoon.

        Tries take turns, so a burst of guesses is counted in full, and a burst of correct ones is not counted at all.
        """
        keys = [("name", name), ("address", address)]
        with self._lock:
            now = self._clock()
            self._failures = {
                key: each for key, each in self._failures.items() if now - each[1] < _FAILURE_EXPIRY_SECONDS
            }
            if (wait := max(map(self._next_attempt_time, keys)) - now) > 0:
                raise TooManyAttempts(math.ceil(wait))
            if is_right():
                # The address keeps its failures, or one's own account would wipe them between guesses at others.
                self._failures.pop(("name", name), None)
                return True
            for key in keys:
                self._failures[key] = (self._failures.get(key, (0, 0))[0] + 1, self._clock())
            return False

    def _next_attempt_time(self, key: tuple[str, str]) -> float:
        count, last = self._failures.get(key, (0, 0))
        over = count - _FREE_FAILURES[key[0]]
        return last + min(1 << min(over, 10), _MAX_WAIT_SECONDS) if over >= 0 else 0
