"""Finds the values that a strict conversion, such as `ToNumber`, cannot convert, with a separate query.

In the main query, a failed conversion only gives null. An engine may convert a row before it applies a filter, so an
error raised there could come from a row that a `Where`, an input or a row rule excludes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

from dmgen.errors import DmError
from dmgen.plan import exprs, nodes
from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.nodes import ONE_ROW, Apply, Expr, Filter, Join, Measure, Parameter, Plan, Ref, Step, Uses, Window
from dmgen.plan.steps import cell, select, summarise, where
from dmgen.plan.tree import Node, rewrite, walk
from dmgen.plan.types import TEXT, Record

# The conditions that must all be true for a value to be used.
Guards = tuple[Expr, ...]
_N = TypeVar("_N", bound=Node)


@dataclass(frozen=True)
class StrictConversion:
    """The `detail` of a conversion for which a value that does not convert is an error.

    `error` is given the first such value, and the first that has a digit in it, if there is one.
    """

    error: Callable[[str, str | None], DmError] = field(compare=False, repr=False)
    # The conditions of the enclosing `if` blocks. They are not operands, so they add no states to the main query.
    branches: Guards = ()


def conversion_failed(conversion: Apply) -> Expr:
    """Return the condition that a conversion gave null for a value that is not empty."""
    source = conversion.args[0]
    source_text = Apply("trim", (source,), TEXT) if source.type == TEXT else Apply("to_text", (source,), TEXT)
    return exprs.all_of([exprs.is_null(conversion), exprs.predicate("gt", source_text, exprs.text(""))])


def lenient(root: _N) -> _N:
    """Return the expression or plan with each strict conversion in it giving null instead of an error."""
    return rewrite(root, lambda part: part.with_(detail=None).map(lenient) if _is_strict(part) else None)


def guard_conversions(plan: Plan, condition: Plan, *, holds: bool) -> Plan:
    """Return the plan with its conversions checked only in the states where `condition` equals `holds`."""
    if not _has_strict_conversion(plan):
        return plan
    guard = cell(condition) if holds else exprs.predicate("not", cell(condition))
    # The condition's own conversions are checked in every state anyway.
    shared = set(walk(condition))

    def guarded(part: Node) -> Node | None:
        if part in shared or isinstance(part, Parameter):
            return part
        if not (isinstance(part, Apply) and _is_strict(part)):
            return None
        detail = replace(part.detail, branches=(*part.detail.branches, guard))
        return part.map(lambda operand: rewrite(operand, guarded)).with_(detail=detail)

    return rewrite(plan, guarded)


def require_convertible(
    plan: Plan, run: Callable[[Plan], Sequence[Record]], privacy_flow: Callable[[Plan], PrivacyFlow]
) -> None:
    """Raise the error of the first strict conversion that fails in a row that reaches it.

    `run` executes a plan, in every state if it has parameters. `privacy_flow` returns what is private in a plan.
    """
    if not _has_strict_conversion(plan):
        return
    for conversion, table, guards in dict.fromkeys(_ConversionFinder().in_plan(plan, ())):
        text = Apply("to_text", conversion.args[:1], TEXT)
        branches = [guard for guard in conversion.detail.branches if guard.parameters <= plan.parameters]
        values = select(where(table, exprs.all_of([*branches, *guards, conversion_failed(conversion)])), {"text": text})
        try:
            flow = privacy_flow(values)
        except DmError:
            # The conversion depends on a private column, so the viewer can neither see nor use its result.
            continue
        failures = summarise(values, {}, {"count": exprs.COUNT})
        if flow.private_columns or not any(count for count, *_ in run(failures)):
            continue
        value = values.refs["text"]
        first = Measure("min" if flow.private_order else "first", (value,), TEXT)
        with_digit = first.with_(where=exprs.predicate("matches", value, exprs.text(r"\d")))
        examples = run(summarise(values, {}, {"first": first, "with digit": with_digit}))
        earliest, numeric = (next(filter(None, (row[column] for row in examples)), None) for column in (0, 1))
        raise conversion.detail.error(earliest, numeric)


def _has_strict_conversion(node: Node) -> bool:
    return any(map(_is_strict, walk(node)))


def with_guarded_measures(expr: Expr, guards: Guards = ()) -> Expr:
    """Copy conditions on a `Group`'s keys into the aggregates that they guard, which run in an earlier step."""
    if not _has_strict_conversion(expr):
        return expr
    if isinstance(expr, Measure):
        on_keys = [guard for guard in guards if not guard.uses & Uses.AGGREGATE]
        return expr.with_(where=exprs.all_of([*on_keys, expr.where or exprs.TRUE])) if on_keys else expr
    if not isinstance(expr, Apply):
        return expr
    return expr.with_(args=tuple(with_guarded_measures(arg, guards + inner) for arg, inner in _guarded_operands(expr)))


