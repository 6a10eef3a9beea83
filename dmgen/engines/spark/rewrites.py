"""The passes that prepare a plan for Spark: constant folding, and keys that Spark compares as DuckDB does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from dmgen.errors import DmError
from dmgen.plan import nodes
from dmgen.plan.nodes import ONE_ROW, Apply, Expr, Literal, Measure, Plan, SortKeys, Window
from dmgen.plan.steps import HIDDEN_PREFIX
from dmgen.plan.tree import Node, rewrite
from dmgen.plan.types import BOOL, INT, Field, Record, Type, list_of

_COMPARISONS = ("eq", "match", "lt", "le", "gt", "ge", "one_of")


def fold_constants(plan: Plan, run_locally: Callable[[Plan], Sequence[Record]]) -> Plan:
    """Replace constant expressions with their values, so that scans can skip rows by them and need no UDF."""
    constants = list(dict.fromkeys(_constants(plan, set())))
    if not constants:
        return plan
    try:
        [values] = run_locally(nodes.Projection(ONE_ROW, tuple((f"c{n}", each) for n, each in enumerate(constants))))
    except DmError:
        # The failing expression may be in a branch that no row takes.
        return plan
    known: dict[Node, Node] = {each: Literal(value, each.type) for each, value in zip(constants, values, strict=True)}
    return rewrite(plan, known.get)


def with_comparable_keys(plan: Plan) -> Plan:
    """Convert the lists, rows and durations that a plan compares, sorts or groups by with `ordered_as`."""

    @cache
    def visit(node: Any) -> Any:
        return _with_keys(node.map(visit))

    converted: Plan = visit(plan)
    return converted


def ordering_type(type_: Type) -> Type:
    """Return the type of the value that `scalars.ordered_as` makes from this type."""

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


def _comparable(value: Expr) -> Expr:
    target = ordering_type(value.type)
    return value if target == value.type else Apply("ordered_as", (value,), target)


def _sort_keys(keys: SortKeys) -> SortKeys:
    return tuple((_comparable(key), descending) for key, descending in keys)


def _with_keys(node: Node) -> Node:
    match node:
        case Apply() if node.op in _COMPARISONS:
            return node.with_(args=tuple(map(_comparable, node.args)))
        case nodes.Sort():
            return node.with_(keys=_sort_keys(node.keys))
        case Measure() | Window():
            args = tuple(map(_comparable, node.args)) if node.op == "count_distinct" else node.args
            per = {"per": tuple(map(_comparable, node.per))} if isinstance(node, Window) else {}
            return node.with_(args=args, order=_sort_keys(node.order), **per)
        case nodes.InTable():
            [(name, column)] = node.table.refs.items()
            key = _comparable(column)
            table = node.table if key == column else nodes.Projection(node.table, ((name, key),))
            return node.with_(value=_comparable(node.value), table=table)
        case nodes.Aggregate() if converted := {name: key for name, key in node.keys if _comparable(key) != key}:
            hidden = {name: f"{HIDDEN_PREFIX}key {name}" for name in converted}
            keys = tuple((hidden.get(name, name), _comparable(key)) for name, key in node.keys)
            originals = tuple((name, Measure("min", (key,), key.type)) for name, key in converted.items())
            grouped = nodes.Aggregate(node.input, keys, node.measures + originals)
            return nodes.Projection(grouped, tuple(node.refs.items()))
    return node
