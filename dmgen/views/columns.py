"""Chooses a column's default title and format."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from dmgen.plan.locale import Locale
from dmgen.plan.name_hints import is_identifier_column
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.types import INT, Field
from dmgen.plan.value_format import DisplayColumn

_WORDS = re.compile(r"[^\W_]+(?:[_ ][^\W_]+)*")
_ACRONYMS = {"id", "url", "ip", "api", "cpu", "gdp", "http", "mpg", "sku", "usd", "eur"}


def describe_column(field: Field, title: str | None = None, format_: NumberFormat | str | None = None) -> DisplayColumn:
    """Return how to display a column. `format_` is a number format or a strftime pattern."""
    name, type_ = field
    column = DisplayColumn(name=name, title=default_title(name) if title is None else title, kind=type_.kind)
    if type_.is_temporal:
        column["grain"] = type_.grain or "instant"
        if isinstance(format_, str):
            column["pattern"] = format_
    elif type_.is_number:
        if type_.scale:
            column["scale"] = type_.scale
        if isinstance(format_, NumberFormat):
            column["number"] = format_.as_dict()
        elif type_.kind == "float":
            column["number"] = NumberFormat()._asdict() | {"style": "readable"}
        else:
            column["number"] = NumberFormat(decimals=type_.scale, grouped=not is_identifier_column(name))._asdict()
    return column


def default_title(name: str) -> str:
    """Turn `mean_score` into "Mean score". A name with punctuation other than `_` stays as it is."""
    title = spaced_name(name)
    return title[0].upper() + title[1:] if _WORDS.fullmatch(name) and title.split()[0].islower() else title


def spaced_name(name: str) -> str:
    """Turn `order_id` into "order ID", for use within a title."""
    words = re.split("[_ ]", name) if _WORDS.fullmatch(name) else [name]
    return " ".join(word.upper() if word in _ACRONYMS else word for word in words)


def has_automatic_decimals(column: DisplayColumn) -> bool:
    return column.get("number", {}).get("style") == "readable"


def align_decimals(column: DisplayColumn, values: Iterable[Any]) -> None:
    """Give all floats of a grid's column the same decimals, unless that would round small ones to zero.

    grid_decimals.js does the same for the rows that the page computes.
    """
    if not has_automatic_decimals(column):
        return
    sizes = sorted(abs(value) for value in values if value)
    if not sizes:
        return
    median = sizes[len(sizes) // 2]
    limit = 0 if median >= 1000 else 1 if median >= 100 else 2 if median >= 1 else 3
    if sizes[0] >= 10**-limit:
        needed = next((digits for digits in range(limit) if all(round(size, digits) == size for size in sizes)), limit)
        column["number"]["decimals"] = needed


def hide_midnight(column: DisplayColumn, values: Iterable[Any], locale: Locale) -> None:
    """Display a column of timestamps as dates if all are at midnight, which is how databases often store days."""
    if column.get("grain") == "instant" and all(re.search("T00:00:00[Z+-]", value) for value in values if value):
        column.setdefault("pattern", locale["patterns"]["day"])


# The format of the counts of rows in a grid's pager and in a chart's note.
COUNT_COLUMN = describe_column(Field("count", INT))
