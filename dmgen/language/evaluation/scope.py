"""Where an expression stands: the names that it sees, and the table whose columns `:name` means."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dmgen.errors import DmError, Span
from dmgen.language.evaluation.values import Value
from dmgen.language.syntax import ast
from dmgen.plan.nodes import Expr, Plan

# The name that a trigger binds, and no program can.
NEW_ROWS = "$New"


@dataclass(frozen=True, eq=False)
class RowScope:
    """The table of the innermost call that takes one."""

    table: Plan
    function: str
    # What may be computed here besides values of the row: aggregates per group, or windows.
    groups: bool = False
    windows: bool = False
    # Columns that earlier arguments of the same call made.
    new_columns: dict[str, Expr] = field(default_factory=dict)


class NeedsTable(DmError):
    """`:name`, `Count()` or a window stood where no call gives a table. A definition that raises it is a recipe,
    evaluated again wherever it is used."""


class Binding(NamedTuple):
    span: Span
    # Gives the value, where the name is used in this row scope.
    value: Callable[[RowScope | None], Value]
    # "an input" or "a loop variable": what no definition may hide.
    protected_as: str | None = None


class Scope:
    def __init__(self, parent: Scope | None = None) -> None:
        self.parent = parent
        self.bindings: dict[str, Binding] = {}

    def find(self, name: str) -> Binding | None:
        return next((scope.bindings[name] for scope in self._chain() if name in scope.bindings), None)

    def names(self) -> list[Collection[str]]:
        """Those of each scope, from this one outward."""
        return [scope.bindings for scope in self._chain()]

    def define(self, name: str, binding: Binding) -> None:
        seen = self.find(name)
        if seen and seen is not binding and (seen.protected_as or name in self.bindings):
            cause = f"is {seen.protected_as}, which nothing may hide" if seen.protected_as else "is already defined"
            hint = "choose another name" if seen.protected_as else "definitions do not change, so choose another name"
            error = DmError(f"`{name}` {cause}.", binding.span, hint)
            error.context.append(f"the first `{name}` is at {seen.span}")
            raise error
        self.bindings[name] = binding

    def _chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


class EvalContext(NamedTuple):
    scope: Scope
    rows: RowScope | None = None
    # How many calls of the user's functions, loops and blocks are around the expression.
    call_depth: int = 0
    loop_depth: int = 0
    block_depth: int = 0
    # The condition of each `if` around the expression, negated in an `else`.
    conditions: tuple[Expr, ...] = ()


# MERGED: A value that is worked out when it is first needed, and only once.


class LazyValue:
    """It is evaluated in its `home` row scope. If it needs a table and has none there, then wherever it is used."""

    def __init__(
        self, name: ast.NameExpr, evaluate: Callable[[RowScope | None], Value], home: RowScope | None = None
    ) -> None:
        self._name = name
        self._evaluate = evaluate
        self._home = home
        self._results: dict[RowScope | None, Value | DmError] = {}
        self._running = False

    def __call__(self, rows: RowScope | None) -> Value:
        try:
            return self.in_scope(self._home)
        except NeedsTable:
            if rows is self._home:
                raise
        return self.in_scope(rows)

    def in_scope(self, rows: RowScope | None) -> Value:
        if rows not in self._results:
            if self._running:
                hint = "definitions do not change, so give the new value a name of its own"
                raise DmError(f"`{self._name.name}` is defined in terms of itself.", hint=hint)
            self._running = True
            try:
                self._results[rows] = self._evaluate(rows)
            except DmError as error:
                self._results[rows] = error
            finally:
                self._running = False
        outcome = self._results[rows]
        if isinstance(outcome, DmError):
            raise outcome
        return outcome
