"""How long a run has been waiting for a service, so that a server can go on without it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 1.0


class Waits:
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

    def is_held_up(self, patience: float = _PATIENCE_SECONDS) -> bool:
        return any(time.monotonic() - start > patience for start in self._starts[:1])
