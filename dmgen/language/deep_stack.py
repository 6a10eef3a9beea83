"""Room on Python's stack for the deepest program that the limits allow."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dmgen.language import limits

# Python frames for one level of evaluation, with room to spare.
_FRAMES_PER_LEVEL = 25
_FRAMES_PER_PLAN_STEP = 12
_lock = threading.Lock()
_evaluations = 0
_usual = 0


@contextmanager
def deep_stack() -> Iterator[None]:
    """Once no thread evaluates, only enough is left to walk a plan, so runaway recursion is still an exception."""
    global _evaluations, _usual
    with _lock:
        if not _evaluations:
            _usual = max(sys.getrecursionlimit(), limits.PLAN_DEPTH * _FRAMES_PER_PLAN_STEP)
            sys.setrecursionlimit(max(_usual, limits.EVALUATION_DEPTH * _FRAMES_PER_LEVEL))
        _evaluations += 1
    try:
        yield
    finally:
        with _lock:
            _evaluations -= 1
            if not _evaluations:
                sys.setrecursionlimit(_usual)
