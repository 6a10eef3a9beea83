"""Rejects a comparison with a date outside a table's default range, which would silently match too few rows."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import partial

from dmgen.errors import DmError
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.spans import uses_span_end, with_widest_spans
from dmgen.language.evaluation.values import Column, Scalar, Value
from dmgen.plan.exprs import period_end
from dmgen.plan.nodes import Aggregate, Apply, Expr, Filter, Plan, Projection, Ref, TableRange, child_tables
from dmgen.plan.steps import one_row
from dmgen.plan.types import DATE
from dmgen.plan.value_format import as_text


def require_within_default_range(column: Argument, op: str, bound: Argument) -> None:
    """Raise if `column op bound` would match rows that a default range leaves out.

    This checks a bound that is a constant, or is computed from an end of a span.
    """
    limit = bound.expr()
    is_constant = not (limit.uses or limit.parameters)
    if limit.varies_by_row or not (is_constant or uses_span_end(limit)):
        return
    for range_ in _ranges_of(column.value):
        local = partial(_local_datetime, range_)
        periods = one_row({"first": limit, "after": period_end(limit) if limit.type.grain else limit})
        for first, after in bound.call.fetch_in_any_state(with_widest_spans(periods), bound.span):
            if first is None:
                continue
            start, end = local(first), max(local(after), local(first) + timedelta(microseconds=1))
            past, future = range_.newest_hidden_past, range_.oldest_hidden_future
            too_old = past and (end if op == "gt" else start) <= local(past)
            too_new = future and (end if op in ("eq", "le") else start) > local(future)
            if (too_old or too_new) and not is_constant:
                raise _span_error(bound, range_)
            if too_old or too_new:
                literal = f"@{as_text(first, limit.type).replace(' ', 'T')}"
                suggested = literal if op == "eq" and limit.type.grain else "a..b"
                hint = f'write `Table("{range_.table}", range = {suggested})`, or `range = "all"`'
                raise bound.error(f"`{literal}` reaches outside {_describe(range_)}.", hint)


def require_span_within_default_range(column: Argument, span: Argument, bounds: Sequence[Expr]) -> None:
    """Raise if a span could match rows that a default range leaves out. It lies within `bounds` in every state."""
    for range_ in _ranges_of(column.value):
        local = partial(_local_datetime, range_)
        past, future = range_.newest_hidden_past, range_.oldest_hidden_future
        for start, end in span.call.fetch_in_any_state(one_row({"start": bounds[0], "end": bounds[1]}), span.span):
            if start and ((past and local(start) <= local(past)) or (future and local(end) > local(future))):
                raise _span_error(span, range_)


def _span_error(span: Argument, range_: TableRange) -> DmError:
    hint = f'read these rows from `Table("{range_.table}", range = "all")`; the input can keep its column'
    return span.error(f"{span.quoted} can reach outside {_describe(range_)}.", hint)


def _describe(range_: TableRange) -> str:
    days = " to ".join(as_text(_local_datetime(range_, day).date(), DATE) for day in (range_.first, range_.last))
    return f"the default range of {range_.table}, which is {days}"


def _local_datetime(range_: TableRange, value: date) -> datetime:
    """Return a date or datetime as a naive datetime in the project's time zone."""
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day)
    zone = getattr(range_.last, "tzinfo", None)
    return (value.astimezone(zone) if value.tzinfo and zone else value).replace(tzinfo=None)


def _ranges_of(value: Value) -> set[TableRange]:
    return _default_ranges(value.table, value.expr) if isinstance(value, Scalar | Column) and value.table else set()


def _default_ranges(table: Plan, value: Expr) -> set[TableRange]:
    """Return the default ranges on the source columns that a value comes from."""
    found: set[TableRange] = set()
    pending, seen = [(table, value)], set()
    while pending:
        table, value = pending.pop()
        while isinstance(value, Apply) and value.op in ("truncate", "cast"):
            value = value.args[0]
        if not isinstance(value, Ref) or (table, value) in seen:
            continue
        seen.add((table, value))
        if isinstance(table, Filter) and table.range and table.range.is_default and table.range.column == value.name:
            found.add(table.range)
        elif isinstance(table, Projection | Aggregate):
            definitions = dict(table.columns if isinstance(table, Projection) else table.keys)
            pending += [(table.input, definitions[value.name])] if value.name in definitions else []
        else:
            pending += [(child, value) for child in child_tables(table) if value.name in child.refs]
    return found
