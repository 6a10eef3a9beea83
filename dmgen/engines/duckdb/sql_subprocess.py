"""Work in a process of its own. A function of a user's SQL can take memory that the engine does not count, and time in
which it heeds no interrupt, and a server must outlive that."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dmgen.engines.duckdb.connections import open_spare
from dmgen.engines.duckdb.errors import out_of_memory
from dmgen.errors import DmError

_IDLE_KEPT = 2
# What Python and the libraries have reserved before any query.
_BASE_BYTES = 2**29
_idle: defaultdict[int, list[subprocess.Popen[bytes]]] = defaultdict(list)


class SqlSubprocess:
    """For one job. The process is used again if that went well."""

    def __init__(self, memory: int) -> None:
        self._idle = _idle[memory]
        self._is_busy = True
        self._lock = threading.Lock()
        try:
            self._process = self._idle.pop()
        except IndexError:
            command = [sys.executable, "-P", "-m", __name__, str(2 * memory + _BASE_BYTES)]
            pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere)

    def run(self, job: Callable[[], Any], seconds: float) -> Any:
        process, deadline = self._process, threading.Timer(seconds, self.interrupt)
        assert process.stdin and process.stdout
        deadline.daemon = True
        deadline.start()
        outcome: Any = out_of_memory()
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            outcome = pickle.load(process.stdout)
        deadline.cancel()
        with self._lock:
            is_sound, self._is_busy = self._is_busy and not isinstance(outcome, DmError), False
        if is_sound and len(self._idle) < _IDLE_KEPT:
            self._idle.append(process)
        else:
            process.kill()
            with suppress(OSError), process:
                pass
        if isinstance(outcome, DmError):
            raise outcome
        return outcome

    def interrupt(self) -> None:
        with self._lock:
            if self._is_busy:
                self._is_busy = False
                self._process.kill()


def _work(most_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    # Nothing that a library prints may get among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        job = pickle.load(sys.stdin.buffer)
        try:
            outcome = job()
        except DmError as error:
            outcome = error
        pickle.dump(outcome, replies)
        replies.flush()
        del outcome
        open_spare()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    _work(int(sys.argv[1]))
