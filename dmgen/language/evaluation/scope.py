"""The environment of an expression: the names in scope, and the table that `:name` refers to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from dmgen.errors import DmError, Span
from dmgen.language.evaluation.grains import FixedGrains, NeedsGrain
from dmgen.language.evaluation.values import Value
from dmgen.language.syntax import ast
from dmgen.plan.nodes import Expr, Plan

# The name under which a trigger binds its new rows. A program cannot define it.
NEW_ROWS = "$New"


@dataclass(frozen=True, eq=False)
class RowScope:
    """The table that `:name` refers to, which is that of the innermost call that takes a table."""

    table: Plan
    function: str
    # What may be computed here besides values of the row: aggregates per group, or windows.
    groups: bool = False
    windows: bool = False
    # Columns that earlier arguments of the same call created.
    new_columns: dict[str, Expr] = field(default_factory=dict)


class NeedsTable(DmError):
    """`:name`, `Count()` or a window was used outside any row scope.

    A definition that raises it, such as `pace = :score / :minutes`, is evaluated again wherever it is used.
    """


class Binding(NamedTuple):
    """What a name refers to, and where it was defined."""

    span: Span
    # Returns the value, given the row scope in which the name is used.
    value: Callable[[RowScope | None], Value]
    # "an input" or "a loop variable", if it is one of those, which no definition may shadow.
    protected_as: str | None = None


class Scope:
    """The names that one block or function call defines, linked to the enclosing scope."""

    def __init__(self, parent: Scope | None = None) -> None:
        self.bindings: dict[str, Binding] = {}
        # The bindings of this scope and of each enclosing one, innermost first.
        self._levels: list[dict[str, Binding]] = [self.bindings, *(parent._levels if parent else ())]

    def find(self, name: str) -> Binding | None:
        return next((level[name] for level in self._levels if name in level), None)

    def names(self) -> Sequence[Collection[str]]:
        """Return the names of each scope, from this one outward."""
        return self._levels

    def define(self, name: str, binding: Binding) -> None:
        existing = self.find(name)
        if existing and existing is not binding and (existing.protected_as or name in self.bindings):
            cause, hint = "is already defined", "definitions do not change, so choose another name"
            if existing.protected_as:
                cause, hint = f"is {existing.protected_as}, so it cannot be redefined", "choose another name"
            error = DmError(f"`{name}` {cause}.", binding.span, hint)
            error.context.append(f"the first `{name}` is at {existing.span}")
            raise error
        self.bindings[name] = binding


class EvalContext(NamedTuple):
    """Everything around an expression that its evaluation depends on."""

    scope: Scope
    rows: RowScope | None = None
    # How many calls of user-defined functions, loops and blocks enclose the expression.
    call_depth: int = 0
    loop_depth: int = 0
    block_depth: int = 0
    # The condition of each `if` around the expression, negated in an `else`.
    conditions: tuple[Expr, ...] = ()
    # Whether it is part of a definition or an argument, so that whatever uses its value decides how that is shown.
    is_operand: bool = False


class LazyValue:
    """A value that is computed on first use and then cached, together with any error.

    It is evaluated in its `home` row scope or, if it needs a table and has none there, in the scope of each use. If it
    needs a grain, it is evaluated again for each one that is fixed.
    """

    def __init__(
        self,
        name: ast.NameExpr,
        evaluate: Callable[[RowScope | None], Value],
        grains: FixedGrains,
        home: RowScope | None = None,
    ) -> None:
        self._name = name
        self._evaluate = evaluate
        self._grains = grains
        self._home = home
        # By the row scope and the fixed grains.
        self._results: dict[tuple[object, ...], Value | DmError] = {}
        self._running = False

    def __call__(self, rows: RowScope | None) -> Value:
        try:
            return self.in_scope(self._home)
        except NeedsTable:
            if rows is self._home:
                raise
        return self.in_scope(rows)

    def in_scope(self, rows: RowScope | None) -> Value:
        if self._grains.names:
            with suppress(NeedsGrain), self._grains.replaced_by({}):
                return self.in_scope(rows)
        key = (rows, *self._grains.names.items())
        if key not in self._results:
            if self._running:
                hint = "definitions do not change, so give the new value a name of its own"
                raise DmError(f"`{self._name.name}` is defined in terms of itself.", hint=hint)
            self._running = True
            try:
                self._results[key] = self._evaluate(rows)
            except DmError as error:
                self._results[key] = error
            finally:
                self._running = False
        result = self._results[key]
        if isinstance(result, DmError):
            raise result
        return result
