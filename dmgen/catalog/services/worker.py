"""Runs a service's Python code on another thread, so that the caller can stop waiting at a time limit."""

from __future__ import annotations

import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

# A thread's queue of calls. None ends the thread.
_CallQueue = SimpleQueue[tuple[Callable[[], Any], "Future[Any]"] | None]

MAX_ABANDONED_CALLS = 8
# How long a cancelled call gets to notice. One that is still inside a native library at exit would crash the process.
_GRACE_SECONDS = 0.5
# The calls that are still running past their time limit, by worker key and name. They outlive their workers and builds.
_abandoned: defaultdict[tuple[str, str], set[Future[Any]]] = defaultdict(set)


class TimeLimitError(Exception):
    """A call did not end within its time limit."""


class TooManyAbandonedError(Exception):
    """A call was not started, because too many earlier ones are still running past their time limit."""


class ServiceWorker:
    """The threads of one service.

    Calls that do not overlap share a thread, since objects such as SQLite connections work only on the thread that
    made them. Python cannot stop a thread safely, so a call over its time limit is asked to stop, and is otherwise
    abandoned. Workers with the same `key` share a limit on abandoned calls, so that they cannot fill a server.
    """

    def __init__(self, key: str) -> None:
        self._key = key
        self._idle: list[_CallQueue] = []
        weakref.finalize(self, _end_threads, self._idle)

    def call(self, name: str, function: Callable[[threading.Event], T], timeout: float) -> T:
        """Call `function` with an event that is set at the time limit. Abandoned calls are counted for each `name`."""
        if len(_abandoned.get((self._key, name), ())) >= MAX_ABANDONED_CALLS:
            raise TooManyAbandonedError
        calls, cancelled = self._take_thread(), threading.Event()
        future: Future[T] = Future()
        calls.put((partial(function, cancelled), future))
        if not wait([future], timeout).done:
            cancelled.set()
            calls.put(None)
            _abandoned[self._key, name].add(future)
            future.add_done_callback(_abandoned[self._key, name].discard)
            wait([future], _GRACE_SECONDS)
            raise TimeLimitError
        self._idle.append(calls)
        return future.result()

    def _take_thread(self) -> _CallQueue:
        try:
            return self._idle.pop(0)
        except IndexError:
            calls = _CallQueue()
            # A daemon, so that a call that never returns does not keep the command alive.
            threading.Thread(target=_run_calls, args=[calls], daemon=True).start()
            return calls


def _run_calls(calls: _CallQueue) -> None:
    while call := calls.get():
        function, future = call
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
        # These refer to the worker, which could then never be collected and end this thread.
        del call, function, future


def _end_threads(idle: list[_CallQueue]) -> None:
    for calls in idle:
        calls.put(None)
