"""`Table` and `Sql`, which bring tables into a program."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from dmgen.errors import error_location
from dmgen.language.diagnostics.columns import resolve_column_name
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.comparisons import is_in
from dmgen.language.evaluation.host import Host, TableInfo
from dmgen.language.evaluation.values import Range, Scalar, Tabular
from dmgen.language.syntax.literals import parse_literal
from dmgen.plan import exprs, steps
from dmgen.plan.checks.privacy import PrivateValue
from dmgen.plan.exprs import ROW_NUMBER, all_of, cast, is_not_null, predicate
from dmgen.plan.nodes import Expr, Filter, Literal, Measure, Plan, RawSql, Ref, TableRange, Window
from dmgen.plan.types import INT, NULL, TEXT, TIME

FUNCTIONS = FunctionGroup("Tables")
_SQL_STRINGS_AND_COMMENTS = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)


@FUNCTIONS.add("Table")
def table(call: Call, id_: Argument, *, range_: Argument | None = None) -> Plan:
    """The table with this ID. `range` overrides its default range: a period such as `@2017-07`, a range `a..b`, a
    duration back from the newest row such as `30d`, or `"all"`.

        Table("Trans.stats")
    """
    with error_location(id_.span):
        info = call.host.table(id_.string(), range_ is not None)
    if range_ is None:
        if info.range_last is None:
            return info.plan
        return _latest(call, info, _range_column(call, info), parse_literal(info.range_last), is_default=True)
    value = range_.value
    if isinstance(value, Scalar) and value.expr.type == TEXT:
        range_.choice(["all"])
        return info.plan
    column = _range_column(call, info)
    if isinstance(value, Scalar) and value.expr.type.kind == "duration":
        return _latest(call, info, column, range_.single(), is_default=False)
    return _within(call, info, column, range_)


@FUNCTIONS.add("Sql")
def sql(call: Call, query: Argument) -> Plan:
    """A `SELECT` in DuckDB's dialect, over the tables and values in braces. It can read nothing else, and a value is
    never run as SQL. It runs on one thread, so that its rows always come in the same order.

        Sql("select genome, max(score) as best from {games} where level >= {5} group by genome")
    """
    parts = query.text_parts(lambda part: part.table() if isinstance(part.value, Tabular) else part.single())
    with error_location(query.span):
        return _guarded_sql(parts, call.host)


def _range_column(call: Call, info: TableInfo) -> Ref:
    """Return the date column that a table's range applies to."""
    refs = info.plan.refs
    dates = [name for name, ref in refs.items() if ref.type.is_temporal]
    if info.range_column is None and not dates:
        if all(ref.type == NULL for ref in refs.values()):
            return next(iter(refs.values()))
        for ref in refs.values():
            if ref.type.ambiguity:
                raise call.error(ref.type.ambiguity.message)
    if info.range_column is None and len(dates) != 1:
        hint = "name one in its `default_range`, or filter with `Where`"
        raise call.error(f"{info.id} has {len(dates)} date columns, so the range is ambiguous.", hint)
    name = resolve_column_name(info.range_column or dates[0], refs, call.span, f"For its default range, {info.id}")
    if not refs[name].type.is_temporal:
        ambiguity = refs[name].type.ambiguity
        if call.fetch(steps.summarise(info.plan, {}, {"rows": Measure("count", (refs[name],), INT)}), call.span)[0][0]:
            raise call.error(ambiguity.message if ambiguity else f"The range of {info.id} needs dates in `{name}`.")
    return refs[name]


def _latest(call: Call, info: TableInfo, column: Ref, length: Expr, *, is_default: bool) -> Plan:
    """Return the rows within `length` of the newest one that is not in the future."""
    if not column.type.is_temporal:
        return info.plan

    def fetch(**measures: Expr) -> Any:
        return call.fetch(steps.summarise(info.plan, {}, measures), call.span)[0]

    def latest(where: Expr | None = None) -> Expr:
        return Measure("max", (column,), column.type, where)

    [overall_newest] = fetch(newest=latest())
    if overall_newest is None:
        return info.plan
    newest, future = overall_newest, None
    if call.host.is_future(overall_newest):
        is_past = predicate("le", cast(column, TIME), Literal(call.host.now(), TIME))
        oldest_future = Measure("min", (column,), column.type, predicate("not", is_past))
        newest, future = fetch(newest=latest(is_past), future=oldest_future)
    if newest is None:
        raise call.error(f"Every row of {info.id} lies in the future.", 'write `range = "all"`')
    last = Literal(newest, column.type)
    before = exprs.shift_by(last, length, back=True)
    cutoff = Literal(call.constant(before, call.span), before.type)
    [hidden] = fetch(hidden=latest(predicate("le", column, cutoff)))
    first = cutoff.value + (timedelta(days=1) if cutoff.type.kind == "date" else timedelta(0))
    range_ = TableRange(info.id, column.name, first, newest, is_default, hidden, future)
    return Filter(info.plan, all_of([predicate("gt", column, cutoff), predicate("le", column, last)]), range_)


