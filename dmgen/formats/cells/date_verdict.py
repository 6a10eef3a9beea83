"""The type of a column that looks like dates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from dmgen.formats.cells.case import ColumnEvidence, InferredType
from dmgen.formats.cells.dates import INSTANT, WALL_CLOCK, convert_timestamps
from dmgen.formats.cells.spellings import DATE_PATTERNS, date_pattern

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
