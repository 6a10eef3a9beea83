"""Values as a reader sees them. templates/scripts/readable.js writes the same text in the page."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any

from dmgen.plan.number_format import COMPACT_UNITS
from dmgen.views.columns import DisplayColumn
from dmgen.views.locales import Locale

Formatter = Callable[[Any], str]

NULL_DISPLAY = "–"
_EXACT_ARITHMETIC = Context(prec=700, rounding=ROUND_HALF_UP)
_SECONDS_PER_UNIT = {"y": 31_557_600, "mo": 2_629_800, "d": 86_400, "h": 3600, "min": 60, "s": 1}
_EPOCH = datetime(1970, 1, 1)
_DATETIME_ATTRIBUTES = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}
_PADDED_WIDTHS = dict.fromkeys("ygmVUWdHIMS", 2) | {"j": 3}
_DIRECTIVE = re.compile(r"%(-?)(.)")


def display_formatter(column: DisplayColumn, locale: Locale) -> Formatter:
    """The function that writes the column's values, which are in their wire form."""
    if column.get("label"):
        return label_formatter(column, locale)
    write = _non_null_formatter(column, locale)
    return lambda value: NULL_DISPLAY if value is None else write(value)


def label_formatter(column: DisplayColumn, locale: Locale) -> Formatter:
    """Writes values as categories: no two get the same label. An unseen space marks those that stand for no text."""
    write = _non_null_formatter(column, locale) if "grain" in column else partial(plain_text, column=column)
    return lambda value: "(none)\u200b" if value is None else write(value) or "(empty)\u200b"


def plain_text(value: Any, column: DisplayColumn) -> str:
    """A value as URLs hold it, in any locale."""
    if "number" in column:
        number = Decimal(str(value))
        return f"{number:.{column['scale']}f}" if "scale" in column else f"{number.normalize(_EXACT_ARITHMETIC):f}"
    if column.get("grain") == "quarter":
        return f"{value[:4]}-Q{(int(value[5:7]) + 2) // 3}"
    if isinstance(value, str):
        return value[: {"year": 4, "month": 7}.get(column.get("grain", ""))]
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def axis_value(value: Any, column: DisplayColumn) -> float | None:
    """Where a value lies on an axis: a moment in milliseconds on the project's clock, and a duration in seconds."""
    if value is None:
        return None
    if "grain" in column:
        return (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH).total_seconds() * 1000
    if column["kind"] == "duration":
        return sum(float(count) * _SECONDS_PER_UNIT[unit] for count, unit in _iso_duration_parts(value))
    return float(value)


def format_number(value: float | str, style: Mapping[str, Any], locale: Locale, scale: int | None = None) -> str:
    """`scale` is that of an exact decimal, whose places a format with no `decimals` keeps."""
    number = Decimal(str(value))
    if section := style["negative"] if number < 0 else style["zero"] if number == 0 else None:
        return format_number(str(number.copy_abs()), section, locale, scale)
    if style["style"] == "literal":
        return str(style["prefix"])
    decimals, trim, unit = scale if style["decimals"] is None else style["decimals"], style["trim"], ""
    size = number.copy_abs().scaleb(style["shift"], _EXACT_ARITHMETIC)
    if style["style"] == "percent":
        size, unit = size.scaleb(2, _EXACT_ARITHMETIC), locale["percent"]
    elif style["style"] == "compact":
        for step, name in COMPACT_UNITS:
            # 999,960 reaches "1M" once it is rounded as thousands.
            if _rounded(_EXACT_ARITHMETIC.divide(size * 1000, step), decimals) >= 1000:
                size, unit = _EXACT_ARITHMETIC.divide(size, step), name
                break
    elif style["style"] == "readable":
        decimals, trim = 0 if size >= 1000 else 1 if size >= 100 else max(2, 2 - size.adjusted()), True
    size = _rounded(size, decimals)
    whole, _, fraction = f"{size:f}".partition(".")
    whole = whole.zfill(style["digits"])
    fraction = fraction.rstrip("0").ljust(style["min_decimals"], "0") if trim or decimals is None else fraction
    # In running text, four digits stay together: they may be a year.
    if style["grouped"] and len(whole) >= style.get("groupFrom", 4):
        last, other = locale["grouping"]
        head = whole[:-last]
        groups = [head[max(0, end - other) : end] for end in range(len(head), 0, -other)]
        whole = locale["group"].join([*reversed(groups), whole[-last:]])
    sign = "" if not size else "-" if number < 0 else "+" if style["signed"] else ""
    return f"{sign}{style['prefix']}{whole}{locale['decimal'] if fraction else ''}{fraction}{unit}{style['suffix']}"


def _rounded(size: Decimal, decimals: int | None) -> Decimal:
    return size if decimals is None else size.quantize(Decimal(1).scaleb(-decimals), context=_EXACT_ARITHMETIC)


def _non_null_formatter(column: DisplayColumn, locale: Locale) -> Formatter:
    if style := column.get("number"):
        general = partial(format_number, style=style, locale=locale, scale=column.get("scale"))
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


def _datetime_formatter(pattern: str, locale: Locale) -> Formatter:
    parts: dict[str, Callable[[datetime], object]] = {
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
    used: list[Callable[[datetime], object]] = []

    def slot(match: re.Match[str]) -> str:
        padding = f":0{_PADDED_WIDTHS[match[2]]}" if not match[1] and match[2] in _PADDED_WIDTHS else ""
        if match[2] in _DATETIME_ATTRIBUTES:
            return f"{{0.{_DATETIME_ATTRIBUTES[match[2]]}{padding}}}"
        if match[2] not in parts:
            return match[2]
        used.append(parts[match[2]])
        return f"{{{len(used)}{padding}}}"

    template = _DIRECTIVE.sub(slot, pattern.replace("{", "{{").replace("}", "}}"))

    def write(value: str) -> str:
        at = datetime.fromisoformat(value)
        return template.format(at, *[part(at) for part in used])

    return write


def _iso_duration_parts(iso: str) -> list[tuple[str, str]]:
    sign = "-" if iso.startswith("-") else ""
    calendar, _, clock = iso.lstrip("-").partition("T")
    return [
        (sign + count, month_or_minute if unit == "M" else unit.lower())
        for text, month_or_minute in ((calendar, "mo"), (clock, "min"))
        for count, unit in re.findall(r"(-?[\d.]+)([A-Z])", text)
    ]
