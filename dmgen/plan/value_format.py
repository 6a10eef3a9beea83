"""The plain text form and the JSON form of values."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dmgen.plan.types import MICROSECONDS, NULL, Duration, Type

SIGNIFICANT_DIGITS = 12


def round_significant(number: float) -> float:
    """A float without the last digits, which depend on the order in which it was summed."""
    return float(f"{number:.{SIGNIFICANT_DIGITS}g}") + 0.0


def as_text(value: Any, type_: Type) -> str:
    """A value as the console and `ToText` give it: no digit groups, dates at their grain, and nothing for null."""
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float():
            return repr(round_significant(value)).removesuffix(".0")
        case Decimal():
            return f"{value:f}"
        case datetime():
            clock = value.replace(tzinfo=None).isoformat(" ", "minutes" if type_.grain else "auto")
            return clock.rstrip("0") if value.microsecond else clock
        case date():
            if type_.grain == "quarter":
                return f"{value.year:04}-Q{(value.month + 2) // 3}"
            return value.isoformat()[: {"year": 4, "month": 7}.get(type_.grain or "", 10)]
        case Duration():
            return " ".join(f"{count:f}{unit}" for count, unit in _duration_parts(value)) or "0s"
        case list():
            return f"[{', '.join(_nested_text(item, type_.item or NULL) for item in value)}]"
        case dict():
            return f"{{{', '.join(f'{name}: {_nested_text(value[name], inner)}' for name, inner in type_.fields)}}}"
    return str(value)


def as_iso(value: date | Duration) -> str:
    """ISO 8601. A period is written as its first day, and a time carries its zone's offset."""
    if isinstance(value, Duration):
        parts = _duration_parts(value)
        sign = "-" if parts and all(count < 0 for count, _ in parts) else ""
        calendar, clock = (
            "".join(f"{abs(count) if sign else count:f}{unit[0].upper()}" for count, unit in parts if unit in units)
            for units in (("y", "mo", "d"), ("h", "min", "s"))
        )
        return f"{sign}P{calendar}{'T' + clock if clock else ''}" if parts else "PT0S"
    return value.isoformat().replace("+00:00", "Z")


def as_json(value: Any) -> str:
    """JSON text with exact digits. JSON has no infinity, so that becomes null."""
    return _JSON_WRITERS[type(value)](value)


def _nested_text(value: Any, type_: Type) -> str:
    return "null" if value is None else as_text(value, type_)


def _duration_parts(duration: Duration) -> list[tuple[Decimal, str]]:
    # Decimal's divmod rounds toward zero, so each part keeps the sign of the whole.
    years, months = divmod(Decimal(duration.months), 12)
    days, rest = divmod(Decimal(duration.microseconds), MICROSECONDS["d"])
    hours, rest = divmod(rest, MICROSECONDS["h"])
    minutes, rest = divmod(rest, MICROSECONDS["min"])
    counts = (years, months, days + duration.days, hours, minutes, rest / MICROSECONDS["s"])
    return [(count, unit) for count, unit in zip(counts, ("y", "mo", "d", "h", "min", "s"), strict=True) if count]


def _iso_json(value: date | Duration) -> str:
    return f'"{as_iso(value)}"'


_JSON_WRITERS: dict[type, Callable[[Any], str]] = {
    type(None): lambda _: "null",
    bool: lambda value: "true" if value else "false",
    int: str,
    float: lambda value: repr(round_significant(value)) if math.isfinite(value) else "null",
    Decimal: "{:f}".format,
    str: json.encoder.encode_basestring,
    date: _iso_json,
    datetime: _iso_json,
    Duration: _iso_json,
    list: lambda value: f"[{', '.join(map(as_json, value))}]",
    dict: lambda value: "{" + ", ".join(f"{as_json(key)}: {as_json(item)}" for key, item in value.items()) + "}",
}


def fraction_of_range(size: float, low: float, high: float) -> float:
    """How far it lies from `low` to `high`. Halves cannot overflow."""
    return (size / 2 - low / 2) / (high / 2 - low / 2 or 1)
