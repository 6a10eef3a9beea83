"""Functions that stack, pivot and explode tables, and fill the gaps in a series."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.language import limits
from dmgen.language.evaluation import spans
from dmgen.language.evaluation.argument import Argument, unify
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.comparisons import is_in, make_comparable
from dmgen.language.evaluation.default_range import require_span_within_default_range, require_within_default_range
from dmgen.language.evaluation.values import Column, InputValue, Range, Scalar, SpanValue, describe_type
from dmgen.library.grouping import group_by
from dmgen.library.presets import BEFORE_DATA_COLUMN
from dmgen.library.tables import named_columns, one_column
from dmgen.plan import exprs, nodes, steps
from dmgen.plan.calendar_order import sorted_by_calendar, with_calendar_order
from dmgen.plan.checks.iso_weeks import require_matching_year
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.nodes import ONE_ROW, Apply, Expr, Literal, Measure, Plan, Ref, Uses
from dmgen.plan.pivot_columns import pivot_columns, with_pivot_columns_of
from dmgen.plan.types import DATE, INT, NULL, TEXT, Field, Type, common_type, fineness, list_of, matching_names
from dmgen.plan.value_format import as_text

FUNCTIONS = FunctionGroup("Tables")


@FUNCTIONS.add("Union", usage="a, b, ...")
def union(call: Call, first: Argument, *others: Argument) -> Plan:
    """The rows of each table in turn, stacked by column name. A column that one lacks is null in its rows.

    Union(games |> Take(2), games |> Bottom(2, by = :score))
    """
    types: dict[str, Type] = {}
    tables = []
    for argument in (item for each in (first, *others) for item in each.items()):
        table = argument.table()
        unmatched = [name for name in types if name not in table.refs]
        new_names = (name for name in table.refs if name not in types)
        renames = {name: matches[0] for name in new_names if (matches := matching_names(name, unmatched))}
        table = steps.rename(table, renames) if len(set(renames.values())) == len(renames) else table
        for name, type_ in table.fields:
            earlier = types.get(name, NULL)
            ambiguity = type_.ambiguity or earlier.ambiguity
            if (shared := common_type(earlier, type_)) is None:
                clash = f"`{name}` is {describe_type(type_)} here, but {describe_type(earlier)} in the table before."
                raise argument.error(ambiguity.message if ambiguity else clash)
            types[name] = shared
        tables.append(table)
    if not tables:
        raise first.error("`Union` needs at least one table.")
    fields = [Field(*field) for field in types.items()]
    return nodes.Union(tuple(steps.conform(table, fields) for table in tables), tuple(fields))


@FUNCTIONS.add("Pivot", named=True, usage="table, :key, ..., columns = :a, values = aggregate")
def pivot(call: Call, table: Argument, *keys: Argument, columns: Argument, values: Argument) -> Plan:
    """A row for each key, and a column for each value of `columns`, in sorted order. `values` is an aggregate, or a
    column that has one row for each cell. With no keys given, they are the columns that neither uses. Each page,
    and each state of the inputs, shows the columns that its rows produce.

        games |> Pivot(:genome, columns = :difficulty, values = Count())
    """
    plan = table.table()
    heading = columns.non_constant(call.row_scope(plan))
    cell = values.per_row(call.row_scope(plan, groups=True))
    is_aggregate = bool(cell.uses & Uses.AGGREGATE)
    unused = {name: ref for name, ref in plan.refs.items() if name not in exprs.column_names(heading, cell)}
    result_columns: dict[str, Expr] = named_columns(call.row_scope(plan), keys) if keys else dict(unused)
    require_matching_year(plan, [*result_columns.values(), heading])
    require_distinct_keys([*result_columns.values(), heading])
    headings = steps.summarise(plan, {"heading": heading}, {})
    found = call.fetch_in_any_state(headings, columns.span, limits.PIVOT_COLUMNS + 1)
    if len(found) > limits.PIVOT_COLUMNS:
        raise columns.error(f"This would make more than the limit of {limits.PIVOT_COLUMNS:,} columns.")
    if heading.type.date_readings:
        found = [(value,) for value in sorted_by_calendar((value for (value,) in found), heading.type)]
    if not is_aggregate:
        plan = nodes.RequireUnique(plan, (*result_columns.values(), heading), nulls_match=True, span=values.span)
        cell = Measure("first", (cell,), cell.type)
    value_by_name: dict[str, Expr] = {}
    for (value,) in found:
        name = steps.unused_name("null" if value is None else as_text(value, heading.type), result_columns, "_")
        value_by_name[name] = Literal(value, heading.type)
        result_columns[name] = steps.only_where(cell, exprs.predicate("eq", heading, value_by_name[name]))
    if not result_columns:
        raise call.error("There are no rows, so this would make no columns.", "give `Pivot` a key")
    if not (headings.parameters and found):
        return group_by(plan, result_columns)
    key = headings.refs["heading"]
    names = [(exprs.predicate("eq", key, value), exprs.text(name)) for name, value in value_by_name.items()]
    present = steps.select(headings, {"name": exprs.case(names, Literal(None, TEXT))})
    return nodes.Pivoted(group_by(plan, result_columns), frozenset(value_by_name), present)


@FUNCTIONS.add("Unpivot", usage="table, :a, :b, ..., keep =, name =, value =")
def unpivot(
    call: Call,
    table: Argument,
    *columns: Argument,
    keep: Argument | None = None,
    name: Argument | None = None,
    value: Argument | None = None,
) -> Plan:
    """A row for each of these columns of each row, with the column's name in `name` and its cell in `value`. The
    arguments `name` and `value` rename those two. `keep = [:a, :b]` lists the columns that stay, and then all others
    become rows unless some are named.

        games |> Select(:ship, :score, :level) |> Unpivot(:score, :level, name = "measure")
    """
    plan = table.table()
    names = list(dict.fromkeys(each for column in columns for each in column.column_names(plan)))
    kept = keep.column_names(plan) if keep else [each for each in plan.refs if each not in names]
    if keep and not columns:
        # A placeholder stands for a column of rows that the viewer may not see.
        names = [each for each in plan.refs if each not in kept and not steps.is_placeholder(plan, each)]
    if not names:
        hint = "write `Unpivot(table, :a, :b)`, or list only the columns that stay: `keep = [:id]`"
        raise call.error("`Unpivot` needs the columns to turn into rows.", hint)
    if keep and (both := [each for each in names if each in kept]):
        raise keep.error(f"`{both[0]}` cannot both stay and become rows.")
    cells = _stacked_cells(columns[0] if columns else keep or table, plan, names)
    others: dict[str, Expr] = {each: ref for each, ref in plan.refs.items() if each in kept}
    label, content = name.string() if name else "name", value.string() if value else "value"
    if len({*others, label, content}) < len(others) + 2:
        raise call.error("This would give two columns the same name.", 'write `name = "..."` or `value = "..."`')
    which = Ref(steps.hidden_name("column", plan.refs), TEXT)
    branches = [(exprs.predicate("eq", which, exprs.text(each)), cell) for each, cell in zip(names, cells, strict=True)]
    exploded = nodes.Explode(plan, which.name, Literal(names, list_of(TEXT)))
    cell = exprs.case(branches[:-1], cells[-1]).with_(detail=exprs.EVERY_BRANCH) if len(cells) > 1 else cells[0]
    rows = steps.select(exploded, others | {label: which, content: cell})
    pivot = None if columns else pivot_columns(plan)
    return steps.where(rows, pivot.has_column(rows.refs[label])) if pivot else rows


def _stacked_cells(argument: Argument, table: Plan, names: Sequence[str]) -> list[Expr]:
    """Return these columns in one type. An error points at `argument`."""
    cells = [argument.with_value(Scalar(table.refs[each], table)) for each in names]
    typed = [ref for each in names if (ref := table.refs[each]).type != NULL]
    for other in typed[1:]:
        first = typed[0]
        if common_type(first.type, other.type) is None and not (first.type.ambiguity or other.type.ambiguity):
            clash = f"`{first.name}` is {describe_type(first.type)} and `{other.name}` is {describe_type(other.type)}"
            hint = "list one of them in `keep`, or convert or `Drop` it first"
            raise argument.error(f"The columns that become rows must be of one type, but {clash}.", hint)
    return unify(cells)[0]


@FUNCTIONS.add("Explode", named=True, usage="table, :list or name = list")
def explode(call: Call, table: Argument, *column: Argument) -> Plan:
    """A row for each item of a list. A row whose list is empty or null gives none.

    games |> Explode(word = Split(:epitaph, " "))
    """
    if len(column) != 1:
        raise call.error("`Explode` takes one list.", "write `Explode(table, :tags)`")
    plan = table.table()
    name, items = column[0].named_per_row(call.row_scope(plan), "list")
    exploded = nodes.Explode(plan, steps.hidden_name("item", plan.refs), items)
    return steps.select(exploded, {**plan.refs, name: exploded.refs[exploded.name]})


@FUNCTIONS.add("Complete")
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
    span, a `DateRange` or a span such as `Previous(when)`. A period that such a span only touches counts too. An added
    row has `fill` (0 by default) in each column that can hold it, and null in the rest.

        games |> Group(month = Month(:played), games = Count()) |> Complete(:month, over = @2017)
    """
    plan = table.table()
    axis = plan.refs[one_column(column, plan)]
    column.per_row(call.row_scope(plan), "temporal", "int")
    if axis.type == NULL:
        plan = steps.derive(plan, {axis.name: exprs.cast(axis, _empty_axis_type(over))})
        axis = plan.refs[axis.name]
    if axis.type.is_temporal and not axis.type.grain:
        raise column.error("Instants have no gaps to fill.", "group them into periods first, as with `Day(...)`")
    groups = {name: plan.refs[name] for name in per.column_names(plan)} if per else {}
    if per and axis.name in groups:
        raise per.error("`per` cannot be the column that is completed.")
    step = exprs.period_length(axis.type.grain) if axis.type.grain else exprs.integer(1)
    first, last = _bounds(plan, axis, over)
    stop = exprs.period_end(last) if axis.type.grain else Apply("add", (last, step), INT)
    series = Apply("series", (first, stop, step), list_of(axis.type))
    wanted: Plan = nodes.Explode(steps.summarise(plan, groups, {}) if groups else ONE_ROW, axis.name, series)
    if over and spans.is_span(over.value):
        wanted = steps.where(wanted, _is_touched(wanted, axis, over))
        wanted = _within_data_at_all(wanted, axis, over)
    present, cells = steps.with_disjoint_names(plan, wanted)
    is_present = exprs.all_of(exprs.predicate("eq", wanted.refs[name], cells[name]) for name in (*groups, axis.name))
    filler = fill.single() if fill else exprs.integer(0)
    filled = {
        name: shared
        for name, type_ in plan.fields
        if name != axis.name and name not in groups and (shared := common_type(type_, filler.type))
    }
    added = steps.derive(nodes.Join(wanted, present, "anti", is_present), dict.fromkeys(filled, filler))
    fields = tuple(Field(name, filled.get(name, type_)) for name, type_ in plan.fields)
    whole = nodes.Union((steps.conform(plan, fields), steps.conform(added, fields)), fields)
    return nodes.Sort(
        with_pivot_columns_of(plan, whole), with_calendar_order((key, False) for key in (*groups.values(), axis))
    )


