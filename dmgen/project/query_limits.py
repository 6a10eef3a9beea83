"""The limits that keep one viewer's work from stalling a server."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dmgen.errors import DmError, DmErrors
from dmgen.graph.queries import QueryCancelled
from dmgen.project.run import ProjectRun

_MAX_RUNS_PER_USER = 2
_SPILL_PER_MEMORY = 10
_POLL_SECONDS = 0.2
_running: list[ProjectRun] = []
_slot_released = threading.Condition()


@contextmanager
def query_limits(run: ProjectRun) -> Iterator[None]:
    """Give a new run the time and memory of `[server]`, once its user has a turn. Out of time, the run is closed."""
    limits = run.project.settings.server
    run.queries.max_memory = min(limits.query_memory, run.queries.max_memory or limits.query_memory)
    run.queries.max_spill = _SPILL_PER_MEMORY * limits.query_memory
    ran_out = threading.Event()

    def stop() -> None:
        ran_out.set()
        run.queries.close()

    timer = threading.Timer(limits.query_time, stop)
    timer.daemon = True
    with _user_slot(run):
        timer.start()
        # A moment after the timer, so that a process that is ended then is known to have run out of time.
        run.queries.deadline = time.monotonic() + limits.query_time + 0.5
        try:
            yield
        except (DmError, DmErrors, QueryCancelled):
            if not ran_out.is_set():
                raise
            hint = "ask for less, or raise `query_time` under `[server]` in dmgen.toml"
            raise DmError(f"This runs past the server's limit of {limits.query_time:,} seconds.", hint=hint) from None
        finally:
            timer.cancel()


@contextmanager
def _user_slot(run: ProjectRun) -> Iterator[None]:
    """A run that only waits for a service does not count, or it would stall programs that do not use that service."""

    def has_room() -> bool:
        own = (each for each in _running if each.project.options.user == run.project.options.user)
        return sum(not each.waits.is_blocked() for each in own) < _MAX_RUNS_PER_USER

    with _slot_released:
        while not has_room():
            _slot_released.wait(_POLL_SECONDS)
        _running.append(run)
    try:
        yield
    finally:
        with _slot_released:
            _running.remove(run)
            _slot_released.notify_all()
