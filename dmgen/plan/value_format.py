"""The value formatter in Python.

`as_text`, `as_iso` and `as_json` write Python values, for the console and the command line. The other functions write
values in the JSON form that pages carry (see views/view_data.py), for viewers and URLs.

engines/sql/formatting.py and the page script's logic/format.js write the same text. tests/views/format_cases.json keeps
the three equal.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any, NotRequired, TypedDict

from dmgen.plan.locale import Locale
from dmgen.plan.number_format import COMPACT_UNITS
from dmgen.plan.types import MICROSECONDS, NULL, Duration, Type

Formatter = Callable[[Any], str]

SIGNIFICANT_DIGITS = 12
NULL_DISPLAY = "–"

_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)
_EPOCH = datetime(1970, 1, 1)
_MAX_SAFE_INTEGER = 2**53 - 1
_SECONDS_PER_UNIT = {"y": 31_557_600, "mo": 2_629_800, "d": 86_400, "h": 3600, "min": 60, "s": 1}
_DATETIME_ATTRIBUTES = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}
_PADDED_WIDTHS = dict.fromkeys("ygmVUWdHIMS", 2) | {"j": 3, "Y": 4, "G": 4}
_DIRECTIVE = re.compile(r"%(-?)(.)")


class DisplayColumn(TypedDict):
    """A column's title, type and format. The page script receives it as JSON."""

    name: str
    title: str
    kind: str
    grain: NotRequired[str]
    # Whether its values are days that are only displayed by `grain`, so that URLs and downloads hold the whole date.
    isDay: NotRequired[bool]
    scale: NotRequired[int]
    # The fields of a NumberFormat. The extra style "readable" picks the decimals by the number's size, where `decimals`
    # is None or the number is too small for them.
    number: NotRequired[dict[str, Any]]
    # A strftime pattern.
    pattern: NotRequired[str]
    # Whether its values are written as category labels.
    label: NotRequired[bool]
    # What stands for null, if not a dash.
    missing: NotRequired[str]


def round_significant(number: float) -> float:
    """Drop a float's last digits, which depend on the order in which it was summed."""
    return float(f"{number:.{SIGNIFICANT_DIGITS}g}") + 0.0


def json_integer(number: int) -> int | str:
    """Return an integer for JSON. One that JavaScript would round becomes a string."""
    return int(number) if -_MAX_SAFE_INTEGER <= number <= _MAX_SAFE_INTEGER else str(number)


def fraction_of_range(value: float, low: float, high: float) -> float:
    """Return how far a value lies from `low` (0) to `high` (1). The terms are halved so that they cannot overflow."""
    return (value / 2 - low / 2) / (high / 2 - low / 2 or 1)


def as_text(value: Any, type_: Type) -> str:
    """Write a value as the console and `ToText` do: no digit groups, dates at their grain, and nothing for null."""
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
            local = value.replace(tzinfo=None).isoformat(" ", "minutes" if type_.grain else "auto")
            return local.rstrip("0") if value.microsecond else local
        case date():
            return _date_at_grain(value.isoformat(), type_.grain)
        case Duration():
            return " ".join(f"{count:f}{unit}" for count, unit in _duration_parts(value)) or "0s"
        case list():
            return f"[{', '.join(_nested_text(item, type_.item or NULL) for item in value)}]"
        case dict():
            return f"{{{', '.join(f'{name}: {_nested_text(value[name], inner)}' for name, inner in type_.fields)}}}"
    return str(value)


def as_iso(value: date | Duration) -> str:
    """Write a value in ISO 8601. A period is written as its first day, and a time has its zone's offset."""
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
    """Write a value as JSON with exact digits. JSON has no infinity, so that becomes null."""
    return _JSON_WRITERS[type(value)](value)


def display_formatter(column: DisplayColumn, locale: Locale) -> Formatter:
    """Return the function that writes the column's values for viewers."""
    if column.get("label"):
        return label_formatter(column, locale)
    format_value = _non_null_formatter(column, locale)
    missing = column.get("missing", NULL_DISPLAY)
    return lambda value: missing if value is None else format_value(value)


