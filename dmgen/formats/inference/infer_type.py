"""Decides a column's type from its statistics, or explains why the column stays text. Start at `infer_type`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.arrays import from_numpy, matches, to_mask
from dmgen.formats.inference.annotations import Publisher, without_annotations
from dmgen.formats.inference.chunk import ValueExample
from dmgen.formats.inference.column_stats import TRUE_PATTERN, ColumnStats
from dmgen.formats.inference.dates import DATE_PATTERNS, INSTANT, WALL_CLOCK, convert_timestamps, date_pattern
from dmgen.formats.inference.durations import DURATION, convert_durations
from dmgen.formats.inference.numbers import MAX_SCALE, NUMBER_PATTERNS, NumberSize, convert_numbers
from dmgen.formats.request import ReadRequest, quote_value, toml_key, toml_string
from dmgen.plan.types import MAX_DIGITS, Ambiguity, Grain

RECALCULATE_HINT = "open the workbook in a spreadsheet program, recalculate it and save it"

_MISSING_PATTERNS = ("blank", "marker")
_DATE_CLASSES = ("date", "any order", "day first", "month first")


class InferredType(NamedTuple):
    """A column's type, with the function that converts its strings, or with the reason why it stays text."""

    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] | None = None
    ambiguity: Ambiguity | None = None
    # For dates that are written with no day, such as 2017-07.
    written_grain: Grain | None = None
    # The error for using a column of numbers as a key. See spellings.py.
    key_error: str | None = None


_TEXT = InferredType(pa.string())
_BOOLEAN = InferredType(pa.bool_(), lambda array: from_numpy(matches(array, TRUE_PATTERN), to_mask(array.is_valid())))
_ALL_NULL = InferredType(pa.null(), lambda array: pa.nulls(len(array)))


class TableConventions(NamedTuple):
    """The value patterns and delimiters of the whole table. They settle columns that are ambiguous on their own."""

    patterns: frozenset[str]
    delimiters: frozenset[str]
    publishers: frozenset[Publisher]


@dataclass(frozen=True)
class ColumnEvidence:
    """Everything that the type of one column depends on."""

    name: str
    stats: ColumnStats
    conventions: TableConventions
    request: ReadRequest
    # From the settings `types` and `date_format`.
    declared_type: str | None
    date_format: str | None

    @property
    def value_count(self) -> int:
        """The number of values that are neither blank nor a marker such as `n/a`."""
        withheld = self.stats.total("withheld") if "withheld" in self.annotations else 0
        return self.stats.total(*self.stats.by_pattern) - self.stats.total(*_MISSING_PATTERNS) - withheld

    @property
    def annotations(self) -> tuple[str, ...]:
        """The patterns among its values, such as that of `110 p`, that are not text in this column."""
        stats, publishers = self.stats, self.conventions.publishers
        is_accepted = {
            "flagged": "eurostat" in publishers,
            "withheld": "genesis" in publishers and stats.total(*NUMBER_PATTERNS, "marker"),
            # Among whole numbers, less than one is none. Among fractions, it is a limit of detection.
            "below one": stats.by_pattern.keys() <= {"whole", "below one", *_MISSING_PATTERNS},
        }
        found = (name for name, accepted in is_accepted.items() if accepted and name in stats.by_pattern)
        return () if self.is_stored_as_text else tuple(found)

    @property
    def is_stored_as_text(self) -> bool:
        return self.stats.source_types <= {"string", "text"}

    def first_outside(self, patterns: Iterable[str]) -> ValueExample | None:
        """Return an example of the values that have none of these patterns, with their total count."""
        accepted = (*patterns, *_MISSING_PATTERNS)
        others = [example for pattern, example in self.stats.by_pattern.items() if pattern not in accepted]
        return others[0]._replace(total=sum(example.total for example in others)) if others else None

    def reject_value(self, example: ValueExample, expected: str, *settings: str) -> InferredType:
        """Leave the column as text because this value is not what was `expected`, such as "a number"."""
        more = f", nor are {example.total - 1:,} more" if example.total > 2 else ""
        # A value with a digit may be a real figure, which `null` would drop from every sum.
        as_null = [] if any(map(str.isdigit, example.value)) else [f"null = [{toml_string(example.value)}]"]
        hint = self.request.setting_hint(*as_null, *settings, self._types_setting("text"))
        return self.keep_as_text(f"{example} is not {expected}{more}", f"correct the value, or {hint}")

    def keep_as_text(self, cause: str, hint: str, ambiguous: bool = False) -> InferredType:
        """Leave the column as text and record why, or raise an error if the settings declare another type."""
        column = f"Column {quote_value(self.name)} of {self.request.table_id}"
        if self.declared_type:
            raise DmError(f"{column} cannot be read as `{self.declared_type}`: {cause}.", hint=hint)
        state = "cannot be read:" if ambiguous else "is text, because"
        return _TEXT._replace(ambiguity=Ambiguity(f"{column} {state} {cause}. {hint[0].upper()}{hint[1:]}.", ambiguous))

    def types_hint(self, *types: str) -> str:
        """Return a hint that tells the user to declare the column as one of these types."""
        return self.request.setting_hint(*map(self._types_setting, types))

    def _types_setting(self, kind: str) -> str:
        return f'types = {{ {toml_key(self.name)} = "{kind}" }}'


