"""Parses number, duration and date literals."""

from __future__ import annotations

import math
import re
from datetime import date, datetime
from decimal import Decimal

from dmgen.errors import DmError
from dmgen.plan.exprs import FALSE, NULL_LITERAL, TRUE, integer
from dmgen.plan.nodes import Literal
from dmgen.plan.types import FLOAT, MAX_DIGITS, MICROSECONDS, TIME, Duration, Grain, Type, decimal, period_type

LITERAL_WORDS = {"true": TRUE, "false": FALSE, "null": NULL_LITERAL}

_UNITS: dict[str, tuple[Duration, Grain | None]] = {
    "ms": (Duration(microseconds=1000), None),
    "s": (Duration(microseconds=MICROSECONDS["s"]), None),
    "min": (Duration(microseconds=MICROSECONDS["min"]), None),
    "h": (Duration(microseconds=MICROSECONDS["h"]), "hour"),
    "d": (Duration(days=1), "day"),
    "w": (Duration(days=7), "week"),
    "mo": (Duration(months=1), "month"),
    "y": (Duration(months=12), "year"),
}
_MAX_DURATION = Duration(months=12 * 9999, days=366 * 9999, microseconds=366 * 9999 * MICROSECONDS["d"])
_NUMBER = r"(\d+(?:_\d+)*)(?:\.(\d+(?:_\d+)*))?([eE][+-]?\d+)?([^\W\d]*)"


def parse_literal(source: str) -> Literal:
    if source in LITERAL_WORDS:
        return LITERAL_WORDS[source]
    return _parse_date(source[1:]) if source.startswith("@") else _parse_number(source)


def _parse_number(source: str) -> Literal:
    match = re.fullmatch(_NUMBER, source)
    if not match:
        raise DmError(f"`{source[:40]}` is not a number.", hint="add durations with `+`, as in `1h + 30min`")
    whole, fraction, exponent, unit = (part.replace("_", "") for part in match.groups(""))
    if len(whole.lstrip("0") + fraction) > MAX_DIGITS or len(whole) > 2 * MAX_DIGITS:
        raise DmError(f"A number has at most {MAX_DIGITS} digits.", hint="write a float, such as `1.5e40`")
    if unit:
        if unit not in _UNITS:
            raise DmError(f"`{unit}` is not a unit of time.", hint=f"the units are {', '.join(_UNITS)}, as in `30min`")
        if fraction or exponent:
            raise DmError("A duration is a whole number of units.", hint="use a smaller unit, as in `90min`")
        return _duration(int(whole), unit)
    if exponent:
        if math.isinf(value := float(f"{whole}.{fraction}{exponent}")):
            raise DmError(f"`{source[:40]}` is too large for a float.")
        return Literal(value, FLOAT)
    return Literal(Decimal(f"{whole}.{fraction}"), decimal(len(fraction))) if fraction else integer(int(whole))


def _duration(count: int, unit: str) -> Literal:
    size, grain = _UNITS[unit]
    value = Duration(*(count * part for part in size))
    if any(part > maximum for part, maximum in zip(value, _MAX_DURATION, strict=True)):
        raise DmError("A duration is at most 9,999 years.")
    whole_quarters = unit == "mo" and count % 3 == 0
    return Literal(value, Type("duration", "quarter" if whole_quarters else grain))


def _parse_date(source: str) -> Literal:
    try:
        if match := re.fullmatch(r"(\d{4})-Q([1-4])", source):
            return Literal(date(int(match[1]), 3 * int(match[2]) - 2, 1), period_type("quarter"))
        if match := re.fullmatch(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", source):
            grain: Grain = "day" if match[3] else "month" if match[2] else "year"
            return Literal(date(*map(int, match.groups("1"))), period_type(grain))
        if match := re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d(:.+)?", source):
            return Literal(datetime.fromisoformat(source), TIME if match[1] else period_type("hour"))
    except ValueError:
        raise DmError(f"There is no such date or time as `@{source}`.") from None
    hint = "write `@2017`, `@2017-07`, `@2017-07-04` or `@2017-07-04T10:30:00`"
    raise DmError(f"`@{source[:40]}` is not a date.", hint=hint)
