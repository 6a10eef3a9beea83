"""Guesses the role of each column: time, category, measure, coordinate, identifier or person."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import to_ints
from dmgen.project.scaffold.dashboard import people, vocabulary
from dmgen.project.scaffold.dashboard.tidy import TidyTable, is_number, is_text, is_time, is_whole
from dmgen.project.scaffold.dashboard.wording import capitalized, name_words, phrase_of

# This many of a column's values are enough to tell what they are.
_EXAMPLES = 60
# A whole number with this few values, such as a car's cylinders, can be a category.
_FEW_NUMBERS = 8
_MANY_MEASURES = 8
_CURRENCIES = {"usd": r"\$|(?<![a-z])usd\b|dollars", "eur": r"€|(?<![a-z])euros?\b|_eur\b|\beur\b", "gbp": r"£|gbp\b"}


class Measure(NamedTuple):
    column: str
    # What titles call it.
    phrase: str
    # From 0 for the most informative sum. None if it must not be summed.
    amount_rank: int | None
    # The range that holds nearly all of its values.
    typical: tuple[float, float]
    # Whether it holds only 0 and 1, and whether it is a fraction of 1.
    is_flag: bool
    is_share: bool
    currency: str | None
    # Whether it is a decimal with more places than a reader wants to see.
    is_long: bool
    # The ID whose rows all had the same value, which only the first of them keeps.
    once_per: str | None = None
    # Whether it has only one side of a column's amounts, such as the expenses.
    is_part: bool = False

    @property
    def adds_up(self) -> bool:
        return self.amount_rank is not None

    @property
    def down_is_good(self) -> str | None:
        """The argument of that name, for a comparison."""
        return "true" if self.phrase in vocabulary.UNWANTED else None

    def title(self, aggregate: str) -> str:
        """Return a title such as "Total revenue" or "Mean price"."""
        prefix = "share" if self.is_flag else {"Sum": "total", "Mean": "mean", "Median": "median"}.get(aggregate, "")
        return capitalized(self.phrase if prefix in self.phrase.lower() else f"{prefix} {self.phrase}")

    def format(self, size: float) -> str | None:
        """Return the format for a figure of about this size, where the default would read badly."""
        if self.is_share:
            return ".1%"
        if self.currency or size >= 1e4:
            return self.currency or ("compact" if size >= 1e7 else ",.0f")
        return ",.2f" if self.is_long and size >= 1 else None


@dataclass
class ColumnRoles:
    # Columns of dates, times or whole years, the best axis first.
    times: list[str] = field(default_factory=list)
    # Texts, booleans and codes, with their numbers of distinct values.
    labels: dict[str, int] = field(default_factory=dict)
    # The most informative first.
    measures: list[Measure] = field(default_factory=list)
    # The measures that could be categories too.
    discrete: list[str] = field(default_factory=list)
    # Counts that are the same in every row. They have a total, but nothing to chart.
    constants: list[Measure] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    people: list[str] = field(default_factory=list)
    longitude: str | None = None
    latitude: str | None = None


def infer_roles(table: TidyTable) -> ColumnRoles:
    roles = ColumnRoles()
    for name, column in zip(table.sample.column_names, table.sample.columns, strict=True):
        values = column.drop_null()
        if not len(values):
            continue
        distinct = values.unique()
        if vocabulary.is_credential(name):
            roles.identifiers.append(name)
        elif is_time(values.type) or (is_whole(values.type) and _holds_years(name, distinct)):
            roles.times += [name] if len(distinct) > 1 else []
        elif is_number(values.type):
            _add_number(roles, table, name, values, len(distinct))
        elif is_text(values.type) or pa.types.is_boolean(values.type):
            texts = examples(table, name)
            if is_text(values.type) and people.holds_people(name, texts):
                roles.people.append(name)
            elif len(distinct) > 1 and people.holds_identifiers(name, texts):
                roles.identifiers.append(name)
            elif len(distinct) > 1:
                roles.labels[name] = len(distinct)
    sample = table.sample
    roles.times.sort(
        key=lambda name: (name in vocabulary.SIDE_DATE, is_whole(sample[name].type), sample[name].null_count)
    )
    roles.measures.sort(key=lambda each: _measure_order(each, table, roles))
    if len(roles.measures) > _MANY_MEASURES:
        roles.measures = _varied(roles.measures)
    return roles


def _varied(measures: list[Measure]) -> list[Measure]:
    """Move back the parts of an earlier amount, such as `paid_interest` after `paid_total`."""
    starts = [name_words(each.column).partition(" ")[0] for each in measures]
    is_part = [start in starts[:at] and vocabulary.is_money(start) for at, start in enumerate(starts)]
    return [each for _, each in sorted(zip(is_part, measures, strict=True), key=lambda pair: pair[0])]


def examples(table: TidyTable, column: str) -> list[str]:
    return [str(value) for value in table.sample[column].drop_null().unique()[:_EXAMPLES].to_pylist()]


def count_distinct(sample: pa.Table, *columns: str) -> int:
    """Return the number of different combinations of values in these columns."""
    return len(sample.select(columns).group_by(columns).aggregate([])) if columns else 1


def determines(sample: pa.Table, keys: list[str], column: str) -> bool:
    """Return whether rows with the same keys all have the same value in a column."""
    return column in keys or count_distinct(sample, *keys, column) == count_distinct(sample, *keys)


def days_of(values: pa.ChunkedArray) -> np.ndarray:
    """Return the distinct times of a column in order, in days."""
    return np.sort(to_days(values.drop_null().unique()))


def to_days(times: pa.Array) -> np.ndarray:
    """Return dates, times or whole years as numbers of days."""
    if is_whole(times.type):
        return to_ints(times.cast(pa.int64())) * 365.0
    return to_ints(times.cast(pa.timestamp("us"), safe=False)) / 86_400e6


def _holds_years(name: str, distinct: pa.Array) -> bool:
    low, high = (each.as_py() for each in pc.min_max(distinct).values())
    if name in vocabulary.YEAR and not vocabulary.is_known_measure(name):
        return bool(low >= -10_000 and 1000 <= high <= 2200 and (low >= 1000 or high >= 1900))
    is_other = vocabulary.is_known_measure(name) or vocabulary.is_key(name)
    return bool(low >= 1800 and 1950 <= high <= 2035 and len(distinct) > 1 and not is_other)


def _add_number(roles: ColumnRoles, table: TidyTable, name: str, values: pa.ChunkedArray, distinct: int) -> None:
    floats = values.cast(pa.float64(), safe=False)
    low, high = (each.as_py() for each in pc.min_max(floats).values())
    whole, is_known = is_whole(values.type), vocabulary.is_known_measure(name)
    # Whole numbers with no gaps and no repeats count the rows.
    is_counter = whole and len(values) >= 10 and distinct == len(values) == high - low + 1
    if name in vocabulary.LONGITUDE and low >= -180 and high <= 360:
        roles.longitude = roles.longitude or name
    elif name in vocabulary.LATITUDE and low >= -90 and high <= 90:
        roles.latitude = roles.latitude or name
    elif distinct < 2:
        if low > 0 and len(values) == len(table.sample) and vocabulary.is_count(name) and not vocabulary.is_key(name):
            roles.constants.append(_measure(name, table, floats))
    elif name == table.value_column:
        roles.measures.append(_measure(name, table, floats))
    elif _is_position(name, whole) or (is_counter and not is_known and not vocabulary.is_key(name)):
        return
    elif whole and name in vocabulary.CODE and distinct <= min(_EXAMPLES, len(values) / 2) and not is_known:
        roles.labels[name] = distinct
    elif (vocabulary.is_key(name) and not (is_known and " " in phrase_of(name) and _is_count(name))) or (
        whole and name in vocabulary.CODE and not is_known
    ):
        (roles.people if name in vocabulary.PERSON else roles.identifiers).append(name)
    elif whole and name in vocabulary.PERSON and not is_known and not name.lower().endswith("s"):
        roles.people.append(name)
    else:
        roles.measures.append(measure := _measure(name, table, floats))
        if whole and distinct <= min(_FEW_NUMBERS, len(values) / 4) and low >= 1 and not measure.adds_up:
            roles.discrete.append(name)


def _is_position(name: str, whole: bool) -> bool:
    """Return whether a number is a rank or a part of a date, unlike `Visits per month` or `Hours`."""
    words = phrase_of(name).lower()
    if re.search(r"\b(?:rank|ranking|decimal (?:date|year)|(?:date|year) decimal)\b", words):
        return True
    is_named = name in vocabulary.POSITION and not words.endswith("s") and " per " not in words
    return whole and is_named and not vocabulary.is_known_measure(name.lower().replace("index", ""))


def _is_count(name: str) -> bool:
    """Return whether a name that ends like a key's is that of a measure, as `Sales per year` and `Total number` are."""
    return bool(re.search(r"(?:year|yr|number|num)$", phrase_of(name).lower()))


