"""Adds the rows that a series lacks. templates/scripts/gaps.js does the same in the page, for every other state.

Sites hold only the rows that queries give, so this changes neither their size nor how inputs are answered.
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

from dmgen.plan.types import Duration, Field, Record, Type
from dmgen.plan.value_format import as_iso

_Row = Sequence[Any]

# Past this many rows, a run of zeros gets only its first and last, which draw the same line.
MAX_FILLED_ROWS = 50_000
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_SECONDS = {"hour": 3600, "day": 86_400, "week": 604_800} | {step: 2_629_800 * n for step, n in _MONTHS.items()}


class GapRule(NamedTuple):
    """How to add the rows that a table lacks, by column name. Any other column of an added row is null."""

    axis: str
    series: tuple[str, ...]
    zero: tuple[str, ...]
    # Running totals, which keep their last value, and those of them that are zero before a series' first row.
    carried: tuple[str, ...]
    carried_from_zero: tuple[str, ...]
    # A grain, "number" for whole numbers, "dates" where only the data can tell, or None to add no place to the axis.
    step: str | None
    # Whether a series is filled only between its own first and last row, and not along the whole axis.
    within_series: bool


class GapFillSpec(TypedDict):
    """`Gaps` by column position, as the page script gets it too."""

    axis: int
    # How the axis is ordered: as "moment" or "number", or else by first appearance.
    order: str | None
    series: list[int]
    # An added row before its keys are set: zero or null in each column.
    blank: list[Any]
    carried: list[int]
    step: str | None
    ownSpan: bool
    zone: str


class AddedRow(tuple[Any, ...]):
    """A row that stands for a period with no data."""

    __slots__ = ()


def gap_fill_spec(
    gaps: GapRule, fields: Sequence[Field], values: Callable[[int], Sequence[Any]], zone: str
) -> GapFillSpec:
    """`values` gives all that the column at a position can hold, with dates as ISO text."""
    names = [name for name, _ in fields]
    axis = names.index(gaps.axis)
    return GapFillSpec(
        axis=axis,
        order="moment" if fields[axis].type.is_temporal else "number" if fields[axis].type.is_number else None,
        series=[names.index(name) for name in gaps.series],
        blank=[_zero(type_) if name in (*gaps.zero, *gaps.carried_from_zero) else None for name, type_ in fields],
        carried=[names.index(name) for name in gaps.carried],
        step=_infer_step(values(axis)) if gaps.step == "dates" else gaps.step,
        ownSpan=gaps.within_series,
        zone=zone,
    )


def filled_records(records: Sequence[Record], fields: Sequence[Field], gaps: GapRule) -> list[Record]:
    """`with_gaps_filled` for rows as the engine gives them, which is how a chart's table is printed."""
    axis = [name for name, _ in fields].index(gaps.axis)
    type_ = fields[axis].type
    zone = next((row[axis].tzinfo for row in records if isinstance(row[axis], datetime)), UTC)

    def with_axis(rows: Sequence[_Row], convert: Callable[[Any], Any]) -> list[Record]:
        if not type_.is_temporal:
            return list(map(tuple, rows))
        return [(*row[:axis], row[axis] and convert(row[axis]), *row[axis + 1 :]) for row in rows]

    rows = with_axis(records, as_iso)
    filling = gap_fill_spec(gaps, fields, lambda at: [row[at] for row in rows if row[at]], str(zone))
    return with_axis(with_gaps_filled(rows, filling), (datetime if type_.kind == "time" else date).fromisoformat)


def with_gaps_filled(rows: Sequence[_Row], filling: GapFillSpec | None) -> Sequence[_Row]:
    """The rows as they are if none is missing, and else in the order of the axis, whose dates are ISO text.

    Rows with no place on the axis come last.
    """
    if filling is None:
        return rows
    axis = filling["axis"]
    series: dict[tuple[Any, ...], dict[Any, list[_Row]]] = {}
    for row in rows:
        if row[axis] is not None:
            series.setdefault(tuple(row[at] for at in filling["series"]), {}).setdefault(row[axis], []).append(row)
    present = list(dict.fromkeys(row[axis] for row in rows if row[axis] is not None))
    if not present:
        return rows
    places = _axis_values(present, filling, MAX_FILLED_ROWS // len(series))
    is_thinned = len(places) * len(series) > MAX_FILLED_ROWS and not filling["carried"]
    numbered = [each for own in series.values() for each in _series_rows(own, places, filling, is_thinned)]
    filled = [row for _, row in sorted(numbered, key=lambda each: each[0])] + [row for row in rows if row[axis] is None]
    return filled if len(filled) > len(rows) else rows


def _series_rows(
    own: dict[Any, list[_Row]], places: Sequence[Any], filling: GapFillSpec, is_thinned: bool
) -> Iterator[tuple[int, _Row]]:
    """A series' own and added rows, each with the number of its place."""
    held = [number for number, place in enumerate(places) if place in own]
    first, last = (held[0], held[-1]) if filling["ownSpan"] else (0, len(places) - 1)
    added = list(filling["blank"])
    for at in filling["series"]:
        added[at] = own[places[held[0]]][0][at]
    for number in range(first, last + 1):
        if rows := own.get(places[number]):
            yield from ((number, row) for row in rows)
            for at in filling["carried"]:
                added[at] = rows[-1][at]
        elif not is_thinned or number in (first, last) or places[number - 1] in own or places[number + 1] in own:
            added[filling["axis"]] = places[number]
            yield number, AddedRow(added)


def _axis_values(present: list[Any], filling: GapFillSpec, most: int) -> list[Any]:
    """The values of the axis in order, with the periods between them."""
    step = filling["step"]
    position: Callable[[Any], float] = cache(_unix_seconds) if filling["order"] == "moment" else float
    if filling["order"]:
        present = sorted(present, key=position)
    if step is None:
        return present
    length = _SECONDS.get(step, 1)
    is_short = (position(present[-1]) - position(present[0])) / length < most
    places = present[:1]
    for start, end in pairwise(present):
        stop = position(end)
        # Most periods are next to each other, and stepping is the slow part.
        place = end if stop - position(start) <= length else _add_steps(start, 1, filling)
        while position(place) < stop:
            places.append(place)
            place = _add_steps(place, 1, filling)
            if not is_short:
                place = max(place, _add_steps(end, -1, filling), key=position)
        places.append(end)
    return places


def _unix_seconds(value: str) -> float:
    moment = datetime.fromisoformat(value)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _add_steps(value: Any, count: int, filling: GapFillSpec) -> Any:
    step = filling["step"]
    if step == "number":
        return value + count
    if step == "hour":
        moment = datetime.fromisoformat(value).astimezone(UTC) + timedelta(hours=count)
        return as_iso(moment.astimezone(ZoneInfo(filling["zone"])))
    day = date.fromisoformat(value)
    if step in _MONTHS:
        year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS[step], 12)
        return date(year, month + 1, 1).isoformat()
    return (day + timedelta(days=count * (7 if step == "week" else 1))).isoformat()


def _infer_step(values: Sequence[str]) -> str | None:
    """The longest period that a plain column of dates keeps to."""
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
