"""The rules for parsing dates: which `strptime` patterns are valid, and what time zone abbreviations mean."""

from __future__ import annotations

import re
from typing import NamedTuple

# The parts of a date that each code reads. Weekday names and `%%` read none.
_PARTS_BY_CODE = {
    **dict.fromkeys("YyG", ("year",)),
    **dict.fromkeys("mbBV", ("month",)),
    **dict.fromkeys("deu", ("day",)),
    **dict.fromkeys("HI", ("hour",)),
    **dict.fromkeys("zZ", ("time zone",)),
    "j": ("month", "day"),
    "M": ("minute",),
    "S": ("second",),
    "f": ("fraction of a second",),
    "p": ("half of the day",),
    "F": ("year", "month", "day"),
    "T": ("hour", "minute", "second"),
    "s": ("year", "month", "day", "hour", "minute", "second", "fraction of a second"),
}
# Each part is meaningless without the next larger one.
_REQUIRED_PARTS = {
    "minute": ("hour", "%H"),
    "day": ("month", "%m"),
    "hour": ("day", "%d"),
    "second": ("minute", "%M"),
    "fraction of a second": ("second", "%S"),
    "half of the day": ("hour", "%I"),
}
_MONTH_OR_MINUTE = "%m is the month, and %M the minute"


class DatePatternError(NamedTuple):
    """A problem with a pattern. The message continues a sentence whose subject is the pattern."""

    message: str
    hint: str | None = None


def date_pattern_error(pattern: str) -> DatePatternError | None:
    """Return why the pattern would lose or misplace a part of a date, or None if it is valid."""
    codes = re.findall(r"%-?(.)", pattern)
    if "V" in codes:
        # An ISO week takes the place of the month, and its weekday that of the day.
        codes = ["u" if code in "aA" and "u" not in codes else code for code in codes]
    elif "u" in codes:
        codes.remove("u")
    parts = [part for code in codes for part in _PARTS_BY_CODE.get(code, ())]
    if "year" not in parts:
        return DatePatternError("needs a year: %Y or %y")
    if repeated := next((part for part in parts if parts.count(part) > 1), None):
        is_confusable = repeated in ("month", "minute")
        return DatePatternError(f"names the {repeated} twice", _MONTH_OR_MINUTE if is_confusable else None)
    for part, (needed, code) in _REQUIRED_PARTS.items():
        if part in parts and needed not in parts:
            hint = _MONTH_OR_MINUTE if "minute" in (part, needed) else f"add {code}"
            return DatePatternError(f"has the {part} but no {needed}", hint)
    if "minute" in parts and parts[parts.index("minute") - 1] != "hour":
        return DatePatternError("has a minute that does not follow the hour", _MONTH_OR_MINUTE)
    if "I" in codes and "p" not in codes:
        return DatePatternError("has a 12-hour clock but no AM or PM", "add %p, or write %H for a 24-hour clock")
    if ("G" in codes) != ("V" in codes):
        return DatePatternError("mixes ISO weeks with the calendar", "the ISO week %V goes with the ISO year %G")
    return None


# The abbreviations that `ToTime` accepts, each with its fixed offset from UTC.
ZONE_OFFSETS = {
    name: offset
    for offset, names in {
        "-10:00": "HST",
        "-09:00": "AKST HDT",
        "-08:00": "PST AKDT",
        "-07:00": "MST PDT",
        "-06:00": "MDT",
        "-05:00": "EST CDT",
        "-04:00": "EDT",
        "-03:30": "NST",
        "-03:00": "ADT ART BRT",
        "-02:30": "NDT",
        "+00:00": "Z UT UTC GMT WET",
        "+01:00": "BST CET MET MEZ WAT WEST",
        "+02:00": "CAT CEST EET MEST MESZ SAST",
        "+03:00": "EAT EEST IDT MSK",
        "+05:00": "PKT",
        "+05:45": "NPT",
        "+07:00": "ICT WIB",
        "+08:00": "AWST HKT MYT PHT SGT WITA",
        "+09:00": "JST KST WIT",
        "+09:30": "ACST",
        "+10:00": "AEST CHST",
        "+10:30": "ACDT",
        "+11:00": "AEDT",
        "+12:00": "NZST",
        "+13:00": "NZDT",
    }.items()
    for name in names.split()
}
# These are in common use for several zones, so `ToTime` rejects them.
AMBIGUOUS_ZONES = {
    "AMT": {"the Amazon": "-04:00", "Armenia": "+04:00"},
    "AST": {"the Atlantic": "-04:00", "Arabia": "+03:00"},
    "CST": {"North America": "-06:00", "China": "+08:00", "Cuba": "-05:00"},
    "GST": {"the Gulf": "+04:00", "South Georgia": "-02:00"},
    "IST": {"India": "+05:30", "Ireland": "+01:00", "Israel": "+02:00"},
    "SST": {"Samoa": "-11:00", "Singapore": "+08:00"},
}
