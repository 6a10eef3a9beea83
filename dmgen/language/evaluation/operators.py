"""Dispatches operators, and implements interpolation, column references, indexing and ranges."""

from __future__ import annotations

import re

from dmgen.language.diagnostics import columns
from dmgen.language.evaluation import arithmetic, comparisons, interpolation, spans
from dmgen.language.evaluation.argument import Argument, unify
from dmgen.language.evaluation.call import Call, CallResult
from dmgen.language.evaluation.scope import NeedsTable
from dmgen.language.evaluation.values import (
    Column,
    InputValue,
    ListValue,
    Range,
    Row,
    Scalar,
    SpanValue,
    Table,
    Tabular,
    TextWithTables,
    row_value,
    table_or_column,
)
from dmgen.plan.exprs import all_of, any_of, coalesce, integer
from dmgen.plan.nodes import Apply, Expr, Literal, Slice
from dmgen.plan.steps import cell, row_at
from dmgen.plan.types import INT, NULL, TEXT

# The end of a text at which the value of a URL's parameter follows, as in "/other?region=".
_QUERY_PARAMETER = re.compile(r"[?&][\w.%-]{1,200}=$")


def apply_operator(call: Call, *operands: Argument) -> CallResult:
    symbol = call.name
    if symbol in comparisons.COMPARISON_OPS:
        return comparisons.compare(comparisons.COMPARISON_OPS[symbol], *operands)
    if call.short_circuits and symbol in ("and", "or", "??"):
        operands = _short_circuited(call, operands)
        if len(operands) == 1:
            return operands[0].expr()
    if symbol in ("and", "or"):
        return (all_of if symbol == "and" else any_of)([operand.expr("bool") for operand in operands])
    if symbol == "not":
        return comparisons.logical_not(operands[0].expr("bool"))
    if symbol == "in":
        return comparisons.is_in(*operands)
    if symbol == "??":
        return coalesce(*unify(operands)[0])
    if symbol == "..":
        return _range(*operands)
    if symbol in ("+", "-") and len(operands) == 2 and any(spans.is_span(each.value) for each in operands):
        return spans.shift(symbol, *operands)
    return arithmetic.negate(*operands) if len(operands) == 1 else arithmetic.calculate(call, *operands)


def _short_circuited(call: Call, operands: tuple[Argument, ...]) -> tuple[Argument, ...]:
    """Return the operands of `and`, `or` or `??` up to the first that decides the result."""
    for count, operand in enumerate(operands[:-1], 1):
        if call.can_short_circuit(expr := operand.expr()):
            value = call.constant(expr, operand.span)
            if value is not None if call.name == "??" else value is (call.name == "or"):
                return operands[:count]
    return operands


def interpolate(call: Call, parts: list[str | Argument]) -> CallResult:
    if any(isinstance(part, Argument) and isinstance(part.value, Tabular) for part in parts):
        return TextWithTables(tuple(part if isinstance(part, str) else (part.value, part.span) for part in parts))
    pieces: list[str | Expr] = []
    for part in parts:
        if isinstance(part, Argument) and isinstance(part.value, InputValue):
            if pieces and isinstance(pieces[-1], str) and _QUERY_PARAMETER.search(pieces[-1]):
                pieces.append(interpolation.url_value(part.value.input))
            else:
                pieces += interpolation.describe_selection(part.value.input, call.host)
        elif isinstance(part, Argument) and isinstance(part.value, SpanValue):
            pieces += spans.describe(part.value, call.host)
        else:
            pieces.append(part if isinstance(part, str) else part.expr())
    return interpolation.interpolate(pieces)


def bare_column(call: Call, name: Argument) -> CallResult:
    """Evaluate `:name`."""
    wanted = name.string()
    rows = call.context.rows
    if not rows:
        hint = f"write `table{columns.column_reference(wanted)}`, or use it inside a call such as `Where(table, ...)`"
        raise NeedsTable(f"`{call.span.text}` has no table here.", call.span, hint)
    # The table's own columns come first, even where an earlier argument created one of the same name.
    known = rows.table.refs | {key: expr for key, expr in rows.new_columns.items() if key not in rows.table.refs}
    found, expr = columns.find_column(wanted, known, call.span, f"The table of this `{rows.function}`")
    return Scalar(expr, rows.table, found)


def column_of(call: Call, owner: Argument, name: Argument) -> CallResult:
    """Evaluate `t:name`."""
    value, wanted = owner.value, name.string()
    if isinstance(value, Table):
        subject = "This table" if owner.quoted == "this" else owner.quoted
        found, expr = columns.find_column(wanted, value.plan.refs, name.span, subject)
        return Column(value.plan, expr, found)
    if isinstance(value, Row):
        return value.cells[columns.resolve_column_name(wanted, value.cells, name.span, "This row")]
    if isinstance(value, Scalar | Column) and value.expr.type.kind == "row":
        found, expr = columns.find_field(wanted, owner.expr(), name.span)
        return call.scalar(expr, found)
    if isinstance(value, Scalar | Column) and value.expr.type == NULL and value.expr.uses:
        return value._replace(name=wanted)
    if isinstance(value, Column):
        columns.resolve_column_name(wanted, [value.name], name.span, "This column")
        return value
    if spans.is_span(value):
        return spans.end_named(owner, name)
    if isinstance(value, InputValue):
        raise owner.type_error("a table, a row, a `DateRange` or a `Range`")
    raise owner.type_error("a table or a row", "put a comma between two columns" if isinstance(value, Scalar) else None)


def index(call: Call, owner: Argument, position: Argument) -> CallResult:
    """Evaluate `t[0]` or `t[0..10]`."""
    value, subscript = owner.value, position.value
    if isinstance(value, ListValue):
        chosen = _slice(position) if isinstance(subscript, Range) else position.count()
        if isinstance(chosen, slice):
            return ListValue(value.items[chosen], value.spans[chosen])
        return value.items[chosen] if chosen < len(value.items) else Literal(None, NULL)
    if isinstance(value, Scalar):
        items = owner.expr("list")
        if isinstance(subscript, Range):
            rows = _slice(position)
            return Apply("sublist", (items, integer(rows.start), integer(rows.stop)), items.type)
        return Apply("item", (items, position.expr("int")), items.type.item or NULL)
    table = owner.table()
    if isinstance(subscript, Column):
        raise position.error("Rows are picked by number.", "write `Where(table, condition)` to filter")
    is_integer = isinstance(subscript, Scalar) and isinstance(subscript.expr, Literal) and subscript.expr.type == INT
    if is_integer and position.span.text[0] == "-":
        hint = "write `Last(table:name)` for the last row; for another, `Sort` with `Desc` and count from 0"
        raise position.error("Rows count from 0, and not from the end.", hint)
    if isinstance(subscript, Range):
        rows = _slice(position)
        return table_or_column(value, Slice(table, rows.start, rows.stop))
    if isinstance(subscript, Scalar) and subscript.expr.type == TEXT:
        raise position.error("Rows are picked by number.", f"write `:{position.span.text}` for a column")
    row = row_at(table, position.count())
    if isinstance(value, Column):
        return Scalar(cell(row), None, value.name)
    return row_value(row)


def _slice(position: Argument) -> slice:
    start, stop = (end.count() for end in position.range_ends())
    return slice(start, max(start, stop))


def _range(start: Argument, stop: Argument) -> Range:
    first, last = (bound.expr("number", "temporal", "duration", "text", ordered=True) for bound in (start, stop))
    comparisons.make_comparable(start, first, stop, last)
    assert isinstance(start.value, Scalar | Column) and isinstance(stop.value, Scalar | Column)
    return Range(start.value, stop.value)