def infer_type(column: ColumnEvidence) -> InferredType:
    """Return the type of a column: the declared one if its values fit, and otherwise the one that they suggest."""
    if formula := column.stats.unsafe.get("formula"):
        cause = f"the formula in {formula.location} has no saved value"
        return column.keep_as_text(cause, RECALCULATE_HINT, ambiguous=True)
    if column.declared_type == "text":
        return _TEXT
    if column.declared_type == "bool":
        misses = column.stats.declared.get("misses")
        return column.reject_value(misses, "true or false") if misses else _BOOLEAN
    if column.declared_type == "duration":
        return _infer_duration(column)
    if column.declared_type in ("int", "float", "decimal", "number"):
        return _infer_number(column)
    if column.date_format and (inferred := _infer_from_date_format(column, column.date_format)):
        return inferred
    return _infer_date(column) if column.declared_type else _infer_undeclared(column)


def _infer_undeclared(column: ColumnEvidence) -> InferredType:
    """Infer a type from the values alone. A column counts as dates or numbers if at least half of its values do."""
    stats, value_count = column.stats, column.value_count
    if not value_count and column.conventions.publishers:
        return _ALL_NULL
    if not value_count:
        return _TEXT if "marker" in stats.by_pattern or stats.source_types - {"cell"} else _ALL_NULL
    if 2 * stats.total("duration") >= value_count:
        return _infer_duration(column)
    if 2 * stats.total(*_DATE_CLASSES, "no such date") >= value_count:
        # 2010-11 and 2011-12 are more likely financial years than months.
        are_financial_years = stats.date_patterns == {"month"} and "calendar month" not in stats.traits
        return _TEXT if are_financial_years else _infer_date(column)
    if stats.total("short date") == value_count:
        example = stats.by_pattern["short date"]
        hint = column.request.setting_hint('date_format = "%d{0}%m{0}%y"'.format(example.value[2]))
        cause = f"{example} does not show which part is the year"
        return column.keep_as_text(cause, f"{hint}, or the order that is meant")
    if 2 * stats.total(*NUMBER_PATTERNS, *column.annotations) >= value_count:
        return _infer_number(column)
    return _BOOLEAN if stats.total("bool") == value_count and not column.is_stored_as_text else _TEXT


def _infer_duration(column: ColumnEvidence) -> InferredType:
    if outlier := column.first_outside(["duration"]):
        return column.reject_value(outlier, "a duration, such as 7:30")
    return InferredType(DURATION, convert_durations)


def _infer_from_date_format(column: ColumnEvidence, date_format: str) -> InferredType | None:
    """Apply the `date_format` setting. Return None if the column is not dates, or has dates in other formats."""
    fits, misses = column.stats.declared.get("fits"), column.stats.declared.get("misses")
    if fits and not misses:
        return _date_type(column, [(date_pattern(date_format), False)], "declared ")
    is_named = isinstance(column.request.settings.date_format, Mapping)
    mostly_fits = fits and 2 * fits.total >= column.value_count
    if misses and (is_named or mostly_fits) and not column.stats.total(*_DATE_CLASSES):
        return column.reject_value(misses, f"a date of the form `{date_format}`")
    return None


