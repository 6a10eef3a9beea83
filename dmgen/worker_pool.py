"""A pool of reusable child processes, for jobs that must be stoppable or may run out of memory.

The pool starts, lends and kills the processes. What goes through their standard input and output is up to the caller.
"""

from __future__ import annotations

import atexit
import os
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager


@contextmanager
def on_timeout(seconds: float, stop: Callable[[], object]) -> Iterator[threading.Event]:
    """Call `stop` from another thread if the block takes longer than this. The event is set just before that."""
    timed_out = threading.Event()

    def expire() -> None:
        timed_out.set()
        stop()

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield timed_out
    finally:
        timer.cancel()


class Lease:
    """The use of one child process for one job."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.stdin, self.stdout = process.stdin, process.stdout
        self._process = process
        self._ended = threading.Lock()

    def interrupt(self) -> None:
        """Kill the process, unless the job has ended: the process may already be running another."""
        if self.end():
            self._process.kill()

    def end(self) -> bool:
        """End the lease, and return whether this call was the first to do so."""
        return self._ended.acquire(blocking=False)


class WorkerPool:
    """A thread-safe pool of processes that run `command`, of which at most `max_idle` stay alive between jobs.

    When all are busy, a job waits up to `max_wait_seconds` for one, and then gets a new one.
    """

    def __init__(
        self, command: Sequence[str], *, max_idle: int, max_wait_seconds: float = 0, env: Mapping[str, str] = {}
    ) -> None:
        self._command = command
        self._max_idle = max_idle
        self._max_wait_seconds = max_wait_seconds
        self._env = env
        self._changed = threading.Condition()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []
        atexit.register(self.close)

    def start(self) -> None:
        """Start a process ahead of the first job, unless one is running. This returns at once."""
        with self._changed:
            if not self._processes:
                self._idle.append(self._spawn())

    @contextmanager
    def lease(self, timeout_seconds: float) -> Iterator[Lease]:
        """Lend a process to the block. It is killed at the timeout, or if the block raises an exception."""
        lease = Lease(process := self._acquire())
        is_reusable = False
        try:
            with on_timeout(timeout_seconds, lease.interrupt):
                yield lease
                is_reusable = lease.end()
        finally:
            with self._changed:
                if is_reusable and len(self._idle) < self._max_idle:
                    self._idle.append(process)
                else:
                    self._stop(process)
                self._changed.notify()

    def close(self) -> None:
        """Kill all the processes, including the busy ones."""
        with self._changed:
            for process in self._processes:
                process.kill()
            while self._idle:
                self._stop(self._idle.pop())

    def _acquire(self) -> subprocess.Popen[bytes]:
        with self._changed:
            self._changed.wait_for(lambda: self._idle or not self._processes, self._max_wait_seconds)
            while self._idle and self._idle[-1].poll() is not None:
                self._stop(self._idle.pop())
            return self._idle.pop() if self._idle else self._spawn()

    def _spawn(self) -> subprocess.Popen[bytes]:
        pipe, env = subprocess.PIPE, {**os.environ, **self._env}
        process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env)
        self._processes.append(process)
        return process

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        self._processes.remove(process)
        process.kill()
        process.communicate()
