"""Running a service's code within a time limit, and away from standard output, which is for results."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TextIO, TypeVar

T = TypeVar("T")

_Jobs = SimpleQueue[tuple[Callable[[], Any], "Future[Any]"] | None]


class TimeLimitError(Exception):
    """The time limit has passed."""


class ServiceWorker:
    """Calls that do not overlap share one thread, since a SQLite connection, for one, must stay on its own."""

    def __init__(self) -> None:
        self._idle: list[tuple[threading.Thread, _Jobs]] = []
        weakref.finalize(self, _dismiss, self._idle)

    def call(self, seconds: float, work: Callable[[], T]) -> T:
        if not isinstance(sys.stdout, _Routed):
            sys.stdout = _Routed(sys.stdout)
        thread, jobs = hand = self._hand()
        outcome: Future[T] = Future()
        jobs.put((work, outcome))
        if not wait([outcome], seconds).done:
            _stop(thread)
            jobs.put(None)
            raise TimeLimitError
        self._idle.append(hand)
        return outcome.result()

    def _hand(self) -> tuple[threading.Thread, _Jobs]:
        try:
            return self._idle.pop(0)
        except IndexError:
            jobs = _Jobs()
            # A daemon, so that a call that never returns does not keep the command alive.
            thread = threading.Thread(target=_serve, args=[jobs], daemon=True)
            thread.start()
            return thread, jobs


def _serve(jobs: _Jobs) -> None:
    while job := jobs.get():
        try:
            job[1].set_result(job[0]())
        except BaseException as error:
            job[1].set_exception(error)
        del job


def _dismiss(idle: list[tuple[threading.Thread, _Jobs]]) -> None:
    for _, jobs in idle:
        jobs.put(None)


def _stop(thread: threading.Thread) -> None:
    """It takes effect at the thread's next line of Python, so an endless loop does not slow a server for ever."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))


class _Routed:
    """Only the main thread prints results."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream if threading.current_thread() is threading.main_thread() else sys.stderr, name)
