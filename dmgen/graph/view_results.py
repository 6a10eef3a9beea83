"""Computes the results that views show, with one query for each plan, however many pages and states it has."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import NamedTuple

import pyarrow as pa

from dmgen.engines.results import to_records
from dmgen.errors import DmError, ResultTooLarge, Span, error_location
from dmgen.graph import strategy
from dmgen.graph.checks_and_prints import PrintedValue, run_statements
from dmgen.graph.parameters import ParameterDomains, default_choice, fixed_at_default
from dmgen.graph.queries import QueryRunner, scans
from dmgen.graph.result import BrowserMerge, ParameterState, ViewResult
from dmgen.graph.strategy import Strategy, merge_limit_error
from dmgen.language.document import Program
from dmgen.plan.nodes import Filter, Parameter, Plan, Slice, TableRange, Union
from dmgen.plan.passes.lifting.domain import Domains, StateNumbers, all_states, in_dependency_order
from dmgen.plan.passes.lifting.lift import lift
from dmgen.plan.passes.remove_input import without_input
from dmgen.plan.passes.row_limit import with_row_limit
from dmgen.plan.steps import keep_columns, summarise
from dmgen.plan.tree import walk
from dmgen.plan.types import Field, Record
from dmgen.threads import OnceCache

MAX_ROWS = 2_000_000


class SourceInfo(NamedTuple):
    """A table that a plan reads, as a page's list of sources describes it."""

    id: str
    origin: str
    description: str
    notes: tuple[str, ...]
    range: TableRange | None


