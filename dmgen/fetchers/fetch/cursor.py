"""How far a source has been read, and where the next fetch starts so that it misses no late row."""

from __future__ import annotations

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa

from dmgen.settings.fetchers import FetchSource

_OVERLAP_SECONDS = 86_400
_OVERLAP_COUNT = 1000
# Unix times from 2001 to 2286, in seconds and in milliseconds, with how many make a second.
_UNIX_TIMES = {range(10**9, 10**10): 1, range(10**12, 10**13): 1000}

CursorValue = int | date | datetime


class FetchCursor(NamedTuple):
    """The source's own name for the column, and the greatest value so far, as text."""

    column: str
    value: str

    @property
    def parsed(self) -> CursorValue:
        if self.value.lstrip("-").isdigit():
            return int(self.value)
        return datetime.fromisoformat(self.value) if "T" in self.value else date.fromisoformat(self.value)

    def start(self, overlap: int | None) -> CursorValue:
        """A row may be committed after one with a greater value, so each fetch goes back some way."""
        seconds = _OVERLAP_SECONDS if overlap is None else overlap
        if isinstance(mark := self.parsed, int):
            per_second = _units_per_second(mark)
            back = seconds * per_second if per_second else _OVERLAP_COUNT if overlap is None else overlap
            return max(mark - back, min(mark - 1, 0))
        if isinstance(mark, datetime):
            return (mark - timedelta(seconds=seconds)).replace(microsecond=0)
        return mark - timedelta(days=math.ceil(seconds / 86_400))

    def for_url(self, overlap: int | None) -> str:
        start = self.start(overlap)
        return str(start) if isinstance(start, int) else start.isoformat().replace("+00:00", "Z")

    def for_database(self, overlap: int | None) -> tuple[str, int | date]:
        """A whole day suits every way of writing a time, and one more day suits every zone."""
        start = self.start(overlap)
        return self.column, start.date() - timedelta(days=1) if isinstance(start, datetime) else start


def advance_cursor(
    last: FetchCursor | None, column: str, values: pa.ChunkedArray, feed: FetchSource
) -> FetchCursor | None:
    """A value in the future would make later fetches skip all that is before it, so it does not count."""
    kind, now = values.type, datetime.now(UTC)
    if not (pa.types.is_null(kind) or pa.types.is_date(kind) or pa.types.is_timestamp(kind) or _is_number(kind)):
        raise feed.location.at("cursor").error(f"The cursor `{column}` must hold numbers, dates or times.")
    marks: list[Any] = [
        math.floor(each) if isinstance(each, float | Decimal) else each for each in values.drop_null().to_pylist()
    ]
    if last and marks and _kind(last.parsed) == _kind(marks[0]):
        marks.append(last.parsed)
    if pa.types.is_timestamp(kind):
        # A time with no zone is sent back as it came.
        marks = [each.astimezone(UTC) if each.tzinfo else each for each in marks]
        marks = [each for each in marks if each.year > 1 and each.replace(tzinfo=UTC) <= now]
    elif pa.types.is_date(kind):
        marks = [each for each in marks if each.year > 1 and each <= now.date()]
    elif marks and (per_second := _units_per_second(min(marks))):
        marks = [each for each in marks if each <= now.timestamp() * per_second]
    if not marks:
        return last
    greatest = max(marks)
    return FetchCursor(column, str(greatest) if isinstance(greatest, int) else greatest.isoformat())


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _kind(mark: CursorValue) -> tuple[type, bool]:
    return type(mark), isinstance(mark, datetime) and mark.tzinfo is None


def _units_per_second(mark: int) -> int | None:
    return next((count for times, count in _UNIX_TIMES.items() if mark in times), None)
