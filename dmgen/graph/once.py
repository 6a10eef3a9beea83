"""An in-memory cache that computes each value once, however many threads ask for it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from dmgen.errors import DmError
from dmgen.graph.result import ResultTooLarge

_T = TypeVar("_T")


class OnceCache(Generic[_T]):
    """The first thread to ask for a key computes its value. The others wait, and get the same value or error."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, _T | DmError] = {}

    def get(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._outcomes:
                try:
                    self._outcomes[key] = compute()
                except DmError as error:
                    self._outcomes[key] = error
        outcome = self._outcomes[key]
        if isinstance(outcome, DmError):
            # Raise a copy, because each caller attaches its own source location.
            error_class = ResultTooLarge if isinstance(outcome, ResultTooLarge) else DmError
            raise error_class(outcome.message, outcome.span, outcome.hint)
        return outcome
