"""Writes a page's queries as JSON for the evaluator. templates/scripts/query/types.d.ts describes the result.

Nodes that are equal are written once, so that the evaluator computes them once. No column's name is written.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any
from zoneinfo import ZoneInfo

from dmgen.plan import nodes
from dmgen.plan.exprs import TRUE, all_of, cast, column_names, conjuncts, subexpressions
from dmgen.plan.nodes import Apply, Cell, Expr, InTable, IsAll, Literal, Measure, Plan, Ref, Window
from dmgen.plan.passes.page.nodes import CannotEvaluate, HasText, IsChosen, Read, TypedText
from dmgen.plan.types import NULL, TEXT, Duration, Type, common_type, list_of
from dmgen.plan.value_format import json_integer

# The scalar operations that the page declines, with the functions that use them. It has all the others.
DECLINED_OPERATIONS = {
    "matches": "`Matches`",
    "extract": "`Extract`",
    "number_text": "`ToNumber`",
    "decimals": "`ToNumber`",
    **dict.fromkeys(("parse_time", "parse_time_as", "from_unix_time"), "`ToDate` or `ToTime`"),
}
# The codes of `strftime` that the page's formatter lacks.
_DECLINED_DATE_CODE = re.compile(r"^(?:[^%]|%.)*?%-?[CPszZ]", re.DOTALL)
_COMPARISONS = ("eq", "match", "lt", "le", "gt", "ge", "one_of", "in_span", "diff")
_INPUT_OPERATIONS = {IsChosen: "chosen", IsAll: "is_all", HasText: "has_text", TypedText: "typed"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

JsonNode = dict[str, Any]
# Returns the number of a read's stored table, and the position in that table of each of its columns.
LocateRead = Callable[[Read], tuple[int, Sequence[int]]]


def is_declined(operation: Apply) -> bool:
    if operation.op == "cast":
        return operation.args[0].type == TEXT != operation.type
    if operation.op == "format_moment":
        return bool(_DECLINED_DATE_CODE.match(operation.detail.pattern))
    return operation.op in DECLINED_OPERATIONS


def with_page_operands(operation: Apply) -> Expr:
    """Cast the operands that SQL would convert by itself. Raise CannotEvaluate if the page declines the operation."""
    if is_declined(operation):
        function = DECLINED_OPERATIONS.get(operation.op, "`Format`" if operation.op != "cast" else "`ToNumber`")
        hint = "apply it to a column before the `Group`"
        raise CannotEvaluate(f"{function} of a value that the page computes", operation, hint)
    args = operation.args
    if operation.op == "list_has":
        item = _common_type([args[0].type.item or NULL, args[1].type])
        return operation.with_(args=(cast(args[0], list_of(item)), cast(args[1], item)))
    if operation.op in ("add", "subtract", "modulo") and operation.type.is_number:
        return operation.with_(args=tuple(cast(each, operation.type) for each in args))
    representations = {(each.type.kind, each.type.scale) for each in args if each.type != NULL}
    if operation.op in _COMPARISONS and len(representations) > 1:
        return operation.with_(args=tuple(cast(each, _common_type([arg.type for arg in args])) for each in args))
    return operation


class ProgramWriter:
    """Collects the nodes of a page's queries, for a project in this time zone."""

    def __init__(self, zone: str) -> None:
        self.nodes: list[JsonNode] = []
        self._zone = zone
        self._numbers: dict[str, int] = {}

    def add_query(self, query: Plan, locate: LocateRead) -> int:
        """Add a query, and return the number of its last node."""
        table = _QueryWriter(self._add, locate, self._zone).table(query)
        types = [type_json(type_) for _, type_ in query.fields]
        return self._add({"step": "result", "from": [table], "types": types}, [table])

    def _add(self, node: JsonNode, children: Sequence[int]) -> int:
        for key in ("inputs", "tables"):
            if found := {*node.get(key, ()), *(each for child in children for each in self.nodes[child].get(key, ()))}:
                node[key] = sorted(found)
        text = json.dumps(node)
        if text not in self._numbers:
            self._numbers[text] = len(self.nodes)
            self.nodes.append(node)
        return self._numbers[text]


