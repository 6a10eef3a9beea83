"""One call of a built-in function or an operator."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dmgen.errors import DmError, Span
from dmgen.language.document import Block, Visual
from dmgen.language.evaluation.argument import Operand
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.scope import EvalContext, NeedsTable, RowScope
from dmgen.language.evaluation.values import Column, Scalar, Table, Value, Visualization, describe_type
from dmgen.plan import exprs
from dmgen.plan.exprs import cast, integer
from dmgen.plan.nodes import Apply, Expr, Literal, Parameter, Picked, Plan, Slice, Uses
from dmgen.plan.steps import one_row, summarise
from dmgen.plan.tree import rewrite
from dmgen.plan.types import INT, NULL, Type, common_type, list_of

# The option, by column, that each parameter is held at.
PinnedOptions = Mapping[Parameter, Mapping[str, Any]]
# What a function may give. The call makes a value of it.
CallResult = Value | Expr | Plan | Visual
_STEPS_PER_QUERY = 25


class NeedsConstant(DmError):
    """A step needs a value now that depends on a parameter, so it must be evaluated for each option."""

    def __init__(self, parameter: Parameter, span: Span) -> None:
        super().__init__(f"This must be known when the site is built, but it depends on `{parameter.name}`.", span)
        self.parameter = parameter


class Call:
    def __init__(
        self, name: str, span: Span, context: EvalContext, host: Host, spend: Callable[[int], None], pins: PinnedOptions
    ) -> None:
        self.name = name
        self.span = span
        self.context = context
        self.host = host
        self.spend = spend
        # The body of a layout.
        self.block: tuple[Block, ...] = ()
        # The name of the input that this call declares.
        self.input_name: str | None = None
        # Whether operands that cannot affect the result must be skipped, as a `Send` in one may change something.
        self.short_circuits = False
        self._pins = pins
        self._sources: list[tuple[Operand, Scalar | Column]] = []

    def error(self, message: str, hint: str | None = None) -> DmError:
        return DmError(message, self.span, hint)

    def row_scope(self, table: Plan, *, groups: bool = False, windows: bool = False) -> RowScope:
        """The scope for arguments that speak of this table's columns."""
        return RowScope(table, self.name, groups, windows)

    def enclosing_rows(self, hint: str) -> RowScope:
        """The scope that this call stands in, for a function that works on its rows."""
        if not self.context.rows:
            raise NeedsTable(f"`{self.name}` has no table to work on here.", self.span, hint)
        return self.context.rows

    def constant(self, expr: Expr, span: Span) -> Any:
        return expr.value if isinstance(expr, Literal) else self.fetch(one_row({"value": expr}), span)[0][0]

    def can_short_circuit(self, expr: Expr) -> bool:
        """Say whether to work out a condition at once, so that the operands that it rules out are skipped."""
        return self.short_circuits and not expr.uses & ~Uses.TABLE and not expr.parameters

    def fetch(self, plan: Plan, span: Span) -> Sequence[Any]:
        """The rows of a plan, for a step whose shape depends on them."""
        self.spend(_STEPS_PER_QUERY)
        if plan.parameters:
            plan = rewrite(plan, self._pinned_value)
        if plan.parameters:
            raise NeedsConstant(min(plan.parameters, key=lambda parameter: (parameter.depth, parameter.name)), span)
        return self.host.rows(plan)

    def fetch_in_any_state(self, plan: Plan, span: Span, most: int | None = None) -> Sequence[Any]:
        """The different rows that a plan gives on any page and in any state of the inputs, sorted, up to `most`."""
        if plan.parameters:
            self.spend(_STEPS_PER_QUERY)
            return self.host.rows_in_any_state(plan, most)
        different = summarise(plan, plan.refs, {})
        return self.fetch(Slice(different, 0, most) if most else different, span)

    def unify(self, arguments: Sequence[Operand], *, ordered: bool = False) -> tuple[list[Expr], Type]:
        """The arguments as values of one type."""
        values = [argument.expr(ordered=ordered) for argument in arguments]
        shared = NULL
        for argument, value in zip(arguments, values, strict=True):
            wider = common_type(shared, value.type)
            if wider is None:
                doubt = value.type.ambiguity or shared.ambiguity
                mixed = f"{describe_type(shared)} and {describe_type(value.type)}"
                message = doubt.message if doubt else f"These values must be of one type, but they are {mixed}."
                raise argument.error(message)
            shared = wider
        return [cast(value, shared) for value in values], shared

    def series(self, start: Operand, stop: Operand) -> Expr:
        """The list of the whole numbers or periods in a range."""
        bounds = [bound.single("int", "moment") for bound in (start, stop)]
        (first, end), type_ = self.unify([start, stop])
        if type_ == NULL:
            (first, end), type_ = bounds, INT
        if type_.is_temporal and not type_.grain:
            raise start.error("A range of instants has no steps.", "write days or months, as in `@2017-01..@2017-07`")
        step = exprs.period_length(type_.grain) if type_.grain else integer(1)
        return Apply("series", (first, end, step), list_of(type_))

    def add_source(self, argument: Operand, value: Scalar | Column) -> None:
        self._sources.append((argument, value))

    def to_value(self, result: CallResult) -> Value:
        if isinstance(result, Plan):
            return Table(result)
        if isinstance(result, Visual):
            return Visualization((result,))
        return self.scalar(result) if isinstance(result, Expr) else result

    def scalar(self, expr: Expr, name: str | None = None) -> Scalar | Column:
        """A result that has a value wherever the arguments do: once, for each row, or down a whole column."""
        tables = [(each, value.table if isinstance(value, Column) else value.rows) for each, value in self._sources]
        varying = [(argument, table) for argument, table in tables if table]
        for argument, table in varying:
            if table != varying[0][1]:
                hint = "test against another table with `in`, aggregate its column, or `Lookup` its columns first"
                raise argument.error(f"`{self.name}` cannot mix the columns of two tables.", hint)
        names = {value.name for argument, value in self._sources if value.name is not None}
        name = name or (names.pop() if len(names) == 1 else None)
        if not varying or not expr.uses & ~Uses.TABLE:
            return Scalar(expr, None, name)
        if any(isinstance(value, Scalar) and value.rows for _, value in self._sources):
            return Scalar(expr, varying[0][1], name)
        return Column(varying[0][1], expr, name or "value")

    def _pinned_value(self, part: object) -> Expr | None:
        if isinstance(part, Picked) and part.column in self._pins.get(part.parameter, ()):
            return Literal(self._pins[part.parameter][part.column], part.type)
        return None