def label_formatter(column: DisplayColumn, locale: Locale) -> Formatter:
    """Return the function that writes the column's values as category labels, which differ where the values do."""
    format_value = _non_null_formatter(column, locale) if "grain" in column else partial(plain_text, column=column)
    # A zero-width space tells these labels from the same strings in the data.
    null, empty = (f"{label}\u200b" for label in locale.get("blanks", ("(none)", "(empty)")))
    return lambda value: null if value is None else format_value(value) or empty


def plain_text(value: Any, column: DisplayColumn) -> str:
    """Write a value as URLs hold it, which is the same in every locale."""
    if "number" in column:
        number = Decimal(str(value))
        return f"{number:.{column['scale']}f}" if "scale" in column else f"{number.normalize(_EXACT):f}"
    if isinstance(value, str):
        return _date_at_grain(value, column["grain"]) if "grain" in column and "isDay" not in column else value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def axis_value(value: Any, column: DisplayColumn) -> float | None:
    """Return a value's position on an axis. A date or time is in milliseconds of local time, a duration in seconds."""
    if value is None:
        return None
    if "grain" in column:
        return (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH).total_seconds() * 1000
    if column["kind"] == "duration":
        return sum(float(count) * _SECONDS_PER_UNIT[unit] for count, unit in _iso_duration_parts(value))
    return float(value)


def _non_null_formatter(column: DisplayColumn, locale: Locale) -> Formatter:
    if style := column.get("number"):
        general = partial(_format_number, style=style, locale=locale, scale=column.get("scale"))
        # Python's built-in grouping is much faster, so it is used where these probes show that it gives the same text.
        if column["kind"] == "int" and all(general(probe) == f"{probe:,}" for probe in (1234567, 1234, 1, 0, -1)):
            return lambda value: f"{int(value):,}"
        return general
    if "grain" in column:
        return _datetime_formatter(column.get("pattern") or locale["patterns"][column["grain"]], locale)
    if column["kind"] == "duration":
        return lambda value: " ".join(count + unit for count, unit in _iso_duration_parts(value))
    if column["kind"] == "list":
        return lambda items: ", ".join(plain_text(item, column) for item in items)
    return str if column["kind"] == "text" else partial(plain_text, column=column)


def _format_number(value: float | str, style: Mapping[str, Any], locale: Locale, scale: int | None) -> str:
    """Write a number in a format. One that sets no `decimals` keeps the `scale` decimals of an exact number."""
    number = Decimal(str(value))
    if section := style["negative"] if number < 0 else style["zero"] if number == 0 else None:
        return _format_number(str(number.copy_abs()), section, locale, scale)
    if style["style"] == "literal":
        return str(style["prefix"])
    decimals, trim, unit = scale if style["decimals"] is None else style["decimals"], style["trim"], ""
    size = number.copy_abs().scaleb(style["shift"], _EXACT)
    if style["style"] == "percent":
        size, unit = size.scaleb(2, _EXACT), locale["percent"]
    elif style["style"] == "compact":
        for step, name in COMPACT_UNITS:
            # 999,960 reaches "1M" once it is rounded as thousands.
            if _rounded(_EXACT.divide(size * 1000, step), decimals) >= 1000:
                size, unit = _EXACT.divide(size, step), name
                break
    elif style["style"] == "readable" and (decimals is None or 0 < size.scaleb(decimals, _EXACT) < 1):
        decimals, trim = 0 if size >= 1000 else 1 if size >= 100 else max(2, 2 - size.adjusted()), True
    size = _rounded(size, decimals)
    whole, _, fraction = f"{size:f}".partition(".")
    whole = whole.zfill(style["digits"])
    fraction = fraction.rstrip("0").ljust(style["min_decimals"], "0") if trim or decimals is None else fraction
    # Prose sets `groupFrom` to 5, because four digits may be a year.
    if style["grouped"] and len(whole) >= style.get("groupFrom", 4):
        last, other = locale["grouping"]
        head = whole[:-last]
        groups = [head[max(0, end - other) : end] for end in range(len(head), 0, -other)]
        whole = locale["group"].join([*reversed(groups), whole[-last:]])
    sign = "" if not size else "-" if number < 0 else "+" if style["signed"] else ""
    return f"{sign}{style['prefix']}{whole}{locale['decimal'] if fraction else ''}{fraction}{unit}{style['suffix']}"


def _rounded(size: Decimal, decimals: int | None) -> Decimal:
    return size if decimals is None else size.quantize(Decimal(1).scaleb(-decimals), context=_EXACT)