def _infer_date(column: ColumnEvidence) -> InferredType:
    stats, order = column.stats, _day_month_order(column)
    if outlier := column.first_outside(_DATE_CLASSES):
        return column.reject_value(outlier, "a date", "date_format")
    if order and (wrong := stats.by_pattern.get("month first" if order == "day first" else "day first")):
        return column.reject_value(wrong, f"a date with the {order}, as the others are", "date_format")
    if not order and (unclear := stats.by_pattern.get("any order")):
        separator = "/" if "/" in unclear.value else "-"
        year = "%Y" if re.match(r"\d+\D\d+\D\d{4}", unclear.value) else "%y"
        formats = (separator.join(parts) for parts in (("%d", "%m", year), ("%m", "%d", year)))
        cause = f"the order of day and month is ambiguous in {unclear} and in every other date"
        hint = column.request.setting_hint(*(f'date_format = "{each}"' for each in formats))
        return column.keep_as_text(cause, hint, ambiguous=True)
    names = [name for name in DATE_PATTERNS if name in stats.date_patterns] or ["iso"]
    swap = order == "month first"
    return _date_type(column, [(DATE_PATTERNS[name], swap and name.startswith("either")) for name in names])


def _day_month_order(column: ColumnEvidence) -> str | None:
    """Return "day first" or "month first", from the settings, the column or the rest of the table, in that order."""
    declared = (column.date_format or "").replace("%-", "%")
    if declared.startswith(("%d", "%m")):
        return "day first" if declared.startswith("%d") else "month first"
    if column.stats.total("day first", "month first"):
        return max("day first", "month first", key=column.stats.total)
    in_table = column.conventions.patterns & {"day first", "month first"}
    return next(iter(in_table)) if len(in_table) == 1 else None


def _date_type(column: ColumnEvidence, patterns: list[tuple[str, bool]], prefix: str = "") -> InferredType:
    """Choose between a date, a local timestamp and a UTC timestamp. `prefix` is "declared " for a `date_format`."""
    if unclear := column.stats.unsafe.get(f"{prefix}century"):
        # No year is suggested, as any would put some column's dates in the wrong century.
        hint = f"{column.request.setting_hint('earliest_year')} to the earliest year that its two-digit years can mean"
        return column.keep_as_text(f"the century of {unclear} is ambiguous", hint, ambiguous=True)
    has_time = column.declared_type == "time" or f"{prefix}timed" in column.stats.traits
    target = INSTANT if f"{prefix}zoned" in column.stats.traits else WALL_CLOCK if has_time else pa.date32()
    target = pa.date32() if column.declared_type == "date" else target
    timezone, earliest = column.request.timezone, column.request.settings.earliest_year
    convert = partial(convert_timestamps, patterns=patterns, target=target, timezone=timezone, earliest_year=earliest)
    return InferredType(target, convert, written_grain=_written_grain("".join(pattern for pattern, _ in patterns)))


def _written_grain(patterns: str) -> Grain | None:
    """Return the period that dates stand for, if their regular expressions have no day."""
    groups = set(re.findall(r"\?P<(\w+)>", patterns))
    if "day" in groups or "year" not in groups:
        return None
    return "month" if groups & {"month", "name"} else "year"


