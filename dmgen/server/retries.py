"""Slowing down whoever guesses passwords."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

# The tries that cost nothing. Several people may share an address.
_FREE = {"name": 3, "address": 20}
_LONGEST_WAIT = 60
_FORGOTTEN_AFTER = 15 * 60


class Retries:
    """Past the free tries for a name or an address, each try doubles the wait for the next."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # The number of tries, and the time of the last.
        self._tries: dict[tuple[str, str], tuple[int, float]] = {}
        self._lock = threading.Lock()

    def begin(self, name: str, address: str) -> float:
        """The seconds still to wait, or 0 for a try that may go on. It counts at once, since many may come together."""
        keys = [("name", name), ("address", address)]
        with self._lock:
            now = self._clock()
            self._tries = {key: tries for key, tries in self._tries.items() if now - tries[1] < _FORGOTTEN_AFTER}
            if (wait := max(self._next_try(key) for key in keys) - now) > 0:
                return wait
            for key in keys:
                self._tries[key] = (self._tries.get(key, (0, 0))[0] + 1, now)
            return 0

    def succeeded(self, name: str, address: str) -> None:
        """The address keeps its failures, or one's own account would wipe them between guesses at others."""
        with self._lock:
            self._tries.pop(("name", name), None)
            count, last = self._tries.get(("address", address), (1, 0))
            self._tries["address", address] = (count - 1, last)

    def _next_try(self, key: tuple[str, str]) -> float:
        count, last = self._tries.get(key, (0, 0))
        over = count - _FREE[key[0]]
        return last + min(1 << min(over, 10), _LONGEST_WAIT) if over >= 0 else 0
