"""Recognises a table of statistics, whose rows are already groups: one for each month, or each country and year.

Its page shows the rows' own figures. So this asks for evidence, and any table that lacks it is treated as records.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.language.diagnostics.columns import column_reference
from dmgen.project.scaffold.dashboard import people, vocabulary
from dmgen.project.scaffold.dashboard.column_roles import (
    ColumnRoles,
    count_distinct,
    days_of,
    determines,
    examples,
    to_days,
)
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.tidy import TidyTable, is_whole
from dmgen.project.scaffold.dashboard.wording import name_words

_MAX_ROWS = 2_000_000
_MAX_DIMENSIONS = 4
_MAX_CANDIDATES = 8
# So many rows, each for another country, are no accident.
_MANY_PLACES = 20
# The usual distances between periods of less than a year, in days.
_STEPS = (1 / 1440, 1 / 288, 1 / 144, 1 / 96, 1 / 48, 1 / 24, 1 / 8, 1 / 4, 1, 7, 14, 30, 91, 182)
# The share of rows that must come one step after the last of their series. Countries often skip years.
_UNBROKEN = 0.97
_UNBROKEN_FOR_COUNTRIES = 0.5
# A few events may fall on consecutive days by chance.
_MIN_SHORT_PERIODS = 10
_MIN_LONG_PERIODS = 3


class StatisticsKey(NamedTuple):
    """The columns that identify a row."""

    time: str | None
    dimensions: list[str]
    # The usual distance between two periods.
    step_days: float = 0


def find_key(table: TidyTable, roles: ColumnRoles, queries: Queries) -> StatisticsKey | None:
    """Return the key of a table of statistics, or None if its rows may be people, transactions or events."""
    names = [*table.table.schema.names, *table.columns]
    unseen_people = (name in vocabulary.PERSON for name in names if name not in table.sample.column_names)
    is_personal = roles.people or table.table.private or any(map(vocabulary.is_personal, names)) or any(unseen_people)
    if is_personal or not roles.measures or table.rows > _MAX_ROWS:
        return None
    key = _series_key(table, roles) if roles.times else _place_key(table, roles)
    if key and table.rows > len(table.sample):
        columns = ", ".join(map(column_reference, filter(None, [key.time, *key.dimensions])))
        return key if queries.count(table.definition(), f" |> Unique({columns})") == table.rows else None
    return key


def private_parties(table: TidyTable, roles: ColumnRoles) -> list[str]:
    """Return the columns whose values each have a row in most periods, and may be people, homes or clients."""
    if not roles.times:
        return []
    sample, time = table.sample, roles.times[0]
    dimensions = _dimensions(sample, time, _candidates(table, roles)) or []
    series = count_distinct(sample, *dimensions)
    if len(sample) < series * max(1.5, 0.5 * count_distinct(sample, time)):
        return []
    twins = _twins(sample, list(roles.labels), dimensions)
    names = dict.fromkeys(name for name in (*dimensions, *twins) if name in roles.labels)
    return [name for name in names if not _is_impersonal(table, name)]


def _series_key(table: TidyTable, roles: ColumnRoles) -> StatisticsKey | None:
    sample, time = table.sample, roles.times[0]
    dimensions = _dimensions(sample, time, [name for name in _candidates(table, roles) if _is_impersonal(table, name)])
    if dimensions is None or time in vocabulary.SIDE_DATE:
        return None
    step = float(np.quantile(np.diff(days_of(sample[time])), 0.5, method="lower"))
    key = StatisticsKey(time, dimensions, step)
    has_countries = any(people.lists_places(name, examples(table, name)) for name in dimensions)
    # Periods that were the source's columns are a run by design.
    is_run = table.value_column or _is_run(sample, time, key, has_countries and step >= 28)
    return key if is_run and not _has_details(table, roles, key, has_countries) else None


def _is_run(sample: pa.Table, time: str, key: StatisticsKey, may_skip: bool) -> bool:
    """Return whether each series has a row for one period after another. Months differ by a tenth."""
    step = key.step_days
    if step < 365 and not any(abs(step - usual) <= 0.07 * usual for usual in _STEPS):
        return False
    columns = [*key.dimensions, time]
    rows = sample.select(columns).filter(pc.is_valid(sample[time])).sort_by([(name, "ascending") for name in columns])
    gaps = np.diff(to_days(rows[time].combine_chunks()))
    for_same_series = np.ones(len(gaps), dtype=bool)
    for name in key.dimensions:
        codes = rows[name].combine_chunks().dictionary_encode(null_encoding="encode").indices.to_pylist()
        for_same_series &= np.diff(codes) == 0
    gaps = gaps[for_same_series]
    periods = 1.5 if may_skip else _MIN_LONG_PERIODS if step >= 28 else _MIN_SHORT_PERIODS
    if len(rows) < periods * (len(rows) - len(gaps)):
        return False
    return bool(np.mean(abs(gaps - step) <= 0.11 * step) >= (_UNBROKEN_FOR_COUNTRIES if may_skip else _UNBROKEN))


def _has_details(table: TidyTable, roles: ColumnRoles, key: StatisticsKey, has_countries: bool) -> bool:
    """Return whether other columns suggest that a row is one event, or that a series is one person's."""
    sample, dimensions = table.sample, key.dimensions
    if key.step_days < 28 and any(name_words(each.column) == "amount" for each in roles.measures):
        return True
    texts = [name for name in roles.labels if not _is_annotation(table, roles, key, name)]
    # An ID marks single events. So does a text that changes from row to row, such as the payee in a bank statement.
    details = [*roles.identifiers, *(() if has_countries and key.step_days >= 28 else texts)]
    if not all(determines(sample, dimensions, name) for name in details):
        return True
    if has_countries and count_distinct(sample, *dimensions) >= _MANY_PLACES:
        return False
    # With one seller in each region, a region's figures are that seller's.
    twins = _twins(sample, texts, [name for name in dimensions if name not in vocabulary.UNIT])
    return not all(_is_code(table, name) or _is_impersonal(table, name) for name in twins)


