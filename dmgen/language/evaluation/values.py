"""What expressions evaluate to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from dmgen.errors import Span
from dmgen.language.document import Block, Input
from dmgen.language.syntax import ast
from dmgen.plan.nodes import Expr, Plan
from dmgen.plan.steps import select
from dmgen.plan.types import Type

if TYPE_CHECKING:
    from dmgen.language.evaluation.builtin import Builtin
    from dmgen.language.evaluation.scope import Scope


class Scalar(NamedTuple):
    """One value or, with `rows`, one for each row or group of the table that a call is working on."""

    expr: Expr
    rows: Plan | None = None
    # What to call a column made from it.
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
    """What one built-in function makes for another to read, such as how a grid shows a column."""

    function: str
    content: Any


@dataclass(frozen=True, eq=False)
class Function:
    definition: ast.FunctionStmt | Builtin
    scope: Scope | None = None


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
    Function: "a function",
}


def describe_type(type_: Type) -> str:
    return _TYPE_DESCRIPTIONS.get(type_.kind, f"a {type_}")


def describe_value(value: Value) -> str:
    if isinstance(value, GridField):
        return f"a {value.function}"
    if isinstance(value, InputValue):
        return f"a {value.input.kind.replace('Presets', 'DateRange')}"
    return describe_type(value.expr.type) if isinstance(value, Scalar) else _VALUE_DESCRIPTIONS[type(value)]
