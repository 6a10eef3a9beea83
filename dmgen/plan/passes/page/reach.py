"""Works out which rows some state of the inputs can select, so that a site need not hold the others."""

from __future__ import annotations

from collections.abc import Iterable

from dmgen.plan import exprs, steps
from dmgen.plan.exprs import (
    MIRRORED_OPS,
    all_of,
    column_names,
    predicate,
    relax,
    replace_subexpressions,
    subexpressions,
    substitute,
)
from dmgen.plan.nodes import (
    ONE_ROW,
    Aggregate,
    Apply,
    Cell,
    Expr,
    InTable,
    Measure,
    Parameter,
    Plan,
    Projection,
    Ref,
)
from dmgen.plan.passes.page.nodes import ChosenOptions, FilteredRows


def reach_of(conditions: Iterable[Expr], live: frozenset[Parameter]) -> Expr:
    """Return a static condition that every row meets if any state selects it."""

    def bound(test: Expr, holds: bool) -> Expr | None:
        if test.parameters.isdisjoint(live):
            return test
        return static_bound(test, live) if holds else None

    return all_of(relax(each, bound) for each in conditions)


def static_bound(test: Expr, live: frozenset[Parameter]) -> Expr | None:
    """Return a static condition that follows from a comparison with the live inputs' choice, if one is known."""
    match test:
        case Apply(op="in_span", args=(Ref() as value, _, _, earliest, latest)):
            bounds = [predicate("ge", value, earliest), predicate("lt", value, latest)]
            return all_of(each for each in bounds if each.parameters.isdisjoint(live))
        case Apply(op=op, args=(Ref() as value, chosen)) if op in MIRRORED_OPS:
            return _compared(op, value, chosen, live)
        case Apply(op=op, args=(chosen, Ref() as value)) if op in MIRRORED_OPS:
            return _compared(MIRRORED_OPS[op], value, chosen, live)
    return None


def _compared(op: str, value: Ref, chosen: Expr, live: frozenset[Parameter]) -> Expr | None:
    subqueries = {each for each in subexpressions(chosen) if isinstance(each, Cell) and each.parameters & live}
    if len(subqueries) != 1 or chosen.varies_by_row:
        return None
    [subquery] = subqueries
    [column] = subquery.table.refs.values()
    of_column = replace_subexpressions(chosen, lambda part: column if part == subquery else None)
    if not (tables := _possible_values(subquery.table, of_column, live)):
        return None
    possible = steps.union_of([*tables, _without_a_row(of_column)], ["value"])
    if op == "eq":
        return exprs.any_of([exprs.is_null(value), InTable(value, possible)])
    extreme = Measure("max" if op in ("lt", "le") else "min", (possible.refs["value"],), chosen.type)
    return predicate(op, value, steps.aggregate_of(possible, extreme))


def _possible_values(table: Plan, value: Expr, live: frozenset[Parameter]) -> list[Plan]:
    """Return static tables that hold all that a value over a table's rows can be, or none if that is unknown."""
    if not value.parameters.isdisjoint(live) or value.reads_other_rows:
        return []
    if table.parameters.isdisjoint(live):
        return [steps.select(table, {"value": value})]
    match table:
        case FilteredRows():
            return _possible_values(table.source, value, live)
        case ChosenOptions():
            return _possible_values(table.input, value, live)
        case Projection():
            return _possible_values(table.input, substitute(value, dict(table.columns)), live)
        case Aggregate() if len(names := column_names(value)) == 1:
            # The least or the greatest value is that of one row, or null.
            if (measure := dict(table.measures).get(names[0])) and measure.op in ("min", "max"):
                tables = _possible_values(table.input, substitute(value, {names[0]: measure.args[0]}), live)
                return tables and [*tables, _without_a_row(value)]
    return []


def _without_a_row(value: Expr) -> Plan:
    return steps.select(ONE_ROW, {"value": exprs.on_nulls(value)})