class _QueryWriter:
    def __init__(self, add: Callable[[JsonNode, Sequence[int]], int], locate: LocateRead, zone: str) -> None:
        self._add = add
        self._locate = locate
        self._zone = zone
        self._tables: dict[Plan, int] = {}

    def table(self, plan: Plan) -> int:
        if plan not in self._tables:
            self._tables[plan] = self._write_table(plan)
        return self._tables[plan]

    def _write_table(self, plan: Plan) -> int:
        sources = [] if isinstance(plan, Read) else nodes.child_tables(plan)
        positions = _positions(*sources[: 2 if isinstance(plan, nodes.Join) else 1])
        written: list[int] = []

        def write(expr: Expr, columns: dict[str, int] | None = None) -> int:
            written.append(self._expression(expr, positions if columns is None else columns))
            return written[-1]

        node: JsonNode
        match plan:
            case Read():
                number, stored = self._locate(plan)
                columns = dict(zip(plan.refs, stored, strict=True))
                tests = sorted({write(each, columns) for each in plan.conditions})
                node = {"step": "read", "table": number, "tables": [number], "columns": stored, "conditions": tests}
            case nodes.Filter():
                node = {"step": "filter", "conditions": [write(plan.condition)]}
            case nodes.Projection():
                node = {"step": "project", "columns": [write(expr) for _, expr in plan.columns]}
            case nodes.Aggregate():
                keys, measures = ([write(expr) for _, expr in each] for each in (plan.keys, plan.measures))
                node = {"step": "aggregate", "keys": keys, "columns": measures}
            case nodes.Sort():
                node = {"step": "sort", "order": [[write(key), descending] for key, descending in plan.keys]}
            case nodes.Slice(per=()):
                node = {"step": "slice", "start": plan.start, "stop": plan.stop}
            case nodes.Explode():
                node = {"step": "explode", "columns": [write(plan.items)]}
            case nodes.RequireUnique():
                node = {"step": "require_unique", "keys": list(map(write, plan.keys)), "nullsMatch": plan.nulls_match}
            case nodes.Join():
                keys_, rest = _join_keys(plan)
                pairs = [[write(left), write(right, _positions(plan.right)), nulls] for left, right, nulls in keys_]
                conditions = [] if rest == TRUE else [write(rest)]
                node = {"step": "join", "kind": plan.kind, "pairs": pairs, "conditions": conditions}
            case nodes.Union():
                node = {"step": "union"}
            case _:
                assert plan == nodes.ONE_ROW, f"the page has no {plan!r}"
                node = {"step": "one_row"}
        node["subqueries"] = sorted(set(map(self.table, _subqueries(plan))))
        node["from"] = list(map(self.table, sources))
        return self._add(node, [*node["from"], *written])

    def _expression(self, expr: Expr, columns: dict[str, int]) -> int:
        operands = {each: self._expression(each, columns) for each in expr.operands}
        args = [operands[each] for each in (expr.args if isinstance(expr, Measure | Window) else expr.operands)]
        node: JsonNode = {"type": type_json(expr.type), "args": args}
        children = list(operands.values())
        match expr:
            case Ref():
                node |= {"op": "column", "detail": columns[expr.name]}
            case Literal():
                node |= {"op": "literal", "detail": value_json(expr.value, expr.type, self._zone)}
            case IsChosen() | IsAll() | HasText() | TypedText():
                name = expr.parameter.name
                node |= {"op": _INPUT_OPERATIONS[type(expr)], "detail": name, "inputs": [name]}
            case Cell() | InTable():
                children.append(table := self.table(expr.table))
                node |= {"op": "cell" if isinstance(expr, Cell) else "in_table", "detail": table}
            case Apply():
                node |= {"op": expr.op, "detail": _detail_json(expr)}
            case Measure() | Window():
                node |= {"op": expr.op, "detail": expr.detail}
                node |= {"where": operands[expr.where]} if expr.where else {}
                node |= {"order": [[operands[key], descending] for key, descending in expr.order]} if expr.order else {}
                if isinstance(expr, Window):
                    node |= {"per": [operands[key] for key in expr.per], "frame": expr.frame, "reach": expr.reach}
            case _:
                raise AssertionError(f"the page has no {expr!r}")
        return self._add(node, children)