def _infer_number(column: ColumnEvidence) -> InferredType:
    stats, separator = column.stats, _decimal_separator(column)
    if not column.declared_type and _are_codes(column):
        return _TEXT
    if outlier := column.first_outside([*NUMBER_PATTERNS, *column.annotations]):
        return column.reject_value(outlier, "a number")
    if separator != "." and stats.sizes.get(("flagged", "."), NumberSize()).scale:
        return column.reject_value(stats.by_pattern["flagged"], "a number with a decimal comma", "decimal")
    if not column.declared_type and column.is_stored_as_text:
        cause = f"{next(iter(stats.units.values()))} is stored as text"
        return column.keep_as_text(cause, column.types_hint("number", "text"))
    if not column.declared_type and (code := stats.by_pattern.get("code")):
        return column.keep_as_text(f"{code} starts with a zero, as a code does", column.types_hint("number", "text"))
    if wrong := stats.by_pattern.get("comma" if separator == "." else "point"):
        expected = "a number with a decimal point" if separator == "." else "a number with a decimal comma"
        return column.reject_value(wrong, expected, "decimal")
    units = {unit: example for unit, example in stats.units.items() if unit not in ("", "+") or "%" in stats.units}
    if len(units) > 1:
        first, second, *_ = units.values()
        hint = "split the column into an amount and a unit with `Extract`, and convert to one unit before adding"
        return column.keep_as_text(f"{first} and {second} are in different units", hint)
    if (extreme := stats.unsafe.get("range")) and column.declared_type != "float":
        hint = f"to round it to 0 or infinity, {column.types_hint('float')}"
        return column.keep_as_text(f"{extreme} is outside the range of a float", hint)
    if not separator:
        unclear = stats.by_pattern.get("point?") or stats.by_pattern["comma?"]
        cause = f"{unclear} may be a fraction or a number of thousands"
        return column.keep_as_text(cause, column.request.setting_hint('decimal = ","', 'decimal = "."'), ambiguous=True)
    percent = "%" in units
    if not (target := _number_type(column, separator, percent, is_money=bool(units) and not percent)):
        example = stats.by_pattern.get("point") or next(iter(stats.by_pattern.values()))
        cause = f"its values, such as {example}, do not all fit `{column.declared_type or 'int'}`"
        return column.keep_as_text(cause, column.types_hint("float", "text"))
    convert = partial(convert_numbers, separator=separator, percent=percent, target=target)
    annotations, has_brackets = column.annotations, "genesis" in column.conventions.publishers
    if annotations or (has_brackets and "brackets" in stats.traits):
        return InferredType(target, lambda values: convert(without_annotations(values, annotations, has_brackets)))
    return InferredType(target, convert)


def _are_codes(column: ColumnEvidence) -> bool:
    """Return whether the values are telephone numbers, or zero-padded codes of one width, which sort well as text."""
    sizes = column.stats.sizes
    padded = sizes.get(("code", "."))
    return "+" in column.stats.units or bool(padded and all(size.digits <= padded.digits for size in sizes.values()))


def _decimal_separator(column: ColumnEvidence) -> str | None:
    """Return the column's decimal separator, or None if it is ambiguous, as in `1.234`."""
    stats, (patterns, delimiters, _) = column.stats, column.conventions
    in_table = patterns & {"point", "comma"}
    if column.request.settings.decimal:
        return column.request.settings.decimal
    if stats.total("point", "comma") or not stats.total("point?", "comma?"):
        return "," if stats.total("comma") > stats.total("point") else "."
    if stats.total("point?") and stats.total("comma?"):
        return None
    if in_table == {"point"} or stats.source_types & {"number", "exact"}:
        return "."
    if delimiters == {","}:
        return None if in_table else "."
    if in_table:
        return "," if in_table == {"comma"} else None
    return "." if stats.total("point?") and ";" not in delimiters else None


def _number_type(column: ColumnEvidence, separator: str, percent: bool, is_money: bool) -> pa.DataType | None:
    """Return the narrowest type that holds the numbers, or None if they do not fit the type that is required."""
    stats, declared = column.stats, column.declared_type
    sizes = (stats.sizes.get((pattern, separator)) or stats.sizes.get((pattern, ".")) for pattern in stats.by_pattern)
    size = reduce(NumberSize.merged, filter(None, sizes), NumberSize())
    scale = size.scale + 2 * percent
    fits = size.digits + scale <= MAX_DIGITS and not size.scientific
    if declared == "float":
        return pa.float64()
    if not size.fractional and not percent and declared != "decimal":
        return pa.int64() if not size.exceeds_int64 else pa.decimal128(MAX_DIGITS, 0) if fits else None
    must_be_exact = is_money or stats.source_types == {"exact"} or declared == "decimal"
    if fits and (must_be_exact or scale <= MAX_SCALE or size.exceeds_int64) and declared != "int":
        return pa.decimal128(18 if size.digits + scale <= 18 else MAX_DIGITS, scale)
    return None if declared in ("int", "decimal") else pa.float64()
