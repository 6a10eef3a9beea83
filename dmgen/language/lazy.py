"""A value that is worked out when it is first needed, and only once."""

from __future__ import annotations

from collections.abc import Callable

from dmgen.errors import DmError
from dmgen.language import syntax
from dmgen.language.scope import NeedsTable, RowScope
from dmgen.language.values import Value


class LazyValue:
    """It is evaluated in its `home` row scope. If it needs a table and has none there, then wherever it is used."""

    def __init__(
        self, name: syntax.NameExpr, evaluate: Callable[[RowScope | None], Value], home: RowScope | None = None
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
