"""The type of a column that looks like numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.arrays import from_numpy, matches, to_mask
from dmgen.formats.inference.chunk import ValueExample
from dmgen.formats.inference.column_stats import TRUE_PATTERN, ColumnStats
from dmgen.formats.inference.dates import DATE_PATTERNS, INSTANT, WALL_CLOCK, convert_timestamps, date_pattern
from dmgen.formats.inference.numbers import MAX_SCALE, NUMBER_PATTERNS, NumberSize, convert_numbers
from dmgen.formats.request import ReadRequest, quote_value, toml_key, toml_string
from dmgen.plan.types import MAX_DIGITS, Ambiguity

# MERGED: All that bears on one column's type, and the ways in which it can be found wanting.


_MISSING_PATTERNS = ("blank", "marker")


class InferredType(NamedTuple):
    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] | None = None
    ambiguity: Ambiguity | None = None


TEXT = InferredType(pa.string())


class TableConventions(NamedTuple):
    """What the whole table shows of its writer's ways, for a column that does not show it itself."""

    patterns: frozenset[str]
    delimiters: frozenset[str]


@dataclass(frozen=True)
class ColumnEvidence:
    name: str
    stats: ColumnStats
    conventions: TableConventions
    request: ReadRequest
    # From the settings `types` and `date_format`.
    declared_type: str | None
    date_format: str | None

    @property
    def value_count(self) -> int:
        return self.stats.total(*self.stats.by_pattern) - self.stats.total(*_MISSING_PATTERNS)

    @property
    def is_stored_as_text(self) -> bool:
        return self.stats.source_types <= {"string", "text"}

    def first_outside(self, forms: Iterable[str]) -> ValueExample | None:
        others = [
            example for form, example in self.stats.by_pattern.items() if form not in (*forms, *_MISSING_PATTERNS)
        ]
        return others[0]._replace(total=sum(example.total for example in others)) if others else None

    def reject_value(self, example: ValueExample, wanted: str, *settings: str) -> InferredType:
        more = f", nor are {example.total - 1:,} more" if example.total > 2 else ""
        # A value with a digit may be a real figure, which `null` would drop from every sum.
        as_null = [] if any(map(str.isdigit, example.value)) else [f"null = [{toml_string(example.value)}]"]
        cure = self.request.setting_hint(*as_null, *settings, self.types_setting("text"))
        return self.keep_as_text(f"{example} is not {wanted}{more}", f"correct the value, or {cure}")

    def keep_as_text(self, cause: str, cure: str, ambiguous: bool = False) -> InferredType:
        """The column stays text, unless it was declared to be something else."""
        column = f"Column {quote_value(self.name)} of {self.request.table_id}"
        if self.declared_type:
            raise DmError(f"{column} cannot be read as `{self.declared_type}`: {cause}.", hint=cure)
        state = "cannot be read:" if ambiguous else "is text, because"
        return TEXT._replace(ambiguity=Ambiguity(f"{column} {state} {cause}. {cure[0].upper()}{cure[1:]}.", ambiguous))

    def types_setting(self, kind: str) -> str:
        return f'types = {{ {toml_key(self.name)} = "{kind}" }}'


# MERGED: The type of a column that looks like dates.


_DATE_CLASSES = ("date", "any order", "day first", "month first")


def _infer_from_date_format(case: ColumnEvidence, date_format: str) -> InferredType | None:
    """None where the column has nothing to do with its table's `date_format`, or has dates of other spellings."""
    fits, misses = case.stats.declared.get("fits"), case.stats.declared.get("misses")
    if fits and not misses:
        return _date_type(case, [(date_pattern(date_format), False)], "declared ")
    meant = isinstance(case.request.settings.date_format, Mapping) or (fits and 2 * fits.total >= case.value_count)
    if misses and meant and not case.stats.total(*_DATE_CLASSES):
        return case.reject_value(misses, f"a date of the form `{date_format}`")
    return None


