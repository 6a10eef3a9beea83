"""Moves an expression below an aggregate that picks one row's value, so that `f(First(x))` becomes `First(f(x))`.

The engine can then compute an operation that the page declines, such as a regular expression.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from dmgen.plan.exprs import TRUE, all_of, column_names, is_not_null, substitute
from dmgen.plan.nodes import Aggregate, Apply, Expr, Literal, Measure, Plan, Ref
from dmgen.plan.passes.page.pushdown import PADDING, Pushdown
from dmgen.plan.steps import HIDDEN_PREFIX, derive
from dmgen.plan.types import BOOL


class PickedValues(Pushdown):
    """A `Pushdown` for which the results of `First`, `Last`, `Min` and `Max` are static too."""

    def push(self, table: Plan, columns: Mapping[str, Expr]) -> Plan:
        if not isinstance(table, Aggregate) or not (picks := self._picks(table, column_names(*columns.values()))):
            return super().push(table, columns)
        (name, expr), *others = columns.items()
        if others:
            return self.push(self.push(table, {name: expr}), dict(others))
        pick = next(iter(picks.values()))
        of_row = substitute(expr, dict(table.keys) | {column: each.args[0] for column, each in picks.items()})
        of_no_row = substitute(expr, {column: Literal(None, each.type) for column, each in picks.items()})
        has_row = Ref(f"{HIDDEN_PREFIX}picked {name}", BOOL)
        measures = {name: pick.with_(args=(of_row,), type=expr.type), has_row.name: _row_of(pick)}
        grouped = table.with_(measures=(*table.measures, *measures.items()))
        return derive(grouped, {name: Apply("case", (has_row, grouped.refs[name], of_no_row), expr.type, PADDING)})

    def _check_columns(self, table: Plan, names: frozenset[str]) -> bool:
        if not isinstance(table, Aggregate) or not (picks := self._picks(table, names)):
            return super()._check_columns(table, names)
        sources = dict(table.columns) | {name: pick.args[0] for name, pick in picks.items()}
        is_one_row = len({_row_of(pick) for pick in picks.values()}) == 1
        return is_one_row and self.is_static(table.input, *(sources[name] for name in names))

    def _picks(self, table: Aggregate, names: Collection[str]) -> dict[str, Measure]:
        """Return those of these columns that pick one row's value, each as a `First` or a `Last`."""
        picks = {}
        for name, measure in table.measures if self.is_live(table) else ():
            if name in names and measure.op in ("first", "last"):
                picks[name] = measure
            elif name in names and measure.op in ("min", "max"):
                [value] = measure.args
                has_value = all_of([measure.where or TRUE, is_not_null(value)])
                picks[name] = measure.with_(op="first", where=has_value, order=((value, measure.op == "max"),))
        return picks


def _row_of(pick: Measure) -> Measure:
    """Return a measure that is true if a row is picked. It is the same for all picks of that row."""
    return pick.with_(args=(TRUE,), type=BOOL)