def _within(call: Call, info: TableInfo, column: Ref, range_: Argument) -> Plan:
    """Return the rows in the period or range of the `range` argument."""
    if not column.type.is_temporal:
        return info.plan
    condition = is_in(range_.with_value(Scalar(column, info.plan)), range_)
    if condition.parameters:
        return Filter(info.plan, condition)
    if isinstance(range_.value, Range):
        start, end = (each.single("temporal") for each in range_.range_ends())
    else:
        start = range_.single("temporal")
        end = exprs.period_end(start)
    first, after = call.fetch(steps.one_row({"first": start, "after": end}), range_.span)[0]
    last = after - timedelta(days=1) if type(after) is date else after
    return Filter(info.plan, condition, TableRange(info.id, column.name, first, last, is_default=False))


def _guarded_sql(parts: Sequence[str | Plan | Expr], host: Host) -> Plan:
    """Return the plan of a `Sql` query, which never gets private values, since they cannot be traced through SQL.

    A private column is replaced by numbers that give the same counts. Any other use is an error, as it would mislead.
    """
    text = _SQL_STRINGS_AND_COMMENTS.sub(" ", " ".join(part for part in parts if isinstance(part, str)))
    private_by_table = {part: host.flow(part).private_columns for part in parts if isinstance(part, Plan)}
    private = [each for found in private_by_table.values() for each in found.items()]
    for name, value in private:
        _require_only_counted(name, value, text)
        is_in_several = sum(name in found for found in private_by_table.values()) > 1
        if is_in_several and re.search(_word(name), text, re.IGNORECASE):
            raise value.error("count it across tables", "`Union` or `Join` them first, or `Drop` it from all but one")
    safe_parts = tuple(
        _with_surrogates(part, list(private_by_table[part])) if isinstance(part, Plan) else part for part in parts
    )
    query = RawSql(safe_parts, host.sql_fields(safe_parts))
    for name, value in private:
        if name in query.refs and not re.search(_alias(name), text, re.IGNORECASE):
            raise value.error("show it", "name the columns in place of `*`, or `Drop` it first")
    return query


def _require_only_counted(name: str, value: PrivateValue, text: str) -> None:
    if not value.is_unmodified:
        raise value.error(f"hand `{name}`, which is derived from it, to SQL", f"`Drop` `{name}` first")
    counted = rf'\bcount\s*\(\s*(distinct\s+)?("?\w+"?\.)?{_word(name)}\s*\)'
    excluded = r"\bexclude\s*(\([^()]*\)|\S+)"
    # Where it is an alias too, `order by` means the alias.
    ordered = r"|\border\s+by\b[^()]*$" if re.search(_alias(name), text, re.IGNORECASE) else ""
    rest = re.sub(f"{counted}|{excluded}|{_alias(name)}{ordered}", " ", text, flags=re.IGNORECASE)
    if re.search(_word(name), rest, re.IGNORECASE):
        raise value.error("use it otherwise", f"in SQL, write `count({name})` or `count(distinct {name})`")


def _word(name: str) -> str:
    return rf'"?(?<!\w){re.escape(name)}(?!\w)"?'


def _alias(name: str) -> str:
    return rf"\bas\s+{_word(name)}"


def _with_surrogates(table: Plan, names: Sequence[str]) -> Plan:
    """Replace each value of these columns with the number of the first row that has it."""
    refs = [table.refs[name] for name in names]
    firsts = {ref.name: Window("min", (ROW_NUMBER,), INT, (ref,), where=is_not_null(ref)) for ref in refs}
    return steps.derive(table, firsts)