class ViewResults:
    """Runs plans that may have parameters, and caches their results for the run. It is thread-safe."""

    def __init__(self, queries: QueryRunner) -> None:
        self.queries = queries
        # The strategy for each plan with parameters, and the source location that first asked for it.
        self.strategies: dict[Plan, tuple[Span, Strategy]] = {}
        self._parameters = ParameterDomains(self._run_sliced)
        self._results = OnceCache()
        self._prefetched: set[Plan] = set()
        self._printed: dict[str, list[PrintedValue]] = {}
        # One query uses every core. Running several keeps the engine busy while Python converts a result.
        self._pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "query")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.queries.close()
        self._pool.shutdown()
        self.queries.release_engine()

    def prefetch(self, plan: Plan, span: Span) -> None:
        """Start computing a result in the background. Any error is raised later, by `get`."""
        if plan not in self._prefetched:
            self._prefetched.add(plan)
            self._pool.submit(self.get, plan, span)

    def get(self, plan: Plan, span: Span) -> ViewResult:
        """Return the result to publish for a view, by whichever strategy suits its inputs."""
        with error_location(span):
            return self._results.get(plan, lambda: self._compute(plan, span))

    def exact(self, plan: Plan, span: Span) -> ViewResult:
        """Return a result with rows for every state, for values that the build itself must inspect."""

        def compute() -> ViewResult:
            domains = self._parameters.domains(plan)
            strategy.require_enumerable(plan, domains, "This")
            return self._run_sliced(plan, domains, str(span))

        with error_location(span):
            return self._results.get(("exact", plan), compute)

    def exact_unmerged(self, plan: Plan, span: Span, because: str) -> ViewResult:
        """Return `exact` for a view that must not be merged, and record the reason for `dmgen explain`."""
        if chosen := strategy.exact_strategy(plan, self._parameters.domains(plan), because):
            self.strategies[plan] = (span, chosen)
        return self.exact(plan, span)

    def is_enumerable(self, plan: Plan) -> bool:
        """Return whether the plan has few enough states for `exact`."""
        return not plan.parameters or bool(strategy.exact_strategy(plan, self._parameters.domains(plan)))

    def merged_inputs(self, parameters: frozenset[Parameter]) -> Sequence[Parameter]:
        return strategy.inputs_to_merge({each: self._parameters.domain(each) for each in parameters})

    def rows_in_any_state(self, plan: Plan, max_rows: int | None, name: str) -> Sequence[Record]:
        """Return the distinct rows that a plan has on any page and in any state, sorted.

        With too many states to enumerate, a view can use its inputs only as plain filters, so the rows at All include
        those of every other state. A `print` may use them in any way, but it shows only the defaults.
        """
        self.queries.tables.privacy.require_public(plan)
        versions = [(plan, False)]
        if not self.is_enumerable(plan):
            at_all = reduce(without_input, self.merged_inputs(plan.parameters), plan)
            versions = [(plan, True), *([(at_all, False)] if self.is_enumerable(at_all) else [])]
        lifted = (lift(each, self._parameters.domains(each, at_defaults=at_defaults)) for each, at_defaults in versions)
        tables = tuple(keep_columns(each, plan.refs) for each in lifted)
        distinct = summarise(Union(tables, plan.fields), plan.refs, {})
        return self.queries.rows(Slice(distinct, 0, max_rows) if max_rows else distinct, name)

    def at_defaults(self, plan: Plan, span: Span) -> ViewResult:
        """Return a result in which each input has a single state, 0, which is its default."""
        with error_location(span):
            return self._run_sliced(plan, self._parameters.domains(plan, at_defaults=True), str(span))

    def table_at_defaults(self, plan: Plan, span: Span) -> pa.Table:
        """Return the rows at the inputs' defaults as Arrow, with no limit on their number."""
        with error_location(span):
            table = self._run_lifted(plan, self._parameters.domains(plan, at_defaults=True), str(span))
        return table.select(range(len(plan.fields)))

    def options(self, parameter: Parameter, span: Span) -> ViewResult:
        with error_location(span):
            return self._parameters.options(parameter)

    def default_choice(self, parameter: Parameter, state: ParameterState, span: Span) -> Sequence[int]:
        with error_location(span):
            return default_choice(parameter, self._parameters.domain(parameter).options_in(state))

    def run_statements(self, program: Program) -> list[PrintedValue]:
        """Run the program's checks, and return the values that it prints."""
        if program.name not in self._printed:
            self._printed[program.name] = run_statements(program, self)
        return self._printed[program.name]

    def sources(self, plan: Plan) -> list[SourceInfo]:
        """Describe each table that the plan reads, once for each date range that it is read in."""
        ranges = [node.range for node in walk(plan) if isinstance(node, Filter) and node.range]
        sources = []
        for scan in scans(plan):
            table = self.queries.tables.load(scan.table)
            table_ranges: list[TableRange | None] = [each for each in ranges if each.table == scan.table]
            for table_range in table_ranges or [None]:
                sources.append(SourceInfo(table.id, table.origin, table.description, table.notes, table_range))
        return sources

    def _compute(self, plan: Plan, span: Span) -> ViewResult:
        if not plan.parameters:
            return self._run_sliced(plan, {}, str(span))
        self.queries.tables.privacy.require_public(plan)
        domains = self._parameters.domains(plan)
        chosen = strategy.choose_strategy(plan, domains)
        if chosen.split:
            partials = self._run_sliced(chosen.split.partials, domains, f"{span} (partial rows)")
            if (error := merge_limit_error(partials, chosen.split, chosen.merged[0])) is None:
                self.strategies[plan] = (span, chosen)
                return self._with_merge(plan, domains, chosen, partials, span)
            if (exact := strategy.exact_strategy(plan, domains, "its partial rows would be too large")) is None:
                raise error
            chosen = exact
        self.strategies[plan] = (span, chosen)
        return self._run_sliced(plan, domains, str(span))

    def _with_merge(self, plan: Plan, domains: Domains, how: Strategy, partials: ViewResult, span: Span) -> ViewResult:
        """Combine the partial rows with exact rows for the merged inputs' defaults, which the page shows first."""
        assert how.split
        defaults = {each: fixed_at_default(domains[each]) for each in how.merged}
        initial = self._run_sliced(plan, {**domains, **defaults}, str(span))
        unmerged = tuple(each for each in initial.parameters if each not in how.merged)
        positions = [initial.parameters.index(each) for each in unmerged]
        slices = {tuple(key[position] for position in positions): rows for key, rows in initial.slices.items()}
        partial_slices = {tuple(state.values()): partials.rows(state) for state in all_states(unmerged, domains)}
        merge = BrowserMerge(how.merged, partials.fields, partial_slices, how.split.transforms)
        return ViewResult(plan.fields, unmerged, slices, merge)

    def _run_lifted(self, plan: Plan, domains: Domains, name: str, max_rows: int | None = None) -> pa.Table:
        """Run the plan for all states in one query. The plan's columns are followed by one for each parameter."""
        self.queries.tables.privacy.require_public(plan)
        _require_unambiguous(plan.fields)
        self.queries.require_convertible(plan, domains, name)
        lifted = lift(plan, domains)
        return self.queries.arrow(with_row_limit(max_rows, lifted) if max_rows else lifted, name)

    def _run_sliced(self, plan: Plan, domains: Domains, name: str) -> ViewResult:
        """Run the plan for all states, and split its rows into a slice for each state."""
        table = self._run_lifted(plan, domains, name, MAX_ROWS)
        if table.num_rows > MAX_ROWS:
            scope = " over all its pages and states" if plan.parameters else ""
            message = f"This has more than the limit of {MAX_ROWS:,} rows{scope}."
            raise ResultTooLarge(message, hint="aggregate it with `Group`, or `Take` fewer rows")
        width = len(plan.fields)
        rows = to_records(table.select(range(width)), plan.fields)
        if not plan.parameters:
            return ViewResult(plan.fields, (), {(): rows})
        slices: dict[StateNumbers, list[Record]] = {}
        keys = zip(*(column.to_pylist() for column in table.columns[width:]), strict=True)
        for key, row in zip(keys, rows, strict=True):
            slices.setdefault(key, []).append(row)
        return ViewResult(plan.fields, in_dependency_order(plan.parameters), slices)


def _require_unambiguous(fields: Sequence[Field]) -> None:
    """Raise an error for a column whose values are ambiguous, because showing a column counts as using it."""
    for _, type_ in fields:
        if type_.ambiguity and type_.ambiguity.is_unusable:
            raise DmError(type_.ambiguity.message)
        _require_unambiguous(type_.fields)
