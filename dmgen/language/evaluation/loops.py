"""Makes the parameter and the variable of a `for` loop."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from dmgen.language import limits
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.values import ListValue, Row, Scalar, Table, Value
from dmgen.plan import nodes, steps
from dmgen.plan.exprs import COUNT, ROW_NUMBER, TRUE, predicate
from dmgen.plan.nodes import Apply, Expr, Parameter, Picked, Plan
from dmgen.plan.passes.page.nodes import CannotEvaluate
from dmgen.plan.passes.page.normalize import Normalizer
from dmgen.plan.passes.page.pushdown import Pushdown
from dmgen.plan.types import INT, Field

_KEEPING_SOME_ROWS = nodes.Projection | nodes.Filter | nodes.Sort | nodes.Slice | nodes.RequireUnique | nodes.PublishAll


class NumberedLoop(NamedTuple):
    """A loop over 1, 2, 3 and so on. Its variable is the row with that number, if `has_row` says that there is one."""

    parameter: Parameter
    variable: Value
    has_row: Expr


def loop_parameter(name: str, values: Argument, nesting: int) -> tuple[Parameter, Value]:
    """Return the parameter of a loop, and the value of its variable.

    The body is evaluated only once, with the parameter for the variable, so that one query serves all iterations.
    """
    options = _rows_of(values)
    parameter = Parameter(name, "one", options, is_input=False, nesting=nesting)
    return parameter, _variable(
        name, values, {column: Picked(parameter, column, type_) for column, type_ in options.fields}
    )


def numbered_loop(name: str, values: Argument, nesting: int) -> NumberedLoop | None:
    """Return a loop whose rows the page computes, if they depend on inputs with too many states to enumerate."""
    rows = _rows_of(values)
    if values.call.host.is_enumerable(rows):
        return None
    length = _loop_length(rows, values)
    numbers = nodes.Values((Field("number", INT),), nodes.InlineRows((number,) for number in range(1, length + 1)))
    parameter = Parameter(name, "one", numbers, is_input=False, nesting=nesting)
    number, column = Picked(parameter, "number", INT), steps.hidden_name("number", rows.refs)
    numbered = steps.derive(rows, {column: ROW_NUMBER})
    row = steps.where(numbered, predicate("eq", numbered.refs[column], number))
    cells = {each: steps.cell(steps.keep_columns(row, [each])) for each in rows.refs}
    return NumberedLoop(
        parameter, _variable(name, values, cells), predicate("le", number, steps.aggregate_of(rows, COUNT))
    )


def unrolled_items(values: Value) -> Sequence[Value] | None:
    """Return the items of a list that no column could hold, such as tables or mixed periods, or else None."""
    if not isinstance(values, ListValue):
        return None
    types = {item.expr.type if isinstance(item, Scalar) else None for item in values.items}
    return values.items if len(types) != 1 or None in types else None


def _rows_of(values: Argument) -> Plan:
    return values.table() if isinstance(values.value, Table) else values.column().plan


def _variable(name: str, values: Argument, cells: Mapping[str, Expr]) -> Value:
    if isinstance(values.value, Table):
        return Row({column: Scalar(cell, None, column) for column, cell in cells.items()}, steps.one_row(cells))
    return Scalar(next(iter(cells.values())), None, name)


def _loop_length(rows: Plan, values: Argument) -> int:
    """Return the number of iterations that a page must have room for. Raise an error if it is unknown or too large."""
    inputs = values.call.host.inputs_beyond_enumeration(rows.parameters)
    names, pushdown = ", ".join(f"`{each.name}`" for each in inputs), Pushdown(frozenset(inputs))
    unknown = f"The build cannot tell how many iterations this loop has for each choice of {names}."
    hint = "loop over the first rows, as in `Take(table, 20)`"
    try:
        rows = Normalizer(pushdown).normalize(rows)
    except CannotEvaluate as obstacle:
        unknown, hint = f"This loop depends on {names}, and the page cannot evaluate {obstacle.what}.", obstacle.hint
    length = _max_length(rows, pushdown, values)
    if length > limits.LOOP_ITERATIONS:
        too_long = f"For some choice of {names}, this loop may have over {limits.LOOP_ITERATIONS:,} iterations."
        raise values.error(unknown if length == math.inf else too_long, hint)
    return int(length)


def _max_length(rows: Plan, pushdown: Pushdown, values: Argument) -> float:
    """Return a number of rows that the table exceeds in no state. It is infinite if none is known."""

    @cache
    def bound(table: Plan) -> float:
        if pushdown.is_stored(table):
            return count(pushdown.possible_rows(table, table.refs))
        match table:
            case nodes.Slice() if not table.per:
                return min(table.stop - table.start, bound(table.input))
            case nodes.Aggregate() if pushdown.is_static(table.input, *(key for _, key in table.keys)):
                keys = pushdown.possible_rows(table.input, dict(table.keys) or {"key": TRUE})
                return count(steps.summarise(keys, keys.refs, {}))
            case nodes.Union():
                return sum(map(bound, table.inputs))
            case nodes.Join() if steps.never_adds_rows(table):
                return bound(table.left)
            case nodes.Join():
                # A row of either side may also stand alone.
                return (bound(table.left) + 1) * (bound(table.right) + 1) - 1
            case nodes.Explode(input=source, items=Apply(op="list", args=items)) if source == nodes.ONE_ROW:
                return len(items)
        return bound(table.input) if isinstance(table, _KEEPING_SOME_ROWS) else math.inf

    def count(table: Plan) -> float:
        if not values.call.host.is_enumerable(table):
            return math.inf
        counts = values.call.fetch_in_any_state(steps.summarise(table, {}, {"rows": COUNT}), values.span)
        return int(max((number for (number,) in counts), default=0))

    return bound(rows)
