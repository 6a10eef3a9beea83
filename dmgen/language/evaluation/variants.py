"""Evaluates a statement or an argument once for each grain that its `Period` can have. See grains.py."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from dmgen.errors import DmError
from dmgen.language.document import Block, Conditional
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.grains import NeedsGrain
from dmgen.language.evaluation.unrolling import merge_branches
from dmgen.language.evaluation.values import Tabular, Value
from dmgen.plan.exprs import all_of, predicate
from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.steps import one_row, where
from dmgen.plan.types import TEXT

_T = TypeVar("_T")


def blocks_by_grain(call: Call, evaluate: Callable[[], Sequence[Block]]) -> Sequence[Block]:
    """Return a statement's blocks. If they depend on a grain, there is a variant for each, in an `else if` chain."""
    try:
        return evaluate()
    except NeedsGrain as need:
        variants = _for_each_grain(call, need, lambda: tuple(blocks_by_grain(call, evaluate)))
    _, chain = variants.pop()
    for condition, blocks in reversed(variants):
        if blocks or chain:
            chain = (Conditional(one_row({"value": condition}), blocks, chain, call.span, are_variants=True),)
    return chain


def value_by_grain(call: Call, evaluate: Callable[[], Value]) -> Value:
    """Return one value for all grains. This is for what a page cannot hold twice, such as an input's options."""
    try:
        return evaluate()
    except NeedsGrain as need:
        variants = _for_each_grain(call, need, lambda: value_by_grain(call, evaluate))
        name = min(each.name for each in need.name.parameters)
    types = {
        tuple(type_.grain for _, type_ in value.plan.fields) for _, value in variants if isinstance(value, Tabular)
    }
    if len(types) > 1:
        hint = "use the dates that the periods are made from, or the periods' names: `ToText(Period(...))`"
        raise call.error(f"`{call.name}` cannot take periods whose length depends on `{name}`.", hint)
    return merge_branches(variants, name, call.span)


def _for_each_grain(call: Call, need: NeedsGrain, evaluate: Callable[[], _T]) -> list[tuple[Expr, _T]]:
    """Return the result for each grain, with the condition that this grain is chosen."""
    variants = []
    for name in _possible_names(call, need.name):
        try:
            with call.grains.replaced_by({**call.grains.names, need.name: name}):
                variants.append((predicate("eq", need.name, Literal(name, TEXT)), evaluate()))
        except DmError as error:
            if name and error.span != need.span and (note := f'with the grain "{name}"') not in error.context:
                error.context.append(note)
            raise
    return variants


def _possible_names(call: Call, name: Expr) -> list[str | None]:
    """Return the values that an expression has in the states that the enclosing `if` blocks allow."""
    table = one_row({"value": name})
    if not call.host.is_enumerable(table) and (written := _written_results(name)):
        return written
    guards = [each for each in call.context.conditions if each.parameters and each.parameters <= name.parameters]
    # A block that no state shows, or a loop over no rows, is still checked.
    rows = call.fetch_in_any_state(where(table, all_of(guards)), call.span) or [("day",)]
    return [value for (value,) in rows]


def _written_results(expr: Expr) -> list[str | None] | None:
    """Return the values that an `If` or a `Case` chooses among, if all are literals."""
    if isinstance(expr, Literal):
        return [expr.value]
    if not (isinstance(expr, Apply) and expr.op == "case"):
        return None
    results = [_written_results(each) for each in (*expr.args[1::2], expr.args[-1])]
    return list(dict.fromkeys(value for each in results for value in each or ())) if all(results) else None
