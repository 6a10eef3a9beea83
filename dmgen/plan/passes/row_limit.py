"""Stopping a query whose joins multiply rows, as soon as it is plain that it has too many."""

from __future__ import annotations

from dmgen.plan.nodes import Explode, Filter, Join, Plan, Project, PublishAll, Slice, Sort, Union


def with_row_limit(most: int, plan: Plan) -> Plan:
    """The same rows if there are at most so many, and else some number of rows that is larger."""
    return Slice(plan, 0, most + 1, any_rows=True) if _may_multiply_rows(plan) else plan


def _may_multiply_rows(plan: Plan) -> bool:
    """Others give no more rows than their tables have, and a limit would only keep them from using every core."""
    if isinstance(plan, Explode) or (isinstance(plan, Join) and plan.kind not in ("semi", "anti")):
        return True
    if isinstance(plan, Filter | Project | Sort | PublishAll | Union):
        return any(_may_multiply_rows(child) for child in plan.children if isinstance(child, Plan))
    return False
