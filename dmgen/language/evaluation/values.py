"""The values that expressions evaluate to."""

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
    """One value or, if `table` is set, one for each row or group of the table that the enclosing call works on."""

    expr: Expr
    table: Plan | None = None
    # The default name of a column that is made from it.
    name: str | None = None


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
    """`start..stop`, which excludes `stop`."""

    start: Scalar | Column
    stop: Scalar | Column


class ListValue(NamedTuple):
    """A list literal. Its items keep their own types, and need not be scalars."""

    items: tuple[Value, ...]
    spans: tuple[Span, ...] = ()


class TextWithTables(NamedTuple):
    """A text with a table or a column interpolated into it, which `Sql` and `Notify` accept."""

    parts: tuple[str | tuple[Value, Span], ...]


class Descending(NamedTuple):
    """The result of `Desc(...)`."""

    value: Value


class InputValue(NamedTuple):
    """An input. It selects rows through `in`, unless it acts as a `plain` value, as a `Choice` does."""

    input: Input
    plain: Scalar | None = None
    # The column whose span it selects.
    span_column: Column | None = None


class SpanValue(NamedTuple):
    """A span that is derived from an input's choice, such as `Previous(when)`. It matches nothing at All."""

    input: Input
    # Its `start` and excluded `end`: one row for the current state or, with presets, a row for each `preset`.
    spans: Plan
    # A `start` and an `end` that do not depend on the choice. In every state, the span lies within one of these rows.
    bounds: Plan
    # The step of a `Range`, if the ends are still multiples of it.
    step: Expr | None

    @property
    def type(self) -> Type:
        return self.spans.refs["start"].type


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


# The values that can be used as a table.
Tabular = Table | Column | Row
Value = (
    Scalar
    | Tabular
    | Range
    | ListValue
    | TextWithTables
    | Descending
    | InputValue
    | SpanValue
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
    SpanValue: "a span",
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
    """Return `plan`, which has some rows of `original`, as a Column if that is one, and else as a Table."""
    return Column(plan, plan.refs[original.name], original.name) if isinstance(original, Column) else Table(plan)


def describe_type(type_: Type) -> str:
    """Return a type as a phrase for an error message, such as "a whole number"."""
    return _TYPE_DESCRIPTIONS.get(type_.kind, f"a {type_}")


def describe_value(value: Value) -> str:
    if isinstance(value, Function):
        return "a function"
    if isinstance(value, InputValue):
        return f"a {value.input.kind.replace('Presets', 'DateRange')}"
    return describe_type(value.expr.type) if isinstance(value, Scalar) else _VALUE_DESCRIPTIONS[type(value)]
