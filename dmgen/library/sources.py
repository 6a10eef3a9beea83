"""Functions that bring tables into a program."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Any

from dmgen.errors import error_location
from dmgen.language import columns
from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.language.host import TableInfo
from dmgen.language.literals import parse_literal
from dmgen.language.membership import is_in
from dmgen.language.values import Column, Range, Row, Scalar, Table
from dmgen.library.private_sql import _guarded_sql
from dmgen.library.registry import builtin
from dmgen.plan import periods
from dmgen.plan.exprs import all_of, cast, predicate
from dmgen.plan.nodes import Expr, Filter, Literal, Measure, Plan, Ref, TableRange
from dmgen.plan.steps import one_row, summarise
from dmgen.plan.types import INT, NULL, TEXT, TIME

GROUP = "Tables"


@builtin("Table", GROUP)
def table(call: Call, id_: Argument, *, range_: Argument | None = None) -> Plan:
    """The table with this ID. `range` overrides its default range: a period such as `@2017-07`, a range `a..b`, a
    duration back from the newest row such as `30d`, or `"all"`.

        Table("Trans.stats")
    """
    with error_location(id_.span):
        info = call.host.table(id_.string())
    if range_ is None and info.range_last is None:
        return info.plan
    if range_ is None:
        return _latest(call, info, _range_column(call, info), parse_literal(str(info.range_last)), is_default=True)
    value = range_.value
    if isinstance(value, Scalar) and value.expr.type == TEXT:
        range_.choice(["all"])
        return info.plan
    column = _range_column(call, info)
    if isinstance(value, Scalar) and value.expr.type.kind == "duration":
        return _latest(call, info, column, range_.single(), is_default=False)
    return _within(call, info, column, range_)


@builtin("Sql", GROUP)
def sql(call: Call, query: Argument) -> Plan:
    """A `SELECT` in DuckDB's dialect, over the tables and values in braces. It can read nothing else, and a value stays
    a value whatever it holds. It runs on one thread, so that its rows always come in the same order.

        Sql("select genome, max(score) as best from {games} where level >= {5} group by genome")
    """
    parts = query.text_parts(_sql_part)
    with error_location(query.span):
        return _guarded_sql(parts, call.host)


def _sql_part(piece: Argument) -> Plan | Expr:
    return piece.table() if isinstance(piece.value, Table | Column | Row) else piece.single()


def _range_column(call: Call, info: TableInfo) -> Ref:
    refs = info.plan.refs
    moments = [name for name, ref in refs.items() if ref.type.is_temporal]
    if info.range_column is None and not moments:
        if all(ref.type == NULL for ref in refs.values()):
            return next(iter(refs.values()))
        for ref in refs.values():
            if ref.type.ambiguity:
                raise call.error(ref.type.ambiguity.message)
    if info.range_column is None and len(moments) != 1:
        hint = "name one in its `default_range`, or filter with `Where`"
        raise call.error(f"{info.id} has {len(moments)} date columns, so a range is not clear.", hint)
    name = columns.resolve_column_name(
        info.range_column or moments[0], refs, call.span, f"The default range's {info.id}"
    )
    if not refs[name].type.is_temporal:
        doubt = refs[name].type.ambiguity
        if call.fetch(summarise(info.plan, {}, {"rows": Measure("count", (refs[name],), INT)}), call.span)[0][0]:
            raise call.error(doubt.message if doubt else f"The range of {info.id} needs dates in `{name}`.")
    return refs[name]


def _latest(call: Call, info: TableInfo, column: Ref, length: Expr, *, is_default: bool) -> Plan:
    """The rows back from the newest one that is not in the future."""
    if not column.type.is_temporal:
        return info.plan

    def measured(**measures: Expr) -> Any:
        return call.fetch(summarise(info.plan, {}, measures), call.span)[0]

    def latest(where: Expr | None = None) -> Expr:
        return Measure("max", (column,), column.type, where)

    [very_newest] = measured(newest=latest())
    if very_newest is None:
        return info.plan
    newest, future = very_newest, None
    if call.host.is_future(very_newest):
        is_past = predicate("le", cast(column, TIME), Literal(call.host.now(), TIME))
        newest, future = measured(
            newest=latest(is_past), future=Measure("min", (column,), column.type, predicate("not", is_past))
        )
    if newest is None:
        raise call.error(f"Every row of {info.id} lies in the future.", 'write `range = "all"`')
    last = Literal(newest, column.type)
    before = periods.shift_by(last, length, back=True)
    cutoff = Literal(call.constant(before, call.span), before.type)
    [hidden] = measured(hidden=latest(predicate("le", column, cutoff)))
    first = cutoff.value + (timedelta(days=1) if cutoff.type.kind == "date" else timedelta(0))
    shown = TableRange(info.id, column.name, first, newest, is_default, hidden, future)
    return Filter(info.plan, all_of([predicate("gt", column, cutoff), predicate("le", column, last)]), shown)


def _within(call: Call, info: TableInfo, column: Ref, range_: Argument) -> Plan:
    if not column.type.is_temporal:
        return info.plan
    condition = is_in(call, range_.with_value(Scalar(column, info.plan)), range_)
    if condition.parameters:
        return Filter(info.plan, condition)
    if isinstance(range_.value, Range):
        start, end = (range_.with_value(bound).single("moment") for bound in range_.value)
    else:
        start = range_.single("moment")
        end = periods.period_end(start)
    first, after = call.fetch(one_row({"first": start, "after": end}), range_.span)[0]
    last = after - timedelta(days=1) if type(after) is date else after
    return Filter(info.plan, condition, TableRange(info.id, column.name, first, last, is_default=False))
