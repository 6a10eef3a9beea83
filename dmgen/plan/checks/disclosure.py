"""Helps to decide whether publishing a plan would disclose hidden data, and whether its author has consented."""

from __future__ import annotations

from dmgen.plan.exprs import MIRRORED_OPS
from dmgen.plan.nodes import Apply, Expr, InlineRows, Literal, Parameter, Plan, PublishAll, Scan, Values
from dmgen.plan.tree import Node, rewrite, walk

# The comparisons of a count that only test whether there are rows, and the result of each when there are.
_HAS_ROWS_TESTS = {("gt", 0): True, ("ge", 1): True, ("eq", 0): False, ("lt", 1): False, ("le", 0): False}


def has_consent(plan: Plan) -> bool:
    """Whether the author wrote `publish = "all groups"` on the view, or on a step that leads to it."""
    return any(isinstance(node, PublishAll) for node in walk(plan))


def reads_data(root: Node, page: Parameter | None = None) -> bool:
    """Whether the node reads a table, other than for an input's options or for the value that names the `page`."""
    public = {each for each in root.parameters if each.is_input or (each == page and len(each.options.fields) == 1)}
    skipped = public | {each.options for each in public}
    rest = rewrite(root, lambda node: _empty_substitute(node) if node in skipped else None)
    return any(isinstance(node, Scan) for node in walk(rest))


def count_tested_for_rows(condition: Expr, holds: bool) -> Expr | None:
    """Return the count that the condition tests, if the condition equals `holds` exactly when it is above zero."""
    match condition:
        case Apply(op="not" | "and" as op, args=(inner,)):
            return count_tested_for_rows(inner, holds == (op == "and"))
        case Apply(op=op, args=(count, Literal(value=int(number)))):
            return count if _HAS_ROWS_TESTS.get((op, number)) == holds else None
        case Apply(op=op, args=(Literal(value=int(number)), count)):
            return count if _HAS_ROWS_TESTS.get((MIRRORED_OPS.get(op, op), number)) == holds else None
    return None


def _empty_substitute(node: Node) -> Node:
    """Return a replacement for a parameter or a plan that reads no table."""
    if isinstance(node, Parameter):
        return node.with_(options=_empty_substitute(node.options), step=None)
    assert isinstance(node, Plan)
    return Values(node.fields, InlineRows())