def _is_strict(node: Node) -> bool:
    return isinstance(node, Apply) and isinstance(node.detail, StrictConversion)


def _guarded_operands(expr: Expr) -> Iterator[tuple[Expr, Guards]]:
    """Yield each operand with the conditions under which the expression's value depends on it."""
    op = expr.op if isinstance(expr, Apply) else None
    operands = expr.operands
    for index, operand in enumerate(operands):
        if op == "case":
            untaken = tuple(exprs.predicate("not", condition) for condition in operands[: index - index % 2 : 2])
            yield operand, (*untaken, operands[index - 1]) if index % 2 else untaken
        elif op in ("and", "or"):
            later = (other for other in operands[index + 1 :] if not _has_strict_conversion(other))
            others = [*operands[:index], *later]
            yield operand, tuple(other if op == "and" else exprs.predicate("not", other) for other in others)
        elif op == "coalesce":
            yield operand, tuple(map(exprs.is_null, operands[:index]))
        elif isinstance(expr, Measure | Window) and expr.where and operand != expr.where:
            yield operand, (expr.where,)
        else:
            yield operand, ()


def _guards_on_columns(guards: Guards, columns: Sequence[Expr] = ()) -> Guards:
    """Return the guards that read only these columns, and so apply to all the rows that agree on them."""
    names = {column.name for column in columns if isinstance(column, Ref)}
    per_row = (guard for guard in guards if not guard.reads_other_rows)
    return tuple(guard for guard in per_row if names.issuperset(exprs.column_names(guard)))


_ConversionUse = tuple[Apply, Plan, Guards]


class _ConversionFinder:
    """Lists each strict conversion with the table whose rows it reads and its guards, innermost first."""

    def __init__(self) -> None:
        self._seen: set[tuple[Plan, Guards]] = set()
        self._has_conversion: Callable[[Node], bool] = cache(self._search)

    def _search(self, node: Node) -> bool:
        return _is_strict(node) or (not isinstance(node, Parameter) and any(map(self._has_conversion, node.children)))

    def in_plan(self, plan: Plan, guards: Guards) -> Iterator[_ConversionUse]:
        if not self._has_conversion(plan) or (plan, guards) in self._seen:
            return
        self._seen.add((plan, guards))
        # A condition that reads no column, such as that of an `If` between tables, guards the whole input.
        on_input = _guards_on_columns(exprs.conjuncts(plan.condition)) if isinstance(plan, Filter) else ()
        for table in nodes.child_tables(plan):
            yield from self.in_plan(table, guards + on_input)
        if isinstance(plan, Join):
            yield from self._in_join(plan, guards)
            return
        for child in plan.children:
            if isinstance(child, Expr):
                yield from self._in_expr(child, plan.input if isinstance(plan, Step) else ONE_ROW, guards)

    def _in_join(self, join: Join, guards: Guards) -> Iterator[_ConversionUse]:
        """Search a join. A key is converted in every row of its side, and other terms only where the keys match."""
        terms = exprs.conjuncts(join.condition)
        matches = [term for term in terms if isinstance(term, Apply) and term.op == "match"]
        for key in (key for match in matches for key in match.operands):
            side = join.left if join.left.refs.keys() >= set(exprs.column_names(key)) else join.right
            yield from self._in_expr(key, side, guards)
        pairs = join.with_(kind="inner", condition=exprs.all_of(matches))
        yield from self._in_expr(exprs.all_of(term for term in terms if term not in matches), pairs, guards)

    def _in_expr(self, expr: Expr, table: Plan, guards: Guards) -> Iterator[_ConversionUse]:
        if not self._has_conversion(expr):
            return
        if isinstance(expr, Window):
            guards = _guards_on_columns(guards, expr.per)
        for subquery in nodes.child_tables(expr):
            yield from self.in_plan(subquery, _guards_on_columns(guards))
        for operand, inner in _guarded_operands(expr):
            yield from self._in_expr(operand, table, guards + inner)
        if isinstance(expr, Apply) and _is_strict(expr):
            yield expr, table, guards
