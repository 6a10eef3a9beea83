"""Small helpers for threads: running a function for several items at once, and computing a value only once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Generic, TypeVar, cast

from dmgen.errors import DmError, ResultTooLarge

T = TypeVar("T")
R = TypeVar("R")


class TaskThread(threading.Thread, Generic[R]):
    """A daemon thread that stores what its function returns or raises.

    The threads of `ThreadPoolExecutor` would keep an interrupted command alive until every call had ended.
    """

    def __init__(self, function: Callable[[], R]) -> None:
        super().__init__(daemon=True)
        self._function = function
        self._error: BaseException | None = None

    def run(self) -> None:
        try:
            self._result = self._function()
        except BaseException as error:
            self._error = error

    def result(self) -> R:
        """Wait for the function, and return its result or raise its exception."""
        self.join()
        if self._error is not None:
            raise self._error
        return self._result


def start_threads(function: Callable[[T], R], items: Iterable[T]) -> list[TaskThread[R]]:
    """Start a thread for each item, and return the threads without waiting for them."""
    threads = [TaskThread(partial(function, item)) for item in items]
    for thread in threads:
        thread.start()
    return threads


def map_in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return the result for each item in order, or raise the exception of the first item that fails."""
    if len(items := list(items)) < 2:
        return [function(item) for item in items]
    return [thread.result() for thread in start_threads(function, items)]


class OnceCache:
    """Computes the value of each key at most once, however many threads ask. A `DmError` is cached like a value."""

    def __init__(self) -> None:
        self._locks: dict[object, threading.RLock] = {}
        self.results: dict[object, Any] = {}

    def get(self, key: object, compute: Callable[[], R]) -> R:
        with self._locks.setdefault(key, threading.RLock()):
            if key not in self.results:
                try:
                    self.results[key] = compute()
                except DmError as error:
                    self.results[key] = error
        if isinstance(result := self.results[key], DmError):
            # Raise a copy, since each program that meets the error sets its own location on it.
            error_class = ResultTooLarge if isinstance(result, ResultTooLarge) else DmError
            raise error_class(result.message, result.span, result.hint)
        return cast(R, result)
