"""The SQL of the steps that make one table of several."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.engines.dialect import SqlDialect
from dmgen.engines.expressions import ExpressionWriter
from dmgen.engines.query import QueryBuilder
from dmgen.engines.relation import OrderKey, Relation
from dmgen.plan.nodes import Join, Union
from dmgen.plan.types import BOOL, INT


def _join_sql(
    query: QueryBuilder, plan: Join, sides: Sequence[Relation], writer: Callable[[Relation], ExpressionWriter]
) -> Relation:
    left, right = map(_qualified, sides, "lr")
    both = {**left.columns, **right.columns}
    condition = writer(Relation("", both, ())).condition(plan.condition)
    unmatched_last = [OrderKey("l.present", BOOL)] if plan.kind in ("right", "full") else []
    source = f"(SELECT *, TRUE AS present FROM {left.name})" if unmatched_last else left.name
    tail = f"FROM {source} AS l {plan.kind.upper()} JOIN {right.name} AS r ON {condition}"
    if plan.kind in ("semi", "anti"):
        return query.select(left.columns, left.order, tail)
    return query.select(both, [*unmatched_last, *left.order, *right.order], tail)


def _union_sql(query: QueryBuilder, plan: Union, branches: Sequence[Relation], dialect: SqlDialect) -> Relation:
    # Branches share an order column wherever their keys agree in place, type and direction.
    places = [{(place, key.type, key.descending): key.sql for place, key in enumerate(each.order)} for each in branches]
    slots = sorted(dict.fromkeys(slot for keys in places for slot in keys), key=lambda slot: slot[0])
    selects = []
    for number, (branch, own) in enumerate(zip(branches, places, strict=True)):
        order = (own.get(slot) or dialect.literal(None, slot[1]) for slot in slots)
        cells = [str(number), *order, *(branch.columns[name] for name in plan.refs)]
        selects.append(
            f"SELECT {', '.join(f'{sql} AS u{place}' for place, sql in enumerate(cells))} FROM {branch.name}"
        )
    keys = [OrderKey("u0", INT), *(OrderKey(f"u{place + 1}", *slot[1:]) for place, slot in enumerate(slots))]
    columns = {name: f"u{place}" for place, name in enumerate(plan.refs, len(keys))}
    return query.select(columns, keys, f"FROM ({_union_all(selects)})")


def _union_all(selects: Sequence[str]) -> str:
    """A balanced tree, since the engine limits how deep a query nests."""
    if len(selects) <= 8:
        return " UNION ALL ".join(selects)
    middle = len(selects) // 2
    return f"({_union_all(selects[:middle])}) UNION ALL ({_union_all(selects[middle:])})"


def _qualified(relation: Relation, side: str) -> Relation:
    columns = {name: f"{side}.{sql}" for name, sql in relation.columns.items()}
    return relation._replace(
        columns=columns, order=tuple(key._replace(sql=f"{side}.{key.sql}") for key in relation.order)
    )
