"""Parses dates and timestamps from strings, in bulk and independently of the machine's locale.

Each date format is a regular expression whose named groups are the parts of the date. An impossible date, such as 30
February, is invalid: it never rolls over into the next month.
"""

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

# Timestamps and durations are in microseconds.
SECOND, DAY = 1_000_000, 86_400_000_000
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
# The range of timestamps that have a valid date in every time zone.
_MIN_TIMESTAMP, _MAX_TIMESTAMP = ((datetime(*day) - _EPOCH) // _MICROSECOND for day in ((1, 1, 3), (9999, 12, 29)))

# The types of timestamps with and without a time zone.
INSTANT = pa.timestamp("us", "UTC")
WALL_CLOCK = pa.timestamp("us")

# A two-digit year falls in the hundred years from this one, unless `earliest_year` is set.
_EARLIEST_YEAR = 1969
# From this year up to `_EARLIEST_YEAR`, a two-digit year could be a date of birth as well as a due date.
_FIRST_AMBIGUOUS_YEAR = 40
# Excel's serial number for 1 January 1970.
_EXCEL_1970 = 25_569

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 9)}
_MONTH_NUMBERS["sept"] = 9

_YEAR = "(?P<year>[0-9]{4})"
_ANY_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_RECENT_YEAR = "(?P<year>(?:1[89]|20)[0-9]{2})"
_MONTH = "(?P<month>[0-9]{1,2})"
_MONTH_NAME = rf"(?P<name>(?i:{'|'.join(_MONTH_NUMBERS)}))\.?"
_DAY_OF_MONTH = "(?P<day>[0-9]{1,2})"
_ORDINAL_DAY = f"{_DAY_OF_MONTH}(?:st|nd|rd|th)?"
_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_HOUR, _MINUTE, _SECOND = "(?P<hour>[0-9]{1,2})", "(?P<minute>[0-9]{2})", "(?P<second>[0-9]{2})"
_FRACTION = "(?P<fraction>[0-9]+)"
_AM_PM = r"(?P<am_pm>[AaPp])\.?[Mm]\.?"
_ZONE = "(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+][0-9]{2}(?::?[0-9]{2})?)"
_CLOCK = f"{_HOUR}:{_MINUTE}(?::{_SECOND}(?:[.,]{_FRACTION})?)?(?:[ \u202f]?{_AM_PM})?(?: ?{_ZONE})?"
_TIME = f"(?:(?:T|:|,? +| at ){_CLOCK})?"
# A broker writes the day on which an entry takes effect after the day on which it was booked.
_AS_OF = "(?: as of [0-9]{2}/[0-9]{2}/[0-9]{4})?"