def _infer_date(case: ColumnEvidence) -> InferredType:
    survey, order = case.stats, _day_month_order(case)
    if stray := case.first_outside(_DATE_CLASSES):
        return case.reject_value(stray, "a date", "date_format")
    if order and (wrong := survey.by_pattern.get("month first" if order == "day first" else "day first")):
        return case.reject_value(wrong, f"a date with the {order}, as the others are", "date_format")
    if not order and (unsure := survey.by_pattern.get("any order")):
        sign = "/" if "/" in unsure.value else "-"
        year = "%Y" if re.match(r"\d+\D\d+\D\d{4}", unsure.value) else "%y"
        ways = (sign.join(parts) for parts in (("%d", "%m", year), ("%m", "%d", year)))
        cause = f"the order of day and month is ambiguous in {unsure} and in every other date"
        return case.keep_as_text(
            cause, case.request.setting_hint(*(f'date_format = "{way}"' for way in ways)), ambiguous=True
        )
    names = [name for name in DATE_PATTERNS if name in survey.date_patterns] or ["iso"]
    return _date_type(
        case, [(DATE_PATTERNS[name], name.startswith("either") and order == "month first") for name in names]
    )


def _day_month_order(case: ColumnEvidence) -> str | None:
    declared = (case.date_format or "").replace("%-", "%")
    if declared.startswith(("%d", "%m")):
        return "day first" if declared.startswith("%d") else "month first"
    if case.stats.total("day first", "month first"):
        return max("day first", "month first", key=case.stats.total)
    shown = case.conventions.patterns & {"day first", "month first"}
    return next(iter(shown)) if len(shown) == 1 else None


def _date_type(case: ColumnEvidence, spellings: list[tuple[str, bool]], prefix: str = "") -> InferredType:
    if unsure := case.stats.unsafe.get(f"{prefix}century"):
        # No year is suggested, as any would put some column's dates in the wrong century.
        hint = f"{case.request.setting_hint('earliest_year')} to the earliest year that its two-digit years can mean"
        return case.keep_as_text(f"the century of {unsure} is ambiguous", hint, ambiguous=True)
    timed = case.declared_type == "time" or (f"{prefix}timed" in case.stats.traits and case.declared_type != "date")
    target = INSTANT if f"{prefix}zoned" in case.stats.traits else WALL_CLOCK if timed else pa.date32()
    target = pa.date32() if case.declared_type == "date" else target
    timezone, earliest = case.request.timezone, case.request.settings.earliest_year
    convert = partial(convert_timestamps, spellings=spellings, target=target, timezone=timezone, earliest_year=earliest)
    return InferredType(target, convert)


def _infer_number(case: ColumnEvidence) -> InferredType:
    survey, point, cure = case.stats, _decimal_separator(case), case.request.setting_hint
    if not case.declared_type and _are_codes(case):
        return TEXT
    if stray := case.first_outside(NUMBER_PATTERNS):
        return case.reject_value(stray, "a number")
    if not case.declared_type and (
        code := next(iter(survey.units.values())) if case.is_stored_as_text else survey.by_pattern.get("code")
    ):
        cause = "is stored as text" if case.is_stored_as_text else "starts with a zero, as a code does"
        return case.keep_as_text(f"{code} {cause}", cure(case.types_setting("number"), case.types_setting("text")))
    if wrong := survey.by_pattern.get("comma" if point == "." else "point"):
        return case.reject_value(wrong, f"a number with a decimal {'point' if point == '.' else 'comma'}", "decimal")
    units = {unit: example for unit, example in survey.units.items() if unit not in ("", "+") or "%" in survey.units}
    if len(units) > 1:
        first, second, *_ = units.values()
        hint = "split the column into an amount and a unit with `Extract`, and convert to one unit before adding"
        return case.keep_as_text(f"{first} and {second} are in different units", hint)
    if (extreme := survey.unsafe.get("range")) and case.declared_type != "float":
        hint = f"to round it to 0 or infinity, {cure(case.types_setting('float'))}"
        return case.keep_as_text(f"{extreme} is outside the range of a float", hint)
    if not point:
        unsure = survey.by_pattern.get("point?") or survey.by_pattern["comma?"]
        cause = f"{unsure} may be a fraction or a number of thousands"
        return case.keep_as_text(cause, cure('decimal = ","', 'decimal = "."'), ambiguous=True)
    percent = "%" in units
    if not (target := _number_type(case, point, percent, is_money=bool(units) and not percent)):
        example = survey.by_pattern.get("point") or next(iter(survey.by_pattern.values()))
        cause = f"its values, such as {example}, do not all fit `{case.declared_type or 'int'}`"
        return case.keep_as_text(cause, cure(case.types_setting("float"), case.types_setting("text")))
    return InferredType(target, partial(convert_numbers, point=point, percent=percent, target=target))


