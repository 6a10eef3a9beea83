"""Raises Python's recursion limit far enough for the deepest program that the language's limits allow."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dmgen.language import limits

# Python frames for one level of evaluation, with a margin.
_FRAMES_PER_LEVEL = 25
_FRAMES_PER_PLAN_STEP = 12
_lock = threading.Lock()
_active_evaluations = 0
_idle_limit = 0


@contextmanager
def raised_recursion_limit() -> Iterator[None]:
    """Raise the limit while any thread evaluates.

    Afterwards only enough is left to walk a plan, so that runaway recursion elsewhere raises rather than crashes.
    """
    global _active_evaluations, _idle_limit
    with _lock:
        if not _active_evaluations:
            _idle_limit = max(sys.getrecursionlimit(), limits.PLAN_DEPTH * _FRAMES_PER_PLAN_STEP)
            sys.setrecursionlimit(max(_idle_limit, limits.EVALUATION_DEPTH * _FRAMES_PER_LEVEL))
        _active_evaluations += 1
    try:
        yield
    finally:
        with _lock:
            _active_evaluations -= 1
            if not _active_evaluations:
                sys.setrecursionlimit(_idle_limit)