def type_json(type_: Type) -> JsonNode:
    fields = [[name, type_json(inner)] for name, inner in type_.fields]
    parts = {"grain": type_.grain, "scale": type_.scale, "item": type_.item and type_json(type_.item), "fields": fields}
    return {"kind": type_.kind} | {key: value for key, value in parts.items() if value}


def value_json(value: Any, type_: Type, zone: str) -> Any:
    """Return a value as the evaluator holds it. A number that JSON or JavaScript would lose becomes a string."""
    match value:
        case None | bool() | str():
            return value
        case list():
            return [value_json(item, type_.item or NULL, zone) for item in value]
        case dict():
            return [value_json(value[name], inner, zone) for name, inner in type_.fields]
        case Duration():
            return [value.months, value.days, json_integer(value.microseconds)]
        case datetime():
            instant = value if value.tzinfo else value.replace(tzinfo=ZoneInfo(zone))
            return json_integer((instant - _EPOCH) // timedelta(microseconds=1))
        case date():
            return value.toordinal() - _EPOCH.toordinal()
    if type_.kind == "float":
        return value if math.isfinite(value) else str(value).replace("inf", "Infinity")
    return json_integer(int(f"{Decimal(value):.{type_.scale}f}".replace(".", "")))


def _detail_json(operation: Apply) -> Any:
    """Return an operation's constant. That of a format is a column for the page's formatter."""
    source, detail = operation.args[0].type if operation.args else NULL, operation.detail
    if operation.op == "format_number":
        return {"number": detail.format.as_dict()} | ({"scale": source.scale} if source.is_exact else {})
    if operation.op == "format_moment":
        return {"grain": "instant", "pattern": detail.pattern}
    return detail if isinstance(detail, str | int) else None


def _common_type(types: Sequence[Type]) -> Type:
    return reduce(lambda shared, type_: common_type(shared, type_) or shared, types)


def _subqueries(step: Plan) -> list[Plan]:
    """Return the tables of the subqueries in the expressions that the page evaluates for a step."""
    exprs = step.conditions if isinstance(step, Read) else [each for each in step.children if isinstance(each, Expr)]
    return [part.table for expr in exprs for part in subexpressions(expr) if isinstance(part, Cell | InTable)]


def _positions(*tables: Plan) -> dict[str, int]:
    return {name: position for position, name in enumerate(name for table in tables for name in table.refs)}


def _join_keys(join: nodes.Join) -> tuple[list[tuple[Expr, Expr, bool]], Expr]:
    """Return the pairs of keys that must be equal, each with whether null equals null, and the remaining condition."""
    keys, rest = [], []
    for term in conjuncts(join.condition):
        match term:
            case Apply(op="eq" | "match", args=(a, b)) if _reads_only(a, join.left) and _reads_only(b, join.right):
                keys.append((a, b, term.op == "eq"))
            case Apply(op="eq" | "match", args=(a, b)) if _reads_only(b, join.left) and _reads_only(a, join.right):
                keys.append((b, a, term.op == "eq"))
            case _:
                rest.append(term)
    return keys, all_of(rest)


def _reads_only(expr: Expr, table: Plan) -> bool:
    return table.refs.keys() >= set(column_names(expr))
