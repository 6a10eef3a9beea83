"""Rejects a calendar year that is paired with an ISO week.

30 December 2024 is in week 1 of 2025, so the pair (2024, 1) would group it with January 2024.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from dmgen.errors import DmError
from dmgen.plan import exprs, nodes
from dmgen.plan.locale import LocalDateFormat
from dmgen.plan.nodes import Aggregate, Apply, Chosen, Expr, Filter, Literal, Measure, Plan, Projection, Ref, Window
from dmgen.plan.tree import Node, walk

_CALENDAR_UNITS = {"quarter", "month", "day", "dayofyear"}
# The unit of a value that identifies its week by itself, such as a full date.
_WHOLE_DATE = "date"


def mismatched_year(units: set[str]) -> str | None:
    """Return "year" or "iso year" if that is the wrong year for the other units."""
    if _WHOLE_DATE in units or {"year", "iso year"} <= units:
        return None
    if {"year", "week"} <= units and not units & _CALENDAR_UNITS:
        return "year"
    return "iso year" if "iso year" in units and "week" not in units and units & _CALENDAR_UNITS else None


def require_matching_year(table: Plan, keys: Iterable[Expr]) -> None:
    """Raise if these keys, with the years that the table is filtered to, pair a date's week with the wrong year."""
    keys = list(keys)
    if not any(_units(node) & {"week", "iso year"} for root in (table, *keys) for node in walk(root)):
        return
    units: defaultdict[tuple[Plan, Expr], set[str]] = defaultdict(set)
    for origin, unit in _date_parts([(table, key) for key in keys]):
        units[origin].add(unit)
    for origin, unit in _date_parts([each for each in _conditions(table) if _is_equality(each[1])]):
        if unit != _WHOLE_DATE and origin in units:
            units[origin].add(unit)
    for source, key in (_origin(table, key) for key in keys):
        if _units(key) == {"week"} and _repeats_a_week(table, origin := _date_origin(source, key.operands[0])):
            units[origin].add("year")
    for (_, date_expr), found in units.items():
        name = date_expr.name if isinstance(date_expr, Ref) and date_expr.name.isidentifier() else "date"
        match mismatched_year(found):
            case "year":
                raise DmError(
                    'This pairs a week with a calendar year, not its "iso year", so late December can join January.',
                    hint=f'write `Part(:{name}, "iso year")` for the year, or `Week(:{name})` for both',
                )
            case "iso year":
                raise DmError(
                    'This pairs an "iso year" with a part of the calendar year, which is wrong around New Year.',
                    hint=f'write `Part(:{name}, "year")`',
                )


def _units(node: Node) -> set[str]:
    """Return the parts of the calendar that an operation takes from a date."""
    match node:
        case Apply(op="part"):
            return {node.detail}
        case Apply(op="truncate", detail="year" | "quarter" | "month"):
            return {"year", node.detail}
        case Apply(op="format_moment", detail=LocalDateFormat(units=units)):
            return set(units)
    return set()


def _date_parts(pending: list[tuple[Plan, Expr]]) -> Iterator[tuple[tuple[Plan, Expr], str]]:
    """Yield each date that the expressions read, with each part of it that they take."""
    seen = set()
    while pending:
        table, expr = origin = _origin(*pending.pop())
        if origin in seen or isinstance(expr, Measure | Window):
            continue
        seen.add(origin)
        if units := _units(expr):
            yield from ((_date_origin(table, expr.operands[0]), unit) for unit in units)
        elif expr.type.is_temporal:
            yield _date_origin(table, expr), _WHOLE_DATE
        else:
            pending += [(table, operand) for operand in expr.operands]


def _conditions(table: Plan) -> Iterator[tuple[Plan, Expr]]:
    """Yield each term of the filters at the end of a plan, with the table that it filters."""
    while isinstance(table, Filter | Projection):
        if isinstance(table, Filter):
            yield from ((table.input, term) for term in exprs.conjuncts(table.condition))
        table = table.input


def _is_equality(term: Expr) -> bool:
    return isinstance(term, Chosen) or (isinstance(term, Apply) and term.op in ("eq", "one_of"))


def _repeats_a_week(table: Plan, origin: tuple[Plan, Expr]) -> bool:
    """Whether the date is filtered to a calendar year that starts and ends with the same week number."""
    first = last = None
    for source, term in _conditions(table):
        if isinstance(term, Apply) and term.op in ("ge", "lt", "le") and _date_origin(source, term.args[0]) == origin:
            match term.op, _date_origin(source, term.args[1])[1]:
                case "ge", Literal(value=date() as day):
                    first = day
                case "le" | "lt", Literal(value=date() as day):
                    last = day - timedelta(days=term.op == "lt" and day.toordinal() > 1)
                case "lt", Apply(args=(Literal(value=date() as day) as year, _)) as end:
                    if year.type.grain == "year" and end == exprs.period_end(year):
                        last = date(day.year, 12, 31)
    if not first or not last or first.year != last.year:
        return False
    return first.month < last.month - 1 and first.isocalendar().week == last.isocalendar().week


def _date_origin(table: Plan, expr: Expr) -> tuple[Plan, Expr]:
    """Return the table and expression that a date comes from, ignoring truncations and casts."""
    table, expr = _origin(table, expr)
    while isinstance(expr, Apply) and expr.op in ("truncate", "cast"):
        table, expr = _origin(table, expr.args[0])
    # A computed date is the same date in every step that repeats the expression.
    while not isinstance(expr, Ref) and isinstance(table, Filter | Projection):
        table = table.input
    return table, expr


def _origin(table: Plan, expr: Expr) -> tuple[Plan, Expr]:
    """Follow a column back to the step that computed it, and return that step's input and the expression."""
    while isinstance(expr, Ref):
        if isinstance(table, Projection | Aggregate):
            columns = dict(table.columns)
            if expr.name not in columns:
                break
            table, expr = table.input, columns[expr.name]
        elif inputs := [each for each in nodes.child_tables(table) if expr.name in each.refs]:
            table = inputs[0]
        else:
            break
    return table, expr
