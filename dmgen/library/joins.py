"""Functions that match the rows of two tables."""

from __future__ import annotations

import re
import typing

from dmgen.language import limits
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.comparisons import make_comparable
from dmgen.plan import steps
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.exprs import all_of, cast, coalesce, predicate, substitute
from dmgen.plan.nodes import Expr, Join, JoinKind, Plan, Ref, RequireUnique
from dmgen.plan.types import common_type

FUNCTIONS = FunctionGroup("Tables")
_KINDS = ("inner", "left", "right", "full", "semi", "anti", "cross")

_KeyPairs = list[tuple[Expr, Expr]]


@FUNCTIONS.add("Join", usage="a, b, on =, left =, right =, kind =, where =")
def join(
    call: Call,
    a: Argument,
    b: Argument,
    on: Argument | None = None,
    *,
    left: Argument | None = None,
    right: Argument | None = None,
    kind: Argument | None = None,
    where: Argument | None = None,
) -> Plan:
    """The pairs of rows whose keys are equal, in the order of `a`, then of `b`. Give the keys as `on`, or as `left` and
    `right`. They may be lists, and a null key matches nothing. A key named with `on` appears once, and any other name
    of `b` that `a` has gains `_right`.

    `kind` is `"inner"` (the default), `"left"`, `"right"`, `"full"`, `"semi"` (the rows of `a` that have a match),
    `"anti"` (those that have none) or `"cross"` (every pair, with no keys). `where` is an extra condition for a match,
    on the columns of both.

        Join(games, games |> Group(:ship, best = Max(:score)), on = :ship)
    """
    chosen = kind.choice(_KINDS) if kind else "inner"
    if chosen == "cross" and (key := on or left or right):
        raise key.error("A cross join has no keys.")
    first, second = a.table(), b.table()
    keys, shared = ([], []) if chosen == "cross" else _keys(call, first, second, on, left, right)
    join_kind = typing.cast(JoinKind, chosen.replace("cross", "inner"))
    return _build_join(call, first, second, join_kind, keys, shared, where)


@FUNCTIONS.add("Lookup", usage="a, b, on =, left =, right =")
def lookup(
    call: Call,
    a: Argument,
    b: Argument,
    on: Argument | None = None,
    *,
    left: Argument | None = None,
    right: Argument | None = None,
) -> Plan:
    """A left join that fails if `b` repeats a key, so that it can never multiply the rows of `a`.

    games |> Lookup(Distinct(games:ship), on = :ship)
    """
    first, second = a.table(), b.table()
    keys, shared = _keys(call, first, second, on, left, right)
    guarded = RequireUnique(second, tuple(key for _, key in keys), span=call.span)
    return _build_join(call, first, guarded, "left", keys, shared, None)


def _keys(
    call: Call, first: Plan, second: Plan, on: Argument | None, left: Argument | None, right: Argument | None
) -> tuple[_KeyPairs, list[tuple[str, str]]]:
    """Return the pairs of expressions to match, and the pairs of column names that `on` merges into one."""
    lefts, rights = (on, on) if on else (left, right)
    if not lefts or not rights or (on and (left or right)):
        raise call.error(f"`{call.name}` needs its keys.", "write `on = :id`, or `left = :x, right = :y`")
    if on and re.match(r"[^(]*==", on.span.text):
        hint = "write `on = :id`, or `left = :x, right = :y`; a further condition goes in `where =`"
        raise on.error("`on` takes the key itself, and not a condition.", hint)
    first_rows, second_rows = call.row_scope(first), call.row_scope(second)
    left_keys, right_keys = lefts.in_scope(first_rows).items(), rights.in_scope(second_rows).items()
    if len(left_keys) != len(right_keys) or not left_keys:
        raise rights.error(f"There are {len(left_keys)} keys on the left, and {len(right_keys)} on the right.")
    keys, shared = [], []
    for one, other in zip(left_keys, right_keys, strict=True):
        pair = one.non_constant(first_rows), other.non_constant(second_rows)
        require_distinct_keys(pair)
        keys.append(make_comparable(one, pair[0], other, pair[1]))
        if on and isinstance(pair[0], Ref) and isinstance(pair[1], Ref):
            shared.append((pair[0].name, pair[1].name))
    return keys, shared


def _build_join(
    call: Call,
    first: Plan,
    second: Plan,
    kind: JoinKind,
    keys: _KeyPairs,
    shared: list[tuple[str, str]],
    where: Argument | None,
) -> Plan:
    if len(first.fields) + len(second.fields) > limits.JOINED_COLUMNS:
        message = f"This would make more than the limit of {limits.JOINED_COLUMNS:,} columns."
        raise call.error(message, "`Select` the ones that you need first")
    names: dict[str, str] = {}
    taken = {*first.refs, *second.refs}
    for name in second.refs:
        names[name] = steps.unused_name(name, taken, "_right") if name in first.refs else name
        taken.add(names[name])
    renamed = steps.rename(second, names)
    moved = {name: renamed.refs[new] for name, new in names.items()}
    condition = all_of(predicate("match", one, substitute(other, moved)) for one, other in keys)
    if where:
        condition = all_of([condition, where.per_row(call.row_scope(Join(first, renamed, "inner", condition)), "bool")])
    joined = Join(first, renamed, kind, condition)
    if kind in ("semi", "anti"):
        return joined
    columns: dict[str, Expr] = dict(joined.refs)
    for one, other in shared:
        if kind in ("right", "full"):
            type_ = common_type(columns[one].type, moved[other].type) or columns[one].type
            columns[one] = coalesce(cast(columns[one], type_), cast(moved[other], type_))
        columns.pop(names[other], None)
    return steps.select(joined, columns)
