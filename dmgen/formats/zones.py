"""A time zone's offsets for many moments at once. Arrow's own know no summer time past 2037."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from dmgen.formats.arrays import Ints

DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1)
_TICK = timedelta(microseconds=1)
# Moments that have a date in every zone.
FIRST, LAST = ((datetime(*day) - _EPOCH) // _TICK for day in ((1, 1, 3), (9999, 12, 29)))


def on_the_clock(instants: Ints, zone: str) -> Ints:
    """Both are in microseconds since 1970."""
    rules = ZoneInfo(zone)
    return instants + _offsets(instants, lambda moment: moment.replace(tzinfo=UTC).astimezone(rules).utcoffset())


def as_instants(clock: Ints, zone: str) -> Ints:
    """A time that the clock shows twice, or skips, is the later one, as it is to the engine."""
    offset = ZoneInfo(zone).utcoffset
    return clock - np.minimum(_offsets(clock, offset), _offsets(clock, lambda moment: offset(moment.replace(fold=1))))


def _offsets(moments: Ints, offset: Callable[[datetime], timedelta | None]) -> Ints:
    """Asked at both ends of each day, and for each moment only on a day when it changes."""

    def at(some: Ints) -> Ints:
        found = (offset(_EPOCH + each * _TICK) or timedelta() for each in some.clip(FIRST, LAST).tolist())
        return np.array([each // _TICK for each in found], np.int64)

    days, places = np.unique(moments // DAY * DAY, return_inverse=True)
    first = at(days)
    offsets, changes = first[places], (first != at(days + DAY - 1))[places]
    offsets[changes] = at(moments[changes])
    return np.asarray(offsets)