def _is_touched(table: Plan, axis: Ref, over: Argument) -> Expr:
    """Test whether the chosen span covers any part of a period or a whole number."""
    span = spans.span_of(over)
    is_input = isinstance(over.value, InputValue)
    grain, step = axis.type.grain, span.type.grain
    crosses_steps = grain and (fineness(grain) < fineness(step) or grain == "week" != step)
    if is_input and not (crosses_steps and span.type.is_temporal):
        return is_in(over.with_value(Scalar(axis, table)), over)
    ends = spans.chosen_ends(span)
    is_inside = _is_between(axis, *_first_and_last(ends, axis.type))
    # At All there are no ends. An input then covers everything, and a span that is derived from it nothing.
    return exprs.any_of([exprs.is_null(ends[0]), is_inside]) if is_input else is_inside


def _is_between(axis: Ref, first: Expr, last: Expr) -> Expr:
    return exprs.all_of([exprs.predicate("ge", axis, first), exprs.predicate("le", axis, last)])


def _within_data_at_all(periods: Plan, axis: Ref, over: Argument) -> Plan:
    """At All, drop the periods outside the data, which a `DateRange` has only for the sake of its presets."""
    value = over.value
    if isinstance(value, InputValue) and value.input.kind == "Presets" and value.span_column:
        is_all = exprs.is_null(spans.chosen_ends(spans.span_of(over))[0])
        is_inside = _is_between(axis, *_extent(value.span_column, axis.type))
        return steps.where(periods, exprs.any_of([exprs.predicate("not", is_all), is_inside]))
    if not (isinstance(value, InputValue) and value.input.kind == "DateRange" and value.input.presets):
        return periods
    parameter = value.input.parameter
    with_data = steps.where(parameter.options, exprs.predicate("not", parameter.options.refs[BEFORE_DATA_COLUMN]))
    oldest = steps.aggregate_of(with_data, exprs.min_and_max(with_data.refs["start"])[0])
    has_begun = exprs.predicate("ge", axis, _at_grain(oldest, axis.type))
    return steps.where(periods, exprs.any_of([exprs.predicate("not", nodes.IsAll(parameter)), has_begun]))


