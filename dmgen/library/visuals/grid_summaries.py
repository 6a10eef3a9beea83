"""Plans the tables that a grid has beside its rows: the totals, the subtotals and the points of the sparklines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.language.diagnostics.columns import column_reference
from dmgen.library.visuals.grid_fields import Style
from dmgen.library.visuals.grid_lineage import Trace, trace_table
from dmgen.library.visuals.grid_totals import (
    Total,
    column_total,
    has_hidden_values,
    is_percentage,
    is_stored_rate,
    totals_tables,
)
from dmgen.library.visuals.timeline import Timeline
from dmgen.plan import steps
from dmgen.plan.checks.disclosure import consent_in, with_consent
from dmgen.plan.nodes import Expr, Plan

# The scope of the sparklines in the grid's own rows.
ROWS = "rows"


class Summary(NamedTuple):
    """What one of a grid's further tables holds. The table starts with the columns `keys`."""

    # The lines of the grid that it is for: ROWS, or the result of `level_scope` or `subtotal_scope`.
    scope: str
    keys: tuple[str, ...]
    # Whether it is computed from the displayed columns alone.
    is_from_display: bool = False
    # If it has a period and a value after the keys: the column of sparklines, and whether a missing value is zero.
    trend: str | None = None
    fills_zeros: bool = False


def level_scope(key_count: int) -> str:
    """Return the scope of the groups that have this many keys. The grand total has none."""
    return f"level {key_count}"


def subtotal_scope(index: int) -> str:
    return f"subtotal {index}"


class SummaryPlanner:
    """Collects a grid's further tables and their descriptions, by role.

    A style's "total" is an aggregate, true, false, or None for a total wherever one is surely right.
    """

    def __init__(self, plan: Plan, styles: Mapping[str, Style]) -> None:
        self._plan, self._styles = plan, styles
        self.tables: dict[str, Plan] = {}
        self.summaries: dict[str, Summary] = {}

    def add_totals(self, scope: str, keys: Sequence[str], condition: Expr | None = None) -> None:
        """Add the totals and the sparklines for each value of `keys`, over the rows that meet a condition."""
        plan = steps.where(self._plan, condition) if condition else self._plan
        trace = trace_table(plan)
        columns = self._resolved(trace)
        shown = steps.select(plan, {name: style["expr"] for name, style in self._styles.items()})
        totals = dict(self._totals(trace, columns, keys))
        for table, is_from_display in totals_tables(trace, shown, columns, keys, totals):
            self._add(table, Summary(scope, tuple(keys), is_from_display))
        self._add_trends(trace, scope, keys)

    def add_row_trends(self) -> None:
        trends = {name: style["trend"] for name, style in self._styles.items() if "trend" in style}
        if not trends:
            return
        trace = trace_table(self._plan)
        grouping, names = trace.groupings[0], {expr: name for name, expr in self._resolved(trace).items()}
        keys = [names.get(trace.table.refs[each]) for each in grouping.keys]
        if None in keys:
            raise DmError("A `Sparkline` needs the grid to show each key of its `Group` or `Pivot` as it is.")
        self._add_trends(trace, ROWS, [key for key in keys if key is not None])
        for name, (period, amount) in trends.items():
            rows = trace.known_rows.get(grouping, grouping.rows)
            overall = Timeline(steps.summarise(rows, {"period": period}, {"value": amount}), "period")
            if edges := overall.edges(["value"]):
                self.tables[edges_role(name)] = with_consent(edges, consent_in(self._plan))

    def _resolved(self, trace: Trace) -> dict[str, Expr]:
        return {name: trace.resolve(style["expr"]) for name, style in self._styles.items()}

    def _totals(self, trace: Trace, columns: Mapping[str, Expr], keys: Sequence[str]) -> Iterator[tuple[str, Total]]:
        for name, style in self._styles.items():
            wanted = style["total"]
            if wanted is False or name in keys:
                continue
            if isinstance(wanted, Expr):
                yield name, Total(trace.resolve(wanted))
                continue
            if not wanted and is_stored_rate(trace, name, columns[name], style):
                continue
            if total := column_total(trace, columns[name], is_asked=bool(wanted), is_percent=is_percentage(style)):
                yield name, total
            elif wanted:
                column = column_reference(name)
                hint = f"say how to compute it, as in `Field({column}, total = Sum({column}))`"
                raise DmError(f"The sum of `{name}` may not be its total, which cannot be worked out.", hint=hint)

    def _add_trends(self, trace: Trace, scope: str, keys: Sequence[str]) -> None:
        columns = self._resolved(trace)
        for name, style in self._styles.items():
            # The sparkline of a total would give away the points that a row hides.
            if "trend" in style and (scope == ROWS or not has_hidden_values(style["trend"][1])):
                period, amount = style["trend"]
                rows, groups = trace.rows_behind(trace.groupings[0], {key: columns[key] for key in keys})
                axis, value = (steps.unused_name(each, groups, "_") for each in ("period", "value"))
                table = steps.summarise(rows, groups | {axis: period}, {value: amount})
                is_amount = value in Timeline(table, axis, list(groups)).totals
                self._add(table, Summary(scope, tuple(keys), trend=name, fills_zeros=is_amount))

    def _add(self, table: Plan, summary: Summary) -> None:
        role = f"summary {len(self.summaries)}"
        self.tables[role], self.summaries[role] = with_consent(table, consent_in(self._plan)), summary


def edges_role(trend: str) -> str:
    """Return the role of the table that says whether the first and last period of some sparklines are complete."""
    return f"edges of {trend}"
