"""A locale's conventions for numbers and dates, as plain data that queries, the build and the page share."""

from __future__ import annotations

from typing import NamedTuple, NotRequired, TypedDict

from dmgen.plan.number_format import NumberFormat


class Locale(TypedDict):
    """The symbols, names and patterns of one locale. The page script receives it as JSON."""

    tag: str
    decimal: str
    group: str
    # The digits in the last group, and in each one before it.
    grouping: list[int]
    percent: str
    # The text before and after an amount of money, in which ¤ stands for the currency's symbol.
    currency: list[str]
    months: list[str]
    shortMonths: list[str]
    # Both lists start with Sunday.
    days: list[str]
    shortDays: list[str]
    # A strftime pattern for each grain, and "tick" for a day without its year.
    patterns: dict[str, str]
    # What views call null and the empty text as categories, if not in English.
    blanks: NotRequired[list[str]]


class LocalNumberFormat(NamedTuple):
    """The `detail` of `Format` on a number. It holds the locale, so that a cached result is never another locale's."""

    format: NumberFormat
    locale: Locale


class LocalDateFormat(NamedTuple):
    """The `detail` of `Format` on a date. `units` are the parts of the calendar that the `strftime` pattern shows."""

    pattern: str
    units: list[str]
    locale: Locale
