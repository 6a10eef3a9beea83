"""Makes the parameter and the variable of a `for` loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from dmgen.language import limits
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.values import ListValue, Row, Scalar, Table, Value
from dmgen.plan import nodes, steps
from dmgen.plan.checks.disclosure import reads_data
from dmgen.plan.exprs import COUNT, ROW_NUMBER, joined_tests, predicate
from dmgen.plan.nodes import Expr, Parameter, Picked, Plan, Uses
from dmgen.plan.passes.remove_input import without_filters
from dmgen.plan.tree import Node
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
    if values.call.host.is_enumerable(rows) or (length := _max_length(rows, values)) > limits.LOOP_ITERATIONS:
        return None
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


def _max_length(rows: Plan, values: Argument) -> int:
    """Return a number of rows that the table exceeds in no state, or more than the limit if that is unknown."""
    longest = limits.LOOP_ITERATIONS + 1
    while isinstance(rows, _KEEPING_SOME_ROWS) and rows.input.parameters:
        longest = min(longest, rows.stop - rows.start) if isinstance(rows, nodes.Slice) else longest
        rows = rows.input
    host = values.call.host
    unlisted = host.inputs_beyond_enumeration(rows.parameters)
    unfiltered = reduce(without_filters, unlisted, rows)
    if not _is_longest_unfiltered(rows, frozenset(unlisted)) or not host.is_enumerable(unfiltered):
        return longest
    counts = values.call.fetch_in_any_state(steps.summarise(unfiltered, {}, {"rows": COUNT}), values.span)
    return min(longest, max((count for (count,) in counts), default=0))


def _is_longest_unfiltered(rows: Plan, inputs: frozenset[Parameter]) -> bool:
    """Whether the inputs only filter the rows that a table lists or groups, so that no state can make it longer."""

    def depends(part: Node) -> bool:
        return not part.parameters.isdisjoint(inputs)

    def only_filters(step: Plan) -> bool:
        if isinstance(step, nodes.Filter):
            # A test against a result of the filtered rows, such as their mean, may pass more rows in another state.
            return not any(depends(each) and reads_data(each) for each in joined_tests(step.condition))
        if isinstance(step, nodes.Aggregate | nodes.Slice | nodes.Join | nodes.RawSql):
            return False
        return not any(depends(each) or each.uses & Uses.WINDOW for each in step.children if isinstance(each, Expr))

    if isinstance(rows, nodes.Aggregate):
        if any(depends(key) for _, key in rows.keys):
            return False
        rows = rows.input
    return all(only_filters(step) for step in steps.lineage(rows) if depends(step))
