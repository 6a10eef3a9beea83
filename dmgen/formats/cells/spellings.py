"""The ways to write a date, as patterns whose groups name its parts."""

from __future__ import annotations

import re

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
