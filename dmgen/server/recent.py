"""A mapping that forgets what was put in it longest ago."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(Generic[K, V]):
    """Threads may share it. The sizes of its values add up to no more than `room`, unless it has only one."""

    def __init__(self, room: int, size: Callable[[V], int] = lambda _: 1) -> None:
        self._free_space = room
        self._size = size
        self._values: dict[K, V] = {}
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            return self._values.get(key)

    def put(self, key: K, value: V) -> None:
        with self._lock:
            self._evict(key)
            self._values[key] = value
            self._free_space -= self._size(value)
            while self._free_space < 0 and len(self._values) > 1:
                self._evict(next(iter(self._values)))

    def remove(self, key: K) -> None:
        with self._lock:
            self._evict(key)

    def _evict(self, key: K) -> None:
        if key in self._values:
            self._free_space += self._size(self._values.pop(key))
