"""When a job is due."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dmgen.automation.store import AutomationStore, JobCheckpoint
from dmgen.language.cron import next_time

SCHEDULE_KIND = "schedule"
_MAX_BACKOFF = timedelta(minutes=30)


class RoundClock(NamedTuple):
    # In the project's zone.
    now: datetime
    # Whether `--now` gave it.
    is_simulated: bool

    def check(
        self, state: AutomationStore, job: str, schedule: str, *, starts_at_once: bool
    ) -> tuple[bool, JobCheckpoint]:
        """Whether the schedule has come round since the job's mark, however often, and the mark to leave."""
        now = self.now.astimezone(UTC)
        value = state.checkpoint_value(job, SCHEDULE_KIND)
        last = datetime.fromisoformat(value) if value else None
        # A trial with `--now` in the future must not silence the job until then.
        if last and last > now + timedelta(hours=1) and not self.is_simulated:
            last = None
        since = last or now.replace(second=0, microsecond=0) - timedelta(seconds=1)
        coming = next_time(schedule, since.astimezone(self.now.tzinfo))
        is_due = (starts_at_once and not last) or (coming is not None and coming <= now)
        return is_due, JobCheckpoint(SCHEDULE_KIND, max(now, since).isoformat())


class JobBackoff:
    """A job that fails waits a minute, and twice as long after each further failure. A new process tries at once."""

    def __init__(self) -> None:
        self._failed: dict[str, tuple[datetime, timedelta]] = {}

    def is_waiting(self, job: str, clock: RoundClock) -> bool:
        return job in self._failed and _minute(clock) < self._failed[job][0] + self._failed[job][1]

    def record(self, job: str, clock: RoundClock, *, failed: bool) -> None:
        before = self._failed.pop(job, None)
        if failed:
            self._failed[job] = _minute(clock), min(2 * before[1], _MAX_BACKOFF) if before else timedelta(minutes=1)


def _minute(clock: RoundClock) -> datetime:
    return clock.now.astimezone(UTC).replace(second=0, microsecond=0)
