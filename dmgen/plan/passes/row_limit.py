"""Stops a query whose joins multiply rows as soon as it has too many."""

from __future__ import annotations

from dmgen.plan.nodes import Explode, Filter, Join, Plan, Projection, PublishAll, Slice, Sort, Union, child_tables


def with_row_limit(max_rows: int, plan: Plan) -> Plan:
    """Return a plan with the same rows if there are at most `max_rows`, and otherwise with any larger number."""
    return Slice(plan, 0, max_rows + 1, any_rows=True) if _may_multiply_rows(plan) else plan


def _may_multiply_rows(plan: Plan) -> bool:
    """Whether the result can outgrow its tables. If not, a limit would only stop it from using every core."""
    if isinstance(plan, Explode) or (isinstance(plan, Join) and plan.kind not in ("semi", "anti")):
        return True
    passes_rows_on = isinstance(plan, Filter | Projection | Sort | PublishAll | Union)
    return passes_rows_on and any(map(_may_multiply_rows, child_tables(plan)))