def _empty_axis_type(over: Argument | None) -> Type:
    """Return the type to assume for a column that has no values."""
    value = over and over.value
    if isinstance(value, SpanValue):
        return INT if value.type.is_number else DATE
    bound = value.start if isinstance(value, Range) else value.span_column if isinstance(value, InputValue) else value
    return INT if isinstance(bound, Scalar | Column) and bound.expr.type.is_number else DATE


def _bounds(table: Plan, axis: Ref, over: Argument | None) -> tuple[Expr, Expr]:
    """Return the first and the last value that the completed series must have."""
    value = over and over.value
    if over and isinstance(value, Range | Scalar):
        kind = "temporal" if axis.type.is_temporal else "int"
        if isinstance(value, Range):
            start, stop = (end.single(kind) for end in over.range_ends())
        else:
            start = over.single("temporal")
            if not start.type.grain or kind != "temporal":
                raise over.type_error("a period or a range")
            stop = exprs.period_end(start)
        if axis.type.is_temporal:
            require_within_default_range(over.with_value(Scalar(axis, table)), "ge", over.with_value(Scalar(start)))
        return _at_grain(start, axis.type), _last_before(stop, axis.type)
    if over and isinstance(value, SpanValue):
        column, bounds = over.with_value(Scalar(axis, table)), spans.outer_bounds(value)
        make_comparable(column, axis, over, bounds[0])
        require_span_within_default_range(column, over, bounds)
        return _first_and_last(bounds, axis.type)
    source = Column(table, axis, axis.name)
    if over and isinstance(value, InputValue):
        if value.input.kind not in ("DateRange", "Range", "Presets"):
            raise over.error("`over` needs an input that chooses a span.")
        if value.input.kind == "DateRange" and axis.type.is_temporal:
            span = spans.span_of(over)
            # The options are public, so periods that are made from them need no consent where the page computes them.
            if fineness(axis.type.grain) <= fineness(span.type.grain):
                return _first_and_last(spans.outer_bounds(span), axis.type)
        source = value.span_column or source
        if value.input.kind == "Presets" and axis.type.is_temporal:
            data_first, data_last = _extent(source, axis.type)
            preset_first, preset_last = _first_and_last(spans.preset_bounds(value.input), axis.type)
            first = Apply("least", (data_first, preset_first), axis.type)
            return first, Apply("greatest", (data_last, preset_last), axis.type)
    elif over:
        source = over.column()
        over.with_value(source).expr("temporal" if axis.type.is_temporal else "int")
    return _extent(source, axis.type)


def _extent(column: Column, type_: Type) -> tuple[Expr, Expr]:
    """Return the first and the last period or whole number that a column has."""
    low, high = (steps.aggregate_of(column.table, end) for end in exprs.min_and_max(column.expr))
    return _at_grain(low, type_), _at_grain(high, type_)


def _first_and_last(ends: Sequence[Expr], type_: Type) -> tuple[Expr, Expr]:
    """Return the first and the last period that a span touches, or the first and the last whole number in it."""
    start, end = (Apply("ceil", (each,), INT) if each.type.is_number and each.type != INT else each for each in ends)
    return _at_grain(start, type_), _last_before(end, type_)


def _at_grain(value: Expr, type_: Type) -> Expr:
    return exprs.truncate(value, type_.grain) if type_.grain else exprs.cast(value, INT)


def _last_before(stop: Expr, type_: Type) -> Expr:
    if not type_.grain:
        return Apply("subtract", (stop, exprs.integer(1)), INT)
    return exprs.truncate(exprs.shift_by(stop, exprs.ONE_MICROSECOND, back=True), type_.grain)
