"""The syntax tree."""

from __future__ import annotations

from typing import NamedTuple

from dmgen.errors import DmError, Span
from dmgen.plan.nodes import Literal


class Constant(NamedTuple):
    span: Span
    literal: Literal


class Text(NamedTuple):
    span: Span
    parts: tuple[str | Expression, ...]

    @property
    def plain(self) -> str | None:
        """The text, if it holds no value."""
        written = [part for part in self.parts if isinstance(part, str)]
        return "".join(written) if len(written) == len(self.parts) else None


class Name(NamedTuple):
    span: Span
    name: str


class Special(NamedTuple):
    """`$Now`, `$User.id` and their kin."""

    span: Span
    name: str


class ColumnName(NamedTuple):
    """`t:name`, or with no `of`, `:name`."""

    span: Span
    of: Expression | None
    name: Text


class Index(NamedTuple):
    span: Span
    of: Expression
    position: Expression


class ListOf(NamedTuple):
    span: Span
    items: tuple[Expression, ...]


class Operation(NamedTuple):
    span: Span
    operator: str
    operands: tuple[Expression, ...]

    def flattened(self) -> list[Expression]:
        """Its operands. A long run of `and` or of `or` is one operation, however deep its tree."""
        if self.operator not in ("and", "or"):
            return list(self.operands)
        later: list[Expression] = []
        first: Expression = self
        while isinstance(first, Operation) and first.operator == self.operator:
            first, last = first.operands
            later.append(last)
        return [first, *reversed(later)]


class Argument(NamedTuple):
    name: Text | None
    value: Expression


class Call(NamedTuple):
    span: Span
    function: Name
    arguments: tuple[Argument, ...]


Expression = Constant | Text | Name | Special | ColumnName | Index | ListOf | Operation | Call


class Header(NamedTuple):
    span: Span
    title: Text
    audience: Expression | None


class Import(NamedTuple):
    span: Span
    path: Text


class Definition(NamedTuple):
    span: Span
    name: Name
    value: Expression


class Function(NamedTuple):
    """A function of values or, with statements for a body, a visualization."""

    span: Span
    name: Name
    parameters: tuple[tuple[Name, Expression | None], ...]
    body: Expression | list[Statement]


class Input(NamedTuple):
    span: Span
    name: Name
    value: Expression


class Print(NamedTuple):
    span: Span
    value: Expression


class Check(NamedTuple):
    span: Span
    condition: Expression
    message: Expression | None


class Show(NamedTuple):
    """A bare expression, with its block if it is a layout."""

    span: Span
    value: Expression
    body: list[Statement] | None


class For(NamedTuple):
    span: Span
    name: Name
    values: Expression
    body: list[Statement]


class Page(NamedTuple):
    """With `each`, the loop's body is the page's."""

    span: Span
    title: Text
    path: Text | None
    each: For | None
    body: list[Statement]


class Trigger(NamedTuple):
    """`subject` is the condition of `when`, the table of `on new` or the schedule of `every`."""

    span: Span
    name: Text
    kind: str
    subject: Expression
    key: Expression | None
    body: list[Statement]


class If(NamedTuple):
    span: Span
    condition: Expression
    then: list[Statement]
    otherwise: list[Statement]


class Broken(NamedTuple):
    """A statement that could not be read. It keeps the name that it defined, so that its uses raise no more errors."""

    span: Span
    name: Name | None
    error: DmError


Statement = Header | Import | Definition | Function | Input | Print | Check | Show | For | Page | Trigger | If | Broken
