"""Recognises dates that the readers leave as text or numbers, such as `2020 Q1`, and writes their conversions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from dmgen.language.syntax.quoting import text_literal

_YEAR = r"(?:1\d|2[01])\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAMES = "january february march april may june july august september october november december"
_SHORT_MONTH = f"(?i:{'|'.join(name[:3] for name in _MONTH_NAMES.split())})"
_LONG_MONTH = f"(?i:{_MONTH_NAMES.replace(' ', '|')})"
MONTH_NAME = f"(?:{_LONG_MONTH}|(?i:sept)|{_SHORT_MONTH})"
_FOUR_DIGITS = r'Extract(@, r"\d{4}")'


class PeriodFormat(NamedTuple):
    pattern: str
    # The name for a column of such periods.
    unit: str
    # The conversion, in which `@` stands for the value.
    template: str

    def conversion(self, value: str) -> str:
        return self.template.replace("@", value)


# The finest come first, since a column that mixes years, quarters and months is read at its finest.
_FORMATS = (
    PeriodFormat(f"{_YEAR}-{_MONTH}-{_DAY}", "date", "ToDate(@, otherwise = null)"),
    PeriodFormat(f"{_YEAR}{_MONTH}{_DAY}", "date", 'ToDate(@, "%Y%m%d", otherwise = null)'),
    PeriodFormat(f"{_YEAR}-{_MONTH}", "month", 'Month(ToDate(@, "%Y-%m"))'),
    PeriodFormat(f"{_YEAR}{_MONTH}", "month", 'Month(ToDate(@, "%Y%m"))'),
    PeriodFormat(f"{_YEAR}M{_MONTH}", "month", 'Month(ToDate(@, "%YM%m"))'),
    PeriodFormat(f"{_YEAR} {_SHORT_MONTH}", "month", 'Month(ToDate(@, "%Y %b"))'),
    PeriodFormat(f"{_SHORT_MONTH} {_YEAR}", "month", 'Month(ToDate(@, "%b %Y"))'),
    PeriodFormat(
        f"{_YEAR}[ -]?Q[1-4]|Q[1-4][ -]{_YEAR}",
        "quarter",
        f'Quarter(ToDate({_FOUR_DIGITS}, "%Y") + (ToNumber(Extract(@, r"Q(\\d)", group = 1)) - 1) * 3mo)',
    ),
    PeriodFormat(_YEAR, "year", 'Year(ToDate(@, "%Y"))'),
    # As in `1960 [YR1960]`, `FY2020` and the financial year `2010-11`.
    PeriodFormat(
        rf"(?i:x|y|yr|fy|year)?[ _]?{_YEAR}(?: \[YR\d+\]|[-/]\d\d)?", "year", f'Year(ToDate({_FOUR_DIGITS}, "%Y"))'
    ),
)
_SLASHED_DATE = re.compile(r"(\d\d?)/(\d\d?)/(\d\d|\d{4})")


def period_format(texts: Sequence[str]) -> PeriodFormat | None:
    """Return the first format that all these texts have."""
    found = (each for each in _FORMATS if all(re.fullmatch(each.pattern, text) for text in texts))
    return next(found, None) or _slashed_format(texts)


def finest_format(texts: Sequence[str]) -> PeriodFormat | None:
    """Return the finest format among texts that are all periods, though of different lengths."""
    if not all(map(is_period, texts)):
        return None
    return next((each for each in _FORMATS if any(re.fullmatch(each.pattern, text) for text in texts)), None)


def is_period(text: str) -> bool:
    return any(re.fullmatch(each.pattern, text) for each in _FORMATS) or bool(_SLASHED_DATE.fullmatch(text))


def _slashed_format(texts: Sequence[str]) -> PeriodFormat | None:
    """Return the format of dates such as `1/22/20`, if they show whether the day or the month comes first."""
    dates = [found for text in texts if (found := _SLASHED_DATE.fullmatch(text))]
    is_day = [any(int(date[part]) > 12 for date in dates) for part in (1, 2)]
    if len(dates) < len(texts) or is_day[0] == is_day[1]:
        return None
    pattern = ("%d/%m/" if is_day[0] else "%m/%d/") + ("%Y" if len(dates[0][3]) == 4 else "%y")
    return PeriodFormat(_SLASHED_DATE.pattern, "date", f"ToDate(@, {text_literal(pattern)}, otherwise = null)")


def month_code(texts: Sequence[str]) -> str | None:
    """Return the `strftime` code of texts that are all months of the year."""
    codes = {"%m": r"0?[1-9]|1[0-2]", "%b": _SHORT_MONTH, "%B": _LONG_MONTH}
    return next((code for code, pattern in codes.items() if all(re.fullmatch(pattern, text) for text in texts)), None)