def _are_codes(case: ColumnEvidence) -> bool:
    """Telephone numbers, or digits that are padded with zeros to one width, which sort well as text."""
    sizes = case.stats.sizes
    padded = sizes.get(("code", "."))
    return "+" in case.stats.units or bool(padded and all(size.digits <= padded.digits for size in sizes.values()))


def _decimal_separator(case: ColumnEvidence) -> str | None:
    survey, (forms, delimiters) = case.stats, case.conventions
    shown = forms & {"point", "comma"}
    if case.request.settings.decimal:
        return case.request.settings.decimal
    if survey.total("point", "comma") or not survey.total("point?", "comma?"):
        return "," if survey.total("comma") > survey.total("point") else "."
    if survey.total("point?") and survey.total("comma?"):
        return None
    if shown == {"point"} or survey.source_types & {"number", "exact"}:
        return "."
    if delimiters == {","}:
        return None if shown else "."
    if shown:
        return "," if shown == {"comma"} else None
    return "." if survey.total("point?") and ";" not in delimiters else None


def _number_type(case: ColumnEvidence, point: str, percent: bool, is_money: bool) -> pa.DataType | None:
    survey, declared = case.stats, case.declared_type
    sizes = (survey.sizes.get((form, point)) or survey.sizes.get((form, ".")) for form in survey.by_pattern)
    size = reduce(NumberSize.merged, filter(None, sizes), NumberSize())
    scale = size.scale + 2 * percent
    fits = size.digits + scale <= MAX_DIGITS and not size.scientific
    if declared == "float":
        return pa.float64()
    if not size.fractional and not percent and declared != "decimal":
        return pa.int64() if not size.exceeds_int64 else pa.decimal128(MAX_DIGITS, 0) if fits else None
    exact = (
        scale <= MAX_SCALE
        or size.exceeds_int64
        or is_money
        or survey.source_types == {"exact"}
        or declared == "decimal"
    )
    if fits and exact and declared != "int":
        return pa.decimal128(18 if size.digits + scale <= 18 else MAX_DIGITS, scale)
    return None if declared in ("int", "decimal") else pa.float64()


# MERGED: From a column's survey to its type, or to the reason why it stays text.


_BOOLEAN = InferredType(
    pa.bool_(), lambda values: from_numpy(matches(values, TRUE_PATTERN), to_mask(values.is_valid()))
)
_ALL_NULL = InferredType(pa.null(), lambda values: pa.nulls(len(values)))


def infer_type(case: ColumnEvidence) -> InferredType:
    if case.declared_type == "text":
        return TEXT
    if case.declared_type == "bool":
        misses = case.stats.declared.get("misses")
        return case.reject_value(misses, "true or false") if misses else _BOOLEAN
    if case.declared_type in ("int", "float", "decimal", "number"):
        return _infer_number(case)
    if case.date_format and (verdict := _infer_from_date_format(case, case.date_format)):
        return verdict
    return _infer_date(case) if case.declared_type else _infer_undeclared(case)


def _infer_undeclared(case: ColumnEvidence) -> InferredType:
    survey, present = case.stats, case.value_count
    if not present:
        return TEXT if "marker" in survey.by_pattern or survey.source_types - {"cell"} else _ALL_NULL
    if 2 * survey.total(*_DATE_CLASSES, "no such date") >= present:
        # 2010-11 and 2011-12 are more likely financial years than months.
        return (
            TEXT if survey.date_patterns == {"month"} and "calendar month" not in survey.traits else _infer_date(case)
        )
    if survey.total("short date") == present:
        example = survey.by_pattern["short date"]
        cure = case.request.setting_hint('date_format = "%d{0}%m{0}%y"'.format(example.value[2]))
        return case.keep_as_text(
            f"{example} does not show which part is the year", f"{cure}, or the order that is meant"
        )
    if 2 * survey.total(*NUMBER_PATTERNS) >= present:
        return _infer_number(case)
    return _BOOLEAN if survey.total("bool") == present and not case.is_stored_as_text else TEXT
