"""What the variable of a `for` stands for."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.language.argument import Argument
from dmgen.language.values import ListValue, Row, Scalar, Table, Value
from dmgen.plan.nodes import Parameter, Picked
from dmgen.plan.steps import one_row


def loop_parameter(name: str, values: Argument, nesting: int) -> tuple[Parameter, Value]:
    """The body is evaluated once, with a parameter for the variable, so one query serves every round."""
    options = values.table() if isinstance(values.value, Table) else values.column().plan
    parameter = Parameter(name, "one", options, is_input=False, nesting=nesting)
    cells = {column: Picked(parameter, column, type_) for column, type_ in options.fields}
    if isinstance(values.value, Table):
        return parameter, Row({column: Scalar(cell, None, column) for column, cell in cells.items()}, one_row(cells))
    return parameter, Scalar(cells[options.fields[0].name], None, name)


def unrolled_items(values: Value) -> Sequence[Value] | None:
    """The items of a written list that no column could hold: tables, say, or periods of several lengths."""
    if not isinstance(values, ListValue):
        return None
    types = {item.expr.type if isinstance(item, Scalar) else None for item in values.items}
    return values.items if len(types) != 1 or None in types else None
