"""Jobs that may outlast the request that started them."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from dmgen.catalog.users import User

T = TypeVar("T")

MAX_JOBS = 256
# A caller polls without a pause, so one that has been silent for this long has gone.
_TICKET_EXPIRY_SECONDS = 300


@dataclass
class _Job(Generic[T]):
    user: User
    asked: float
    outcome: Future[T] = field(default_factory=Future)


class Tickets(Generic[T]):
    """Threads may share it."""

    def __init__(self) -> None:
        self._jobs: dict[str, _Job[T]] = {}
        self._lock = threading.Lock()

    def start(self, user: User, work: Callable[[], T]) -> str | None:
        """The job's ticket, or None if there are too many."""
        ticket, job = secrets.token_urlsafe(16), _Job[T](user, time.monotonic())
        with self._lock:
            self._jobs = {
                key: each for key, each in self._jobs.items() if job.asked - each.asked < _TICKET_EXPIRY_SECONDS
            }
            if len(self._jobs) >= MAX_JOBS:
                return None
            self._jobs[ticket] = job

        def run() -> None:
            try:
                job.outcome.set_result(work())
            except Exception as error:
                job.outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return ticket

    def has(self, ticket: str, user: User) -> bool:
        """A result is for the user whose rights made it."""
        return (job := self._jobs.get(ticket)) is not None and job.user == user

    def collect(self, ticket: str, seconds: float) -> T | None:
        """The job's result or its fault, once. None if it is still running after this long."""
        job = self._jobs[ticket]
        job.asked = time.monotonic()
        if not wait([job.outcome], seconds).done:
            return None
        with self._lock:
            self._jobs.pop(ticket, None)
        return job.outcome.result()
