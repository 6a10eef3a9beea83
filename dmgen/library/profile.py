"""`Profile`, which summarises each column of a table."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.library.aggregates import column_quantiles
from dmgen.plan import exprs, steps
from dmgen.plan.nodes import Apply, Explode, Expr, Literal, Measure, Plan, Ref, Union
from dmgen.plan.pivot_columns import pivot_columns
from dmgen.plan.types import FLOAT, INT, TEXT, list_of

FUNCTIONS = FunctionGroup("Tables")
_PERCENTILES = {"p01": 0.01, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p99": 0.99}
_NO_NUMBER, _NO_TEXT = Literal(None, FLOAT), Literal(None, TEXT)
# The engine reserves megabytes for each distinct count that it runs at once.
_COLUMNS_PER_PASS = 6


@FUNCTIONS.add("Profile")
def profile(call: Call, table: Argument) -> Plan:
    """A row for each column: `column`, `type`, `count` (of values that are not null), `nulls`, `distinct`, `min` and
    `max` (as text), and for numbers `mean`, `p01`, `p25`, `p50`, `p75` and `p99`. For a whole table of over 10,000
    rows the percentiles are approximate, as those of `ApproxQuantile` are. A private column has only its counts.

        Profile(games)
    """
    plan = table.table()
    columns = [_statistics(call, plan, ref) for ref in plan.refs.values()]
    passes = [_rows(plan, columns[at : at + _COLUMNS_PER_PASS]) for at in range(0, len(columns), _COLUMNS_PER_PASS)]
    rows = Union(tuple(passes), passes[0].fields) if len(passes) > 1 else passes[0]
    pivot = pivot_columns(plan)
    return steps.where(rows, pivot.has_column(rows.refs["column"])) if pivot else rows


def _rows(table: Plan, columns: Sequence[dict[str, Expr]]) -> Plan:
    """Return a row of statistics for each column, by computing a list for each statistic and exploding the lists."""
    by_statistic = {name: tuple(column[name] for column in columns) for name in columns[0]}
    lists = {name: Apply("list", values, list_of(values[0].type)) for name, values in by_statistic.items()}
    totals = steps.summarise(table, {}, lists)
    rows = Explode(totals, "place", Literal(list(range(len(columns))), list_of(INT)))
    cells = {name: Apply("item", (rows.refs[name], rows.refs["place"]), columns[0][name].type) for name in lists}
    return steps.select(rows, cells)


def _statistics(call: Call, table: Plan, column: Ref) -> dict[str, Expr]:
    type_ = column.type
    count = Measure("count", (column,), INT)
    is_public = column.name not in call.host.flow(table).private_columns
    # An ambiguous column holds dates or numbers as text, whose order would be meaningless.
    is_ordered = is_public and type_.kind not in ("list", "row", "null") and not type_.ambiguity
    is_number = is_public and type_.is_number
    low, high = (Apply("to_text", (end,), TEXT) if is_ordered else _NO_TEXT for end in exprs.min_and_max(column))
    quantiles = column_quantiles(call, table, column, list(_PERCENTILES.values())) if is_number else None
    return {
        "column": exprs.text(column.name),
        "type": exprs.text(type_.kind),
        "count": count,
        "nulls": Apply("subtract", (exprs.COUNT, count), INT),
        "distinct": Measure("count_distinct", (column,), INT),
        "min": low,
        "max": high,
        "mean": Measure("mean", (column,), FLOAT) if is_number else _NO_NUMBER,
        **dict(zip(_PERCENTILES, quantiles or [_NO_NUMBER] * len(_PERCENTILES), strict=True)),
    }
