"""Work that threads share."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from dmgen.errors import DmError
from dmgen.graph.result import ResultTooLarge

_T = TypeVar("_T")


class OnceCache(Generic[_T]):
    """The first thread that asks for a key does the work, and the others wait for its result or its fault."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, _T | DmError] = {}

    def get(self, key: Hashable, work: Callable[[], _T]) -> _T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._outcomes:
                try:
                    self._outcomes[key] = work()
                except DmError as error:
                    self._outcomes[key] = error
        outcome = self._outcomes[key]
        if isinstance(outcome, DmError):
            # Raise a copy, because each caller attaches its own source location.
            error_class = ResultTooLarge if isinstance(outcome, ResultTooLarge) else DmError
            raise error_class(outcome.message, outcome.span, outcome.hint)
        return outcome
