"""Refusing a written date that a table's default range would answer with too few rows."""

from __future__ import annotations

from datetime import date, datetime, timedelta

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.values import Column, Scalar
from dmgen.plan import exprs
from dmgen.plan.nodes import Aggregate, Apply, Expr, Filter, Plan, Project, Ref, TableRange
from dmgen.plan.types import DATE
from dmgen.plan.value_format import as_text


def require_within_default_range(moment: Argument, op: str, bound: Argument) -> None:
    """`op` is how the moment is compared with the bound, which matters only if it is known without data."""
    value, known = moment.value, bound.expr()
    if not isinstance(value, Scalar | Column) or known.uses or known.parameters:
        return
    table = value.table if isinstance(value, Column) else value.rows
    for limit in _default_ranges(table, value.expr) if table else ():
        if (first := bound.call.constant(known, bound.span)) is None:
            return
        start, after = _local_datetime(first, limit), _local_datetime(first, limit) + timedelta(microseconds=1)
        if known.type.grain:
            after = _local_datetime(bound.call.constant(exprs.period_end(known), bound.span), limit)
        too_old = limit.newest_hidden_past and (after if op == "gt" else start) <= _local_datetime(
            limit.newest_hidden_past, limit
        )
        too_new = limit.oldest_hidden_future and (after if op in ("eq", "le") else start) > _local_datetime(
            limit.oldest_hidden_future, limit
        )
        if too_old or too_new:
            written = f"@{as_text(first, known.type).replace(' ', 'T')}"
            shown = " to ".join(as_text(_local_datetime(day, limit).date(), DATE) for day in (limit.first, limit.last))
            message = f"`{written}` reaches outside the default range of {limit.table}, which is {shown}."
            wanted = written if op == "eq" and known.type.grain else "a..b"
            raise bound.error(message, f'write `Table("{limit.table}", range = {wanted})`, or `range = "all"`')


def _local_datetime(moment: date, limit: TableRange) -> datetime:
    """The reading of the project's clock."""
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day)
    zone = getattr(limit.last, "tzinfo", None)
    return (moment.astimezone(zone) if moment.tzinfo and zone else moment).replace(tzinfo=None)


def _default_ranges(table: Plan, value: Expr) -> set[TableRange]:
    """The default ranges on the source columns that the value comes from."""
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
        elif isinstance(table, Project | Aggregate):
            made = dict(table.columns if isinstance(table, Project) else table.keys)
            pending += [(table.input, made[value.name])] if value.name in made else []
        else:
            inputs = (child for child in table.children if isinstance(child, Plan))
            pending += [(child, value) for child in inputs if value.name in child.refs]
    return found
