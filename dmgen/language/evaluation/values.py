"""What expressions evaluate to."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from dmgen.errors import Span
from dmgen.language.document import Block, Input
from dmgen.plan.nodes import Expr, Plan
from dmgen.plan.steps import cell, keep_columns, select
from dmgen.plan.types import Type


class Scalar(NamedTuple):
    """One value or, with `rows`, one for each row or group of the table that a call is working on."""

    expr: Expr
    rows: Plan | None = None
    # What to call a column made from it.
    name: str | None = None

    @property
    def table(self) -> Plan | None:
        """The same as `rows`, for code that takes a Scalar or a Column."""
        return self.rows


class Column(NamedTuple):
    """A whole column: `t:a`, or a computation on the columns of one table."""

    table: Plan
    expr: Expr
    name: str

    @property
    def plan(self) -> Plan:
        return select(self.table, {self.name: self.expr})


class Table(NamedTuple):
    plan: Plan


class Row(NamedTuple):
    cells: Mapping[str, Value]
    # The same cells as a table of at most one row.
    plan: Plan


class Range(NamedTuple):
    start: Scalar | Column
    stop: Scalar | Column


class ListValue(NamedTuple):
    """A list as it was written. Its items keep their own types, and need not be scalars."""

    items: tuple[Value, ...]
    spans: tuple[Span, ...] = ()


class TextWithTables(NamedTuple):
    """A text with a table or a column in its braces. `Sql` takes those as tables."""

    parts: tuple[str | tuple[Span, Value], ...]


class Descending(NamedTuple):
    value: Value


class InputValue(NamedTuple):
    """An input. It chooses rows through `in`, unless it stands for a `plain` value."""

    input: Input
    plain: Scalar | None = None
    # The column that it chooses a span of.
    span_column: Column | None = None


class Visualization(NamedTuple):
    blocks: tuple[Block, ...]


class GridField(NamedTuple):
    """The result of `Field(...)`: the name of a grid's column, and how to display it."""

    name: str
    style: dict[str, Any]


class Function(ABC):
    """A function as a value: a `Builtin` or a `UserFunction`."""

    @abstractmethod
    def help_text(self) -> str:
        """Return what the console prints for the function's name."""


Value = (
    Scalar
    | Column
    | Table
    | Row
    | Range
    | ListValue
    | TextWithTables
    | Descending
    | InputValue
    | Visualization
    | GridField
    | Function
)

_TYPE_DESCRIPTIONS = {
    "null": "null",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
    "text": "text",
}
_VALUE_DESCRIPTIONS: dict[type, str] = {
    Column: "a whole column",
    Table: "a table",
    Row: "a row",
    Range: "a range",
    ListValue: "a list",
    TextWithTables: "a text with a table in it",
    Descending: "a sort direction",
    Visualization: "a visualization",
    GridField: "a Field",
}


def row_value(row: Plan) -> Row:
    """Return the Row for a table of at most one row."""
    return Row({name: Scalar(cell(keep_columns(row, [name])), None, name) for name in row.refs}, row)


def table_or_column(original: Value, plan: Plan) -> Value:
    """Some of a column's rows are still a column."""
    return Column(plan, plan.refs[original.name], original.name) if isinstance(original, Column) else Table(plan)


def describe_type(type_: Type) -> str:
    return _TYPE_DESCRIPTIONS.get(type_.kind, f"a {type_}")


def describe_value(value: Value) -> str:
    if isinstance(value, Function):
        return "a function"
    if isinstance(value, InputValue):
        return f"a {value.input.kind.replace('Presets', 'DateRange')}"
    return describe_type(value.expr.type) if isinstance(value, Scalar) else _VALUE_DESCRIPTIONS[type(value)]
