"""What a column holds. Each chunk is surveyed apart, and the surveys merge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import IntArray, Mask, filter_by, matches, to_ints, to_mask
from dmgen.formats.inference.chunk import SourceType, ValueExample
from dmgen.formats.inference.dates import DATE_PATTERNS, Timestamps, parse_timestamps
from dmgen.formats.inference.numbers import (
    NUMBER_PATTERNS,
    NumberSize,
    are_plain_numbers,
    extract_units,
    measure_numbers,
    outside_float_range,
    to_plain_numbers,
)
from dmgen.formats.inference.value_patterns import VALUE_PATTERNS, match_first_pattern

TRUE_PATTERN, FALSE_PATTERN = "(?i:true|t|yes|y|1)", "(?i:false|f|no|n|0)"

# How each form is sized: a form's name, and the decimal sign that it is read with.
_DECIMAL_SEPARATORS = {"point?": ".,", "comma?": ".,", "comma": ","}


@dataclass
class ColumnStats:
    # By form, except that a date counts as "date", "day first", "month first", "any order" or "no such date".
    by_pattern: dict[str, ValueExample] = field(default_factory=dict)
    # How the values fare against what the settings declare: "fits" or "misses".
    declared: dict[str, ValueExample] = field(default_factory=dict)
    units: dict[str, ValueExample] = field(default_factory=dict)
    # Values that may not be read as they are meant: "range" for numbers, "century" or "declared century" for dates.
    unsafe: dict[str, ValueExample] = field(default_factory=dict)
    sizes: dict[tuple[str, str], NumberSize] = field(default_factory=dict)
    date_patterns: set[str] = field(default_factory=set)
    # Any of "null", "timed", "zoned", "declared timed", "declared zoned" and "calendar month".
    traits: set[str] = field(default_factory=set)
    source_types: set[SourceType] = field(default_factory=set)

    def total(self, *forms: str) -> int:
        return sum(self.by_pattern[form].total for form in forms if form in self.by_pattern)

    def merge(self, later: ColumnStats) -> None:
        for mine, theirs in zip(self._examples(), later._examples(), strict=True):
            for name, example in theirs.items():
                _add_example(mine, name, example)
        for key, size in later.sizes.items():
            self.sizes[key] = size.merged(self.sizes.get(key, size))
        self.date_patterns |= later.date_patterns
        self.traits |= later.traits
        self.source_types |= later.source_types

    def _examples(self) -> tuple[dict[str, ValueExample], ...]:
        return self.by_pattern, self.declared, self.units, self.unsafe


@dataclass(frozen=True)
class LocatedValues:
    """Texts that remember where they stand."""

    strings: pa.Array
    rows: IntArray
    locate: Callable[[int], str]

    def where(self, mask: Mask) -> LocatedValues:
        return self if mask.all() else LocatedValues(filter_by(self.strings, mask), self.rows[mask], self.locate)

    def count_in(self, examples: dict[str, ValueExample], name: str, mask: Mask | None = None) -> None:
        total = len(self.rows) if mask is None else int(np.count_nonzero(mask))
        if total:
            first = 0 if mask is None else int(mask.argmax())
            _add_example(
                examples, name, ValueExample(self.locate(self.rows[first]), self.strings[first].as_py(), total)
            )


def collect_stats(
    values: LocatedValues, stored: SourceType, declared: str | None, spelling: str | None, earliest_year: int | None
) -> ColumnStats:
    """`declared` is the column's entry in `types`, and `spelling` comes from its `date_format`."""
    survey = ColumnStats()
    if values.strings.null_count:
        survey.traits.add("null")
        values = values.where(to_mask(values.strings.is_valid()))
    if not len(values.rows):
        return survey
    survey.source_types.add(stored)
    if spelling or declared == "bool":
        _check_declared_type(survey, values, spelling, earliest_year)
    if declared == "text" or (stored == "text" and not declared):
        values.count_in(survey.by_pattern, "text")
        return survey
    # The first value's form is peeled off the column, and so on: one pass for a clean column.
    while True:
        form, mask = match_first_pattern(values.strings)
        if form in DATE_PATTERNS:
            _collect_date_stats(survey, values.where(mask), form, earliest_year)
        elif form in NUMBER_PATTERNS:
            _collect_number_stats(survey, values.where(mask), form)
        else:
            values.count_in(survey.by_pattern, form, mask)
        if mask.all():
            break
        values = values.where(~mask)
    return survey


def _check_declared_type(
    survey: ColumnStats, values: LocatedValues, spelling: str | None, earliest_year: int | None
) -> None:
    values = values.where(~matches(values.strings, f"|{VALUE_PATTERNS['marker']}"))
    if spelling:
        moments = parse_timestamps(values.strings, spelling, earliest_year=earliest_year)
        values.count_in(survey.unsafe, "declared century", moments.ambiguous_century)
        survey.traits |= {f"declared {trait}" for trait in _traits(moments)}
    fits = moments.valid if spelling else matches(values.strings, f"{TRUE_PATTERN}|{FALSE_PATTERN}")
    values.count_in(survey.declared, "fits", fits)
    values.count_in(survey.declared, "misses", ~fits)


def _collect_number_stats(survey: ColumnStats, values: LocatedValues, form: str) -> None:
    values.count_in(survey.by_pattern, form)
    for point in _DECIMAL_SEPARATORS.get(form, "."):
        survey.sizes[form, point] = size = measure_numbers(numbers := to_plain_numbers(values.strings, point))
        if size.scientific:
            values.count_in(survey.unsafe, "range", outside_float_range(numbers))
    if are_plain_numbers(values.strings) or form == "infinity":
        values.count_in(survey.units, "")
        return
    coded = extract_units(values.strings).dictionary_encode()
    for index, unit in enumerate(coded.dictionary.to_pylist()):
        values.count_in(survey.units, unit, to_ints(coded.indices) == index)


def _collect_date_stats(survey: ColumnStats, values: LocatedValues, form: str, earliest_year: int | None) -> None:
    moments = parse_timestamps(values.strings, DATE_PATTERNS[form], earliest_year=earliest_year)
    values.count_in(survey.unsafe, "century", moments.ambiguous_century)
    survey.date_patterns.add(form)
    survey.traits |= _traits(moments)
    classes = {"date": moments.valid, "no such date": ~moments.valid}
    if form.startswith("either"):
        swapped = parse_timestamps(values.strings, DATE_PATTERNS[form], swap=True, earliest_year=earliest_year)
        both, same = moments.valid & swapped.valid, moments.microseconds == swapped.microseconds
        classes = {
            "date": both & same,
            "any order": both & ~same,
            "day first": moments.valid & ~both,
            "month first": swapped.valid & ~both,
            "no such date": ~moments.valid & ~swapped.valid,
        }
    if form == "month":
        year, month = (to_ints(pc.utf8_slice_codeunits(values.strings, *span)) for span in ((0, 4), (5, 7)))
        if ((year + 1) % 100 != month).any():
            survey.traits.add("calendar month")
    for name, mask in classes.items():
        values.count_in(survey.by_pattern, name, mask)


def _traits(moments: Timestamps) -> set[str]:
    return {name for name, holds in (("timed", moments.has_time), ("zoned", moments.has_zone.any())) if holds}


def _add_example(examples: dict[str, ValueExample], name: str, example: ValueExample) -> None:
    earlier = examples.get(name)
    examples[name] = earlier._replace(total=earlier.total + example.total) if earlier else example
