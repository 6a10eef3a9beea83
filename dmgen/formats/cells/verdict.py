"""From a column's survey to its type, or to the reason why it stays text."""

from __future__ import annotations

import pyarrow as pa

from dmgen.formats.arrays import from_numpy, matches, to_mask
from dmgen.formats.cells.case import TEXT, ColumnEvidence, InferredType
from dmgen.formats.cells.date_verdict import _DATE_CLASSES, _infer_date, _infer_from_date_format
from dmgen.formats.cells.number_verdict import _infer_number
from dmgen.formats.cells.numbers import NUMBER_PATTERNS
from dmgen.formats.cells.survey import TRUE_PATTERN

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
