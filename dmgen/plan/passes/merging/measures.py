"""For each aggregate that can be merged: the statistics to publish, how Vega adds them up, and the last step."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from dmgen.plan.exprs import cast, column_names, integer
from dmgen.plan.nodes import Apply, Expr, Measure
from dmgen.plan.passes.merging.vega_expressions import CannotMerge, VegaExpr
from dmgen.plan.types import FLOAT, INT

VegaTransform = dict[str, Any]

_MEASURE_LABELS = {"count_distinct": "CountDistinct", "stddev": "StdDev"}
# Sets apart the names in a listing. Rows that have no name leave empty places, which are then closed up.
_SEPARATOR = r"\u001f"


class MeasureMerger:
    """Merges the measures of the rows that agree on the fields `groups`. `field` gives a new field's name."""

    def __init__(self, groups: list[str], field: Callable[[], str]) -> None:
        self._groups = groups
        self._field = field
        self._before: list[VegaTransform] = []
        self._merges: list[tuple[str, str, str]] = []

    def transforms(self, kind: str, *also: tuple[str, str, str]) -> list[VegaTransform]:
        return [*self._before, _aggregate_transform(kind, self._groups, [*self._merges, *also])]

    def merge(self, measure: Measure, statistics: dict[str, Expr], row: str) -> VegaExpr:
        """Add what the measure needs to `statistics`. `row` is how an expression reaches the merged fields."""

        def statistic(value: Expr) -> str:
            # The build's report lists the field by this name.
            words = re.findall(r"[A-Za-z0-9]+", " ".join([measure_label(measure), *sorted(column_names(measure))]))
            statistics[name := "_".join([*words[:6], self._field()])] = value
            return name

        def merged(op: str, field: str) -> str:
            self._merges.append((op, field, name := self._field()))
            return f"{row}.{name}"

        def total(part: Measure) -> VegaExpr:
            # Decimals are added as whole numbers, which binary arithmetic keeps exact.
            unit = 10**part.type.scale
            whole = Apply("round", (Apply("multiply", (part, integer(unit)), part.type),), INT, 0) if unit > 1 else part
            field = statistic(whole)
            return VegaExpr(f"(({merged('sum', field)} || 0) / {unit})", lambda totals: totals[field] / unit)

        values = measure.args[0].type if measure.args else INT
        if measure.op in ("count", "sum"):
            return total(measure)
        if measure.op == "mean":
            amount, count = total(measure.with_(op="sum", type=values)), total(measure.with_(op="count", type=INT))
            return VegaExpr(f"({count.code} ? {amount.code} / {count.code} : null)", amount.bound)
        if measure.op in ("min", "max") and (values.is_number or values.is_temporal):
            extreme = merged(measure.op, field := statistic(measure))
            return VegaExpr(f"(isValid({extreme}) ? {extreme} : null)", lambda totals: totals[field])
        if measure.op == "stddev":
            size = measure.with_(op="count", type=INT)
            rows, mean, spread = map(statistic, (size, cast(measure.with_(op="mean"), FLOAT), measure))
            squares, all_rows = merged("sum", self._centred_squares(rows, mean, spread)), merged("sum", rows)
            return VegaExpr(f"({all_rows} > 1 ? sqrt({squares} / ({all_rows} - 1)) : null)")
        if measure.op == "listing":
            names = f"join(pluck({merged('values', field := statistic(measure))}, '{field}'), '{_SEPARATOR}')"
            closed = f"replace({names}, regexp('^{_SEPARATOR}+|{_SEPARATOR}+$', 'g'), '')"
            return VegaExpr(f"replace({closed}, regexp('{_SEPARATOR}+', 'g'), ', ')")
        name = measure_label(measure) + (f" of {values}" if measure.op in ("min", "max") else "")
        raise CannotMerge(f"`{name}`")

    def _centred_squares(self, count: str, mean: str, spread: str) -> str:
        """Each part's squares about the mean of all the chosen parts."""
        amount, amounts, counts, squares = (self._field() for _ in range(4))
        offset = f"(datum.{mean} - datum.{amounts} / datum.{counts})"
        own = f"pow(datum.{spread} || 0, 2) * (datum.{count} - 1) + datum.{count} * pow({offset}, 2)"
        self._before += [
            formula(amount, f"datum.{count} ? datum.{count} * datum.{mean} : 0"),
            _aggregate_transform("joinaggregate", self._groups, [("sum", amount, amounts), ("sum", count, counts)]),
            formula(squares, f"datum.{count} ? {own} : 0"),
        ]
        return squares


def measure_label(measure: Measure) -> str:
    is_median = measure.op == "quantile" and measure.detail == 0.5
    return "Median" if is_median else _MEASURE_LABELS.get(measure.op, measure.op.title())


def formula(field: str, code: str) -> VegaTransform:
    return {"type": "formula", "as": field, "expr": code}


def _aggregate_transform(kind: str, groups: list[str], merges: list[tuple[str, str, str]]) -> VegaTransform:
    ops, fields, names = map(list, zip(*merges, strict=True))
    return {"type": kind, "groupby": groups, "ops": ops, "fields": fields, "as": names}
