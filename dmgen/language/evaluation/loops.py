"""Makes the parameter and the variable of a `for` loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dmgen.language import limits
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.values import ListValue, Row, Scalar, Table, Value
from dmgen.plan import nodes, steps
from dmgen.plan.exprs import COUNT, ROW_NUMBER, TRUE, predicate
from dmgen.plan.nodes import Expr, Parameter, Picked, Plan
from dmgen.plan.passes.page.nodes import CannotEvaluate
from dmgen.plan.passes.page.normalize import Normalizer
from dmgen.plan.passes.page.pushdown import Pushdown
from dmgen.plan.types import INT, Field

_KEEPING_SOME_ROWS = nodes.Projection | nodes.Filter | nodes.Sort | nodes.Slice | nodes.PublishAll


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
    if (length := _max_length(rows, values)) is None or length > limits.LOOP_ITERATIONS:
        inputs = ", ".join(f"`{each.name}`" for each in values.call.host.inputs_beyond_enumeration(rows.parameters))
        message = f"For some choice of {inputs}, this loop may have over {limits.LOOP_ITERATIONS:,} iterations."
        raise values.error(message, "loop over the first rows, as in `Take(table, 20)`")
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


def _max_length(rows: Plan, values: Argument) -> int | None:
    """Return a number of rows that the table exceeds in no state, or None if none is known."""
    host = values.call.host
    longest = _longest_table(rows, Pushdown(frozenset(host.inputs_beyond_enumeration(rows.parameters))))
    lengths = []
    while isinstance(rows, _KEEPING_SOME_ROWS):
        lengths += [rows.stop - rows.start] if isinstance(rows, nodes.Slice) and not rows.per else []
        rows = rows.input
    if longest and host.is_enumerable(longest):
        counts = values.call.fetch_in_any_state(steps.summarise(longest, {}, {"rows": COUNT}), values.span)
        lengths.append(max((count for (count,) in counts), default=0))
    return min(lengths, default=None)


def _longest_table(rows: Plan, pushdown: Pushdown) -> Plan | None:
    """Return a table that no live input affects, and that has at least as many rows as this one in any state."""
    with suppress(CannotEvaluate):
        rows = Normalizer(pushdown).normalize(rows)
        while isinstance(rows, _KEEPING_SOME_ROWS) and pushdown.is_live(rows):
            rows = rows.input
        if pushdown.is_stored(rows):
            return pushdown.possible_rows(rows, rows.refs)
        if isinstance(rows, nodes.Aggregate) and pushdown.is_static(rows.input, *(key for _, key in rows.keys)):
            keys = pushdown.possible_rows(rows.input, dict(rows.keys) or {"key": TRUE})
            return steps.summarise(keys, keys.refs, {})
    return None
