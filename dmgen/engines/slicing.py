"""The SQL that takes some rows by their place, in a table or in each of its groups."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.engines.query import QueryBuilder
from dmgen.engines.relation import OrderKey, Relation, order_by
from dmgen.plan.nodes import Apply, Filter, Literal, Plan, Project, PublishAll, Ref, Slice, Sort, Window
from dmgen.plan.steps import where

# The engine sets aside room for so many keys in each group, and there may be millions of groups.
_MAX_PREFILTER_ROWS = 25


def _top_per_group_as_slice(plan: Sort) -> Plan | None:
    """`Top` with `per` numbers all the rows, keeps the first of each group and sorts them. A slice is far quicker."""
    kept = plan.input.input if isinstance(plan.input, PublishAll) else plan.input
    if not (isinstance(kept, Project) and isinstance(kept.input, Filter) and isinstance(kept.input.input, Project)):
        return None
    numbered = kept.input.input
    match numbered.columns[-1][1]:
        case Apply("le", (Window("row_number", per=per, order=order), Literal(int(count)))) as test:
            names = tuple(key.name for key in per if isinstance(key, Ref))
            keys = (*((key, False) for key in per), *order)
            if names and len(names) == len(per) and plan.keys == keys and kept == where(numbered.input, test):
                return Slice(Sort(numbered.input, keys), 0, max(count, 0), names)
    return None


def _slice_sql(query: QueryBuilder, plan: Slice, source: Relation) -> Relation:
    if not plan.per:
        order = "" if source.is_streaming or plan.any_rows else order_by(source.order)
        tail = f"{source.name}{order} LIMIT {plan.stop - plan.start} OFFSET {plan.start}"
        return query.define(f"SELECT * FROM {tail}", source.columns, source.order)
    per = list(dict.fromkeys(source.columns[name] for name in plan.per))
    keys = [key for key in source.order if key.sql not in per]
    rows = source.name
    if len(keys) > 1 and 0 < plan.stop <= _MAX_PREFILTER_ROWS and keys[0].type.kind not in ("list", "row"):
        rows = f"({_candidate_rows(source.name, per, keys[0], plan.stop)})"
    place = f"row_number() OVER (PARTITION BY {', '.join(per)}{order_by(keys)})"
    places = f"BETWEEN {plan.start + 1} AND {plan.stop}" if plan.start else f"<= {plan.stop}"
    return query.define(f"SELECT * FROM {rows} QUALIFY {place} {places}", source.columns, source.order)


def _candidate_rows(table: str, per: Sequence[str], key: OrderKey, count: int) -> str:
    """The rows that the first key alone does not rule out. With several keys, the engine would sort them all."""
    best, as_good = ("max", ">=") if key.descending else ("min", "<=")
    edges = f"SELECT {', '.join(per)}, {best}({key.sql}, {count})[{count}] AS edge FROM {table} GROUP BY ALL"
    same_group = " AND ".join(f"l.{name} IS NOT DISTINCT FROM r.{name}" for name in per)
    kept = f"edge IS NULL OR l.{key.sql} {as_good} edge"
    return f"SELECT l.* FROM {table} AS l JOIN ({edges}) AS r ON {same_group} WHERE {kept}"
