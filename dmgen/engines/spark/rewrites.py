"""A plan as Spark needs it: with its constants worked out, and with keys that Spark compares as DuckDB would."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from dmgen.errors import DmError
from dmgen.plan.nodes import (
    ONE_ROW,
    Aggregate,
    Apply,
    Expr,
    InTable,
    Literal,
    Measure,
    Plan,
    Project,
    Sort,
    SortKeys,
    Window,
)
from dmgen.plan.steps import HIDDEN_PREFIX
from dmgen.plan.tree import Node, rewrite
from dmgen.plan.types import BOOL, INT, Field, Record, Type, list_of

_COMPARISONS = ("eq", "match", "lt", "le", "gt", "ge", "one_of")


def fold_constants(plan: Plan, rows: Callable[[Plan], Sequence[Record]]) -> Plan:
    """Files can skip rows by a constant, and it needs nothing of the executors. `rows` runs a plan on this machine."""
    constants = list(dict.fromkeys(_constants(plan, set())))
    try:
        [values] = (
            rows(Project(ONE_ROW, tuple((f"c{n}", each) for n, each in enumerate(constants)))) if constants else [()]
        )
    except DmError:
        # It may stand in a branch that no row takes.
        return plan
    known: dict[Node, Node] = {each: Literal(value, each.type) for each, value in zip(constants, values, strict=True)}
    return rewrite(plan, known.get)


def with_comparable_keys(plan: Plan) -> Plan:
    @cache
    def visit(node: Any) -> Any:
        return _with_keys(node.map(visit))

    lowered: Plan = visit(plan)
    return lowered


def ordering_type(type_: Type) -> Type:
    """That of `scalars.ordered_as`."""

    def part(inner: Type) -> Type:
        return Type("row", fields=(Field("null", BOOL), Field("value", ordering_type(inner))))

    if type_.item:
        return list_of(part(type_.item))
    if type_.kind == "row":
        return Type("row", fields=tuple(Field(name, part(inner)) for name, inner in type_.fields))
    return INT if type_.kind == "duration" else type_


def _constants(node: Node, seen: set[Node]) -> Iterator[Expr]:
    if isinstance(node, Apply) and not node.uses:
        yield node
    elif node not in seen:
        seen.add(node)
        for child in node.children:
            yield from _constants(child, seen)


def _key(value: Expr) -> Expr:
    target = ordering_type(value.type)
    return value if target == value.type else Apply("ordered_as", (value,), target)


def _sort_keys(keys: SortKeys) -> SortKeys:
    return tuple((_key(key), descending) for key, descending in keys)


def _with_keys(node: Node) -> Node:
    match node:
        case Apply() if node.op in _COMPARISONS:
            return node.with_(args=tuple(map(_key, node.args)))
        case Sort():
            return node.with_(keys=_sort_keys(node.keys))
        case Measure() | Window():
            args = tuple(map(_key, node.args)) if node.op == "count_distinct" else node.args
            per = {"per": tuple(map(_key, node.per))} if isinstance(node, Window) else {}
            return node.with_(args=args, order=_sort_keys(node.order), **per)
        case InTable():
            [(name, among)] = node.table.refs.items()
            table = node.table if _key(among) == among else Project(node.table, ((name, _key(among)),))
            return node.with_(value=_key(node.value), table=table)
        case Aggregate() if odd := {name: key for name, key in node.keys if _key(key) != key}:
            keys = tuple((f"{HIDDEN_PREFIX}key {name}" if name in odd else name, _key(key)) for name, key in node.keys)
            shown = tuple((name, Measure("min", (key,), key.type)) for name, key in odd.items())
            return Project(Aggregate(node.input, keys, node.measures + shown), tuple(node.refs.items()))
    return node
