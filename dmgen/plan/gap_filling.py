"""Adds the rows that are missing from a series, such as the months with no sales.

The build fills the default state, and the page script fills the others in the same way. Added rows are not published,
so they affect neither the size of a site nor the strategy for its inputs.
"""

from __future__ import annotations

from calendar import monthrange
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypedDict
from zoneinfo import ZoneInfo

from dmgen.plan.types import GRAIN_MILLISECONDS, GRAIN_MONTHS, Duration, Field, Record, Type
from dmgen.plan.value_format import as_iso

_Row = Sequence[Any]

# Beyond this many rows, only the first and last row of each gap are added. They draw the same line.
MAX_FILLED_ROWS = 50_000


class GapRule(NamedTuple):
    """Describes how to fill a table's gaps, by column name. Any other column of an added row is null."""

    axis: str
    series: tuple[str, ...]
    zero: tuple[str, ...]
    # Running totals, which keep their last value, and those of them that are zero before a series' first row.
    carried: tuple[str, ...]
    carried_from_zero: tuple[str, ...]
    # A grain, "number" for whole numbers, "dates" to infer the grain from the data, or None to add no axis values.
    step: str | None
    # Whether a series is filled only between its own first and last row, and not along the whole axis.
    within_series: bool


class GapFillSpec(TypedDict):
    """A `GapRule` by column position. The page script receives it as JSON."""

    axis: int
    # How the axis is ordered: as "moment" or "number", or else by first appearance.
    order: str | None
    series: list[int]
    # The template of an added row, before its keys are set: zero or null in each column.
    blank: list[Any]
    carried: list[int]
    step: str | None
    ownSpan: bool
    zone: str


class AddedRow(tuple[Any, ...]):
    """A row that represents a period with no data."""

    __slots__ = ()


def gap_fill_spec(
    rule: GapRule, fields: Sequence[Field], values: Callable[[int], Sequence[Any]], zone: str
) -> GapFillSpec:
    """Resolve a rule. `values` returns the values of the column at a position, with dates as ISO strings."""
    names = [name for name, _ in fields]
    axis = names.index(rule.axis)
    return GapFillSpec(
        axis=axis,
        order="moment" if fields[axis].type.is_temporal else "number" if fields[axis].type.is_number else None,
        series=[names.index(name) for name in rule.series],
        blank=[_zero(type_) if name in (*rule.zero, *rule.carried_from_zero) else None for name, type_ in fields],
        carried=[names.index(name) for name in rule.carried],
        step=infer_step(values(axis)) if rule.step == "dates" else rule.step,
        ownSpan=rule.within_series,
        zone=zone,
    )


def filled_records(records: Sequence[Record], fields: Sequence[Field], rule: GapRule) -> list[Record]:
    """Fill the gaps in a query's result, whose dates are Python objects. This is for printing a chart's table."""
    axis = [name for name, _ in fields].index(rule.axis)
    type_ = fields[axis].type
    zone = next((row[axis].tzinfo for row in records if isinstance(row[axis], datetime)), UTC)

    def with_axis(rows: Sequence[_Row], convert: Callable[[Any], Any]) -> list[Record]:
        if not type_.is_temporal:
            return list(map(tuple, rows))
        return [(*row[:axis], row[axis] and convert(row[axis]), *row[axis + 1 :]) for row in rows]

    rows = with_axis(records, as_iso)
    spec = gap_fill_spec(rule, fields, lambda column: [row[column] for row in rows if row[column]], str(zone))
    return with_axis(with_gaps_filled(rows, spec), (datetime if type_.kind == "time" else date).fromisoformat)


