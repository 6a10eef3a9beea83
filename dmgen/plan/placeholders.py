"""Empty columns that stand in for those that only hidden rows have, so that a program can name them."""

from __future__ import annotations

from dmgen.plan.nodes import Apply, Expr, Filter, Join, Literal, Plan, Project, Ref, Slice, Sort
from dmgen.plan.types import Type

_PLACEHOLDER_MARK = "placeholder"


def placeholder(type_: Type) -> Expr:
    return Apply("coalesce", (Literal(None, type_), Literal(None, type_)), type_, _PLACEHOLDER_MARK)


def is_placeholder(table: Plan, name: str) -> bool:
    """Whether a column is a placeholder that steps only pass along, with no `Select` or `Group` that lists it."""
    while isinstance(table, Filter | Join | Project | Slice | Sort):
        if isinstance(table, Project):
            column = dict(table.columns)[name]
            if isinstance(column, Apply) and column.detail == _PLACEHOLDER_MARK:
                return True
            if not (isinstance(column, Ref) and column.name == name) or len(table.columns) < len(table.input.fields):
                return False
        table = next(each for each in table.children if isinstance(each, Plan) and name in each.refs)
    return False
