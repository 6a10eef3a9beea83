"""Estimates and counts the rows of plans, so that the build can choose a strategy and refuse one that is too large."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dmgen.errors import ResultTooLarge
from dmgen.graph.page_tables.layout import table_plan
from dmgen.graph.page_tables.publishing import lift_static
from dmgen.graph.parameters import ParameterDomains
from dmgen.graph.queries import QueryRunner, scans
from dmgen.graph.strategy import fewer_states_hint, quoted_names
from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.exprs import COUNT
from dmgen.plan.nodes import Explode, Join, Parameter, Plan, RawSql, Slice
from dmgen.plan.passes.page.nodes import Read
from dmgen.plan.states import state_count
from dmgen.plan.steps import lineage, never_adds_rows, summarise

MAX_STORED_ROWS = 20_000_000
MAX_STORED_CELLS = 200_000_000
# The bytes that a cell takes while its table is encoded.
_CELL_BYTES = 8
# The number of options that an input is assumed to have where only the page lists them.
_ASSUMED_OPTIONS = 1_000


class RunStatistics:
    """The statistics of one run's tables and inputs."""

    def __init__(self, queries: QueryRunner, parameters: ParameterDomains) -> None:
        self._queries = queries
        self._parameters = parameters

    def flow(self, table: Plan) -> PrivacyFlow:
        return self._queries.tables.privacy.flow(table)

    def option_count(self, parameter: Parameter) -> int:
        domain = self._parameters.domain(parameter)
        return domain.max_options if domain.is_listed else _ASSUMED_OPTIONS

    def estimated_rows(self, table: Plan) -> int:
        """Return the total rows of the tables that a plan reads, whatever it filters. It runs no query."""
        return sum(self._queries.tables.row_count(scan.table) for scan in scans(table))

    def count_stored_rows(self, read: Read) -> int:
        """Count the rows of the table that a read needs, but stop soon after the limit."""
        plan = table_plan([read], [column for _, column in read.columns])
        rows = Slice(lift_static(plan, self._parameters), 0, MAX_STORED_ROWS + 1, any_rows=True)
        [(count,)] = self._queries.rows(summarise(rows, {}, {"count": COUNT}), "for a stored table's size")
        return int(count)

    def require_storable(self, read: Read, live: Sequence[Parameter]) -> None:
        """Raise an error if a read needs a table that is larger than a page can work with."""
        max_cells = min(MAX_STORED_CELLS, (self._queries.max_memory or math.inf) / _CELL_BYTES)
        max_rows = int(min(MAX_STORED_ROWS, max_cells / max(1, len(read.columns))))
        if self._upper_bound(read) <= max_rows or (count := self.count_stored_rows(read)) <= max_rows:
            return
        size = f"over {MAX_STORED_ROWS:,}" if count > MAX_STORED_ROWS else f"{count:,}"
        message = (
            f"To follow {quoted_names(live)}, this view needs {size} stored rows of {len(read.columns)} columns, "
            f"more than the limit of {MAX_STORED_ROWS:,} rows or {int(max_cells):,} cells."
        )
        widest = max(live, key=lambda each: state_count(each.kind, self.option_count(each)))
        raise ResultTooLarge(message, hint=f"filter or `Group` the table first; or {fewer_states_hint(widest)}")

    def _upper_bound(self, read: Read) -> float:
        """Return a number of rows that a read's table cannot exceed, over all the states that the build enumerates."""
        if any(map(_may_add_rows, lineage(read.base))):
            return math.inf
        counts = (
            sum(state_count(each.kind, len(options)) for options in self._parameters.domain(each).options.values())
            for each in read.enumerated_parameters
        )
        return self.estimated_rows(read.base) * read.base.table_reads * math.prod(counts)


def _may_add_rows(step: Plan) -> bool:
    if isinstance(step, Join):
        return not never_adds_rows(step)
    return isinstance(step, Explode | RawSql)
