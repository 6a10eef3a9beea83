"""Sorts the text that `Format` makes from dates as the calendar does: Mon, Tue, Wed, and not Fri, Mon, Sat.

The text may outlive its date, as a key of `Group` does. So its type records how to read it back, and the sort key is
computed from the text alone.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from dmgen.plan.exprs import coalesce, column_names, substitute
from dmgen.plan.locale import Locale
from dmgen.plan.nodes import Aggregate, Apply, Expr, Join, Plan, Projection, Sort, SortKeys, Step, child_tables
from dmgen.plan.steps import lineage
from dmgen.plan.types import INT, TEXT, Type

# The `strftime` codes for each part of a date, from the most significant, and how many values that part has.
_PARTS = {
    "YGyg": 10_000,
    "q": 5,
    "mbB": 13,
    "VUW": 54,
    "j": 367,
    "d": 32,
    "aAuw": 8,
    "pP": 2,
    "HI": 24,
    "M": 60,
    "S": 61,
}
_DIGITS = {"Y": 4, "G": 4, "j": 3, "q": 1, "u": 1, "w": 1}
_REGEX_SYNTAX = re.compile(r"[\\.^$|?*+()[\]{}]")


class _Part(NamedTuple):
    """A code of a pattern. `names` lists its values in order, unless they are numbers that count upwards."""

    significance: int
    size: int
    names: Sequence[str] | None
    has_fixed_width: bool


def formatted_type(pattern: str, locale: Locale) -> Type:
    """Return the type of a date's text in this pattern. Text such as 2017-07 already sorts well, and is plain.

    The reading is JSON: a regular expression, and for each of its groups a weight and any names.
    """
    regex, parts = "", dict[int, _Part]()
    for unpadded, code, literal in re.findall(r"%(-?)([^%])|(%%|.)", pattern, re.DOTALL):
        part = _part(code, locale, is_padded=not unpadded) if code else None
        if literal:
            regex += _escaped(literal[0])
        elif not part or part.significance in parts:
            regex += ".*?"
        else:
            parts[part.significance] = part
            digits = f"[0-9]{{{1 if unpadded else _DIGITS.get(code, 2)},{_DIGITS.get(code, 2)}}}"
            regex += f"({'|'.join(map(_escaped, sorted(part.names, key=len, reverse=True))) if part.names else digits})"
    if list(parts) == sorted(parts) and all(part.has_fixed_width and not part.names for part in parts.values()):
        return TEXT
    weights, weight = {}, 1
    for significance in sorted(parts, reverse=True):
        weights[significance], weight = weight, weight * parts[significance].size
    groups = [(weights[significance], part.names) for significance, part in parts.items()]
    return replace(TEXT, date_readings=(json.dumps([f"^{regex}$", groups], ensure_ascii=False),))


def with_calendar_order(keys: Iterable[tuple[Expr, bool]]) -> SortKeys:
    """Return sort keys in which each formatted date follows its place in the calendar. Any other text comes last."""
    result = []
    for key, descending in keys:
        ranks: list[Expr] = [Apply("calendar_rank", (key,), INT, reading) for reading in key.type.date_readings]
        result += [(reduce(coalesce, ranks), descending), (key, descending)] if ranks else [(key, descending)]
    return tuple(result)


def in_calendar_order(table: Plan, names: Iterable[str]) -> Plan:
    """Return a table that is sorted by these columns, sorted again if any of them holds formatted dates."""
    keys = tuple((table.refs[name], False) for name in names)
    return table if (ordered := with_calendar_order(keys)) == keys else Sort(table, ordered)


def sorted_by_calendar(texts: Iterable[str | None], type_: Type) -> list[str | None]:
    """Sort values of this type as `with_calendar_order` does in a query."""
    readings = [json.loads(reading) for reading in type_.date_readings]

    def rank(text: str) -> float:
        for regex, groups in readings:
            if match := re.fullmatch(regex, text):
                parts = zip(match.groups(), groups, strict=True)
                return sum(weight * (names.index(part) if names else int(part)) for part, (weight, names) in parts)
        return math.inf

    return sorted(texts, key=lambda text: (text is None, rank(text or ""), text))


def follows_calendar(table: Plan, name: str) -> bool:
    """Whether a column holds formatted dates that a chart should sort, as the program gave its rows no other order."""
    value: Expr = table.refs[name]
    if not value.type.date_readings:
        return False
    while not isinstance(table, Sort) or is_order_of_groups(table):
        if isinstance(table, Aggregate):
            # Labels that are made from the keys, such as the months of a financial year, keep the order of those.
            return any(table.refs[key].type.date_readings for key in column_names(value) if key in table.refs)
        if not isinstance(table, Step | Join):
            return not any(isinstance(each, Sort) and not is_order_of_groups(each) for each in lineage(table))
        value = substitute(value, dict(table.columns)) if isinstance(table, Projection) else value
        table = child_tables(table)[0]
    return False


def is_order_of_groups(sort: Sort) -> bool:
    """Whether a sort only puts groups in calendar order, and so is not one that the author asked for."""
    groups = sort.input.input if isinstance(sort.input, Projection) else sort.input
    if not isinstance(groups, Aggregate) or any(name not in sort.refs for name, _ in groups.keys):
        return False
    return sort == in_calendar_order(sort.input, (name for name, _ in groups.keys))


def _part(code: str, locale: Locale, *, is_padded: bool) -> _Part | None:
    def numbers(values: Iterable[int]) -> list[str]:
        return [f"{value:02}" if is_padded else str(value) for value in values]

    # Weeks start on Monday, and two-digit years in 1969.
    names = {
        "a": [*locale["shortDays"][1:], locale["shortDays"][0]],
        "A": [*locale["days"][1:], locale["days"][0]],
        "b": locale["shortMonths"],
        "B": locale["months"],
        "p": ["AM", "PM"],
        "P": ["am", "pm"],
        "I": numbers([12, *range(1, 12)]),
        **dict.fromkeys("yg", numbers(year % 100 for year in range(1969, 2069))),
    }
    for significance, (codes, size) in enumerate(_PARTS.items()):
        if code in codes:
            return _Part(significance, size, names.get(code), is_padded)
    return None


def _escaped(text: str) -> str:
    """Escape text for the regular expressions of both the engine and the page."""
    return _REGEX_SYNTAX.sub(r"\\\g<0>", text)
