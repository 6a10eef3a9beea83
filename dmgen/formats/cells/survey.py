"""What a column holds. Each chunk is surveyed apart, and the surveys merge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import Ints, Mask, keep, matches, to_ints, to_mask
from dmgen.formats.cells.chunk import Example, Stored
from dmgen.formats.cells.dates import Moments, parse_moments
from dmgen.formats.cells.forms import FORMS, first_form
from dmgen.formats.cells.numbers import NUMBER_FORMS, Size, is_plain, outside_float_range, plain, size_of, units
from dmgen.formats.cells.spellings import SPELLINGS

YES, NO = "(?i:true|t|yes|y|1)", "(?i:false|f|no|n|0)"

# How each form is sized: a form's name, and the decimal sign that it is read with.
_POINTS = {"point?": ".,", "comma?": ".,", "comma": ","}


@dataclass
class Survey:
    # By form, except that a date counts as "date", "day first", "month first", "any order" or "no such date".
    by_pattern: dict[str, Example] = field(default_factory=dict)
    # How the values fare against what the settings declare: "fits" or "misses".
    declared: dict[str, Example] = field(default_factory=dict)
    units: dict[str, Example] = field(default_factory=dict)
    # Values that may not be read as they are meant: "range" for numbers, "century" or "declared century" for dates.
    unsafe: dict[str, Example] = field(default_factory=dict)
    sizes: dict[tuple[str, str], Size] = field(default_factory=dict)
    date_patterns: set[str] = field(default_factory=set)
    # Any of "null", "timed", "zoned", "declared timed", "declared zoned" and "calendar month".
    traits: set[str] = field(default_factory=set)
    source_types: set[Stored] = field(default_factory=set)

    def total(self, *forms: str) -> int:
        return sum(self.by_pattern[form].total for form in forms if form in self.by_pattern)

    def merge(self, later: Survey) -> None:
        for mine, theirs in zip(self._examples(), later._examples(), strict=True):
            for name, example in theirs.items():
                _count(mine, name, example)
        for key, size in later.sizes.items():
            self.sizes[key] = size.merged(self.sizes.get(key, size))
        self.date_patterns |= later.date_patterns
        self.traits |= later.traits
        self.source_types |= later.source_types

    def _examples(self) -> tuple[dict[str, Example], ...]:
        return self.by_pattern, self.declared, self.units, self.unsafe


@dataclass(frozen=True)
class Values:
    """Texts that remember where they stand."""

    strings: pa.Array
    rows: Ints
    locate: Callable[[int], str]

    def where(self, mask: Mask) -> Values:
        return self if mask.all() else Values(keep(self.strings, mask), self.rows[mask], self.locate)

    def count_in(self, examples: dict[str, Example], name: str, mask: Mask | None = None) -> None:
        total = len(self.rows) if mask is None else int(np.count_nonzero(mask))
        if total:
            first = 0 if mask is None else int(mask.argmax())
            _count(examples, name, Example(self.locate(self.rows[first]), self.strings[first].as_py(), total))


def survey_values(
    values: Values, stored: Stored, declared: str | None, spelling: str | None, earliest_year: int | None
) -> Survey:
    """`declared` is the column's entry in `types`, and `spelling` comes from its `date_format`."""
    survey = Survey()
    if values.strings.null_count:
        survey.traits.add("null")
        values = values.where(to_mask(values.strings.is_valid()))
    if not len(values.rows):
        return survey
    survey.source_types.add(stored)
    if spelling or declared == "bool":
        _try_declared(survey, values, spelling, earliest_year)
    if declared == "text" or (stored == "text" and not declared):
        values.count_in(survey.by_pattern, "text")
        return survey
    # The first value's form is peeled off the column, and so on: one pass for a clean column.
    while True:
        form, mask = first_form(values.strings)
        if form in SPELLINGS:
            _survey_dates(survey, values.where(mask), form, earliest_year)
        elif form in NUMBER_FORMS:
            _survey_numbers(survey, values.where(mask), form)
        else:
            values.count_in(survey.by_pattern, form, mask)
        if mask.all():
            break
        values = values.where(~mask)
    return survey


def _try_declared(survey: Survey, values: Values, spelling: str | None, earliest_year: int | None) -> None:
    values = values.where(~matches(values.strings, f"|{FORMS['marker']}"))
    if spelling:
        moments = parse_moments(values.strings, spelling, earliest_year=earliest_year)
        values.count_in(survey.unsafe, "declared century", moments.ambiguous_century)
        survey.traits |= {f"declared {trait}" for trait in _traits(moments)}
    fits = moments.valid if spelling else matches(values.strings, f"{YES}|{NO}")
    values.count_in(survey.declared, "fits", fits)
    values.count_in(survey.declared, "misses", ~fits)


def _survey_numbers(survey: Survey, values: Values, form: str) -> None:
    values.count_in(survey.by_pattern, form)
    for point in _POINTS.get(form, "."):
        survey.sizes[form, point] = size = size_of(numbers := plain(values.strings, point))
        if size.scientific:
            values.count_in(survey.unsafe, "range", outside_float_range(numbers))
    if is_plain(values.strings) or form == "infinity":
        values.count_in(survey.units, "")
        return
    coded = units(values.strings).dictionary_encode()
    for index, unit in enumerate(coded.dictionary.to_pylist()):
        values.count_in(survey.units, unit, to_ints(coded.indices) == index)


def _survey_dates(survey: Survey, values: Values, form: str, earliest_year: int | None) -> None:
    moments = parse_moments(values.strings, SPELLINGS[form], earliest_year=earliest_year)
    values.count_in(survey.unsafe, "century", moments.ambiguous_century)
    survey.date_patterns.add(form)
    survey.traits |= _traits(moments)
    classes = {"date": moments.valid, "no such date": ~moments.valid}
    if form.startswith("either"):
        swapped = parse_moments(values.strings, SPELLINGS[form], swap=True, earliest_year=earliest_year)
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


def _traits(moments: Moments) -> set[str]:
    return {name for name, holds in (("timed", moments.has_time), ("zoned", moments.has_zone.any())) if holds}


def _count(examples: dict[str, Example], name: str, example: Example) -> None:
    earlier = examples.get(name)
    examples[name] = earlier._replace(total=earlier.total + example.total) if earlier else example