def _measure(column: str, table: TidyTable, values: pa.ChunkedArray) -> Measure:
    name = _stated_name(table, column) or column
    low, start, end, high = (each or 0 for each in pc.quantile(values, [0, 0.02, 0.98, 1]).to_pylist())
    rank = vocabulary.amount_rank(name)
    is_flag = rank is None and is_whole(table.sample[column].type) and (low, high) == (0, 1)
    # A plural heading counts things, even if there was never more than one.
    is_flag = is_flag and not re.fullmatch(r"(?!(?:is|has|was) ).*[^siu]s", name_words(name))
    is_share = is_flag or (name in vocabulary.SHARE and low >= 0 and high <= 1 and "%" not in name)
    currency = next((code for code, pattern in _CURRENCIES.items() if re.search(pattern, name.lower())), None)
    # A format would show 3 million as $3.
    currency = None if name in vocabulary.SCALED else currency
    is_long = getattr(table.sample[column].type, "scale", 0) > 2
    rank = None if is_share else rank
    return Measure(column, phrase_of(name), rank, (start, end), is_flag, is_share, currency, is_long)


def _stated_name(table: TidyTable, column: str) -> str | None:
    """Return what a column such as `value` holds, if the table's name or a column such as `Indicator` says."""
    if column != table.value_column and column.lower() not in ("value", "obs_value"):
        return None
    for name in table.sample.column_names:
        is_caption = re.fullmatch(r"(?:indicator|series|variable|measure|metric)(?: name| value)?", phrase_of(name))
        if is_caption and is_text(table.sample[name].type) and len(texts := examples(table, name)) == 1:
            return texts[0]
    file_name = table.table.id.rpartition(".")[2]
    return (
        file_name
        if vocabulary.is_known_measure(file_name) and file_name not in vocabulary.YEAR and len(file_name) <= 30
        else None
    )


def _measure_order(measure: Measure, table: TidyTable, roles: ColumnRoles) -> tuple[bool, bool, int]:
    """Return a sort key: by what the names say, with the measures that are mostly empty or alike last."""
    is_sparse = 2 * table.sample[measure.column].null_count > len(table.sample)
    is_known = vocabulary.is_known_measure(measure.column)
    return (
        is_sparse or measure.typical[0] == measure.typical[1],
        measure.column in roles.discrete and not is_known,
        vocabulary.interest_rank(_stated_name(table, measure.column) or measure.column),
    )
