"""Finds the stored columns that plans use, so that a database is asked for no others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import assert_never

from dmgen.plan import nodes
from dmgen.plan.nodes import Expr, Plan, Ref, Scan, child_tables
from dmgen.plan.tree import Node, walk


def used_columns(roots: Iterable[Node]) -> dict[Scan, set[str]]:
    """Return the columns of each scan that can affect these plans' results."""
    finder = _Finder()
    seen: set[Node] = set()
    for root in dict.fromkeys(roots):
        finder.use_whole(root)
        seen.update(list(walk(root, enters=lambda node: node not in seen)))
    # A plan is deeper than those that it reads, so its own used columns are complete when its turn comes.
    for plan in sorted(seen, key=lambda each: -each.depth):
        if isinstance(plan, Plan) and plan in finder.used:
            finder.pass_down(plan)
    return {plan: names for plan, names in finder.used.items() if isinstance(plan, Scan)}


class _Finder:
    def __init__(self) -> None:
        self.used: defaultdict[Plan, set[str]] = defaultdict(set)

    def use_whole(self, node: Node) -> set[str]:
        """Use every column of a plan, or of an expression's subqueries. Return the columns that it refers to."""
        names = set()
        for part in walk(node, enters=lambda each: not isinstance(each, Plan)):
            if isinstance(part, Plan):
                self.used[part].update(part.refs)
            elif isinstance(part, Ref):
                names.add(part.name)
        return names

    def pass_down(self, plan: Plan) -> None:
        """Use the columns of a plan's inputs that its own used columns, its rows and their order come from."""
        wanted = self.used[plan]
        inputs, exprs = child_tables(plan), [child for child in plan.children if isinstance(child, Expr)]
        names = set(wanted)
        match node := nodes.concrete(plan):
            case nodes.Projection():
                names, exprs = set(), [expr for name, expr in node.columns if name in wanted]
            case nodes.Aggregate():
                measures = (measure for name, measure in node.measures if name in wanted)
                names, exprs = set(), [*(key for _, key in node.keys), *measures]
            case nodes.Slice() | nodes.RequireUnique():
                names.update(node.per)
            case nodes.Pivoted():
                self.use_whole(node.headings)
            case nodes.RawSql():
                names = {name for table in inputs for name in table.refs}
            case nodes.Filter() | nodes.Sort() | nodes.Explode() | nodes.PublishAll() | nodes.Join() | nodes.Union():
                pass
            case nodes.Scan() | nodes.Values():
                pass
            case _:
                assert_never(node)
        for expr in exprs:
            names |= self.use_whole(expr)
        for table in inputs:
            self.used[table].update(names.intersection(table.refs))
