"""An argument of a built-in function or an operator, with accessors that check its type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from dmgen.errors import DmError, Span, error_location
from dmgen.language import limits
from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.document import TextTemplate
from dmgen.language.evaluation import interpolation
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import (
    Column,
    Descending,
    Function,
    InputValue,
    ListValue,
    Range,
    Row,
    Scalar,
    SpanValue,
    Table,
    Tabular,
    TextWithTables,
    Value,
    describe_type,
    describe_value,
)
from dmgen.plan.calendar_order import with_calendar_order
from dmgen.plan.checks.iso_weeks import require_matching_year
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.exprs import cast, integer, period_length
from dmgen.plan.nodes import Apply, Expr, Literal, Plan, Ref, SortKeys, Uses
from dmgen.plan.steps import from_list
from dmgen.plan.types import BOOL, DATE, DURATION, INT, NULL, TEXT, Type, common_type, list_of


class _ArgumentType(NamedTuple):
    kinds: tuple[str, ...]
    description: str
    # The type that a bare `null` is cast to.
    null_type: Type


# The types that a function can ask an accessor for.
_ARGUMENT_TYPES = {
    "number": _ArgumentType(("int", "float", "decimal"), "a number", INT),
    "int": _ArgumentType(("int",), "a whole number", INT),
    "text": _ArgumentType(("text",), "text", TEXT),
    "bool": _ArgumentType(("bool",), "true or false", BOOL),
    "temporal": _ArgumentType(("date", "time"), "a date or time", DATE),
    "duration": _ArgumentType(("duration",), "a duration", DURATION),
    "list": _ArgumentType(("list",), "a list", list_of(NULL)),
}
# By the kind that was found and the type that was wanted.
_CONVERSION_HINTS = {
    ("text", "number"): "convert it with `ToNumber(...)`",
    ("text", "int"): "convert it with `ToNumber(...)`",
    ("text", "temporal"): "convert it with `ToDate(...)`, or write a date as `@2017-07-04`",
    ("int", "temporal"): "write a year as `@2017`, or convert a number with `ToDate(...)`",
    ("int", "duration"): "give it a unit, as in `7d`",
    ("float", "int"): "round it with `Round(...)`",
    ("decimal", "int"): "round it with `Round(...)`",
    ("bool", "number"): "convert it with `ToNumber(...)`, which makes true 1 and false 0",
    ("int", "text"): "convert it with `ToText(...)`",
    ("int", "bool"): "compare it, as in `:a > 0`",
    ("text", "bool"): 'compare it, as in `:a == "x"`',
}

# The operations that can make one key or condition out of a year and a week.
_COMBINING_OPS = ("and", "add", "concatenate", "interpolate")
_T = TypeVar("_T")


@dataclass(eq=False, repr=False)
class Argument:
    """An unevaluated argument. A function calls the accessor for what it needs, such as `table` or `per_row`.

    Evaluation is lazy, because the function decides which table `:name` refers to. Each accessor raises an error at the
    argument's span if the value does not fit.
    """

    call: Call
    span: Span
    _evaluate: Callable[[RowScope | None], Value]
    _rows: RowScope | None
    # Set if it is written as `name = value`.
    name: str | None = None
    name_span: Span | None = None
    _value: Value | None = field(default=None, init=False)

    @property
    def value(self) -> Value:
        if self._value is None:
            self._value = self._evaluate(self._rows)
        return self._value

    @property
    def quoted(self) -> str:
        """The argument's source text in backticks, or "this" if it is too long for a message."""
        text = " ".join(self.span.text.split())
        return f"`{text}`" if len(text) <= 40 else "this"

    def error(self, message: str, hint: str | None = None) -> DmError:
        return DmError(message[0].upper() + message[1:], self.span, hint)

    def with_value(self, value: Value, span: Span | None = None) -> Argument:
        """Return an unnamed argument for a part of this one, such as an item. It has the same span by default."""
        return Argument(self.call, span or self.span, lambda _: value, self._rows)

    def in_scope(self, rows: RowScope | None) -> Argument:
        """Return this argument with `:name` referring to the columns of `rows`."""
        return Argument(self.call, self.span, self._evaluate, rows, self.name, self.name_span)

    def items(self) -> list[Argument]:
        """Return the items of a list literal, or else just this argument."""
        value = self.value
        return [*map(self.with_value, value.items, value.spans)] if isinstance(value, ListValue) else [self]

    def range_ends(self) -> list[Argument]:
        """Return the start and the stop of an argument whose value is a range."""
        assert isinstance(self.value, Range)
        return [self.with_value(end) for end in self.value]

    def expr(self, *wanted: str, allow_ambiguous: bool = False, ordered: bool = False) -> Expr:
        """Return the argument as an expression of one of the `wanted` types (see `_ARGUMENT_TYPES`), or of any.

        If it is a column or varies by row, so does the call's result. `allow_ambiguous` accepts a column whose type
        could not be inferred, and `ordered` requires values that can be sorted.
        """
        value = self.value
        if isinstance(value, ListValue):
            expr = self._list()
        elif isinstance(value, TextWithTables):
            expr = interpolation.interpolate(self.text_parts(Argument.expr))
        elif isinstance(value, Scalar | Column):
            expr = value.expr
            self.call.add_source(self.span, value)
        else:
            raise self.type_error(_describe(wanted) or "a single value")
        ambiguity = expr.type.ambiguity
        if ambiguity and not allow_ambiguous and (ambiguity.is_unusable or ordered):
            raise self.error(ambiguity.message)
        if not wanted or any(expr.type.kind in _ARGUMENT_TYPES[kind].kinds for kind in wanted):
            return expr
        if expr.type == NULL:
            return cast(expr, _ARGUMENT_TYPES[wanted[0]].null_type)
        if ambiguity:
            raise self.error(ambiguity.message)
        self.reject_quoted_column()
        message = f"`{self.call.name}` needs {_describe(wanted)}, but {self.quoted} is {describe_type(expr.type)}."
        raise self.error(message, _CONVERSION_HINTS.get((expr.type.kind, wanted[0])))

    def single(self, *wanted: str) -> Expr:
        """Return the argument as an expression that does not change from row to row."""
        expr = self.expr(*wanted)
        if isinstance(self.value, TextWithTables):
            self.text_parts(Argument.single)
        if isinstance(self.value, Column):
            raise self.type_error("a single value")
        if expr.varies_by_row:
            raise self.error(f"`{self.call.name}` needs one value here, but {self.quoted} changes from row to row.")
        return expr

    def constant(self, *wanted: str) -> Any:
        """Return the argument as a Python value, for one that shapes the result. This may run a query."""
        return self.call.constant(self.single(*wanted), self.span)

    def count(self, minimum: int = 0) -> int:
        """Return the argument as a constant whole number, capped at one that fits the engine's integers."""
        number: int | None = self.constant("int")
        if number is None or number < minimum:
            raise self.error(f"`{self.call.name}` needs a number of {minimum} or more here, but this is {number}.")
        return min(number, 2**62)

    def string(self) -> str:
        value: str | None = self.constant("text")
        if value is None:
            raise self.error(f"`{self.call.name}` needs text here, but this is null.")
        return value

    def choice(self, options: Sequence[str]) -> str:
        chosen = self.string()
        if chosen not in options:
            # No spelling is suggested, as the nearest may mean something else, as "mean" does for "median".
            hint = f"the choices are {', '.join(f'`{option}`' for option in options)}"
            raise self.error(f'`{self.call.name}` does not know "{chosen}".', hint)
        return chosen

    def template(self) -> TextTemplate:
        """Return the argument as text for a page. Any other scalar is treated as if it were interpolated."""
        return interpolation.text_template(self.single(), self.span)

    def text_parts(self, convert: Callable[[Argument], _T]) -> list[str | _T]:
        """Return the literal parts of a text, and the result of `convert` for each interpolated value."""
        value = self.value
        if isinstance(value, TextWithTables):
            return [part if isinstance(part, str) else convert(self.with_value(*part)) for part in value.parts]
        parts = interpolation.split_text(self.single("text"))
        return [part if isinstance(part, str) else convert(self.with_value(Scalar(part))) for part in parts]

    def table(self) -> Plan:
        """Return the argument as a table. A column or a range has one column, and a row has one row."""
        if isinstance(self.value, Tabular):
            return self.value.plan
        if isinstance(self.value, Range):
            return self.column().plan
        is_id = isinstance(self.value, Scalar) and self.value.expr.type == TEXT and not self.value.table
        raise self.type_error("a table", f"write `Table({self.span.text})`" if is_id else None)

    def column(self) -> Column:
        """Return the argument as a column. It may also be a one-column table, a list or a range."""
        value = self.value
        if isinstance(value, Column):
            self.expr()
            return value
        if isinstance(value, Table) and len(value.plan.fields) == 1:
            plan = value.plan
        elif isinstance(value, Range):
            plan = from_list("value", _series(*self.range_ends()))
        elif isinstance(value, ListValue) or (isinstance(value, Scalar) and value.expr.type.item and not value.table):
            plan = from_list("value", self.single())
        else:
            raise self.type_error("a column", "pick one, as in `table:name`" if isinstance(value, Table) else None)
        [(name, ref)] = plan.refs.items()
        return Column(plan, ref, name)

    def per_row(self, rows: RowScope, *wanted: str, ordered: bool = False, allow_ambiguous: bool = False) -> Expr:
        """Return an expression over the rows of `rows`, with aggregates and windows only if that scope allows them."""
        argument = self if rows is self._rows else self.in_scope(rows)
        expr = argument.expr(*wanted, ordered=ordered, allow_ambiguous=allow_ambiguous)
        is_text = isinstance(argument.value, TextWithTables)
        parts = argument.text_parts(lambda part: part) if is_text else argument.items()
        for source in (part.value for part in parts if isinstance(part, Argument)):
            if isinstance(source, Column) and source.table != rows.table:
                hint = "write `:name` for this table's column; reach another table with `Lookup`, `in` or an aggregate"
                raise self.error(f"{self.quoted} is a whole column of another table, not a value of this row.", hint)
            if isinstance(source, Scalar) and source.table not in (None, rows.table):
                hint = "bring the two tables together with `Join` or `Lookup` first"
                raise self.error(f"{self.quoted} uses a row of an outer table inside a call on another table.", hint)
        if expr.uses & Uses.WINDOW and not rows.windows:
            hint = "compute it in `Derive(...)` first, and use that column"
            raise self.error(f"A window is not allowed in `{rows.function}`.", hint)
        if expr.uses & Uses.AGGREGATE and not (rows.groups or rows.windows):
            hint = "compute it in `Group(...)` or `Derive(...)` first, or aggregate a whole column: `Mean(table:name)`"
            raise self.error(f"An aggregate of this table is not allowed in `{rows.function}`.", hint)
        if isinstance(expr, Apply) and expr.op in _COMBINING_OPS:
            with error_location(self.span):
                require_matching_year(rows.table, [expr])
        return expr

    def named_per_row(self, rows: RowScope, *wanted: str) -> tuple[str, Expr]:
        """Return a name for a column made from this argument, and the result of `per_row`."""
        argument = self if rows is self._rows else self.in_scope(rows)
        expr = argument.per_row(rows, *wanted)
        value_name = argument.value.name if isinstance(argument.value, Scalar | Column) else None
        names = (self.name, value_name, " ".join(self.span.text.split()))
        return next(name for name in names if name is not None), expr

    def column_names(self, table: Plan) -> list[str]:
        """Return the names in `:a` or `[:a, :b]`, for a function that cannot take a computed value."""
        rows = RowScope(table, self.call.name)
        found = [item.per_row(rows, allow_ambiguous=True) for item in self.in_scope(rows).items()]
        if not all(isinstance(expr, Ref) for expr in found):
            raise self.error(f"`{self.call.name}` needs a column's name here.", self._column_hint(found[0], table))
        return [expr.name for expr in found if isinstance(expr, Ref)]

    def keys(self, rows: RowScope) -> tuple[Expr, ...]:
        """Return the keys to group or match by, from `:a` or a list."""
        keys = tuple(item.non_constant(rows) for item in self.in_scope(rows).items())
        require_matching_year(rows.table, keys)
        require_distinct_keys(keys)
        return keys

    def sort_keys(self, rows: RowScope) -> SortKeys:
        """Return the keys to sort by, from `:a`, `Desc(:a)` or a list of those."""
        keys = []
        for item in self.in_scope(rows).items():
            value = item.value
            inner = item.with_value(value.value) if isinstance(value, Descending) else item
            keys.append((inner.non_constant(rows, ordered=True), isinstance(value, Descending)))
        require_matching_year(rows.table, (key for key, _ in keys))
        return with_calendar_order(keys)

    def non_constant(self, rows: RowScope, *, ordered: bool = False) -> Expr:
        """Return `per_row`, but reject a literal, which is most likely a column's name in quotes."""
        expr = self.per_row(rows, ordered=ordered)
        if expr.type != NULL and isinstance(expr, Literal):
            message = f"{self.quoted} is the same in every row, so `{self.call.name}` cannot use it."
            raise self.error(message, self._column_hint(expr, rows.table))
        return expr

    def reject_quoted_column(self) -> None:
        """Raise if the argument is a column's name in quotes, as SQL and pandas would write it."""
        name = self.span.text[1:-1]
        if self._rows and self.span.text == f'"{name}"' and name in self._rows.table.refs:
            raise self.error(f"{self.quoted} is a text, not a column.", f"write `{column_reference(name)}`")

    def type_error(self, wanted: str, hint: str | None = None) -> DmError:
        """Return the error for an argument that is not what was `wanted`, with a hint that suits its value."""
        value = self.value
        if isinstance(value, InputValue):
            hint = f"to filter, write `:column in {value.input.name}`, which handles All; a `Choice` is a single value"
        elif isinstance(value, SpanValue):
            hint = "test against a span with `in`, or take its `:start` or `:end`"
        elif isinstance(value, Function):
            hint = f"call it: `{self.span.text}(...)`"
        elif isinstance(value, Column):
            hint = hint or "aggregate it, as in `Sum(...)`, or take one cell with `[0]`"
        elif isinstance(value, Table | Row):
            hint = hint or "pick a column with `:name`, or count its rows with `Count(...)`"
        elif isinstance(value, Range):
            hint = hint or "test against a range with `in`"
        return self.error(f"`{self.call.name}` needs {wanted}, but {self.quoted} is {describe_value(value)}.", hint)

    def _list(self) -> Expr:
        items = self.items()
        self.call.spend(len(items))
        values, type_ = unify(items)
        if str(type_).count("list") >= limits.LIST_DEPTH:
            raise self.error(f"Lists nest more than the limit of {limits.LIST_DEPTH} deep.")
        if all(isinstance(value, Literal) for value in values):
            return Literal([value.value for value in values if isinstance(value, Literal)], list_of(type_))
        return Apply("list", tuple(values), list_of(type_))

    def _column_hint(self, expr: Expr, table: Plan) -> str:
        name = expr.value if isinstance(expr, Literal) and expr.value in list(table.refs) else "name"
        return f"write `{column_reference(name)}` for the column"