# The formats that are recognised without a setting. In the two `either` formats, day and month may be swapped.
DATE_PATTERNS = {
    "iso": f"{_YEAR}[-/]{_MONTH}[-/]{_DAY_OF_MONTH}{_TIME}",
    "year first": rf"{_RECENT_YEAR}[.年]{_MONTH}[.月]{_DAY_OF_MONTH}日?{_TIME}",
    "either": f"{_DAY_OF_MONTH}/{_MONTH}/{_ANY_YEAR}{_TIME}{_AS_OF}",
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
    """Translate a `date_format` setting into a regular expression. A format without a time of day still allows one."""
    if date_format == "excel":
        return r"(?P<serial>[0-9]{1,6}(?:\.[0-9]+)?)"
    expanded = date_format.replace("%-", "%").replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    pattern = re.sub(r"%(.)|\W", _translate_token, expanded)
    if re.search("%[md]%[mdYy]|%[Yy]%[md]", expanded):
        pattern = pattern.replace("{1,2}", "{2}")
    return pattern if re.search("%[HIMSfpzZs]", expanded) else pattern + _TIME


def _translate_token(token: re.Match[str]) -> str:
    if token[1]:
        return _STRFTIME_CODES[token[1]]
    return rf"\x{ord(token[0]):02x}" if token[0].isascii() else token[0]


class Timestamps(NamedTuple):
    """The result of parsing an array of strings as timestamps."""

    # Since 1970: in UTC for the values that have a zone, and in local time for the others.
    microseconds: IntArray
    valid: Mask
    has_zone: Mask
    has_time: bool
    # The values whose two-digit year could be in either century.
    ambiguous_century: Mask


def parse_timestamps(
    values: pa.Array, pattern: str, swap: bool = False, earliest_year: int | None = None
) -> Timestamps:
    """Parse strings with one date pattern. With `swap`, the day and the month change places."""
    if pattern == DATE_PATTERNS["iso"] and (found := _parse_strict_iso(values)):
        return found
    encoded = values.dictionary_encode()
    if not len(encoded.dictionary):
        nothing = np.zeros(len(values), np.bool_)
        return Timestamps(nothing.astype(np.int64), nothing, nothing, False, nothing)
    found, rows = _parse_with_pattern(encoded.dictionary, pattern, swap, earliest_year), to_ints(encoded.indices)
    valid = found.valid[rows] & to_mask(values.is_valid())
    has_zone, ambiguous = found.has_zone[rows], found.ambiguous_century[rows]
    return Timestamps(found.microseconds[rows], valid, has_zone, found.has_time, ambiguous)


def convert_timestamps(
    values: pa.Array,
    patterns: list[tuple[str, bool]],
    target: pa.DataType,
    timezone: str,
    earliest_year: int | None = None,
) -> pa.Array:
    """Convert each string to `target` with the first pattern that parses it, or to null.

    Each pattern comes with a flag that swaps its day and month.
    """
    microseconds, valid, has_zone, *_ = parse_timestamps(values, *patterns[0], earliest_year)
    for pattern in patterns[1:]:
        more = parse_timestamps(values, *pattern, earliest_year)
        microseconds = np.where(valid, microseconds, more.microseconds)
        has_zone = np.where(valid, has_zone, more.has_zone)
        valid = valid | more.valid
    if target == pa.date32():
        if timezone != "UTC" and has_zone.any():
            microseconds = np.where(has_zone, _utc_to_local(microseconds, timezone), microseconds)
        return from_numpy((microseconds // DAY).astype(np.int32), valid).view(target)
    if target == INSTANT and timezone != "UTC" and (valid & ~has_zone).any():
        microseconds = np.where(has_zone, microseconds, _local_to_utc(microseconds, timezone))
    return from_numpy(microseconds, valid).view(target)


def _days_since_epoch(year: IntArray, month: IntArray, day: IntArray) -> tuple[IntArray, Mask]:
    """Return the days since 1970, and a mask of the dates that exist in the calendar."""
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
    """Parse a column in one strict ISO format with Arrow, which is thirty times faster, or return None."""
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
        has_zone = np.full(len(values), target == INSTANT)
        return Timestamps(microseconds, valid, has_zone, bool(length.max() > 10), np.zeros_like(valid))
    return None


def _parse_with_pattern(values: pa.Array, pattern: str, swap: bool, earliest_year: int | None) -> Timestamps:
    groups = pc.extract_regex(values, f"^(?:{pattern})$")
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
        has_time = bool((seconds % 86400).any())
        return Timestamps(seconds * SECOND - _EXCEL_1970 * DAY, valid, given("zone"), has_time, np.zeros_like(valid))

    year, month, day = number("year"), number("month", 1), number("day", 1)
    is_short, first = byte_lengths(parts["year"]) == 2, earliest_year or _EARLIEST_YEAR
    ambiguous = is_short & (year >= _FIRST_AMBIGUOUS_YEAR) & (year < first % 100) & (earliest_year is None)
    year = np.where(is_short, first + (year - first) % 100, year)
    if "name" in parts:
        name_indexes = to_ints(pc.index_in(pc.ascii_lower(parts["name"]), string_array([*_MONTH_NUMBERS])))
        month = np.array([*_MONTH_NUMBERS.values()])[name_indexes]
    days, exists = _days_since_epoch(year, day, month) if swap else _days_since_epoch(year, month, day)

    hour, minute, second, has_am_pm = number("hour"), number("minute"), number("second"), given("am_pm")
    exists &= (hour < np.where(has_am_pm, 13, 24)) & (minute < 60) & (second <= 60)
    if has_am_pm.any():
        is_pm = to_mask(pc.starts_with(parts["am_pm"], "p", ignore_case=True))
        hour = np.where(has_am_pm, hour % 12 + 12 * is_pm, hour)
    if given("zone").any():
        minute = minute - _offset_minutes(parts["zone"])
    clock = ((hour * 60 + minute) * 60 + second) * SECOND + number("fraction")
    return Timestamps(days * DAY + clock, valid & exists, given("zone"), bool(given("hour").any()), ambiguous)


def _offset_minutes(zones: pa.Array) -> IntArray:
    digits = to_ints(pc.utf8_rpad(pc.replace_substring_regex(zones, "[^0-9]", ""), 4, "0"))
    minutes = digits // 100 * 60 + digits % 100
    return np.where(to_mask(pc.match_substring(zones, "-")), -minutes, minutes)


def _utc_to_local(instants: IntArray, zone: str) -> IntArray:
    """Convert UTC timestamps to local time. Both are in microseconds since 1970."""
    rules = ZoneInfo(zone)
    return instants + _utc_offsets(instants, lambda utc: utc.replace(tzinfo=UTC).astimezone(rules).utcoffset())


def _local_to_utc(local: IntArray, zone: str) -> IntArray:
    """Convert local times to UTC. A time that is repeated or skipped becomes the later instant, as in the engine."""
    offset = ZoneInfo(zone).utcoffset
    second_occurrence = _utc_offsets(local, lambda time: offset(time.replace(fold=1)))
    return local - np.minimum(_utc_offsets(local, offset), second_occurrence)


def _utc_offsets(timestamps: IntArray, offset: Callable[[datetime], timedelta | None]) -> IntArray:
    """Return the UTC offset of each timestamp. Arrow's own conversion has no daylight saving time after 2037.

    The offset is looked up at both ends of each day, and for single timestamps only on a day when it changes.
    """

    def look_up(values: IntArray) -> IntArray:
        times = (_EPOCH + each * _MICROSECOND for each in values.clip(_MIN_TIMESTAMP, _MAX_TIMESTAMP).tolist())
        return np.array([(offset(time) or timedelta()) // _MICROSECOND for time in times], np.int64)

    days, day_indexes = np.unique(timestamps // DAY * DAY, return_inverse=True)
    first = look_up(days)
    offsets, changes = first[day_indexes], (first != look_up(days + DAY - 1))[day_indexes]
    offsets[changes] = look_up(timestamps[changes])
    return np.asarray(offsets)
