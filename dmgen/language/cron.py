"""Parses cron schedules, and finds the next time that one fires."""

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


def parse_schedule(source: str) -> str:
    """Return a schedule as its five fields, after checking that it fires at least once."""
    fields = _ALIASES.get(source.strip().lower(), source).split()
    if len(fields) != 5 or len(source) > _MAX_LENGTH:
        raise DmError(f'"{source[:40]}" is not a schedule of five fields.', hint=_FORMAT_HINT)
    schedule = " ".join(fields)
    try:
        first = next_time(schedule, datetime(2000, 1, 1, tzinfo=UTC))
    except ValueError:
        raise _field_error(schedule, "day") from None
    if first is None:
        raise DmError(f'The schedule "{schedule}" never fires.', hint=_FORMAT_HINT)
    return schedule


def next_time(schedule: str, after: datetime) -> datetime | None:
    """Return the next time, in UTC, that a schedule fires in the time zone of `after`.

    A time of day fires once, even where the clock skips or repeats it.
    """
    from cronsim import CronSim, CronSimError  # noqa: PLC0415 (every command loads this module, and few need cronsim)

    try:
        times = (each.astimezone(UTC) for each in CronSim(schedule, after))
    except CronSimError as error:
        raise _field_error(schedule, str(error).removeprefix("Bad ").replace("-of-", " of the ")) from None
    # Datetimes in one zone compare by wall-clock time, which is wrong in the hour that repeats.
    return next((each for each in times if each > after.astimezone(UTC)), None)


def _field_error(schedule: str, field: str) -> DmError:
    return DmError(f'The {field} in the schedule "{schedule}" is not possible.', hint=_FORMAT_HINT)
