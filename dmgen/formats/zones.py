"""A time zone's offsets for many moments at once. Arrow's own know no summer time past 2037."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from dmgen.formats.arrays import IntArray

DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
# Moments that have a date in every zone.
MIN_TIMESTAMP, MAX_TIMESTAMP = ((datetime(*day) - _EPOCH) // _MICROSECOND for day in ((1, 1, 3), (9999, 12, 29)))


def utc_to_local(instants: IntArray, zone: str) -> IntArray:
    """Both are in microseconds since 1970."""
    rules = ZoneInfo(zone)
    return instants + _utc_offsets(instants, lambda moment: moment.replace(tzinfo=UTC).astimezone(rules).utcoffset())


def local_to_utc(clock: IntArray, zone: str) -> IntArray:
    """A time that the clock shows twice, or skips, is the later one, as it is to the engine."""
    offset = ZoneInfo(zone).utcoffset
    return clock - np.minimum(
        _utc_offsets(clock, offset), _utc_offsets(clock, lambda moment: offset(moment.replace(fold=1)))
    )


def _utc_offsets(moments: IntArray, offset: Callable[[datetime], timedelta | None]) -> IntArray:
    """Asked at both ends of each day, and for each moment only on a day when it changes."""

    def at(some: IntArray) -> IntArray:
        found = (
            offset(_EPOCH + each * _MICROSECOND) or timedelta()
            for each in some.clip(MIN_TIMESTAMP, MAX_TIMESTAMP).tolist()
        )
        return np.array([each // _MICROSECOND for each in found], np.int64)

    days, places = np.unique(moments // DAY * DAY, return_inverse=True)
    first = at(days)
    offsets, changes = first[places], (first != at(days + DAY - 1))[places]
    offsets[changes] = at(moments[changes])
    return np.asarray(offsets)
