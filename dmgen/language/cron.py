"""Schedules in cron's notation."""

from __future__ import annotations

from datetime import UTC, datetime

from dmgen.errors import DmError

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_FORMAT_HINT = 'write the minute, hour, day of the month, month and day of the week, as in "0 8 * * mon"'
_MAX_LENGTH = 500


def parse_schedule(written: str) -> str:
    """The five fields of a schedule that comes round at least once."""
    from cronsim import CronSimError

    fields = _ALIASES.get(written.strip().lower(), written).split()
    if len(fields) != 5 or len(written) > _MAX_LENGTH:
        raise DmError(f'"{written[:40]}" is not a schedule of five fields.', hint=_FORMAT_HINT)
    schedule = " ".join(fields)
    try:
        first = next_time(schedule, datetime(2000, 1, 1, tzinfo=UTC))
    except (CronSimError, ValueError) as error:
        field = (
            str(error).removeprefix("Bad ").replace("-of-", " of the ") if isinstance(error, CronSimError) else "day"
        )
        raise DmError(f'The {field} in the schedule "{schedule}" is not possible.', hint=_FORMAT_HINT) from None
    if first is None:
        raise DmError(f'The schedule "{schedule}" never comes round.', hint=_FORMAT_HINT)
    return schedule


def next_time(schedule: str, after: datetime) -> datetime | None:
    """In UTC, by the clock of `after`'s zone. A time of day comes once, even where the clock skips or repeats it."""
    from cronsim import CronSim

    # Times of one zone compare by their clock readings, which is wrong in the hour that repeats.
    times = (each.astimezone(UTC) for each in CronSim(schedule, after))
    return next((each for each in times if each > after.astimezone(UTC)), None)
