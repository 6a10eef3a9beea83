"""Text to dates and times, whatever the machine's locale. An impossible date is never rolled over."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import IntArray, Mask, byte_lengths, from_numpy, null_where, string_array, to_ints, to_mask

# MERGED: The ways to write a date, as patterns whose groups name its parts.


_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 9)}
MONTHS["sept"] = 9

_YEAR = "(?P<year>[0-9]{4})"
_ANY_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_RECENT_YEAR = "(?P<year>(?:1[89]|20)[0-9]{2})"
_MONTH = "(?P<month>[0-9]{1,2})"
_MONTH_NAME = rf"(?P<name>(?i:{'|'.join(MONTHS)}))\.?"
_DAY_OF_MONTH = "(?P<day>[0-9]{1,2})"
_ORDINAL_DAY = f"{_DAY_OF_MONTH}(?:st|nd|rd|th)?"
_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_HOUR, _MINUTE, _SECOND = "(?P<hour>[0-9]{1,2})", "(?P<minute>[0-9]{2})", "(?P<second>[0-9]{2})"
_FRACTION = "(?P<fraction>[0-9]+)"
_AM_PM = r"(?P<half>[AaPp])\.?[Mm]\.?"
_ZONE = "(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+][0-9]{2}(?::?[0-9]{2})?)"
_CLOCK = f"{_HOUR}:{_MINUTE}(?::{_SECOND}(?:[.,]{_FRACTION})?)?(?:[ \u202f]?{_AM_PM})?(?: ?{_ZONE})?"
_TIME = f"(?:(?:T|:|,? +| at ){_CLOCK})?"

# In `either`, the groups `day` and `month` may be the other way round.
DATE_PATTERNS = {
    "iso": f"{_YEAR}[-/]{_MONTH}[-/]{_DAY_OF_MONTH}{_TIME}",
    "year first": rf"{_RECENT_YEAR}[.年]{_MONTH}[.月]{_DAY_OF_MONTH}日?{_TIME}",
    "either": f"{_DAY_OF_MONTH}/{_MONTH}/{_ANY_YEAR}{_TIME}",
    "either with dashes": f"{_DAY_OF_MONTH}-{_MONTH}-{_YEAR}{_TIME}",
    "dots": rf"{_DAY_OF_MONTH}\. ?{_MONTH}\. ?{_RECENT_YEAR}{_TIME}",
    "day and name": rf"(?:{_WEEKDAY},? )?{_ORDINAL_DAY}\.?[-/ ]?{_MONTH_NAME}[-/, ]*{_ANY_YEAR}{_TIME}",
    "name and day": f"(?:{_WEEKDAY},? )?{_MONTH_NAME}[-/ ]+{_ORDINAL_DAY}[-/, ]+{_YEAR}{_TIME}",
    "ctime": f"{_WEEKDAY} {_MONTH_NAME} +{_DAY_OF_MONTH} {_CLOCK} {_YEAR}",
    "named month": f"{_MONTH_NAME}[- ]{_YEAR}",
    "month": f"{_RECENT_YEAR}-(?P<month>[0-9]{{2}})",
}
# These could as well be version numbers or have the year first, so they are dates only with a `date_format`.
SHORT_DATE = r"[0-3][0-9][-.][0-3][0-9][-.][0-9]{2}(?: [0-9:]+)?"

_STRFTIME_CODES = {
    "Y": _YEAR,
    "y": "(?P<year>[0-9]{2})",
    "m": _MONTH,
    "d": _DAY_OF_MONTH,
    "e": f" ?{_DAY_OF_MONTH}",
    "b": _MONTH_NAME,
    "B": _MONTH_NAME,
    "H": _HOUR,
    "I": _HOUR,
    "M": _MINUTE,
    "S": _SECOND,
    "f": _FRACTION,
    "p": _AM_PM,
    "z": _ZONE,
    "Z": _ZONE,
    "a": _WEEKDAY,
    "A": _WEEKDAY,
    "s": rf"(?P<epoch>[0-9]{{1,11}}|[0-9]{{13}})(?:\.{_FRACTION})?",
    "%": "%",
}


def date_pattern(date_format: str) -> str:
    """The pattern for a `date_format` setting. One that names no time of day still allows it."""
    if date_format == "excel":
        return r"(?P<serial>[0-9]{1,6}(?:\.[0-9]+)?)"
    spelt = date_format.replace("%-", "%").replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    pattern = re.sub(
        r"%(.)|\W", lambda found: _STRFTIME_CODES[found[1]] if found[1] else _escape_character(found[0]), spelt
    )
    if re.search("%[md]%[mdYy]|%[Yy]%[md]", spelt):
        pattern = pattern.replace("{1,2}", "{2}")
    return pattern if re.search("%[HIMSfpzZs]", spelt) else pattern + _TIME


def _escape_character(character: str) -> str:
    return rf"\x{ord(character):02x}" if character.isascii() else character


# MERGED: A time zone's offsets for many moments at once. Arrow's own know no summer time past 2037.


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


SECOND = 1_000_000
INSTANT = pa.timestamp("us", "UTC")
WALL_CLOCK = pa.timestamp("us")

# A two-digit year is one of the hundred from this one on, unless a setting says otherwise.
_EARLIEST_YEAR = 1969
# From here up to that year, it may as well be a date of birth as a due date.
_FIRST_AMBIGUOUS_YEAR = 40
_EXCEL_1970 = 25_569


class Timestamps(NamedTuple):
    # Since 1970: in UTC where there is a zone, and by the wall clock elsewhere.
    microseconds: IntArray
    valid: Mask
    has_zone: Mask
    has_time: bool
    # The values whose year has two digits that do not show the century.
    ambiguous_century: Mask


def parse_timestamps(
    values: pa.Array, spelling: str, swap: bool = False, earliest_year: int | None = None
) -> Timestamps:
    """With `swap`, the day and the month change places."""
    if spelling == DATE_PATTERNS["iso"] and (found := _parse_strict_iso(values)):
        return found
    coded = values.dictionary_encode()
    if not len(coded.dictionary):
        nothing = np.zeros(len(values), np.bool_)
        return Timestamps(nothing.astype(np.int64), nothing, nothing, False, nothing)
    found, rows = _parse_with_pattern(coded.dictionary, spelling, swap, earliest_year), to_ints(coded.indices)
    valid = found.valid[rows] & to_mask(values.is_valid())
    return Timestamps(
        found.microseconds[rows], valid, found.has_zone[rows], found.has_time, found.ambiguous_century[rows]
    )


def convert_timestamps(
    values: pa.Array,
    spellings: list[tuple[str, bool]],
    target: pa.DataType,
    timezone: str,
    earliest_year: int | None = None,
) -> pa.Array:
    """Each value by the first of the spellings that reads it, or null."""
    microseconds, valid, zoned, *_ = parse_timestamps(values, *spellings[0], earliest_year)
    for spelling in spellings[1:]:
        more = parse_timestamps(values, *spelling, earliest_year)
        microseconds, zoned = np.where(valid, microseconds, more.microseconds), np.where(valid, zoned, more.has_zone)
        valid = valid | more.valid
    if target == pa.date32():
        if timezone != "UTC" and zoned.any():
            microseconds = np.where(zoned, utc_to_local(microseconds, timezone), microseconds)
        return from_numpy((microseconds // DAY).astype(np.int32), valid).view(target)
    if target == INSTANT and timezone != "UTC" and (valid & ~zoned).any():
        microseconds = np.where(zoned, microseconds, local_to_utc(microseconds, timezone))
    return from_numpy(microseconds, valid).view(target)


def _days_since_epoch(year: IntArray, month: IntArray, day: IntArray) -> tuple[IntArray, Mask]:
    """Days since 1970, and whether the calendar has that day."""
    months = (year - 1970) * 12 + month - 1
    exists = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    if not exists.any():
        return months, exists
    low, high = months[exists].min(), months[exists].max()
    firsts = np.arange(low, high + 2).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    index = np.where(exists, months - low, 0)
    days = firsts[index] + day - 1
    return days, exists & (days < firsts[index + 1])


def _parse_strict_iso(values: pa.Array) -> Timestamps | None:
    """Arrow reads a column of one strict ISO form thirty times faster than a pattern does."""
    length = byte_lengths(values)
    if not len(values) or ((length > 0) & (length < len("2017-07-04"))).any():
        return None
    for target in (WALL_CLOCK, INSTANT):
        try:
            values.slice(int(length.argmax()), 1).cast(target)
            microseconds = to_ints(values.cast(target))
        except pa.ArrowInvalid:
            continue
        valid = (length > 0) & (microseconds >= np.datetime64("0001-01-01", "us").astype(np.int64))
        zoned = np.full(len(values), target == INSTANT)
        return Timestamps(microseconds, valid, zoned, bool(length.max() > 10), np.zeros_like(valid))
    return None


def _parse_with_pattern(values: pa.Array, spelling: str, swap: bool, earliest_year: int | None) -> Timestamps:
    groups = pc.extract_regex(values, f"^(?:{spelling})$")
    valid = to_mask(groups.is_valid())
    parts = dict(zip(groups.type.names, groups.flatten(), strict=True))

    def given(name: str) -> Mask:
        return byte_lengths(parts[name]) > 0 if name in parts else np.zeros(len(values), np.bool_)

    def number(name: str, default: int = 0) -> IntArray:
        present = given(name)
        found = to_ints(null_where(parts[name], ~present)) if present.any() else default
        return np.where(present, found, default)

    if "fraction" in parts:
        parts["fraction"] = pc.utf8_rpad(pc.utf8_slice_codeunits(parts["fraction"], 0, 6), 6, "0")
    if "epoch" in parts:
        unit = np.where(byte_lengths(parts["epoch"]) == 13, 1000, SECOND)
        microseconds = number("epoch") * unit + number("fraction") * unit // SECOND
        return Timestamps(microseconds, valid, valid, True, np.zeros_like(valid))
    if "serial" in parts:
        seconds = to_ints(pc.round(pc.multiply(parts["serial"].cast(pa.float64()), from_numpy(np.array([86400.0]))[0])))
        timed = bool((seconds % 86400).any())
        return Timestamps(seconds * SECOND - _EXCEL_1970 * DAY, valid, given("zone"), timed, np.zeros_like(valid))

    year, month, day = number("year"), number("month", 1), number("day", 1)
    is_short, first = byte_lengths(parts["year"]) == 2, earliest_year or _EARLIEST_YEAR
    unsure = is_short & (year >= _FIRST_AMBIGUOUS_YEAR) & (year < first % 100) & (earliest_year is None)
    year = np.where(is_short, first + (year - first) % 100, year)
    if "name" in parts:
        month = np.array([*MONTHS.values()])[
            to_ints(pc.index_in(pc.ascii_lower(parts["name"]), string_array([*MONTHS])))
        ]
    days, exists = _days_since_epoch(year, day, month) if swap else _days_since_epoch(year, month, day)

    hour, minute, second, half = number("hour"), number("minute"), number("second"), given("half")
    exists &= (hour < np.where(half, 13, 24)) & (minute < 60) & (second <= 60)
    if half.any():
        hour = np.where(half, hour % 12 + 12 * to_mask(pc.starts_with(parts["half"], "p", ignore_case=True)), hour)
    if given("zone").any():
        minute = minute - _offset_minutes(parts["zone"])
    clock = ((hour * 60 + minute) * 60 + second) * SECOND + number("fraction")
    return Timestamps(days * DAY + clock, valid & exists, given("zone"), bool(given("hour").any()), unsure)


def _offset_minutes(zones: pa.Array) -> IntArray:
    digits = to_ints(pc.utf8_rpad(pc.replace_substring_regex(zones, "[^0-9]", ""), 4, "0"))
    minutes = digits // 100 * 60 + digits % 100
    return np.where(to_mask(pc.match_substring(zones, "-")), -minutes, minutes)
