"""Decides when a scheduled job is due, and how long a failed job waits before it is retried."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dmgen.automation.store import AutomationStore, JobCheckpoint
from dmgen.language.cron import next_time

SCHEDULE_KIND = "schedule"
_MAX_BACKOFF = timedelta(minutes=30)


class RoundClock(NamedTuple):
    """The time of one round, in the project's time zone."""

    now: datetime
    # Whether the time comes from `--now`.
    is_simulated: bool

    def check(
        self, store: AutomationStore, job: str, schedule: str, *, starts_at_once: bool
    ) -> tuple[bool, JobCheckpoint]:
        """Return whether the job is due, and the checkpoint to store once it has run.

        Missed runs count as one. With `starts_at_once`, a job that has never run is due immediately.
        """
        now = self.now.astimezone(UTC)
        value = store.checkpoint_value(job, SCHEDULE_KIND)
        last = datetime.fromisoformat(value) if value else None
        # A test run with `--now` in the future must not suspend the job until then.
        if last and last > now + timedelta(hours=1) and not self.is_simulated:
            last = None
        since = last or now.replace(second=0, microsecond=0) - timedelta(seconds=1)
        next_run = next_time(schedule, since.astimezone(self.now.tzinfo))
        is_due = (starts_at_once and not last) or (next_run is not None and next_run <= now)
        return is_due, JobCheckpoint(SCHEDULE_KIND, max(now, since).isoformat())


class JobBackoff:
    """Makes a failed job wait a minute, and twice as long after each further failure. A restart clears the waits."""

    def __init__(self) -> None:
        # By job: the time of its last failure, and how long it waits.
        self._failed: dict[str, tuple[datetime, timedelta]] = {}

    def is_waiting(self, job: str, clock: RoundClock) -> bool:
        return job in self._failed and _minute(clock) < self._failed[job][0] + self._failed[job][1]

    def record(self, job: str, clock: RoundClock, *, failed: bool) -> None:
        previous = self._failed.pop(job, None)
        if failed:
            self._failed[job] = _minute(clock), min(2 * previous[1], _MAX_BACKOFF) if previous else timedelta(minutes=1)


def _minute(clock: RoundClock) -> datetime:
    return clock.now.astimezone(UTC).replace(second=0, microsecond=0)