def with_gaps_filled(rows: Sequence[_Row], spec: GapFillSpec | None) -> Sequence[_Row]:
    """Return the rows unchanged if none is missing, or else filled and sorted by the axis.

    Dates on the axis are ISO strings. Rows that are null on the axis come last.
    """
    if spec is None:
        return rows
    axis = spec["axis"]
    series: dict[tuple[Any, ...], dict[Any, list[_Row]]] = {}
    for row in rows:
        if row[axis] is not None:
            series.setdefault(tuple(row[column] for column in spec["series"]), {}).setdefault(row[axis], []).append(row)
    present = list(dict.fromkeys(row[axis] for row in rows if row[axis] is not None))
    if not present:
        return rows
    axis_values = _axis_values(present, spec, MAX_FILLED_ROWS // len(series))
    ends_only = len(axis_values) * len(series) > MAX_FILLED_ROWS and not spec["carried"]
    numbered = [each for by_value in series.values() for each in _series_rows(by_value, axis_values, spec, ends_only)]
    filled = [row for _, row in sorted(numbered, key=lambda each: each[0])] + [row for row in rows if row[axis] is None]
    return filled if len(filled) > len(rows) else rows


def _series_rows(
    by_value: dict[Any, list[_Row]], axis_values: Sequence[Any], spec: GapFillSpec, ends_only: bool
) -> Iterator[tuple[int, _Row]]:
    """Yield the rows of one series with their positions on the axis. With `ends_only`, a gap gets only its ends."""
    positions = {number for number, value in enumerate(axis_values) if value in by_value}
    first, last = (min(positions), max(positions)) if spec["ownSpan"] else (0, len(axis_values) - 1)
    added = list(spec["blank"])
    for column in spec["series"]:
        added[column] = by_value[axis_values[min(positions)]][0][column]
    for number in range(first, last + 1):
        if rows := by_value.get(axis_values[number]):
            yield from ((number, row) for row in rows)
            for column in spec["carried"]:
                added[column] = rows[-1][column]
        elif not ends_only or number in (first, last) or number - 1 in positions or number + 1 in positions:
            added[spec["axis"]] = axis_values[number]
            yield number, AddedRow(added)


def _axis_values(present: list[Any], spec: GapFillSpec, max_count: int) -> list[Any]:
    """Return the sorted values of the axis with the gaps filled. Beyond `max_count`, a gap gets only its ends."""
    step = spec["step"]
    position: Callable[[Any], float] = cache(_unix_seconds) if spec["order"] == "moment" else float
    if spec["order"]:
        present = sorted(present, key=position)
    if step is None:
        return present
    length = GRAIN_MILLISECONDS.get(step, 0) // 1000 or 1
    fits = (position(present[-1]) - position(present[0])) / length < max_count
    axis_values = present[:1]
    for start, end in pairwise(present):
        stop = position(end)
        # Most periods are adjacent, so the slow stepping can usually be skipped.
        value = end if stop - position(start) <= length else _add_steps(start, 1, spec)
        while position(value) < stop:
            axis_values.append(value)
            value = _add_steps(value, 1, spec)
            if not fits:
                value = max(value, _add_steps(end, -1, spec), key=position)
        axis_values.append(end)
    return axis_values


def _unix_seconds(value: str) -> float:
    timestamp = datetime.fromisoformat(value)
    return timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp()


def _add_steps(value: Any, count: int, spec: GapFillSpec) -> Any:
    step = spec["step"]
    if step == "number":
        return value + count
    if step == "hour":
        timestamp = datetime.fromisoformat(value).astimezone(UTC) + timedelta(hours=count)
        return as_iso(timestamp.astimezone(ZoneInfo(spec["zone"])))
    day = date.fromisoformat(value)
    if step in GRAIN_MONTHS:
        year, month = divmod(day.year * 12 + day.month - 1 + count * GRAIN_MONTHS[step], 12)
        return date(year, month + 1, 1).isoformat()
    return (day + timedelta(days=count * (7 if step == "week" else 1))).isoformat()


def infer_step(values: Sequence[str]) -> str | None:
    """Return the longest period that a column of plain dates follows."""
    days = [date.fromisoformat(value) for value in values]
    if all(day.day == 1 for day in days):
        months = {day.month for day in days}
        return "year" if len(months) == 1 else "quarter" if len({month % 3 for month in months}) == 1 else "month"
    if len({day.day for day in days}) == 1 or all(day.day == monthrange(day.year, day.month)[1] for day in days):
        # These are monthly too, but the date of a missing month would be a guess.
        return None
    return "week" if len({day.weekday() for day in days}) == 1 else "day"


def _zero(type_: Type) -> Any:
    if type_.kind == "duration":
        return Duration()
    return Decimal(0).scaleb(-type_.scale) if type_.kind == "decimal" else 0.0 if type_.kind == "float" else 0
