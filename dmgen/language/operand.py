"""An argument read as one value. Each accessor checks what it gives, and says what is wrong."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from dmgen.errors import DmError, Span
from dmgen.language import limits, texts
from dmgen.language.columns import column_reference
from dmgen.language.document import TextTemplate
from dmgen.language.scope import RowScope
from dmgen.language.values import (
    Column,
    Function,
    InputValue,
    ListValue,
    Range,
    Row,
    Scalar,
    Table,
    TextWithTables,
    Value,
    describe_type,
    describe_value,
)
from dmgen.language.wanted import _ARGUMENT_TYPES, _CONVERSION_HINTS
from dmgen.plan.exprs import cast
from dmgen.plan.nodes import Apply, Expr, Literal, Uses
from dmgen.plan.types import NULL, list_of

if TYPE_CHECKING:
    from dmgen.language.call import Call

_T = TypeVar("_T")


class Operand:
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
    def quoted(self) -> str:
        """The argument as written, short enough for a message."""
        text = " ".join(self.span.text.split())
        return f"`{text}`" if len(text) <= 40 else "this"

    def error(self, message: str, hint: str | None = None) -> DmError:
        return DmError(message[0].upper() + message[1:], self.span, hint)

    def with_value(self, value: Value) -> Self:
        """An argument in this place with another value, such as one of its items."""
        return type(self)(self.call, self.span, lambda _: value, self._rows)

    def in_scope(self, rows: RowScope | None) -> Self:
        """This argument where `:name` means a column of `rows`."""
        return type(self)(self.call, self.span, self._evaluate, rows, self.name, self.name_span)

    def items(self) -> list[Self]:
        """The items of a written list, or else the argument alone."""
        value = self.value
        return [*map(self._part, value.spans, value.items)] if isinstance(value, ListValue) else [self]

    def expr(self, *wanted: str, doubtful: bool = False, ordered: bool = False) -> Expr:
        """A scalar of one of the `wanted` kinds, or of any. The call's result has a value wherever this has one.

        `doubtful` accepts a column that its reader found ambiguous. `ordered` asks for values that can be sorted.
        """
        value = self.value
        if isinstance(value, ListValue):
            expr = self._list()
        elif isinstance(value, TextWithTables):
            expr = texts.interpolate(self.text_parts(Operand.expr))
        elif isinstance(value, Scalar | Column):
            expr = value.expr
            self.call.add_source(self, value)
        else:
            raise self.type_error(" or ".join(_ARGUMENT_TYPES[kind][1] for kind in wanted) or "a single value")
        doubt = expr.type.ambiguity
        if doubt and not doubtful and (doubt.is_unusable or ordered):
            raise self.error(doubt.message)
        if not wanted or any(expr.type.kind in _ARGUMENT_TYPES[kind][0] for kind in wanted):
            return expr
        if expr.type == NULL:
            return cast(expr, _ARGUMENT_TYPES[wanted[0]][2])
        if doubt:
            raise self.error(doubt.message)
        self.reject_quoted_column()
        needed = " or ".join(_ARGUMENT_TYPES[kind][1] for kind in wanted)
        message = f"`{self.call.name}` needs {needed}, but {self.quoted} is {describe_type(expr.type)}."
        raise self.error(message, _CONVERSION_HINTS.get((expr.type.kind, wanted[0])))

    def single(self, *wanted: str) -> Expr:
        """One value, which does not change from row to row."""
        expr = self.expr(*wanted)
        if isinstance(self.value, TextWithTables):
            self.text_parts(Operand.single)
        if isinstance(self.value, Column):
            raise self.type_error("a single value")
        if expr.uses & ~Uses.TABLE:
            raise self.error(f"`{self.call.name}` needs one value here, but {self.quoted} changes from row to row.")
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
            # The nearest spelling may mean something else, as "mean" does for "median".
            hint = f"the choices are {', '.join(f'`{option}`' for option in options)}"
            raise self.error(f'`{self.call.name}` does not know "{chosen}".', hint)
        return chosen

    def template(self) -> TextTemplate:
        """A text for a page. Any other scalar counts as a text that holds only it."""
        return texts.text_template(self.single(), self.span)

    def text_parts(self, placed: Callable[[Self], _T]) -> list[str | _T]:
        """A text as what was written and, through `placed`, what stands in its braces."""
        value = self.value
        if isinstance(value, TextWithTables):
            return [part if isinstance(part, str) else placed(self._part(*part)) for part in value.parts]
        parts = texts.split_text(self.single("text"))
        return [part if isinstance(part, str) else placed(self.with_value(Scalar(part))) for part in parts]

    def _part(self, span: Span, value: Value) -> Self:
        return type(self)(self.call, span, lambda _: value, self._rows)

    def reject_quoted_column(self) -> None:
        """SQL and pandas put a column's name in quotes."""
        name = self.span.text[1:-1]
        if self._rows and self.span.text == f'"{name}"' and name in self._rows.table.refs:
            raise self.error(f"{self.quoted} is a text, and not the column.", f"write `{column_reference(name)}`")

    def type_error(self, wanted: str, hint: str | None = None) -> DmError:
        value = self.value
        if isinstance(value, InputValue):
            hint = f"to filter, write `:column in {value.input.name}`, which handles All; a `Choice` is a single value"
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
        values, type_ = self.call.unify(items)
        if str(type_).count("list") >= limits.LIST_DEPTH:
            raise self.error(f"Lists nest more than the limit of {limits.LIST_DEPTH} deep.")
        if all(isinstance(value, Literal) for value in values):
            return Literal([value.value for value in values if isinstance(value, Literal)], list_of(type_))
        return Apply("list", tuple(values), list_of(type_))
