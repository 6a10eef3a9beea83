"""From a column's survey to its type, or to the reason why it stays text."""

from __future__ import annotations

import pyarrow as pa

from dmgen.formats.arrays import from_numpy, matches, to_mask
from dmgen.formats.cells.case import TEXT, Case, Verdict
from dmgen.formats.cells.date_verdict import DATE_FORMS, date_verdict, formatted_verdict
from dmgen.formats.cells.number_verdict import number_verdict
from dmgen.formats.cells.numbers import NUMBER_FORMS
from dmgen.formats.cells.survey import YES

_BOOLS = Verdict(pa.bool_(), lambda values: from_numpy(matches(values, YES), to_mask(values.is_valid())))
_NOTHING = Verdict(pa.null(), lambda values: pa.nulls(len(values)))


def decide(case: Case) -> Verdict:
    if case.declared_type == "text":
        return TEXT
    if case.declared_type == "bool":
        misses = case.stats.declared.get("misses")
        return case.reject_value(misses, "true or false") if misses else _BOOLS
    if case.declared_type in ("int", "float", "decimal", "number"):
        return number_verdict(case)
    if case.date_format and (verdict := formatted_verdict(case, case.date_format)):
        return verdict
    return date_verdict(case) if case.declared_type else _inferred(case)


def _inferred(case: Case) -> Verdict:
    survey, present = case.stats, case.value_count
    if not present:
        return TEXT if "marker" in survey.by_pattern or survey.source_types - {"cell"} else _NOTHING
    if 2 * survey.total(*DATE_FORMS, "no such date") >= present:
        # 2010-11 and 2011-12 are more likely financial years than months.
        return (
            TEXT if survey.date_patterns == {"month"} and "calendar month" not in survey.traits else date_verdict(case)
        )
    if survey.total("short date") == present:
        example = survey.by_pattern["short date"]
        cure = case.request.setting_hint('date_format = "%d{0}%m{0}%y"'.format(example.value[2]))
        return case.keep_as_text(
            f"{example} does not show which part is the year", f"{cure}, or the order that is meant"
        )
    if 2 * survey.total(*NUMBER_FORMS) >= present:
        return number_verdict(case)
    return _BOOLS if survey.total("bool") == present and not case.is_stored_as_text else TEXT
