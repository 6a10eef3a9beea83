"""What a locale says about numbers and dates, as plain data that the build and the page share."""

from __future__ import annotations

import re
from typing import TypedDict

from dmgen.errors import DmError

_SKELETONS = {"year": "y", "quarter": "yQQQ", "month": "yMMM", "day": "yMMMd", "tick": "MMMd"}
_DIRECTIVES = {
    "y": "%Y",
    "QQQ": "Q%q",
    "M": "%-m",
    "MM": "%m",
    "MMM": "%b",
    "LLL": "%b",
    "d": "%-d",
    "dd": "%d",
    "MMMM": "%B",
    "LLLL": "%B",
}


class Locale(TypedDict):
    tag: str
    decimal: str
    group: str
    # The digits in the last group, and in each one before it.
    grouping: list[int]
    percent: str
    months: list[str]
    shortMonths: list[str]
    # From Sunday.
    days: list[str]
    shortDays: list[str]
    # A strftime pattern for each grain, and "tick" for a day without its year.
    patterns: dict[str, str]


def load_locale(name: str) -> Locale:
    import babel

    try:
        locale = babel.Locale.parse(name.replace("-", "_"))
    except (ValueError, babel.UnknownLocaleError):
        raise DmError(f'The locale "{name}" is not known.', hint='write one such as "en-GB" or "de"') from None
    symbols = locale.number_symbols["latn"]
    grouping = locale.decimal_formats[None].grouping
    months, days = locale.months["format"], locale.days["format"]
    patterns = {grain: _strftime(locale.datetime_skeletons[name].pattern) for grain, name in _SKELETONS.items()}
    day = patterns["day"]
    return Locale(
        tag=name.replace("_", "-"),
        decimal=symbols["decimal"],
        group=symbols["group"],
        grouping=list(grouping),
        percent=locale.percent_formats[None].suffix[0] or "%",
        months=[months["wide"][month] for month in range(1, 13)],
        shortMonths=[months["abbreviated"][month] for month in range(1, 13)],
        days=[days["wide"][(weekday - 1) % 7] for weekday in range(7)],
        shortDays=[days["abbreviated"][(weekday - 1) % 7] for weekday in range(7)],
        patterns=patterns | {"week": day, "hour": f"{day} %H:%M", "instant": f"{day} %H:%M:%S"},
    )


def _strftime(pattern: str) -> str:
    """A date pattern of the Unicode locale data, in strftime's notation."""
    return re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda match: match[1] or _DIRECTIVES.get(match[0], ""), pattern)
