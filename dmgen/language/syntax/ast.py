"""The syntax tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dmgen.errors import DmError, SourceText, Span
from dmgen.plan.nodes import Literal


class LiteralExpr(NamedTuple):
    span: Span
    literal: Literal


class TextExpr(NamedTuple):
    span: Span
    parts: tuple[str | Expression, ...]

    @property
    def plain(self) -> str | None:
        """The text, if it holds no value."""
        written = [part for part in self.parts if isinstance(part, str)]
        return "".join(written) if len(written) == len(self.parts) else None


class NameExpr(NamedTuple):
    span: Span
    name: str


class SpecialExpr(NamedTuple):
    """`$Now`, `$User.id` and their kin."""

    span: Span
    name: str


class ColumnExpr(NamedTuple):
    """`t:name`, or with no `of`, `:name`."""

    span: Span
    of: Expression | None
    name: TextExpr


class IndexExpr(NamedTuple):
    span: Span
    of: Expression
    position: Expression


class ListExpr(NamedTuple):
    span: Span
    items: tuple[Expression, ...]


class OperatorExpr(NamedTuple):
    span: Span
    operator: str
    operands: tuple[Expression, ...]

    def flattened(self) -> list[Expression]:
        """Its operands. A long run of `and` or of `or` is one operation, however deep its tree."""
        if self.operator not in ("and", "or"):
            return list(self.operands)
        later: list[Expression] = []
        first: Expression = self
        while isinstance(first, OperatorExpr) and first.operator == self.operator:
            first, last = first.operands
            later.append(last)
        return [first, *reversed(later)]


class CallArgument(NamedTuple):
    name: TextExpr | None
    value: Expression


class CallExpr(NamedTuple):
    span: Span
    function: NameExpr
    arguments: tuple[CallArgument, ...]


Expression = (
    LiteralExpr | TextExpr | NameExpr | SpecialExpr | ColumnExpr | IndexExpr | ListExpr | OperatorExpr | CallExpr
)


class HeaderStmt(NamedTuple):
    span: Span
    title: TextExpr
    audience: Expression | None


class ImportStmt(NamedTuple):
    span: Span
    path: TextExpr


class DefinitionStmt(NamedTuple):
    span: Span
    name: NameExpr
    value: Expression


class FunctionStmt(NamedTuple):
    """A function of values or, with statements for a body, a visualization."""

    span: Span
    name: NameExpr
    parameters: tuple[tuple[NameExpr, Expression | None], ...]
    body: Expression | list[Statement]


class InputStmt(NamedTuple):
    span: Span
    name: NameExpr
    value: Expression


class PrintStmt(NamedTuple):
    span: Span
    value: Expression


class CheckStmt(NamedTuple):
    span: Span
    condition: Expression
    message: Expression | None


class ShowStmt(NamedTuple):
    """A bare expression, with its block if it is a layout."""

    span: Span
    value: Expression
    body: list[Statement] | None


class ForStmt(NamedTuple):
    span: Span
    name: NameExpr
    values: Expression
    body: list[Statement]


class PageStmt(NamedTuple):
    """With `each`, the loop's body is the page's."""

    span: Span
    title: TextExpr
    path: TextExpr | None
    each: ForStmt | None
    body: list[Statement]


class TriggerStmt(NamedTuple):
    """`subject` is the condition of `when`, the table of `on new` or the schedule of `every`."""

    span: Span
    name: TextExpr
    kind: str
    subject: Expression
    key: Expression | None
    body: list[Statement]


class IfStmt(NamedTuple):
    span: Span
    condition: Expression
    then: list[Statement]
    otherwise: list[Statement]


class InvalidStmt(NamedTuple):
    """A statement that could not be read. It keeps the name that it defined, so that its uses raise no more errors."""

    span: Span
    name: NameExpr | None
    error: DmError


Statement = (
    HeaderStmt
    | ImportStmt
    | DefinitionStmt
    | FunctionStmt
    | InputStmt
    | PrintStmt
    | CheckStmt
    | ShowStmt
    | ForStmt
    | PageStmt
    | TriggerStmt
    | IfStmt
    | InvalidStmt
)


class Module(NamedTuple):
    source: SourceText
    statements: list[Statement]


def defined_names(statements: Iterable[Statement]) -> Iterator[NameExpr]:
    for statement in statements:
        if isinstance(statement, DefinitionStmt | FunctionStmt | InvalidStmt) and statement.name:
            yield statement.name
    yield from (statement.name for statement in declared_inputs(statements))


def declared_inputs(statements: Iterable[Statement]) -> Iterator[InputStmt]:
    """An input inside a layout or an `if` is placed there, but its name is known outside too."""
    for statement in statements:
        if isinstance(statement, InputStmt):
            yield statement
        elif isinstance(statement, ShowStmt):
            yield from declared_inputs(statement.body or ())
        elif isinstance(statement, IfStmt):
            yield from declared_inputs(statement.then + statement.otherwise)
