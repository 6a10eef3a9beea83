"""Filling the gaps in a series."""

from __future__ import annotations

from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.language.default_range import require_within_default_range
from dmgen.language.membership import is_in
from dmgen.language.values import Column, InputValue, Range, Scalar
from dmgen.library.registry import builtin
from dmgen.library.tables import GROUP, one_column
from dmgen.plan import periods, steps
from dmgen.plan.exprs import all_of, cast, integer, predicate, truncate
from dmgen.plan.nodes import ONE_ROW, Apply, Explode, Expr, Join, Measure, Plan, Ref, Sort, Union
from dmgen.plan.pivot_columns import with_pivot_columns_of
from dmgen.plan.types import DATE, INT, NULL, Field, Type, common_type, list_of


@builtin("Complete", GROUP)
def complete(
    call: Call,
    table: Argument,
    column: Argument,
    *,
    over: Argument | None = None,
    per: Argument | None = None,
    fill: Argument | None = None,
) -> Plan:
    """The table with a row added for each missing period or whole number, sorted by `per` and then by the column. The
    gaps are those between the table's first and last value or, with `over`, those in a period, a range, a column's
    span or a `DateRange`. An added row has `fill` (0 by default) in each column that can hold it, and else null.

        games |> Group(month = Month(:played), games = Count()) |> Complete(:month, over = @2017)
    """
    plan = table.table()
    axis = plan.refs[one_column(column, plan)]
    column.per_row(call.row_scope(plan), "moment", "int")
    if axis.type == NULL:
        plan = steps.derive(plan, {axis.name: cast(axis, _empty_axis_type(over))})
        axis = plan.refs[axis.name]
    if axis.type.is_temporal and not axis.type.grain:
        raise column.error("Instants have no gaps to fill.", "group them into periods first, as with `Day(...)`")
    groups = {name: plan.refs[name] for name in per.column_names(plan)} if per else {}
    if per and axis.name in groups:
        raise per.error("`per` cannot be the column that is completed.")
    step = periods.period_length(axis.type.grain) if axis.type.grain else integer(1)
    first, last = _bounds(call, plan, axis, over)
    series = Apply("series", (first, _next_step(last), step), list_of(axis.type))
    wanted: Plan = Explode(steps.summarise(plan, groups, {}) if groups else ONE_ROW, axis.name, series)
    if over and isinstance(over.value, InputValue):
        wanted = steps.where(wanted, is_in(call, over.with_value(Scalar(axis, wanted)), over))
    present, cells = steps.with_disjoint_names(plan, wanted)
    is_present = all_of(predicate("eq", wanted.refs[name], cells[name]) for name in (*groups, axis.name))
    filler = fill.single() if fill else integer(0)
    filled = {
        name: shared
        for name, type_ in plan.fields
        if name != axis.name and name not in groups and (shared := common_type(type_, filler.type))
    }
    added = steps.derive(Join(wanted, present, "anti", is_present), dict.fromkeys(filled, filler))
    fields = tuple(Field(name, filled.get(name, type_)) for name, type_ in plan.fields)
    whole = Union((steps.conform(plan, fields), steps.conform(added, fields)), fields)
    return Sort(with_pivot_columns_of(plan, whole), tuple((key, False) for key in (*groups.values(), axis)))


def _empty_axis_type(over: Argument | None) -> Type:
    """What an empty column is taken to hold."""
    value = over and over.value
    bound = value.start if isinstance(value, Range) else value.span_column if isinstance(value, InputValue) else value
    return INT if isinstance(bound, Scalar | Column) and bound.expr.type.is_number else DATE


def _bounds(call: Call, table: Plan, axis: Ref, over: Argument | None) -> tuple[Expr, Expr]:
    """The first and the last value that the series must have."""
    value = over and over.value
    if over and isinstance(value, Range | Scalar):
        kind = "moment" if axis.type.is_temporal else "int"
        if isinstance(value, Range):
            start, stop = (over.with_value(bound).single(kind) for bound in value)
        else:
            start = over.single("moment")
            if not start.type.grain or kind != "moment":
                raise over.type_error("a period or a range")
            stop = periods.period_end(start)
        if axis.type.is_temporal:
            require_within_default_range(over.with_value(Scalar(axis, table)), "ge", over.with_value(Scalar(start)))
        return _at_grain(start, axis.type), _last_before(stop, axis.type)
    source = Column(table, axis, axis.name)
    if over and isinstance(value, InputValue):
        if value.input.kind not in ("DateRange", "Range", "Presets"):
            raise over.error("`over` needs an input that chooses a span.")
        source = value.span_column or source
    elif over:
        source = over.column()
        over.with_value(source).expr("moment" if axis.type.is_temporal else "int")
    least, most = (
        steps.aggregate_of(source.table, Measure(op, (source.expr,), source.expr.type)) for op in ("min", "max")
    )
    return _at_grain(least, axis.type), _at_grain(most, axis.type)


def _at_grain(value: Expr, type_: Type) -> Expr:
    return truncate(value, type_.grain) if type_.grain else cast(value, INT)


def _next_step(value: Expr) -> Expr:
    return periods.period_end(value) if value.type.grain else Apply("add", (value, integer(1)), INT)


def _last_before(stop: Expr, type_: Type) -> Expr:
    if not type_.grain:
        return Apply("subtract", (stop, integer(1)), INT)
    return truncate(periods.shift_by(stop, periods.ONE_MICROSECOND, back=True), type_.grain)
