"""The nodes of the syntax tree. Each has the span of its source text, for error messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dmgen.errors import DmError, SourceText, Span
from dmgen.plan.nodes import Literal


class LiteralExpr(NamedTuple):
    span: Span
    literal: Literal


class TextExpr(NamedTuple):
    """A text literal, with the expressions that are interpolated into it."""

    span: Span
    parts: tuple[str | Expression, ...]

    @property
    def plain(self) -> str | None:
        """The string, or None if anything is interpolated."""
        strings = [part for part in self.parts if isinstance(part, str)]
        return "".join(strings) if len(strings) == len(self.parts) else None


class NameExpr(NamedTuple):
    span: Span
    name: str


class SpecialExpr(NamedTuple):
    """A name that starts with `$`, such as `$Now` or `$User.id`."""

    span: Span
    name: str


class ColumnExpr(NamedTuple):
    """A column reference: `t:name`, or `:name` if `of` is None."""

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
        """Return the operands. A chain of `and` or of `or` counts as one operation, to avoid deep recursion."""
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
    """The `program` line."""

    span: Span
    title: TextExpr
    audience: Expression | None


class ImportStmt(NamedTuple):
    span: Span
    path: TextExpr


class PublishStmt(NamedTuple):
    span: Span
    level: TextExpr


class DefinitionStmt(NamedTuple):
    span: Span
    name: NameExpr
    value: Expression


class FunctionStmt(NamedTuple):
    """A function definition. If its body is a list of statements, it defines a visualization."""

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
    """An expression used as a statement, with its block if it is a layout."""

    span: Span
    value: Expression
    body: list[Statement] | None


class ForStmt(NamedTuple):
    span: Span
    name: NameExpr
    values: Expression
    body: list[Statement]


class PageStmt(NamedTuple):
    """A page. With `each`, there is one page for each iteration, and the loop shares the page's body."""

    span: Span
    title: TextExpr
    path: TextExpr | None
    slug: TextExpr | None
    each: ForStmt | None
    body: list[Statement]


class TriggerStmt(NamedTuple):
    """A trigger. `subject` is the condition of `when`, the table of `on new` or the schedule of `every`."""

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
    """A statement that failed to parse. It keeps the name it defined, so that uses of it raise no more errors."""

    span: Span
    name: NameExpr | None
    error: DmError


NamingStatement = DefinitionStmt | FunctionStmt | InvalidStmt
TopLevelStatement = HeaderStmt | ImportStmt | PageStmt | TriggerStmt
Statement = (
    NamingStatement | TopLevelStatement | PublishStmt | InputStmt | PrintStmt | CheckStmt | ShowStmt | ForStmt | IfStmt
)
TOP_LEVEL_KEYWORDS = {HeaderStmt: "program", ImportStmt: "import", PageStmt: "page", TriggerStmt: "trigger"}


class Module(NamedTuple):
    """A parsed file or console entry."""

    source: SourceText
    statements: list[Statement]


def defined_names(statements: Iterable[Statement]) -> Iterator[NameExpr]:
    """Yield the names that these statements add to their scope."""
    for statement in statements:
        if isinstance(statement, NamingStatement) and statement.name:
            yield statement.name
    yield from (statement.name for statement in declared_inputs(statements))


def declared_inputs(statements: Iterable[Statement]) -> Iterator[InputStmt]:
    """Yield the input statements. One inside a layout or an `if` is displayed there, but is in scope outside too."""
    for statement in statements:
        if isinstance(statement, InputStmt):
            yield statement
        elif isinstance(statement, ShowStmt):
            yield from declared_inputs(statement.body or ())
        elif isinstance(statement, IfStmt):
            yield from declared_inputs(statement.then + statement.otherwise)
