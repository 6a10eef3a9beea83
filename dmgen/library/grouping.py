"""Functions that give a row for each group."""

from __future__ import annotations

from collections.abc import Mapping

from dmgen.errors import DmError
from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Column, Table
from dmgen.library.tables import named_columns
from dmgen.plan import steps
from dmgen.plan.calendar_order import in_calendar_order
from dmgen.plan.checks.conversions import with_guarded_measures
from dmgen.plan.checks.iso_weeks import require_matching_year
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.exprs import COUNT
from dmgen.plan.nodes import Expr, Measure, Plan, Ref, Sort, Uses

FUNCTIONS = FunctionGroup("Tables")


@FUNCTIONS.add("Group", named=True, usage="table, :key, name = aggregate, ...")
def group(call: Call, table: Argument, *columns: Argument) -> Plan:
    """A row for each key, sorted by key. The arguments with no aggregate are the keys.

    games |> Group(:genome, month = Month(:played), games = Count(), best = Max(:score))
    """
    plan = table.table()
    return group_by(plan, named_columns(call.row_scope(plan, groups=True), columns))


@FUNCTIONS.add("Distinct", named=True, usage="column or table, :a, ...")
def distinct(call: Call, table: Argument, *columns: Argument) -> Plan:
    """Each value, or each combination of values, with its `count`: the most common first, then by value.

    Distinct(games:epitaph)
    """
    plan, keys = _keys(call, table, columns)
    keys = {steps.unused_name("value", keys, "_") if name == "count" else name: key for name, key in keys.items()}
    counted = in_calendar_order(steps.summarise(plan, keys, {"count": COUNT}), keys)
    return Sort(counted, ((counted.refs["count"], True),))


@FUNCTIONS.add("Unique", named=True, usage="column or table, :a, ...")
def unique(call: Call, table: Argument, *columns: Argument) -> Column | Plan:
    """The distinct values of a column, sorted. Given a table, its distinct rows, or combinations of some columns.

    Unique(games:genome)
    """
    plan, keys = _keys(call, table, columns)
    values = in_calendar_order(steps.summarise(plan, keys, {}), keys)
    [name, *others] = keys
    return values if others else Column(values, values.refs[name], name)


def group_by(table: Plan, columns: Mapping[str, Expr]) -> Plan:
    """Group a table by those of the `columns` that have no aggregate, and return them all in their order."""
    keys = {name: expr for name, expr in columns.items() if not expr.uses & Uses.AGGREGATE}
    results = {name: expr for name, expr in columns.items() if name not in keys}
    for name, expr in results.items():
        if ungrouped := _ungrouped_column(expr, set(keys.values())):
            column = column_reference(ungrouped.name)
            hint = f"aggregate it, as in `Sum({column})`, or make it a key; `Derive` puts an aggregate beside each row"
            raise DmError(f"`{name}` uses `{column}`, which has many values in a group.", hint=hint)
    require_matching_year(table, keys.values())
    require_distinct_keys(keys.values())
    results = {name: with_guarded_measures(expr) for name, expr in results.items()}
    return steps.keep_columns(in_calendar_order(steps.summarise(table, keys, results), keys), columns)


def _ungrouped_column(expr: Expr, keys: set[Expr]) -> Ref | None:
    if expr in keys or isinstance(expr, Measure):
        return None
    found = (_ungrouped_column(operand, keys) for operand in expr.operands)
    return expr if isinstance(expr, Ref) else next(filter(None, found), None)


def _keys(call: Call, table: Argument, columns: tuple[Argument, ...]) -> tuple[Plan, dict[str, Expr]]:
    if columns:
        plan = table.table()
        keys = named_columns(call.row_scope(plan), columns)
    elif isinstance(table.value, Table):
        plan, keys = table.table(), dict(table.table().refs)
    else:
        column = table.column()
        plan, keys = column.table, {column.name: column.expr}
    require_matching_year(plan, keys.values())
    require_distinct_keys(keys.values())
    return plan, keys
