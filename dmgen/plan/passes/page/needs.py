"""Finds what an expression needs of its table: which columns, in which form, and whether the order of the rows."""

from __future__ import annotations

from collections.abc import Mapping

from dmgen.plan.exprs import column_names, subexpressions
from dmgen.plan.nodes import Expr, Measure, Plan, Ref, Window
from dmgen.plan.operators import AGGREGATES
from dmgen.plan.passes.page.nodes import Form

# The form in which each column is needed, by name.
Needs = Mapping[str, Form]


def merged_needs(*needs: Needs) -> dict[str, Form]:
    """Return each column that any of them needs, in the most revealing of its forms."""
    merged: dict[str, Form] = {}
    for each in needs:
        for name, form in each.items():
            merged[name] = max(form, merged.get(name, form))
    return merged


def needs_within(table: Plan, needs: Needs) -> dict[str, Form]:
    """Return the needs that are for this table's columns."""
    return {name: form for name, form in needs.items() if name in table.refs}


def needs_of(expr: Expr, form: Form) -> Needs:
    """Return the forms in which an expression needs its columns, to give its own value in this form."""
    if isinstance(expr, Ref):
        return {expr.name: form}
    if not expr.reads_other_rows:
        return dict.fromkeys(column_names(expr), Form.VALUE)
    if not isinstance(expr, Measure | Window):
        return merged_needs(*(needs_of(operand, Form.VALUE) for operand in expr.operands))
    reveals = AGGREGATES[expr.op].reveals if expr.op in AGGREGATES else "one value"
    argument_form = {"equality": Form.IDENTITY, "one value": form, "values": Form.VALUE}[reveals]
    return merged_needs(
        *(needs_of(argument, argument_form) for argument in expr.args),
        *(needs_of(key, Form.VALUE if _is_by_calendar(expr) else Form.ORDER) for key, _ in expr.order),
        *(needs_of(key, Form.IDENTITY) for key in (expr.per if isinstance(expr, Window) else ())),
        needs_of(expr.where, Form.VALUE) if expr.where else {},
    )


def needs_row_order(expr: Expr) -> bool:
    """Whether an expression's value depends on the order of its table's rows."""
    return any(_reads_order(part) for part in subexpressions(expr) if isinstance(part, Measure | Window))


def _reads_order(expr: Measure | Window) -> bool:
    if expr.op not in AGGREGATES:
        return expr.op != "rank"
    is_by_rows = isinstance(expr, Window) and expr.frame != "all" and not _is_by_calendar(expr)
    return is_by_rows or AGGREGATES[expr.op].reads_order


def _is_by_calendar(expr: Measure | Window) -> bool:
    return isinstance(expr, Window) and isinstance(expr.reach, tuple)