def _datetime_formatter(pattern: str, locale: Locale) -> Formatter:
    """Compile a strftime pattern to a `str.format` template, since strftime itself uses the machine's locale."""
    getters: dict[str, Callable[[datetime], object]] = {
        "y": lambda at: at.year % 100,
        "G": lambda at: at.isocalendar().year,
        "g": lambda at: at.isocalendar().year % 100,
        "V": lambda at: at.isocalendar().week,
        "U": lambda at: int(f"{at:%U}"),
        "W": lambda at: int(f"{at:%W}"),
        "j": lambda at: at.timetuple().tm_yday,
        "u": lambda at: at.isoweekday(),
        "w": lambda at: at.isoweekday() % 7,
        "f": lambda at: f"{at.microsecond:06}",
        "q": lambda at: (at.month + 2) // 3,
        "I": lambda at: (at.hour - 1) % 12 + 1,
        "p": lambda at: "AM" if at.hour < 12 else "PM",
        "b": lambda at: locale["shortMonths"][at.month - 1],
        "B": lambda at: locale["months"][at.month - 1],
        "a": lambda at: locale["shortDays"][at.isoweekday() % 7],
        "A": lambda at: locale["days"][at.isoweekday() % 7],
    }
    used_getters: list[Callable[[datetime], object]] = []

    def replacement_field(directive: re.Match[str]) -> str:
        unpadded, code = directive.groups()
        padding = f":0{_PADDED_WIDTHS[code]}" if not unpadded and code in _PADDED_WIDTHS else ""
        if code in _DATETIME_ATTRIBUTES:
            return f"{{0.{_DATETIME_ATTRIBUTES[code]}{padding}}}"
        if code not in getters:
            return code
        used_getters.append(getters[code])
        return f"{{{len(used_getters)}{padding}}}"

    template = _DIRECTIVE.sub(replacement_field, pattern.replace("{", "{{").replace("}", "}}"))

    def format_value(value: str) -> str:
        at = datetime.fromisoformat(value)
        return template.format(at, *[getter(at) for getter in used_getters])

    return format_value


def _date_at_grain(iso: str, grain: str | None) -> str:
    if grain == "quarter":
        return f"{iso[:4]}-Q{(int(iso[5:7]) + 2) // 3}"
    return iso[: {"year": 4, "month": 7}.get(grain or "")]


def _nested_text(value: Any, type_: Type) -> str:
    return "null" if value is None else as_text(value, type_)


def _duration_parts(duration: Duration) -> list[tuple[Decimal, str]]:
    """Return the count and the unit of each part of a duration that is not zero."""
    # Decimal's divmod rounds toward zero, so each part keeps the sign of the whole.
    years, months = divmod(Decimal(duration.months), 12)
    days, rest = divmod(Decimal(duration.microseconds), MICROSECONDS["d"])
    hours, rest = divmod(rest, MICROSECONDS["h"])
    minutes, rest = divmod(rest, MICROSECONDS["min"])
    counts = (years, months, days + duration.days, hours, minutes, rest / MICROSECONDS["s"])
    return [(count, unit) for count, unit in zip(counts, _SECONDS_PER_UNIT, strict=True) if count]


def _iso_duration_parts(iso: str) -> list[tuple[str, str]]:
    """Return the count and the unit of each part of a duration in ISO 8601."""
    sign = "-" if iso.startswith("-") else ""
    calendar, _, clock = iso.lstrip("-").partition("T")
    return [
        (sign + count, month_or_minute if unit == "M" else unit.lower())
        for text, month_or_minute in ((calendar, "mo"), (clock, "min"))
        for count, unit in re.findall(r"(-?[\d.]+)([A-Z])", text)
    ]


_JSON_WRITERS: dict[type, Callable[[Any], str]] = {
    type(None): lambda _: "null",
    bool: lambda value: "true" if value else "false",
    int: str,
    float: lambda value: repr(round_significant(value)) if math.isfinite(value) else "null",
    Decimal: "{:f}".format,
    str: json.encoder.encode_basestring,
    **dict.fromkeys((date, datetime, Duration), lambda value: f'"{as_iso(value)}"'),
    list: lambda value: f"[{', '.join(map(as_json, value))}]",
    dict: lambda value: "{" + ", ".join(f"{as_json(key)}: {as_json(item)}" for key, item in value.items()) + "}",
}
