"""The answers that pages ask for: one query for a plan, whatever the number of pages and states."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from dmgen.engines.results import to_records
from dmgen.errors import DmError, Span, error_location
from dmgen.graph import strategy
from dmgen.graph.checks_and_prints import PrintedValue, run_statements
from dmgen.graph.once import OnceCache
from dmgen.graph.parameters import ParameterDomains, default_choice, fixed_at_default
from dmgen.graph.queries import QueryRunner, scans
from dmgen.graph.result import BrowserMerge, ParameterState, ResultTooLarge, ViewResult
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

if TYPE_CHECKING:
    import pyarrow as pa

MAX_ROWS = 2_000_000


class SourceInfo(NamedTuple):
    id: str
    origin: str
    description: str
    notes: tuple[str, ...]
    range: TableRange | None


class ViewResults:
    """Threads may share it."""

    def __init__(self, queries: QueryRunner) -> None:
        self.queries = queries
        # How each plan with parameters was answered, and the place that first asked for it.
        self.strategies: dict[Plan, tuple[Span, Strategy]] = {}
        self._parameters = ParameterDomains(self._run_sliced)
        self._results: OnceCache[ViewResult] = OnceCache()
        self._prefetched: set[Plan] = set()
        self._printed: dict[str, list[PrintedValue]] = {}
        # A query uses every core itself. Another in flight fills the time in which Python handles the first's rows.
        self._pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "query")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.queries.close()
        self._pool.shutdown()
        self.queries.release_engine()

    def prefetch(self, plan: Plan, span: Span) -> None:
        """Begin in the background. A fault waits for `get`."""
        if plan not in self._prefetched:
            self._prefetched.add(plan)
            self._pool.submit(self.get, plan, span)

    def get(self, plan: Plan, span: Span) -> ViewResult:
        with error_location(span):
            return self._results.get(plan, lambda: self._compute(plan, span))

    def exact(self, plan: Plan, span: Span) -> ViewResult:
        """An answer that has every state, for what the build itself must look at."""

        def answer() -> ViewResult:
            domains = self._parameters.domains(plan)
            strategy.require_enumerable(plan, domains, "This")
            return self._run_sliced(plan, domains, str(span))

        with error_location(span):
            return self._results.get(("exact", plan), answer)

    def exact_unmerged(self, plan: Plan, span: Span, because: str) -> ViewResult:
        """`exact`, for a view that must not be merged."""
        if chosen := strategy.exact_strategy(plan, self._parameters.domains(plan), because):
            self.strategies[plan] = (span, chosen)
        return self.exact(plan, span)

    def is_enumerable(self, plan: Plan) -> bool:
        """Whether the plan has few enough states for `exact`."""
        return not plan.parameters or bool(strategy.exact_strategy(plan, self._parameters.domains(plan)))

    def merged_inputs(self, parameters: frozenset[Parameter]) -> Sequence[Parameter]:
        return strategy.inputs_to_merge({each: self._parameters.domain(each) for each in parameters})

    def rows_in_any_state(self, plan: Plan, most: int | None, name: str) -> Sequence[Record]:
        """The different rows that a plan gives on any page and in any state, sorted.

        Where the states are too many to list, a view can only use its inputs as plain filters. No state then has a row
        that All lacks, so All stands for the rest. A `print` may use them in any way, but shows only the defaults.
        """
        self.queries.tables.privacy.require_public(plan)
        versions = [(plan, False)]
        if not self.is_enumerable(plan):
            at_all = reduce(without_input, self.merged_inputs(plan.parameters), plan)
            versions = [(plan, True), *([(at_all, False)] if self.is_enumerable(at_all) else [])]
        tables = tuple(
            keep_columns(lift(each, self._parameters.domains(each, at_defaults=at_defaults)), plan.refs)
            for each, at_defaults in versions
        )
        different = summarise(Union(tables, plan.fields), plan.refs, {})
        return self.queries.rows(Slice(different, 0, most) if most else different, name)

    def at_defaults(self, plan: Plan, span: Span) -> ViewResult:
        """An answer in which each input has the one state 0, its default."""
        with error_location(span):
            return self._run_sliced(plan, self._parameters.domains(plan, at_defaults=True), str(span))

    def table_at_defaults(self, plan: Plan, span: Span) -> pa.Table:
        """The rows for the inputs' defaults, however many they are."""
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
        """Run the program's checks, and give what it prints."""
        if program.name not in self._printed:
            self._printed[program.name] = run_statements(program, self)
        return self._printed[program.name]

    def sources(self, plan: Plan) -> list[SourceInfo]:
        ranges = [node.range for node in walk(plan) if isinstance(node, Filter) and node.range]
        notes = []
        for scan in scans(plan):
            table = self.queries.tables.load(scan.table)
            own: list[TableRange | None] = [each for each in ranges if each.table == scan.table]
            notes += [
                SourceInfo(table.id, table.origin, table.description, table.notes, each) for each in own or [None]
            ]
        return notes

    def _compute(self, plan: Plan, span: Span) -> ViewResult:
        if not plan.parameters:
            return self._run_sliced(plan, {}, str(span))
        self.queries.tables.privacy.require_public(plan)
        domains = self._parameters.domains(plan)
        chosen = strategy.choose_strategy(plan, domains)
        if chosen.split:
            partials = self._run_sliced(chosen.split.partials, domains, f"{span} (partial rows)")
            if (refusal := merge_limit_error(partials, chosen.split, chosen.merged[0])) is None:
                self.strategies[plan] = (span, chosen)
                return self._result_with_merge(plan, domains, chosen, partials, span)
            if (listed := strategy.exact_strategy(plan, domains, "its partial rows would be too large")) is None:
                raise refusal
            chosen = listed
        self.strategies[plan] = (span, chosen)
        return self._run_sliced(plan, domains, str(span))

    def _result_with_merge(
        self, plan: Plan, domains: Domains, chosen: Strategy, partials: ViewResult, span: Span
    ) -> ViewResult:
        assert chosen.split
        held = {each: fixed_at_default(domains[each]) for each in chosen.merged}
        first = self._run_sliced(plan, {**domains, **held}, str(span))
        listed = tuple(each for each in first.parameters if each not in chosen.merged)
        places = [first.parameters.index(each) for each in listed]
        slices = {tuple(key[place] for place in places): rows for key, rows in first.slices.items()}
        parts = {tuple(state.values()): partials.rows(state) for state in all_states(listed, domains)}
        return ViewResult(
            plan.fields, listed, slices, BrowserMerge(chosen.merged, partials.fields, parts, chosen.split.transforms)
        )

    def _run_lifted(self, plan: Plan, domains: Domains, name: str, most: int | None = None) -> pa.Table:
        self.queries.tables.privacy.require_public(plan)
        _require_unambiguous(plan.fields)
        self.queries.require_convertible(plan, domains, name)
        lifted = lift(plan, domains)
        return self.queries.arrow(with_row_limit(most, lifted) if most else lifted, name)

    def _run_sliced(self, plan: Plan, domains: Domains, name: str) -> ViewResult:
        table = self._run_lifted(plan, domains, name, MAX_ROWS)
        if table.num_rows > MAX_ROWS:
            counted = " over all its pages and states" if plan.parameters else ""
            message = f"This has more than the limit of {MAX_ROWS:,} rows{counted}."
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
    """Showing a column uses it, so one whose meaning is in doubt is an error here at the latest."""
    for _, type_ in fields:
        if type_.ambiguity and type_.ambiguity.is_unusable:
            raise DmError(type_.ambiguity.message)
        _require_unambiguous(type_.fields)
