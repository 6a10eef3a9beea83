"""An argument of a built-in function or an operator. Each accessor checks what it gives, and says what is wrong."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from dmgen.errors import DmError, Span, suggest
from dmgen.language import texts
from dmgen.language.columns import written
from dmgen.language.document import Template
from dmgen.language.scope import RowScope
from dmgen.language.values import (
    Column,
    Composite,
    Descending,
    Function,
    Items,
    Range,
    Row,
    Scalar,
    Selection,
    Table,
    Value,
    in_words,
    type_in_words,
)
from dmgen.plan.exprs import cast
from dmgen.plan.nodes import Apply, Expr, Literal, Plan, Ref, SortKeys, Uses
from dmgen.plan.steps import from_list
from dmgen.plan.types import BOOL, DATE, DURATION, INT, NULL, TEXT, list_of

if TYPE_CHECKING:
    from dmgen.language.call import Call

_T = TypeVar("_T")
# What an accessor can ask for: the kinds of type that it takes, its words for them, and the type that a bare null gets.
_WANTED = {
    "number": (("int", "float", "decimal"), "a number", INT),
    "int": (("int",), "a whole number", INT),
    "text": (("text",), "text", TEXT),
    "bool": (("bool",), "true or false", BOOL),
    "moment": (("date", "time"), "a date or time", DATE),
    "duration": (("duration",), "a duration", DURATION),
    "list": (("list",), "a list", list_of(NULL)),
}
_CONVERSIONS = {
    ("text", "number"): "convert it with `ToNumber(...)`",
    ("text", "int"): "convert it with `ToNumber(...)`",
    ("text", "moment"): "convert it with `ToDate(...)`, or write a date as `@2017-07-04`",
    ("int", "moment"): "write a year as `@2017`, or convert a number with `ToDate(...)`",
    ("int", "duration"): "give it a unit, as in `7d`",
    ("float", "int"): "round it with `Round(...)`",
    ("decimal", "int"): "round it with `Round(...)`",
    ("bool", "number"): "count the true rows with `Count(where = ...)`, or write `If(condition, 1, 0)`",
    ("int", "text"): "convert it with `ToText(...)`",
    ("int", "bool"): "compare it, as in `:a > 0`",
    ("text", "bool"): 'compare it, as in `:a == "x"`',
}


class Argument:
    def __init__(
        self,
        call: Call,
        span: Span,
        evaluate: Callable[[RowScope | None], Value],
        rows: RowScope | None,
        name: str | None = None,
        name_span: Span | None = None,
    ) -> None:
        self.call = call
        self.span = span
        self.name = name
        self.name_span = name_span or span
        self._evaluate = evaluate
        self._rows = rows
        self._value: Value | None = None

    @property
    def value(self) -> Value:
        if self._value is None:
            self._value = self._evaluate(self._rows)
        return self._value

    @property
    def shown(self) -> str:
        """The argument as written, short enough for a message."""
        text = " ".join(self.span.text.split())
        return f"`{text}`" if len(text) <= 40 else "this"

    def error(self, message: str, hint: str | None = None) -> DmError:
        return DmError(message[0].upper() + message[1:], self.span, hint)

    def holding(self, value: Value) -> Argument:
        """An argument in this place with another value, such as one of its items."""
        return Argument(self.call, self.span, lambda _: value, self._rows)

    def within(self, rows: RowScope | None) -> Argument:
        """This argument where `:name` means a column of `rows`."""
        return Argument(self.call, self.span, self._evaluate, rows, self.name, self.name_span)

    def items(self) -> list[Argument]:
        """The items of a written list, or else the argument alone."""
        value = self.value
        return [self.holding(item) for item in value.items] if isinstance(value, Items) else [self]

    def table(self) -> Plan:
        """A table. A column is a table of one column, and a row is a table of one row."""
        if isinstance(self.value, Table | Column | Row):
            return self.value.plan
        is_id = isinstance(self.value, Scalar) and self.value.expr.type == TEXT and not self.value.rows
        raise self.mismatch("a table", f"write `Table({self.span.text})`" if is_id else None)

    def column(self) -> Column:
        """A whole column. A table of one column, a list and a range of numbers or periods are columns too."""
        value = self.value
        if isinstance(value, Column):
            self.expr()
            return value
        if isinstance(value, Table) and len(value.plan.fields) == 1:
            plan = value.plan
        elif isinstance(value, Range):
            plan = from_list("value", self.call.series(self.holding(value.start), self.holding(value.stop)))
        elif isinstance(value, Items) or (isinstance(value, Scalar) and value.expr.type.item and not value.rows):
            plan = from_list("value", self.single())
        else:
            raise self.mismatch("a column", "pick one, as in `table:name`" if isinstance(value, Table) else None)
        [(name, ref)] = plan.refs.items()
        return Column(plan, ref, name)

    def expr(self, *wanted: str, doubtful: bool = False, ordered: bool = False) -> Expr:
        """A scalar of one of the `wanted` kinds, or of any. The call's result has a value wherever this has one.

        `doubtful` accepts a column that its reader found ambiguous. `ordered` asks for values that can be sorted.
        """
        value = self.value
        if isinstance(value, Items):
            expr = self._list()
        elif isinstance(value, Composite):
            expr = texts.interpolate(self.pieces(Argument.expr))
        elif isinstance(value, Scalar | Column):
            expr = value.expr
            self.call.uses(self, value)
        else:
            raise self.mismatch(" or ".join(_WANTED[kind][1] for kind in wanted) or "a single value")
        doubt = expr.type.doubt
        if doubt and not doubtful and (doubt.ambiguous or ordered):
            raise self.error(doubt.message)
        if not wanted or any(expr.type.kind in _WANTED[kind][0] for kind in wanted):
            return expr
        if expr.type == NULL:
            return cast(expr, _WANTED[wanted[0]][2])
        if doubt:
            raise self.error(doubt.message)
        needed = " or ".join(_WANTED[kind][1] for kind in wanted)
        message = f"`{self.call.name}` needs {needed}, but {self.shown} is {type_in_words(expr.type)}."
        raise self.error(message, _CONVERSIONS.get((expr.type.kind, wanted[0])))

    def single(self, *wanted: str) -> Expr:
        """One value, which does not change from row to row."""
        expr = self.expr(*wanted)
        if isinstance(self.value, Composite):
            self.pieces(Argument.single)
        if isinstance(self.value, Column):
            raise self.mismatch("a single value")
        if expr.uses & ~Uses.TABLE:
            raise self.error(f"`{self.call.name}` needs one value here, but {self.shown} changes from row to row.")
        return expr

    def constant(self, *wanted: str) -> Any:
        """The Python value of an argument that shapes the result, and so must be known now."""
        return self.call.constant(self.single(*wanted), self.span)

    def count(self, least: int = 0) -> int:
        number: int | None = self.constant("int")
        if number is None or number < least:
            raise self.error(f"`{self.call.name}` needs a number of {least} or more here, but this is {number}.")
        return min(number, 2**62)

    def string(self) -> str:
        value: str | None = self.constant("text")
        if value is None:
            raise self.error(f"`{self.call.name}` needs text here, but this is null.")
        return value

    def choice(self, options: Sequence[str]) -> str:
        chosen = self.string()
        if chosen not in options:
            raise self.error(f'`{self.call.name}` does not know "{chosen}".', suggest(chosen, options, "choices"))
        return chosen

    def template(self) -> Template:
        """A text for a page. Any other scalar counts as a text that holds only it."""
        return texts.template(self.single(), self.span)

    def pieces(self, placed: Callable[[Argument], _T]) -> list[str | _T]:
        """A text as what was written and, through `placed`, what stands in its braces."""
        value = self.value
        if isinstance(value, Composite):
            return [part if isinstance(part, str) else placed(self._piece(*part)) for part in value.parts]
        parts = texts.text_parts(self.single("text"))
        return [part if isinstance(part, str) else placed(self.holding(Scalar(part))) for part in parts]

    def _piece(self, span: Span, value: Value) -> Argument:
        return Argument(self.call, span, lambda _: value, self._rows)

    def per_row(self, rows: RowScope, *wanted: str, ordered: bool = False, doubtful: bool = False) -> Expr:
        """A value for each row of `rows`, with aggregates and windows only if that scope allows them."""
        argument = self if rows is self._rows else self.within(rows)
        expr = argument.expr(*wanted, ordered=ordered, doubtful=doubtful)
        parts = argument.pieces(lambda part: part) if isinstance(argument.value, Composite) else argument.items()
        for source in (part.value for part in parts if isinstance(part, Argument)):
            if isinstance(source, Column) and source.table != rows.table:
                hint = "write `:name` for this table's column; reach another table with `Lookup`, `in` or an aggregate"
                raise self.error(f"{self.shown} is a whole column of another table, not a value of this row.", hint)
            if isinstance(source, Scalar) and source.rows not in (None, rows.table):
                raise self.outer_table_error()
        if expr.uses & Uses.WINDOW and not rows.windows:
            hint = "compute it in `Derive(...)` first, and use that column"
            raise self.error(f"A window cannot stand in `{rows.function}`.", hint)
        if expr.uses & Uses.AGGREGATE and not (rows.groups or rows.windows):
            hint = "compute it in `Group(...)` or `Derive(...)` first, or aggregate a whole column: `Mean(table:name)`"
            raise self.error(f"An aggregate of this table cannot stand in `{rows.function}`.", hint)
        return expr

    def named_per_row(self, rows: RowScope, *wanted: str) -> tuple[str, Expr]:
        """`per_row`, with the name for a column made from it."""
        argument = self if rows is self._rows else self.within(rows)
        expr = argument.per_row(rows, *wanted)
        own_name = argument.value.name if isinstance(argument.value, Scalar | Column) else None
        names = (self.name, own_name, " ".join(self.span.text.split()))
        return next(name for name in names if name is not None), expr

    def column_names(self, table: Plan) -> list[str]:
        """The columns that `:a` or `[:a, :b]` names, where a computed value would make no sense."""
        rows = RowScope(table, self.call.name)
        found = [item.per_row(rows, doubtful=True) for item in self.within(rows).items()]
        if not all(isinstance(expr, Ref) for expr in found):
            raise self.error(f"`{self.call.name}` needs a column's name here.", self._column_hint(found[0], table))
        return [expr.name for expr in found if isinstance(expr, Ref)]

    def keys(self, rows: RowScope) -> tuple[Expr, ...]:
        """What to group or match by: `:a`, or a list of such."""
        return tuple(item.varying(rows) for item in self.within(rows).items())

    def sort_keys(self, rows: RowScope) -> SortKeys:
        """What to sort by: `:a`, `Desc(:a)`, or a list of such."""
        keys = []
        for item in self.within(rows).items():
            value = item.value
            inner = item.holding(value.value) if isinstance(value, Descending) else item
            keys.append((inner.varying(rows, ordered=True), isinstance(value, Descending)))
        return tuple(keys)

    def varying(self, rows: RowScope, *, ordered: bool = False) -> Expr:
        """`per_row`, where a text that is the same in every row can only be a slip for the column of that name."""
        expr = self.per_row(rows, ordered=ordered)
        if expr.type != NULL and isinstance(expr, Literal):
            message = f"{self.shown} is the same in every row, so `{self.call.name}` can do nothing with it."
            raise self.error(message, self._column_hint(expr, rows.table))
        return expr

    def outer_table_error(self) -> DmError:
        hint = "bring the two tables together with `Join` or `Lookup` first"
        return self.error(f"{self.shown} uses a row of an outer table inside a call on another table.", hint)

    def mismatch(self, wanted: str, hint: str | None = None) -> DmError:
        value = self.value
        if isinstance(value, Selection):
            hint = f"write `:column in {value.input.name}`, which also handles All"
        elif isinstance(value, Function):
            hint = f"call it: `{self.span.text}(...)`"
        elif isinstance(value, Column):
            hint = hint or "aggregate it, as in `Sum(...)`, or take one cell with `[0]`"
        elif isinstance(value, Table | Row):
            hint = hint or "pick a column with `:name`"
        elif isinstance(value, Range):
            hint = hint or "test against a range with `in`"
        return self.error(f"`{self.call.name}` needs {wanted}, but {self.shown} is {in_words(value)}.", hint)

    def _list(self) -> Expr:
        items = self.items()
        self.call.spend(len(items))
        values, type_ = self.call.unified(items)
        if all(isinstance(value, Literal) for value in values):
            return Literal([value.value for value in values if isinstance(value, Literal)], list_of(type_))
        return Apply("list", tuple(values), list_of(type_))

    def _column_hint(self, expr: Expr, table: Plan) -> str:
        is_name = isinstance(expr, Literal) and expr.value in list(table.refs)
        return f"write `{written(expr.value if isinstance(expr, Literal) and is_name else 'name')}` for the column"
