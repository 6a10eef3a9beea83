"""Writes large numbers in a few digits, as "$281.5M" or "281,5 Mio. €". logic/short_numbers.js is the page's twin."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import babel

from dmgen.plan.locale import Locale
from dmgen.plan.value_format import DisplayColumn, Formatter, display_formatter

# By the number of digits before the point. Each gives three or four significant digits.
_DECIMALS = {1: 2, 2: 1, 3: 1}


class Magnitude(NamedTuple):
    """How to write the numbers that have a given count of digits."""

    # The least size that has that count once it is rounded.
    least: float
    # The power of ten that the number is multiplied by.
    shift: int
    decimals: int
    unit: str


def magnitudes(locale: Locale, start: int) -> list[Magnitude]:
    """Return the locale's ways to shorten the numbers from the power of ten `start`, with the largest first."""
    patterns = babel.Locale.parse(locale["tag"], sep="-").compact_decimal_formats["short"]["other"]
    found: list[Magnitude] = []
    rounding = 0.0
    for size in sorted(size for size in map(int, patterns) if size >= start):
        # Some locales shorten no thousands, and a few put the unit first.
        if match := re.fullmatch(r"(0+)([^0;]+)", patterns[str(size)].pattern):
            shift, decimals = len(match[1]) - len(str(size)), _DECIMALS.get(len(match[1]), 0)
            found.append(Magnitude(size - rounding, shift, decimals, match[2].replace("'", "")))
            rounding = 10 ** (-shift - decimals) / 2
    return found[::-1]


def short_formatter(column: DisplayColumn, sizes: Sequence[Magnitude], locale: Locale) -> Formatter:
    """Return the function that writes the column's values, shortened if they reach one of these magnitudes."""

    def format_short(value: Any) -> str:
        reached = next((each for each in sizes if value is not None and abs(float(value)) >= each.least), None)
        shortened = column.copy()
        if reached:
            style = {"style": "plain", "trim": True, "shift": reached.shift, "decimals": reached.decimals}
            suffix = reached.unit + column["number"]["suffix"]
            shortened["number"] = column["number"] | style | {"suffix": suffix, "grouped": False}
        return display_formatter(shortened, locale)(value)

    return format_short
