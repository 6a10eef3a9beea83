"""Trims the table under a `Take` or a top-N of filtered rows to the rows that some state shows."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.plan import nodes
from dmgen.plan.exprs import COUNT, ROW_NUMBER, all_of, any_of, integer, predicate, subexpressions, substitute
from dmgen.plan.nodes import Apply, Expr, Join, Literal, OptionOf, Plan, Projection, Ref, Uses, Window
from dmgen.plan.passes.lifting.domain import NO_OPTION
from dmgen.plan.passes.page.nodes import FilteredRows, FirstRows, IsChosen, TopRows
from dmgen.plan.passes.page.pushdown import Pushdown
from dmgen.plan.passes.page.sources import flatten, has_option_for_every_row
from dmgen.plan.steps import HIDDEN_PREFIX, derive, keep_columns, summarise, where, with_disjoint_names

_ROW = HIDDEN_PREFIX + "row"
_PLACE = HIDDEN_PREFIX + "place"


def first_rows(rows: FilteredRows, count: int) -> Plan | None:
    """Return the first rows of a table, from only those that a state shows. Each condition must test one column."""
    if (options := _option_columns(rows)) is None:
        return None
    candidates = nodes.Slice(rows.source, 0, count, tuple(options))
    return FirstRows(_with_shown_rows(rows, candidates, count, options, ROW_NUMBER), 0, count)


def top_rows(ranked: Plan, condition: Expr, pushdown: Pushdown) -> Plan | None:
    """Return a filter on a rank, such as `Top` with `per` makes, over only the rows that a state shows."""
    if not isinstance(ranked, Projection) or not isinstance(rows := ranked.input, FilteredRows):
        return None
    match substitute(condition, dict(ranked.columns)):
        case Apply(op="le" | "lt" | "eq" as op, args=(Window(op="rank" | "row_number") as rank, Literal(int(bound)))):
            count = bound - (op == "lt")
        case _:
            return None
    # Any other window would see fewer rows.
    windows = {part for _, each in ranked.columns for part in subexpressions(each) if part.direct_use & Uses.WINDOW}
    if windows != {rank} or (op == "eq" and bound != 1) or not pushdown.is_static(rows, *rank.operands):
        return None
    if rank.where or (options := _option_columns(rows)) is None:
        return None
    within_options = rank.with_(per=(*rank.per, *(rows.source.refs[name] for name in options)))
    candidates = where(rows.source, predicate("le", within_options, integer(count)))
    shown = _with_shown_rows(rows, candidates, count, options, rank)
    return TopRows(ranked.with_(input=shown), condition)


def _option_columns(rows: FilteredRows) -> list[str] | None:
    """Return the columns that hold an option's position, if each input tests one column and nothing else filters.

    Only then is there a state for each combination of their values.
    """
    flat = flatten(rows.source)
    # A test that is written twice reads two columns with the same definition.
    tests = {flat.over_base(each): each for each in rows.conditions}.values()
    names = {
        each.parameter: each.position.name
        for each in tests
        if isinstance(each, IsChosen) and isinstance(each.position, Ref)
    }
    return list(names.values()) if len(names) == len(tests) else None


def _may_lack_options(rows: FilteredRows, name: str) -> bool:
    """Whether some rows may have no option in this column, and so appear only at All."""
    flat = flatten(rows.source)
    option = flat.columns[name]
    if not isinstance(option, OptionOf) or option.parameter.kind == "span":
        return True
    return not has_option_for_every_row(flat.base, option)


def _with_shown_rows(rows: FilteredRows, candidates: Plan, count: int, options: Sequence[str], rank: Expr) -> Plan:
    """Return `rows` from only the candidates, and without those whose rank is over `count` in every state.

    A row whose value is not an option, such as a null date, appears only at All, where it must also beat the rows of
    all options.
    """
    assert isinstance(rank, Window)
    groups = {f"{HIDDEN_PREFIX}group {number}": key for number, key in enumerate(rank.per)}
    first = derive(candidates, {_ROW: ROW_NUMBER, _PLACE: rank, **groups})
    row = first.refs
    at_all = {
        name: [predicate("eq", row[name], integer(NO_OPTION))] for name in options if _may_lack_options(rows, name)
    }
    if not at_all:
        return rows.with_(source=candidates)
    others, other = with_disjoint_names(keep_columns(first, [_PLACE, *groups, *options]), first)
    same_group = (predicate("eq", row[name], other[name]) for name in groups)
    competes = (any_of([*at_all.get(name, ()), predicate("match", row[name], other[name])]) for name in options)
    is_ahead = all_of([*same_group, predicate("lt", other[_PLACE], row[_PLACE]), *competes])
    pairs = Join(where(first, any_of(test for [test] in at_all.values())), others, "inner", is_ahead)
    counted = summarise(pairs, {_ROW: row[_ROW]}, {"ahead": COUNT})
    outranked = where(counted, predicate("ge", counted.refs["ahead"], integer(count)))
    beaten, beaten_row = with_disjoint_names(outranked, first)
    is_beaten = predicate("match", row[_ROW], beaten_row[_ROW])
    return rows.with_(source=keep_columns(Join(first, beaten, "anti", is_beaten), candidates.refs))
