"""Collects the statistics from which a column's type is inferred. Each chunk gets its own, and they are merged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import IntArray, Mask, filter_by, matches, string_bytes, to_ints, to_mask
from dmgen.formats.inference.annotations import without_annotations
from dmgen.formats.inference.chunk import SourceType, ValueExample
from dmgen.formats.inference.dates import DATE_PATTERNS, Timestamps, parse_timestamps
from dmgen.formats.inference.durations import DURATION_PATTERN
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

# The decimal separators with which each number pattern can be read. The default is a point.
_DECIMAL_SEPARATORS = {"point?": ".,", "comma?": ".,", "comma": ","}


@dataclass
class ColumnStats:
    """What kinds of values a column holds, with a count and an example of each kind."""

    # By pattern name, except that a date counts as "date", "day first", "month first", "any order" or "no such date".
    by_pattern: dict[str, ValueExample] = field(default_factory=dict)
    # The values that match ("fits") or do not match ("misses") the type or date format in the settings.
    declared: dict[str, ValueExample] = field(default_factory=dict)
    # By currency or percent sign.
    units: dict[str, ValueExample] = field(default_factory=dict)
    # Values that could be misread: "range" for numbers, and "century" or "declared century" for dates, and
    # "formula" for a formula with no saved value.
    unsafe: dict[str, ValueExample] = field(default_factory=dict)
    # By pattern name and decimal separator.
    sizes: dict[tuple[str, str], NumberSize] = field(default_factory=dict)
    date_patterns: set[str] = field(default_factory=set)
    # Any of "null", "timed", "zoned", "declared timed", "declared zoned", "calendar month", "code with exponent",
    # "brackets" and "colon", which is a marker.
    traits: set[str] = field(default_factory=set)
    source_types: set[SourceType] = field(default_factory=set)

    def total(self, *patterns: str) -> int:
        return sum(self.by_pattern[pattern].total for pattern in patterns if pattern in self.by_pattern)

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
    """Strings with their row indexes, so that a message can say where a value is."""

    strings: pa.Array
    rows: IntArray
    locate: Callable[[int], str]

    def where(self, mask: Mask) -> LocatedValues:
        return self if mask.all() else LocatedValues(filter_by(self.strings, mask), self.rows[mask], self.locate)

    def count_in(self, examples: dict[str, ValueExample], name: str, mask: Mask | None = None) -> None:
        """Count the values that the mask selects, or all of them, under `examples[name]`."""
        total = len(self.rows) if mask is None else int(np.count_nonzero(mask))
        if total:
            first = 0 if mask is None else int(mask.argmax())
            location = self.locate(self.rows[first])
            _add_example(examples, name, ValueExample(location, self.strings[first].as_py(), total))


def collect_stats(
    values: LocatedValues,
    source_type: SourceType,
    declared: str | None,
    date_regex: str | None,
    earliest_year: int | None,
) -> ColumnStats:
    """Classify the values of one column in one chunk.

    `declared` is the column's entry in the `types` setting, and `date_regex` is the pattern of its `date_format`.
    """
    stats = ColumnStats()
    if values.strings.null_count:
        stats.traits.add("null")
        values = values.where(to_mask(values.strings.is_valid()))
    if not len(values.rows):
        return stats
    stats.source_types.add(source_type)
    if date_regex or declared == "bool":
        _check_declared_type(stats, values, date_regex, earliest_year)
    if declared == "text" or (source_type == "text" and not declared):
        values.count_in(stats.by_pattern, "text")
        return stats
    if "duration" in (declared, source_type):
        values.count_in(stats.by_pattern, "duration", is_duration := matches(values.strings, DURATION_PATTERN))
        if is_duration.all():
            return stats
        values = values.where(~is_duration)
    # Each pass removes the values that share the first value's pattern, so a uniform column takes one pass.
    while True:
        pattern, mask = match_first_pattern(values.strings)
        if pattern in DATE_PATTERNS:
            _collect_date_stats(stats, values.where(mask), pattern, earliest_year)
        elif pattern in NUMBER_PATTERNS:
            _collect_number_stats(stats, values.where(mask), pattern)
        elif pattern in ("flagged", "below one"):
            _collect_annotated_stats(stats, values.where(mask), pattern)
        else:
            values.count_in(stats.by_pattern, pattern, mask)
            if pattern == "marker" and _has_colon_marker(filter_by(values.strings, mask)):
                stats.traits.add("colon")
        if mask.all():
            return stats
        values = values.where(~mask)


def _has_colon_marker(markers: pa.Array) -> bool:
    return bool(to_mask(pc.starts_with(markers, ":")).any())


def _check_declared_type(
    stats: ColumnStats, values: LocatedValues, date_regex: str | None, earliest_year: int | None
) -> None:
    values = values.where(~matches(values.strings, f"|{VALUE_PATTERNS['marker']}"))
    if date_regex:
        timestamps = parse_timestamps(values.strings, date_regex, earliest_year=earliest_year)
        values.count_in(stats.unsafe, "declared century", timestamps.ambiguous_century)
        stats.traits |= {f"declared {trait}" for trait in _traits(timestamps)}
    fits = timestamps.valid if date_regex else matches(values.strings, f"{TRUE_PATTERN}|{FALSE_PATTERN}")
    values.count_in(stats.declared, "fits", fits)
    values.count_in(stats.declared, "misses", ~fits)


def _collect_number_stats(stats: ColumnStats, values: LocatedValues, pattern: str) -> None:
    values.count_in(stats.by_pattern, pattern)
    for separator in _DECIMAL_SEPARATORS.get(pattern, "."):
        stats.sizes[pattern, separator] = size = measure_numbers(numbers := to_plain_numbers(values.strings, separator))
        if size.scientific:
            values.count_in(stats.unsafe, "range", outside_float_range(numbers))
            if pattern == "whole" and matches(numbers, "[0-9]+[eE][0-9]+").any():
                stats.traits.add("code with exponent")
    if are_plain_numbers(values.strings) or pattern == "infinity":
        values.count_in(stats.units, "")
        return
    if (string_bytes(values.strings) == ord("(")).any():
        stats.traits.add("brackets")
    _count_units(stats, values, values.strings)


def _collect_annotated_stats(stats: ColumnStats, values: LocatedValues, pattern: str) -> None:
    values.count_in(stats.by_pattern, pattern)
    figures = without_annotations(values.strings, (pattern,), has_brackets=False)
    stats.sizes[pattern, "."] = measure_numbers(to_plain_numbers(figures, "."))
    _count_units(stats, values, figures)


def _count_units(stats: ColumnStats, values: LocatedValues, figures: pa.Array) -> None:
    units = extract_units(figures).dictionary_encode()
    for index, unit in enumerate(units.dictionary.to_pylist()):
        values.count_in(stats.units, unit, to_ints(units.indices) == index)


def _collect_date_stats(stats: ColumnStats, values: LocatedValues, pattern: str, earliest_year: int | None) -> None:
    timestamps = parse_timestamps(values.strings, DATE_PATTERNS[pattern], earliest_year=earliest_year)
    values.count_in(stats.unsafe, "century", timestamps.ambiguous_century)
    stats.date_patterns.add(pattern)
    stats.traits |= _traits(timestamps)
    classes = {"date": timestamps.valid, "no such date": ~timestamps.valid}
    if pattern.startswith("either"):
        swapped = parse_timestamps(values.strings, DATE_PATTERNS[pattern], swap=True, earliest_year=earliest_year)
        both, same = timestamps.valid & swapped.valid, timestamps.microseconds == swapped.microseconds
        classes = {
            "date": both & same,
            "any order": both & ~same,
            "day first": timestamps.valid & ~both,
            "month first": swapped.valid & ~both,
            "no such date": ~timestamps.valid & ~swapped.valid,
        }
    if pattern == "month":
        year, month = (to_ints(pc.utf8_slice_codeunits(values.strings, *span)) for span in ((0, 4), (5, 7)))
        if ((year + 1) % 100 != month).any():
            stats.traits.add("calendar month")
    for name, mask in classes.items():
        values.count_in(stats.by_pattern, name, mask)


def _traits(timestamps: Timestamps) -> set[str]:
    return {name for name, holds in (("timed", timestamps.has_time), ("zoned", timestamps.has_zone.any())) if holds}


def _add_example(examples: dict[str, ValueExample], name: str, example: ValueExample) -> None:
    earlier = examples.get(name)
    examples[name] = earlier._replace(total=earlier.total + example.total) if earlier else example
