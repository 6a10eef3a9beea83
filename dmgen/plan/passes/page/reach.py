"""Works out which rows some state of the inputs can select, so that a site need not hold the others."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from dmgen.plan import exprs, nodes, steps
from dmgen.plan.exprs import all_of, column_names, predicate, replace_subexpressions, subexpressions, substitute
from dmgen.plan.nodes import ONE_ROW, Aggregate, Apply, Cell, Expr, InTable, Measure, Parameter, Plan, Projection
from dmgen.plan.passes.page.nodes import FilteredRows

# The `detail` of a `case` that merges the values that no state tells apart. Its last operand is the original value.
CLAMPED = "clamped"


class _Comparison(NamedTuple):
    """A test of a static value against what the inputs choose."""

    op: str
    value: Expr
    # A static table of every value that the inputs can give the other side of the test.
    choices: Plan

    def extreme(self, op: str) -> Expr:
        [choice] = self.choices.refs.values()
        return steps.aggregate_of(self.choices, Measure(op, (choice,), choice.type))

    def may_be_equal(self) -> Expr:
        return exprs.any_of([exprs.is_null(self.value), InTable(self.value, self.choices)])


def reach_of(conditions: Iterable[Expr], live: frozenset[Parameter]) -> Expr:
    """Return a static condition that every row meets if any state selects it."""

    def bound(test: Expr, helpful_outcome: bool) -> Expr | None:
        if test.parameters.isdisjoint(live):
            return test
        return static_bound(test, live) if helpful_outcome else None

    return all_of(exprs.relax(each, bound) for each in conditions)


def static_bound(test: Expr, live: frozenset[Parameter]) -> Expr | None:
    """Return a static condition that follows from a comparison with the live inputs' choice, if one is known."""
    match test:
        case Apply(op="in_span", args=(value, _, _, earliest, latest)):
            bounds = [predicate("ge", value, earliest), predicate("lt", value, latest)]
            return all_of(each for each in bounds if each.parameters.isdisjoint(live))
    if not (comparison := _as_comparison(test, live)):
        return None
    op, value, _ = comparison
    if op == "eq":
        return comparison.may_be_equal()
    return predicate(op, value, comparison.extreme("max" if op in ("lt", "le") else "min"))


def with_clamped_operands(condition: Expr, live: frozenset[Parameter]) -> Expr:
    """Return an equivalent condition that does not tell apart the values beyond all that the inputs can choose.

    `:day >= when:start` selects the days after the last option too, but always all of them together. In the same way,
    `:name != chosen` treats alike all the names that are never chosen.
    """

    def replacement(test: Expr) -> Expr | None:
        if test.parameters.isdisjoint(live):
            return test
        match test:
            case Apply(op="in_span", args=(value, _, _, low, high)):
                pass
            case Apply(op="eq") if comparison := _as_comparison(test, live):
                return _with_masked_operand(test, comparison)
            case _ if comparison := _as_comparison(test, live):
                value, low, high = comparison.value, comparison.extreme("min"), comparison.extreme("max")
            case _:
                return None
        is_static = all(each.parameters.isdisjoint(live) for each in (value, low, high))
        if not is_static or not is_step(value) or not value.type == low.type == high.type:
            return test
        return test.map(lambda operand: _clamped(value, low, high) if operand == value else operand)

    # Where such a test stands alone, the rows beyond its bounds are left out altogether.
    is_bounded = isinstance(condition, Apply) and condition.op in ("in_span", "eq")
    return condition if is_bounded else replace_subexpressions(condition, replacement)


def is_step(value: Expr) -> bool:
    """Whether a value is a period or a bin, which many rows share."""
    if isinstance(value, Apply) and value.detail == CLAMPED:
        return is_step(value.args[-1])
    return bool(value.type.grain) or (isinstance(value, Apply) and value.op == "bin")


def _with_masked_operand(test: Expr, comparison: _Comparison) -> Expr:
    """Rewrite a test of equality so that it reads null in place of each value that can never be equal."""
    value, may_be_equal = comparison.value, comparison.may_be_equal()
    never_equal = (predicate("not", may_be_equal), nodes.Literal(None, value.type))
    masked = exprs.case([never_equal], value).with_(detail=CLAMPED)
    return all_of([may_be_equal, test.map(lambda operand: masked if operand == value else operand)])


def _clamped(value: Expr, low: Expr, high: Expr) -> Expr:
    if grain := value.type.grain:
        before, after = exprs.shift_by(low, exprs.period_length(grain), back=True), exprs.period_end(high)
    else:
        one = exprs.cast(exprs.integer(1), value.type)
        before, after = Apply("subtract", (low, one), value.type), Apply("add", (high, one), value.type)
    branches = [(predicate("lt", value, low), before), (predicate("gt", value, high), after)]
    return exprs.case(branches, value).with_(detail=CLAMPED)


def _as_comparison(test: Expr, live: frozenset[Parameter]) -> _Comparison | None:
    if not isinstance(test, Apply) or test.op not in exprs.MIRRORED_OPS:
        return None
    op, (value, chosen) = test.op, test.args
    if chosen.varies_by_row:
        op, value, chosen = exprs.MIRRORED_OPS[op], chosen, value
    subqueries = {each for each in subexpressions(chosen) if isinstance(each, Cell) and each.parameters & live}
    if len(subqueries) != 1 or chosen.varies_by_row or not value.varies_by_row or value.parameters & live:
        return None
    [subquery] = subqueries
    [column] = subquery.table.refs.values()
    of_column = replace_subexpressions(chosen, lambda part: column if part == subquery else None)
    tables = _possible_values(subquery.table, of_column, live)
    return (
        _Comparison(op, value, steps.union_of([*tables, _value_on_no_rows(of_column)], ["value"])) if tables else None
    )


def _possible_values(table: Plan, value: Expr, live: frozenset[Parameter]) -> list[Plan]:
    """Return static tables that hold all that a value over a table's rows can be, or none if that is unknown."""
    if not value.parameters.isdisjoint(live) or value.reads_other_rows:
        return []
    if table.parameters.isdisjoint(live):
        return [steps.select(table, {"value": value})]
    names = column_names(value)
    match table:
        case FilteredRows():
            return _possible_values(steps.where(table.source, reach_of(table.conditions, live)), value, live)
        case nodes.Filter() | nodes.Sort() | nodes.Slice():
            return _possible_values(table.input, value, live)
        case Projection():
            return _possible_values(table.input, substitute(value, dict(table.columns)), live)
        case Aggregate() if dict(table.keys).keys() >= set(names):
            return _possible_values(table.input, substitute(value, dict(table.keys)), live)
        case Aggregate() if len(names) == 1 and (measure := dict(table.measures)[names[0]]).op in ("min", "max"):
            # The least or the greatest value is that of one row, or null.
            tables = _possible_values(table.input, substitute(value, {names[0]: measure.args[0]}), live)
            return tables and [*tables, _value_on_no_rows(value)]
    return []


def _value_on_no_rows(value: Expr) -> Plan:
    return steps.select(ONE_ROW, {"value": exprs.on_nulls(value)})
