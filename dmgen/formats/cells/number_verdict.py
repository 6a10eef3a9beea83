"""The type of a column that looks like numbers."""

from __future__ import annotations

from functools import partial, reduce

import pyarrow as pa

from dmgen.formats.cells.case import TEXT, ColumnEvidence, InferredType
from dmgen.formats.cells.numbers import MAX_SCALE, NUMBER_PATTERNS, NumberSize, convert_numbers
from dmgen.plan.types import MAX_DIGITS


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
