"""Reads a locale from the Unicode locale data (CLDR), through Babel."""

from __future__ import annotations

import re

import babel

from dmgen.errors import DmError
from dmgen.plan.locale import Locale

# The CLDR skeleton of the date pattern for each grain, and the strftime directive for each CLDR symbol.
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


def load_locale(name: str) -> Locale:
    try:
        locale = babel.Locale.parse(name.replace("-", "_"))
    except (ValueError, babel.UnknownLocaleError):
        raise DmError(f'The locale "{name}" is not known.', hint='write one such as "en-GB" or "de"') from None
    symbols = locale.number_symbols["latn"]
    grouping = locale.decimal_formats[None].grouping
    months, days = locale.months["format"], locale.days["format"]
    patterns = {grain: _to_strftime(locale.datetime_skeletons[name].pattern) for grain, name in _SKELETONS.items()}
    day = patterns["day"]
    money = locale.currency_formats["standard"]
    return Locale(
        tag=name.replace("_", "-"),
        decimal=symbols["decimal"],
        group=symbols["group"],
        grouping=list(grouping),
        percent=locale.percent_formats[None].suffix[0] or "%",
        currency=[money.prefix[0], money.suffix[0]],
        months=[months["wide"][month] for month in range(1, 13)],
        shortMonths=[months["abbreviated"][month] for month in range(1, 13)],
        days=[days["wide"][(weekday - 1) % 7] for weekday in range(7)],
        shortDays=[days["abbreviated"][(weekday - 1) % 7] for weekday in range(7)],
        patterns=patterns | {"week": day, "hour": f"{day} %H:%M", "instant": f"{day} %H:%M:%S"},
    )


def _to_strftime(pattern: str) -> str:
    """Convert a CLDR date pattern to strftime's notation."""
    return re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda match: match[1] or _DIRECTIVES.get(match[0], ""), pattern)
