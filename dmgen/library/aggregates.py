"""Aggregate functions. Each gives a value per group in `Group`, a window in `Derive`, or one value for a column."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dmgen.language.evaluation import arithmetic
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import Column, ListValue, Range, Row, Scalar, Table, Value
from dmgen.plan import steps
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.exprs import FALSE, TRUE, all_of, is_not_null, is_null, predicate
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Plan, Ref, Scan, Uses, Window
from dmgen.plan.operators import AGGREGATES, AMOUNTS, AggregateOperator
from dmgen.plan.types import BOOL, FLOAT, TEXT

FUNCTIONS = FunctionGroup("Aggregates")
_SEVERAL_VALUES_HINTS = {
    "Min": "write `Least(a, b)` to compare values",
    "Max": "write `Greatest(a, b)` to compare values",
    "Any": "join conditions with `or`",
    "All": "join conditions with `and`",
    "Concat": 'it joins the rows of one column, as in `Concat(:a, separator = "; ")`; for one row, write "{:a} {:b}"',
}


class _Aggregate(NamedTuple):
    """An aggregate as a function: the name of its record in plan/operators.py, and how its arguments are written."""

    op: str
    usage: str = "values"
    # For `Any` and `All`: the value of the condition that one row is enough to decide by.
    seeks: bool | None = None

    @property
    def operator(self) -> AggregateOperator:
        return AGGREGATES[self.op]


class _Options(NamedTuple):
    where: Argument | None
    per: Argument | None
    order: Argument | None
    separator: str | None = None


def _add(name: str, aggregate: _Aggregate, description: str, example: str = "games:score") -> None:
    """Add an aggregate function. `example` holds the arguments of the call that the reference shows."""

    @FUNCTIONS.add(name, usage=f"{aggregate.usage}, where =", doc=f"{description}\n\n{name}({example})")
    def implementation(
        call: Call,
        *arguments: Argument,
        where: Argument | None = None,
        per: Argument | None = None,
        order: Argument | None = None,
    ) -> Value:
        return _evaluate(call, aggregate, list(arguments), _Options(where, per, order))


_add(
    "Count",
    _Aggregate("count", "nothing, table or values"),
    "The number of rows, or of values that are not null.",
    "games",
)
_add("CountDistinct", _Aggregate("count_distinct"), "The number of distinct values.", "games:ship")
_add("Sum", _Aggregate("sum"), "The total, which is 0 for no values.", "games:score, where = :level > 5")
_add("Mean", _Aggregate("mean"), "The average.")
_add("Min", _Aggregate("min"), "The smallest value.", "games:played")
_add("Max", _Aggregate("max"), "The largest value.")
_add("Median", _Aggregate("quantile"), "The middle value, or the mean of the middle two.")
_add(
    "Quantile",
    _Aggregate("quantile", "values, fraction"),
    "The value below which this fraction of the values lies, interpolated.",
    "games:score, 0.95",
)
_add("StdDev", _Aggregate("stddev"), "The sample standard deviation.")
_add("Corr", _Aggregate("corr", "a, b"), "Pearson's correlation.", "games:score, games:minutes")
_add("First", _Aggregate("first"), "The value in the first row, even if it is null.", "games:ship")
_add(
    "Last",
    _Aggregate("last"),
    "The value in the last row, even if it is null. As a window with an `order`, it is the last up to this row.",
    "games:ship, order = :played",
)
_add(
    "Any",
    _Aggregate("max", "condition", seeks=True),
    "Whether the condition holds in some row. It is false for no rows.",
    "games:level > 10",
)
_add(
    "All",
    _Aggregate("max", "condition", seeks=False),
    "Whether the condition holds in every row. It is true for no rows. An empty cell of a true-or-false column is "
    "skipped, but `:a > 0` is false where `:a` is null.",
    "games:score >= 0",
)


@FUNCTIONS.add("Concat", usage="values, separator =, where =, order =")
def concat(
    call: Call,
    *arguments: Argument,
    separator: Argument | None = None,
    where: Argument | None = None,
    per: Argument | None = None,
    order: Argument | None = None,
) -> Value:
    """The values as one text, in the order of their rows or in `order`, with `separator` (", " by default) between
    them. It skips nulls, and is null for no values. To name each value once, use `Unique` first.

        games |> Unique(:difficulty, :genome) |> Group(:difficulty, genomes = Concat(:genome))
    """
    options = _Options(where, per, order, separator.string() if separator else None)
    return _evaluate(call, _Aggregate("listing"), list(arguments), options)


@FUNCTIONS.add("ApproxQuantile")
def approx_quantile(call: Call, column: Argument, fraction: Argument) -> Expr:
    """`Quantile` of a whole column. For a table of over 10,000 rows, as `Table` gives it, it is read from the t-digest
    that is cached with the table, so it reads no rows. Its rank is then within half a percent of the one asked for.

        ApproxQuantile(games:score, 0.95)
    """
    whole = column.column()
    values = column.with_value(whole).expr("number")
    [quantile] = column_quantiles(call, whole.table, values, [_quantile_fraction(fraction)])
    return quantile if isinstance(quantile, Literal) else steps.aggregate_of(whole.table, quantile)


def _evaluate(call: Call, aggregate: _Aggregate, arguments: list[Argument], options: _Options) -> Value:
    usage = f"write `{call.name}({aggregate.usage})`"
    fraction = _quantile_fraction(arguments.pop()) if call.name == "Quantile" and len(arguments) > 1 else None
    if call.name == "Quantile" and fraction is None:
        raise call.error("`Quantile` needs a fraction.", "write `Quantile(:a, 0.95)`")
    whole, arguments = _whole_table(call, arguments)
    if len(arguments) != aggregate.operator.operand_count and (arguments or aggregate.op != "count"):
        raise call.error(
            f"`{call.name}` cannot take {len(arguments)} values.", _SEVERAL_VALUES_HINTS.get(call.name, usage)
        )
    outer = call.context.rows
    if whole and options.per and outer and outer.table == whole:
        whole = None
    if whole and outer and outer.groups:
        _reject_whole_table_in_group(call, outer, whole)
    hint = f"write `{call.name}(table:name)`, or use it in `Group`"
    rows = call.row_scope(whole) if whole else call.enclosing_rows(hint)
    if options.per and not rows.windows:
        hint = "`Group` with it as a further key, and use `per` in a `Derive` after that"
        raise options.per.error("`per` works only in `Derive`.", hint)
    detail = {"Median": 0.5, "Concat": options.separator}.get(call.name, fraction)
    measure = _measure(call, aggregate, arguments, options, rows, detail)
    names = [each.value.name for each in arguments if isinstance(each.value, Scalar | Column) and each.value.name]
    label = "count" if aggregate.op == "count" else "_".join([call.name.lower().removeprefix("count"), *names[:1]])
    return Scalar(steps.aggregate_of(whole, measure), None, label) if whole else Scalar(measure, rows.table, label)


def _whole_table(call: Call, arguments: list[Argument]) -> tuple[Plan | None, list[Argument]]:
    """Return the table to aggregate as a whole, if the arguments name one, and the arguments for its values."""
    if not arguments:
        return None, arguments
    first, *others = arguments
    value = first.value
    if isinstance(value, Table | Row) and (others or call.name == "Count"):
        rows = call.row_scope(first.table())
        return rows.table, [other.in_scope(rows) for other in others]
    is_list = isinstance(value, Scalar) and value.expr.type.item and not value.table
    if isinstance(value, Table | Column | ListValue | Range) or is_list:
        column = first.column()
        rows = call.row_scope(column.table)
        return column.table, [first.with_value(column), *(other.in_scope(rows) for other in others)]
    return None, arguments


def _reject_whole_table_in_group(call: Call, group: RowScope, whole: Plan) -> None:
    """Raise for `Sum(t:a)` inside `Group(t, ...)`, which looks as if it summed each group."""
    is_source = whole in steps.lineage(group.table)
    if is_source or group.table in steps.lineage(whole):
        plain = re.fullmatch(r"\w+\(\w+(:\w+)?\)", call.span.text) if is_source else None
        if plain and (plain[1] or call.name == "Count"):
            fix = f"write `{call.name}({plain[1] or ''})` to aggregate each group"
        else:
            fix = "to aggregate each group, write the columns without their table, and any filter as `where =`"
        message = f"Inside `{group.function}`, this aggregates the whole table, so it is the same for every group."
        raise call.error(message, f"{fix}; if you mean the whole table, define it first")


def _measure(
    call: Call, aggregate: _Aggregate, arguments: Sequence[Argument], options: _Options, rows: RowScope, detail: object
) -> Expr:
    def row_expr(argument: Argument, *kinds: str, ordered: bool = False) -> Expr:
        value = argument.per_row(rows, *kinds, ordered=ordered)
        if value.uses & Uses.AGGREGATE and not rows.windows:
            raise argument.error("An aggregate cannot be nested inside another.", "`Group` twice, one after the other")
        return value

    for argument in arguments:
        argument.in_scope(rows).reject_quoted_column()
    accepts = aggregate.operator.accepts if aggregate.seeks is None else ("bool",)
    values = tuple(row_expr(each, *accepts, ordered=aggregate.op in ("min", "max")) for each in arguments)
    if aggregate.op == "count_distinct":
        require_distinct_keys(values)
    if aggregate.op == "count" and values and values[0].type == BOOL and not isinstance(values[0], Ref):
        condition = arguments[0].span.text
        hint = f"write `{call.span.text.replace(condition, f'where = {condition}', 1)}`"
        if options.where:
            hint = "move it into the `where`, with `and`"
        elif isinstance(arguments[0].value, Column):
            hint = "write the table and then the condition, as in `Count(table, where = :a > 1)`"
        raise arguments[0].error("This would count the rows where the condition is false too.", hint)
    where = row_expr(options.where, "bool") if options.where else None
    order = options.order.sort_keys(rows) if options.order else ()
    by_position = aggregate.operator.reads_order
    if options.order and not (by_position or rows.windows):
        raise options.order.error(f"`order` changes nothing for `{call.name}` here.")

    if aggregate.seeks is not None:
        # With the test in `where`, a site stores no more than the answer for each group, even if an input is tested.
        where = all_of([where or TRUE, _has_value(values[0], aggregate.seeks)])

    def build(operands: tuple[Expr, ...]) -> Expr:
        type_ = aggregate.operator.result_type or operands[0].type
        if options.per or (order and rows.windows):
            per = options.per.keys(rows) if options.per else ()
            frame = "running" if order else "all"
            return Window(aggregate.op, operands, type_, per, order, where, frame, detail=detail)  # type: ignore[arg-type]
        return Measure(aggregate.op, operands, type_, where, order, detail)

    if aggregate.seeks is not None:
        return (is_not_null if aggregate.seeks else is_null)(build((TRUE,)))
    if aggregate.op == "listing" and values[0].type != TEXT:
        return build((Apply("to_text", values, TEXT),))
    return aggregate_amounts(build, values) if aggregate.operator.accepts == AMOUNTS else build(values)


def _has_value(condition: Expr, value: bool) -> Expr:
    """Return a test that a condition has this value, which null never has."""
    return condition if value else predicate("eq", condition, FALSE)


def aggregate_amounts(build: Callable[[tuple[Expr, ...]], Expr], values: tuple[Expr, ...]) -> Expr:
    """Apply `build` to numbers, or to durations as numbers of microseconds."""
    if values[0].type.kind == "duration":
        return arithmetic.from_microseconds(build((arithmetic.to_microseconds(values[0]),)))
    return build(values)


def _quantile_fraction(argument: Argument) -> float:
    fraction = argument.constant("number")
    if fraction is None or not 0 <= fraction <= 1:
        raise argument.error("A quantile's fraction lies between 0 and 1.", "write `0.95` for the 95th percentile")
    return float(fraction)


def column_quantiles(call: Call, table: Plan, values: Expr, fractions: Sequence[float]) -> list[Expr]:
    """Return quantiles as literals if the host can estimate them, and else as exact aggregates."""
    if isinstance(table, Scan) and isinstance(values, Ref):
        estimates = call.host.estimated_quantiles(table, values.name, fractions)
        if estimates:
            return [Literal(estimate, FLOAT) for estimate in estimates]
    return [Measure("quantile", (values,), FLOAT, detail=fraction) for fraction in fractions]
