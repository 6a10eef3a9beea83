"""Defines how each aggregate is merged: the statistics to publish, how Vega combines them, and the final formula."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from dmgen.plan.exprs import cast, column_names, integer
from dmgen.plan.nodes import Apply, Expr, Measure
from dmgen.plan.passes.merging.vega_expressions import CannotMerge, VegaExpr
from dmgen.plan.types import FLOAT, INT

VegaTransform = dict[str, Any]
# A Vega aggregate operation, the field that it reads, and the field that it writes.
_Merge = tuple[str, str, str]

_MEASURE_LABELS = {"count_distinct": "CountDistinct", "stddev": "StdDev"}
# Separates the names in a listing. Rows that have no name leave repeated separators, which are then collapsed.
_SEPARATOR = r"\u001f"


class MeasureMerger:
    """Merges the measures of the partial rows that agree on the fields `groups`."""

    def __init__(self, groups: list[str], new_field: Callable[[], str]) -> None:
        self._groups = groups
        self._new_field = new_field
        self._preparation: list[VegaTransform] = []
        self._merges: list[_Merge] = []

    def transforms(self, kind: str, *extra: _Merge) -> list[VegaTransform]:
        """Return the transforms for the merges so far and the `extra` ones. `kind` is Vega's transform type."""
        return [*self._preparation, _aggregate_transform(kind, self._groups, [*self._merges, *extra])]

    def merge(self, measure: Measure, statistics: dict[str, Expr], row: str) -> VegaExpr:
        """Return the merged value, and add its partial aggregates to `statistics`. `row` is the path to its fields."""

        def statistic(value: Expr) -> str:
            # The build's report lists the field by this name.
            words = re.findall(r"[A-Za-z0-9]+", " ".join([measure_label(measure), *sorted(column_names(measure))]))
            statistics[name := "_".join([*words[:6], self._new_field()])] = value
            return name

        def merged(op: str, field: str) -> str:
            self._merges.append((op, field, name := self._new_field()))
            return f"{row}.{name}"

        def total(part: Measure) -> VegaExpr:
            # Decimals are summed as whole numbers, which floating-point arithmetic keeps exact.
            unit = 10**part.type.scale
            whole = Apply("round", (Apply("multiply", (part, integer(unit)), part.type),), INT, 0) if unit > 1 else part
            field = statistic(whole)
            return VegaExpr(f"(({merged('sum', field)} || 0) / {unit})", lambda totals: totals[field] / unit)

        value_type = measure.args[0].type if measure.args else INT
        if measure.op in ("count", "sum"):
            return total(measure)
        if measure.op == "mean":
            amount, count = total(measure.with_(op="sum", type=value_type)), total(measure.with_(op="count", type=INT))
            return VegaExpr(f"({count.code} ? {amount.code} / {count.code} : null)", amount.bound)
        if measure.op in ("min", "max") and (value_type.is_number or value_type.is_temporal):
            extreme = merged(measure.op, field := statistic(measure))
            return VegaExpr(f"(isValid({extreme}) ? {extreme} : null)", lambda totals: totals[field])
        if measure.op == "stddev":
            size = measure.with_(op="count", type=INT)
            rows, mean, stddev = map(statistic, (size, cast(measure.with_(op="mean"), FLOAT), measure))
            squares, all_rows = merged("sum", self._centred_squares(rows, mean, stddev)), merged("sum", rows)
            return VegaExpr(f"({all_rows} > 1 ? sqrt({squares} / ({all_rows} - 1)) : null)")
        if measure.op == "listing":
            names = f"join(pluck({merged('values', field := statistic(measure))}, '{field}'), '{_SEPARATOR}')"
            trimmed = f"replace({names}, regexp('^{_SEPARATOR}+|{_SEPARATOR}+$', 'g'), '')"
            return VegaExpr(f"replace({trimmed}, regexp('{_SEPARATOR}+', 'g'), ', ')")
        name = measure_label(measure) + (f" of {value_type}" if measure.op in ("min", "max") else "")
        raise CannotMerge(f"`{name}`")

    def _centred_squares(self, count: str, mean: str, stddev: str) -> str:
        """Return a field with each part's sum of squared deviations from the mean of all the chosen parts."""
        amount, amounts, counts, squares = (self._new_field() for _ in range(4))
        offset = f"(datum.{mean} - datum.{amounts} / datum.{counts})"
        of_part = f"pow(datum.{stddev} || 0, 2) * (datum.{count} - 1) + datum.{count} * pow({offset}, 2)"
        self._preparation += [
            formula(amount, f"datum.{count} ? datum.{count} * datum.{mean} : 0"),
            _aggregate_transform("joinaggregate", self._groups, [("sum", amount, amounts), ("sum", count, counts)]),
            formula(squares, f"datum.{count} ? {of_part} : 0"),
        ]
        return squares


def measure_label(measure: Measure) -> str:
    """Return the name of the function that a user writes for this measure."""
    is_median = measure.op == "quantile" and measure.detail == 0.5
    return "Median" if is_median else _MEASURE_LABELS.get(measure.op, measure.op.title())


def formula(field: str, code: str) -> VegaTransform:
    return {"type": "formula", "as": field, "expr": code}


def _aggregate_transform(kind: str, groups: list[str], merges: list[_Merge]) -> VegaTransform:
    ops, fields, names = map(list, zip(*merges, strict=True))
    return {"type": kind, "groupby": groups, "ops": ops, "fields": fields, "as": names}
