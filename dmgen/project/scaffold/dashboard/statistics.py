"""Recognises a table of statistics, whose rows are already groups: one for each month, or each country and year.

Its page shows the rows' own figures. So this asks for evidence, and any table that lacks it is treated as records.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.language.diagnostics.columns import column_reference
from dmgen.project.scaffold.dashboard import people, vocabulary
from dmgen.project.scaffold.dashboard.column_roles import ColumnRoles, count_distinct, days_of, determines, examples
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.tidy import TidyTable, is_whole
from dmgen.project.scaffold.dashboard.wording import name_words

_MAX_ROWS = 2_000_000
_MAX_DIMENSIONS = 4
_MAX_CANDIDATES = 8
# So many rows, each for another place, are no accident. A column of IDs then identifies the places.
_MANY_PLACES = 20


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
    key = _series_key(table, roles) if roles.times else _group_key(table, roles)
    if key and table.rows > len(table.sample):
        columns = ", ".join(map(column_reference, filter(None, [key.time, *key.dimensions])))
        return key if queries.count(table.definition(), f" |> Unique({columns})") == table.rows else None
    return key


def _series_key(table: TidyTable, roles: ColumnRoles) -> StatisticsKey | None:
    sample, time = table.sample, roles.times[0]
    step, is_regular = _step(days_of(sample[time]))
    dimensions = _dimensions(table, roles, time)
    if dimensions is None or time in vocabulary.SIDE_DATE:
        return None
    series, periods = count_distinct(sample, *dimensions), count_distinct(sample, time)
    # Yearly statistics often start in different years. Events that happen never to share a day fill few cells.
    is_yearly_panel = bool(dimensions) and step >= 365
    is_full = len(sample) >= max((0.1 if is_yearly_panel else 0.5) * series * periods, 1.5 * series, 3)
    # An ID marks single events. So does a text that changes from day to day, such as the payee in a bank statement.
    details = [*roles.identifiers, *(roles.labels if step < 28 else ())]
    has_details = not all(determines(sample, dimensions, name) for name in details)
    if has_details or not is_full or not (is_regular or is_yearly_panel or table.value_column):
        return None
    return StatisticsKey(time, dimensions, step)


def _step(days: np.ndarray) -> tuple[float, bool]:
    """Return the usual gap between these times, and whether most gaps are like it. Months differ by a tenth."""
    gaps = np.diff(days)
    step = float(np.quantile(gaps, 0.5, method="lower"))
    units = (1 / 1440, 1 / 288, 1 / 144, 1 / 96, 1 / 48, 1 / 24, 1 / 8, 1 / 4, 1, 7, 14, 30, 91, 182)
    is_unit = step >= 365 or any(abs(step - unit) <= 0.07 * unit for unit in units)
    return step, is_unit and bool(np.mean(abs(gaps - step) <= 0.11 * step) >= 0.7)


def _dimensions(table: TidyTable, roles: ColumnRoles, time: str) -> list[str] | None:
    """Return the fewest impersonal columns that identify a row together with its time."""
    sample = table.sample
    ages = [each.column for each in roles.measures if name_words(each.column) == "age"]
    labels = [*roles.labels, *(name for name in ages if is_whole(sample[name].type))]
    # Names read better than codes.
    candidates = sorted(labels, key=vocabulary.is_key)[:_MAX_CANDIDATES]
    if count_distinct(sample, time, *candidates) < len(sample):
        return None
    for size in range(_MAX_DIMENSIONS + 1):
        for columns in combinations(candidates, size):
            if _identifies_rows(sample, time, *columns) and all(
                people.is_impersonal(name, examples(table, name)) for name in columns
            ):
                return list(columns)
    return None


def _group_key(table: TidyTable, roles: ColumnRoles) -> StatisticsKey | None:
    """Return the key of a table with one row for each place or group."""
    sample = table.sample
    for name in sorted(roles.labels, key=vocabulary.is_key):
        if len(sample) >= 3 and _identifies_rows(sample, name) and people.holds_groups(name, examples(table, name)):
            is_place = name in vocabulary.PLACE or name not in vocabulary.GROUP
            has_ids = any(not name_words(each).endswith("code") for each in roles.identifiers)
            if not has_ids or (is_place and len(sample) >= _MANY_PLACES):
                return StatisticsKey(None, [name])
    return None


def _identifies_rows(sample: pa.Table, *columns: str) -> bool:
    return count_distinct(sample, *columns) == len(sample)
