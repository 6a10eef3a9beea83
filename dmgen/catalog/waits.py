"""How long a run has been waiting for a service, so that a server can go on without it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

_BLOCKED_SECONDS = 1.0
_POLL_SECONDS = 0.05


class WaitTracker:
    """Threads may share it."""

    def __init__(self) -> None:
        self._starts: list[float] = []

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._starts.append(start := time.monotonic())
        try:
            yield
        finally:
            self._starts.remove(start)

    def is_blocked(self, patience: float = _BLOCKED_SECONDS) -> bool:
        return any(time.monotonic() - start > patience for start in self._starts[:1])

    def finished(self, work: Callable[[str], object], names: Iterable[str], seconds: float) -> list[str]:
        """Does the work for all at once, and gives those that no service holds up for longer than this.

        The work must keep its own outcome: its result and its fault are dropped.
        """

        def attempt(name: str) -> None:
            with suppress(Exception):
                work(name)

        threads = {name: threading.Thread(target=attempt, args=[name], daemon=True) for name in names}
        for thread in threads.values():
            thread.start()
        soonest = time.monotonic() + seconds
        for thread in threads.values():
            while thread.is_alive() and not (time.monotonic() > soonest and self.is_blocked()):
                thread.join(_POLL_SECONDS)
        return [name for name, thread in threads.items() if not thread.is_alive()]
