"""Helps to decide whether publishing a plan would disclose hidden data, and whether its author has consented."""

from __future__ import annotations

from collections.abc import Iterable

from dmgen.plan.exprs import MIRRORED_OPS
from dmgen.plan.nodes import Apply, Consent, Expr, Literal, Parameter, Plan, PublishAll, PublishRows, Scan
from dmgen.plan.tree import Node, walk
from dmgen.plan.types import INT

# The comparisons of a count that only test whether there are rows, and the result of each when there are.
_HAS_ROWS_TESTS = {("gt", 0): True, ("ge", 1): True, ("eq", 0): False, ("lt", 1): False, ("le", 0): False}


def consent_in(plan: Plan) -> Consent:
    """Return the most that the author allowed with `publish =`, on the view or on a step that leads to it."""
    markers = [
        each for each in walk(plan, enters=lambda node: not isinstance(node, Parameter)) if isinstance(each, PublishAll)
    ]
    if any(isinstance(each, PublishRows) for each in markers):
        return Consent.ROWS
    return Consent.ALL_GROUPS if markers else Consent.NONE


def with_consent(plan: Plan, consent: Consent) -> Plan:
    """Mark a plan with the author's consent, if there is any."""
    return {Consent.ALL_GROUPS: PublishAll, Consent.ROWS: PublishRows}[consent](plan) if consent else plan


def reads_data(root: Node, page: Parameter | None = None, inputs: Iterable[Parameter] = ()) -> bool:
    """Whether the node reads a table, other than for an input's options or for the value that names the `page`.

    `inputs` are those whose options it may read without depending on their choice.
    """
    public = {each for each in root.parameters if each.is_input or (each == page and len(each.options.fields) == 1)}
    public.update(inputs)
    skipped = public | {each.options for each in public}
    return any(isinstance(node, Scan) for node in walk(root, enters=lambda node: node not in skipped))


def count_tested_for_rows(condition: Expr, holds: bool) -> Expr | None:
    """Return the count that the condition tests, if the condition equals `holds` exactly when it is above zero."""
    match condition:
        case Apply(op="not" | "and" as op, args=(inner,)):
            return count_tested_for_rows(inner, holds == (op == "and"))
        case Apply(op=op, args=(count, Literal(value=number))) if count.type == INT or number == 0:
            return count if _HAS_ROWS_TESTS.get((op, number)) == holds else None
        case Apply(op=op, args=(Literal(value=number), count)) if count.type == INT or number == 0:
            return count if _HAS_ROWS_TESTS.get((MIRRORED_OPS.get(op, op), number)) == holds else None
    return None
