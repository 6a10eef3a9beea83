"""Tracks how far a source has been read, and where the next fetch must start so that it misses no late row."""

from __future__ import annotations

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa

from dmgen.settings.fetchers import FetchSource

_OVERLAP_SECONDS = 86_400
_OVERLAP_COUNT = 1000
# Unix times from 2001 to 2286, in seconds and in milliseconds, each with its units per second.
_UNIX_TIMES = {range(10**9, 10**10): 1, range(10**12, 10**13): 1000}

CursorValue = int | date | datetime


class FetchCursor(NamedTuple):
    """The cursor column's name in the source, and its greatest value so far as a string."""

    column: str
    value: str

    @property
    def parsed(self) -> CursorValue:
        if self.value.lstrip("-").isdigit():
            return int(self.value)
        return datetime.fromisoformat(self.value) if "T" in self.value else date.fromisoformat(self.value)

    def start(self, overlap: int | None) -> CursorValue:
        """Return where the next fetch starts. It overlaps the last, because rows may be committed out of order."""
        seconds = _OVERLAP_SECONDS if overlap is None else overlap
        if isinstance(value := self.parsed, int):
            per_second = _units_per_second(value)
            back = seconds * per_second if per_second else _OVERLAP_COUNT if overlap is None else overlap
            return max(value - back, min(value - 1, 0))
        if isinstance(value, datetime):
            return (value - timedelta(seconds=seconds)).replace(microsecond=0)
        return value - timedelta(days=math.ceil(seconds / 86_400))

    def for_url(self, overlap: int | None) -> str:
        start = self.start(overlap)
        return str(start) if isinstance(start, int) else start.isoformat().replace("+00:00", "Z")

    def for_database(self, overlap: int | None) -> tuple[str, int | date]:
        """Return the column and start for a query. A date suits any time format, and a day's margin any zone."""
        start = self.start(overlap)
        return self.column, start.date() - timedelta(days=1) if isinstance(start, datetime) else start


def advance_cursor(
    last: FetchCursor | None, column: str, array: pa.ChunkedArray, source: FetchSource
) -> FetchCursor | None:
    """Move the cursor to the greatest value. Future values are ignored, or later fetches would skip real rows."""
    type_, now = array.type, datetime.now(UTC)
    if not (pa.types.is_null(type_) or pa.types.is_date(type_) or pa.types.is_timestamp(type_) or _is_number(type_)):
        raise source.location.at("cursor").error(f"The cursor `{column}` must hold numbers, dates or times.")
    values: list[Any] = [
        math.floor(each) if isinstance(each, float | Decimal) else each for each in array.drop_null().to_pylist()
    ]
    if last and values and _kind(last.parsed) == _kind(values[0]):
        values.append(last.parsed)
    if pa.types.is_timestamp(type_):
        # A timestamp without a time zone is sent back unchanged.
        values = [each.astimezone(UTC) if each.tzinfo else each for each in values]
        values = [each for each in values if each.year > 1 and each.replace(tzinfo=UTC) <= now]
    elif pa.types.is_date(type_):
        values = [each for each in values if each.year > 1 and each <= now.date()]
    elif values and (per_second := _units_per_second(min(values))):
        values = [each for each in values if each <= now.timestamp() * per_second]
    if not values:
        return last
    greatest = max(values)
    return FetchCursor(column, str(greatest) if isinstance(greatest, int) else greatest.isoformat())


def _is_number(type_: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_decimal(type_))


def _kind(value: CursorValue) -> tuple[type, bool]:
    """Return a key that is equal for values that can be compared."""
    return type(value), isinstance(value, datetime) and value.tzinfo is None


def _units_per_second(value: int) -> int | None:
    return next((count for times, count in _UNIX_TIMES.items() if value in times), None)
