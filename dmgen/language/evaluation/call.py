"""The state of one call of a built-in function or an operator."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dmgen.errors import DmError, Span
from dmgen.language.document import Block, Visual
from dmgen.language.evaluation.grains import FixedGrains
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.scope import EvalContext, NeedsTable, RowScope
from dmgen.language.evaluation.values import Column, Scalar, Table, Value, Visualization
from dmgen.plan.nodes import Expr, Literal, Parameter, Picked, Plan, Slice
from dmgen.plan.steps import one_row, summarise
from dmgen.plan.tree import rewrite

# The option that each parameter is fixed at while a call is unrolled, as its values by column.
PinnedOptions = Mapping[Parameter, Mapping[str, Any]]
# What an implementation may return. `Call.to_value` turns it into a Value.
CallResult = Value | Expr | Plan | Visual
_STEPS_PER_QUERY = 25


class NeedsConstant(DmError):
    """A call needs a constant that depends on a parameter, so it must be evaluated once for each option."""

    def __init__(self, parameter: Parameter, span: Span) -> None:
        super().__init__(f"This must be known when the site is built, but it depends on `{parameter.name}`.", span)
        self.parameter = parameter


@dataclass(eq=False, repr=False)
class Call:
    """What a function's implementation gets besides its arguments: its location, its context and the host."""

    name: str
    span: Span
    context: EvalContext
    host: Host
    # Counts steps against the program's limit.
    spend: Callable[[int], None]
    grains: FixedGrains
    _pins: PinnedOptions
    # Whether operands that cannot affect the result must be skipped, as a `Send` in one may have side effects.
    short_circuits: bool = False
    # The body of a layout.
    block: tuple[Block, ...] = ()
    # The name of the input that this call declares.
    input_name: str | None = None
    _sources: list[tuple[Span, Scalar | Column]] = field(default_factory=list)

    def error(self, message: str, hint: str | None = None) -> DmError:
        return DmError(message, self.span, hint)

    def row_scope(self, table: Plan, *, groups: bool = False, windows: bool = False) -> RowScope:
        """Return a scope in which `:name` refers to the columns of this table."""
        return RowScope(table, self.name, groups, windows)

    def enclosing_rows(self, hint: str) -> RowScope:
        """Return the row scope around the call, for a function that works on its rows."""
        if not self.context.rows:
            raise NeedsTable(f"`{self.name}` has no table to work on here.", self.span, hint)
        return self.context.rows

    def constant(self, expr: Expr, span: Span) -> Any:
        """Return the Python value of an expression, running a query unless it is a literal."""
        return expr.value if isinstance(expr, Literal) else self.fetch(one_row({"value": expr}), span)[0][0]

    def can_short_circuit(self, expr: Expr) -> bool:
        """Return whether to compute a condition at once, so as to skip the operands that it rules out."""
        return self.short_circuits and not expr.varies_by_row and not expr.parameters

    def fetch(self, plan: Plan, span: Span) -> Sequence[Any]:
        """Run a plan and return its rows, for a step whose shape depends on them."""
        self.spend(_STEPS_PER_QUERY)
        if plan.parameters:
            plan = rewrite(plan, self._pinned_value)
        if plan.parameters:
            raise NeedsConstant(min(plan.parameters, key=lambda parameter: (parameter.depth, parameter.name)), span)
        return self.host.rows(plan)

    def fetch_in_any_state(self, plan: Plan, span: Span, limit: int | None = None) -> Sequence[Any]:
        """Return the distinct rows that a plan has on any page and in any state of the inputs, sorted."""
        if plan.needs_lifting:
            self.spend(_STEPS_PER_QUERY)
            return self.host.rows_in_any_state(plan, limit)
        distinct = summarise(plan, plan.refs, {})
        return self.fetch(Slice(distinct, 0, limit) if limit else distinct, span)

    def add_source(self, span: Span, value: Scalar | Column) -> None:
        """Record that the result is computed from the argument at `span`. See `scalar`."""
        self._sources.append((span, value))

    def to_value(self, result: CallResult) -> Value:
        if isinstance(result, Plan):
            return Table(result)
        if isinstance(result, Visual):
            return Visualization((result,))
        return self.scalar(result) if isinstance(result, Expr) else result

    def scalar(self, expr: Expr, name: str | None = None) -> Scalar | Column:
        """Wrap a result as a single value, a value for each row or a whole column, according to its arguments."""
        varying = [(span, value.table) for span, value in self._sources if value.table]
        for span, table in varying:
            if table != varying[0][1]:
                hint = "test against another table with `in`, aggregate its column, or `Lookup` its columns first"
                raise DmError(f"`{self.name}` cannot mix the columns of two tables.", span, hint)
        names = {value.name for _, value in self._sources if value.name is not None}
        name = name or (names.pop() if len(names) == 1 else None)
        if not varying or not expr.varies_by_row:
            return Scalar(expr, None, name)
        if any(isinstance(value, Scalar) and value.table for _, value in self._sources):
            return Scalar(expr, varying[0][1], name)
        return Column(varying[0][1], expr, name or "value")

    def _pinned_value(self, part: object) -> Expr | None:
        if isinstance(part, Picked) and part.column in self._pins.get(part.parameter, ()):
            return Literal(self._pins[part.parameter][part.column], part.type)
        return None
