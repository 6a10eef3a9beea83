"""Limits on time, memory and concurrency, which keep one user's queries from stalling a server."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dmgen.errors import DmError, DmErrors
from dmgen.graph.queries import QueryCancelled
from dmgen.project.run import ProjectRun
from dmgen.worker_pool import on_timeout

_MAX_RUNS_PER_USER = 2
_SPILL_PER_MEMORY = 10
_POLL_SECONDS = 0.2
_running: list[ProjectRun] = []
_slot_released = threading.Condition()


@contextmanager
def query_limits(run: ProjectRun) -> Iterator[None]:
    """Wait for one of the user's slots, then apply the limits under `[server]`. On a timeout, the run is closed."""
    limits = run.project.settings.server
    run.queries.max_memory = min(limits.query_memory, run.queries.max_memory or limits.query_memory)
    run.queries.max_spill = _SPILL_PER_MEMORY * limits.query_memory
    with _user_slot(run), on_timeout(limits.query_time, run.queries.close) as timed_out:
        # The deadline is just after the timeout, so that a subprocess that is killed at it gets the error below.
        run.queries.deadline = time.monotonic() + limits.query_time + 0.5
        try:
            yield
        except (DmError, DmErrors, QueryCancelled):
            if not timed_out.is_set():
                raise
            hint = "ask for less, or raise `query_time` under `[server]` in dmgen.toml"
            raise DmError(f"This runs past the server's limit of {limits.query_time:,} seconds.", hint=hint) from None


@contextmanager
def _user_slot(run: ProjectRun) -> Iterator[None]:
    """Hold one of the user's slots. Runs blocked on a service do not count, or they would stall unrelated ones."""

    def has_free_slot() -> bool:
        user_runs = (each for each in _running if each.project.options.user == run.project.options.user)
        return sum(not each.waits.is_blocked() for each in user_runs) < _MAX_RUNS_PER_USER

    with _slot_released:
        while not has_free_slot():
            _slot_released.wait(_POLL_SECONDS)
        _running.append(run)
    try:
        yield
    finally:
        with _slot_released:
            _running.remove(run)
            _slot_released.notify_all()