def unify(arguments: Sequence[Argument], *, ordered: bool = False) -> tuple[list[Expr], Type]:
    """Return the arguments as expressions of one common type, and that type."""
    values = [argument.expr(ordered=ordered) for argument in arguments]
    shared = NULL
    for argument, value in zip(arguments, values, strict=True):
        wider = common_type(shared, value.type)
        if wider is None:
            ambiguity = value.type.ambiguity or shared.ambiguity
            mixed = f"{describe_type(shared)} and {describe_type(value.type)}"
            message = ambiguity.message if ambiguity else f"These values must be of one type, but they are {mixed}."
            raise argument.error(message)
        shared = wider
    return [cast(value, shared) for value in values], shared


def _series(start: Argument, stop: Argument) -> Expr:
    """Return the list of the whole numbers or periods in a range."""
    bounds = [bound.single("int", "temporal") for bound in (start, stop)]
    (first, end), type_ = unify([start, stop])
    if type_ == NULL:
        (first, end), type_ = bounds, INT
    if type_.is_temporal and not type_.grain:
        raise start.error("A range of instants has no steps.", "write days or months, as in `@2017-01..@2017-07`")
    step = period_length(type_.grain) if type_.grain else integer(1)
    return Apply("series", (first, end, step), list_of(type_))


def _describe(wanted: Sequence[str]) -> str:
    return " or ".join(_ARGUMENT_TYPES[kind].description for kind in wanted)