def _is_annotation(table: TidyTable, roles: ColumnRoles, key: StatisticsKey, name: str) -> bool:
    """Return whether a label describes a period or its figure, as `provisional` does."""
    if name in vocabulary.DATE_PART or (name in vocabulary.FLAG and key.dimensions and key.step_days >= 28):
        return True
    # No list of events has exactly one in each of many years.
    return not key.dimensions and key.step_days >= 365 and 5 * roles.labels[name] <= len(table.sample)


def _is_code(table: TidyTable, name: str) -> bool:
    is_iso_code = all(len(text) <= 3 and text.isalpha() and text.isupper() for text in examples(table, name))
    return is_iso_code or name_words(name).endswith("code")


def _twins(sample: pa.Table, labels: list[str], dimensions: list[str]) -> list[str]:
    """Return the labels that have one value for each value of a dimension."""
    return [
        name
        for name in labels
        if any(determines(sample, [name], each) and determines(sample, [each], name) for each in dimensions)
    ]


def _is_impersonal(table: TidyTable, name: str) -> bool:
    if vocabulary.ILLNESS.ends(name):
        fields = table.sample.schema
        return any(is_whole(each.type) and vocabulary.COUNT.ends(each.name) for each in fields)
    return pa.types.is_boolean(table.sample[name].type) or people.is_impersonal(name, examples(table, name))


def _candidates(table: TidyTable, roles: ColumnRoles) -> list[str]:
    """Return the columns that may tell one series from another. Names come first, as they read better than codes."""
    ages = [each.column for each in roles.measures if name_words(each.column) == "age"]
    labels = [*roles.labels, *(name for name in ages if is_whole(table.sample[name].type))]
    return sorted(labels, key=vocabulary.is_key)


def _dimensions(sample: pa.Table, time: str, candidates: list[str]) -> list[str] | None:
    """Return the fewest of these columns that identify a row together with its time."""
    candidates = candidates[:_MAX_CANDIDATES]
    if not _identifies_rows(sample, time, *candidates):
        return None
    choices = (each for size in range(_MAX_DIMENSIONS + 1) for each in combinations(candidates, size))
    return next((list(columns) for columns in choices if _identifies_rows(sample, time, *columns)), None)


def _place_key(table: TidyTable, roles: ColumnRoles) -> StatisticsKey | None:
    """Return the key of a table with one row for each country or state."""
    sample = table.sample
    if len(sample) < _MANY_PLACES:
        # A few people or orders may well be from different countries. Their rows would say more about them.
        others = [name for name in (*roles.labels, *roles.identifiers) if not _is_code(table, name)]
        has_details = not all(name in vocabulary.PLACE or people.holds_places(examples(table, name)) for name in others)
        if len(sample) < 3 or has_details or "age" in map(name_words, sample.column_names):
            return None
    places = (name for name in roles.labels if people.holds_places(examples(table, name)))
    return next((StatisticsKey(None, [name]) for name in places if _identifies_rows(sample, name)), None)


def _identifies_rows(sample: pa.Table, *columns: str) -> bool:
    return count_distinct(sample, *columns) == len(sample)
