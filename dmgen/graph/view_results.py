"""Computes the results that views show, with one query for each plan, however many pages and states it has."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import pyarrow as pa

from dmgen.engines.results import to_records
from dmgen.errors import DmError, ResultTooLarge, Span, error_location, pluralize
from dmgen.graph import strategy
from dmgen.graph.checks_and_prints import PrintedValue, run_statements
from dmgen.graph.page_tables.layout import TableLayout
from dmgen.graph.page_tables.publishing import StoredTable, build_stored_tables, lift_static, lookup_domains
from dmgen.graph.parameters import ParameterDomains, default_choice
from dmgen.graph.queries import QueryRunner, scans
from dmgen.graph.result import PageQuery, Slices, ViewResult
from dmgen.graph.statistics import RunStatistics
from dmgen.graph.strategy import Strategy, StrategyChooser
from dmgen.language.document import Program
from dmgen.plan.checks.disclosure import consent_in
from dmgen.plan.exprs import COUNT, min_and_max
from dmgen.plan.nodes import Consent, Filter, Parameter, Plan, Slice, TableRange, Union
from dmgen.plan.passes.bind_inputs import bind_inputs
from dmgen.plan.passes.lifting.domain import (
    Domains,
    StateNumbers,
    all_states,
    in_dependency_order,
    key_column,
    key_projection,
)
from dmgen.plan.passes.lifting.lift import lift
from dmgen.plan.passes.page.nodes import CannotEvaluate, reads_in
from dmgen.plan.passes.page.normalize import Normalizer
from dmgen.plan.passes.page.pushdown import Pushdown
from dmgen.plan.passes.remove_input import without_filters
from dmgen.plan.passes.row_limit import with_row_limit
from dmgen.plan.steps import keep_columns, passes_rows_on, rename, summarise
from dmgen.plan.tree import walk
from dmgen.plan.types import Field, Record
from dmgen.threads import OnceCache

MAX_ROWS = 2_000_000
# A view with more rows than this on a page, over all its states, is evaluated by the page if it can be.
_MAX_PRECOMPUTED_ROWS = 100_000


class ViewRequest(NamedTuple):
    """A plan whose result a view publishes."""

    plan: Plan
    # What a `publish` statement allows.
    consent: Consent = Consent.NONE
    # If the page evaluates the plan, the build needs only this many of its rows at the defaults.
    first_rows: int | None = None
    # The inputs that the page must not evaluate, because an `if` hides the view in some of their states.
    enumerated: frozenset[Parameter] = frozenset()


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
        # For each plan with parameters: the source location that asked for it, its strategy and its result.
        self.strategies: dict[Plan, tuple[Span, Strategy, ViewResult]] = {}
        self._parameters = ParameterDomains(self._run_sliced)
        self._statistics = RunStatistics(queries, self._parameters)
        self._results = OnceCache()
        self._prefetched: set[ViewRequest] = set()
        self._printed: dict[str, list[PrintedValue]] = {}
        # One query uses every core. Running several keeps the engine busy while Python converts a result.
        self._pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "query")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.queries.close()
        self._pool.shutdown()
        self.queries.release_engine()

    def prefetch(self, request: ViewRequest, span: Span) -> None:
        """Start computing a result in the background. Any error is raised later, by `get`."""
        if request not in self._prefetched:
            self._prefetched.add(request)
            self._pool.submit(self.get, request, span)

    def get(self, request: ViewRequest, span: Span) -> ViewResult:
        """Return the result to publish for a view, by whichever strategy suits its inputs."""
        with error_location(span):
            if not request.plan.parameters:
                return self.exact(request.plan, span)
            return self._results.get(request, lambda: self._compute(request, span))

    def exact(self, plan: Plan, span: Span) -> ViewResult:
        """Return a result with rows for every state, for values that the build itself must inspect."""

        def compute() -> ViewResult:
            domains = self._parameters.domains(plan)
            strategy.require_enumerable(plan, domains, "This")
            return self._run_sliced(plan, domains, str(span))

        with error_location(span):
            return self._results.get(plan, compute)

    def is_enumerable(self, plan: Plan) -> bool:
        """Return whether the plan has few enough states for `exact`."""
        return not plan.parameters or bool(strategy.precomputed_strategy(plan, self._parameters.domains(plan)))

    def inputs_beyond_enumeration(self, parameters: frozenset[Parameter]) -> Sequence[Parameter]:
        return strategy.inputs_beyond_enumeration({each: self._parameters.domain(each) for each in parameters})

    def rows_in_any_state(self, plan: Plan, max_rows: int | None, name: str) -> Sequence[Record]:
        """Return the distinct rows that a plan has on any page and in any state, sorted.

        With too many states to enumerate, a table of one column has every value that its sources can give it. Any other
        has its rows at the defaults, which a `print` shows, and with no filter.
        """
        self.queries.tables.privacy.require_public(plan)
        if self.is_enumerable(plan):
            versions = [lift_static(plan, self._parameters)]
        else:
            unlisted = self.inputs_beyond_enumeration(plan.parameters)
            versions = [lift(plan, self._parameters.domains(plan, _inputs_of(plan)))]
            widest = len(plan.fields) == 1 and _possible_values(plan, plan.fields[0].name, unlisted)
            if self.is_enumerable(widest := widest or reduce(without_filters, unlisted, plan)):
                versions.append(lift_static(widest, self._parameters))
        distinct = summarise(
            Union(tuple(keep_columns(each, plan.refs) for each in versions), plan.fields), plan.refs, {}
        )
        return self.queries.rows(Slice(distinct, 0, max_rows) if max_rows else distinct, name)

    def possible_values(self, result: ViewResult, column: str, visible: Sequence[StateNumbers]) -> Sequence[Record]:
        """Return the values that the page's query can give a column in the visible states of the result's parameters.

        There are none if it computes them from aggregates.
        """
        query = result.query
        assert query
        if not (values := _possible_values(query.original, column, query.inputs)):
            return ()
        lifted = lift_static(values, self._parameters)
        # The states matter only if an `if` hides some.
        deciding = in_dependency_order(values.parameters) if len(visible) < len(query.states) else ()
        allowed = set(map(key_projection(result.parameters, deciding), visible))
        keys = {name: lifted.refs[name] for name in (column, *map(key_column, deciding))}
        rows = self.queries.rows(summarise(lifted, keys, {}), f"{query.span} (its possible keys)")
        return [row[:1] for row in rows if tuple(row[1:]) in allowed]

    def describe_published(self, result: ViewResult) -> str:
        """Return the rows and the columns that a site would hold for a result, for an error message."""
        if result.query and (reads := [each for each in reads_in(result.query.plan) if not each.is_public]):
            return "; ".join(dict.fromkeys(strategy.describe_stored_table(each, self._statistics) for each in reads))
        rows = pluralize(sum(map(len, result.slices.values())), "row")
        return f"{rows}, with {', '.join(f'`{name}`' for name, _ in result.fields)}"

    def stored_tables(self, layouts: Sequence[TableLayout]) -> list[StoredTable]:
        return build_stored_tables(layouts, self.queries, self._parameters)

    def at_defaults(self, plan: Plan, span: Span) -> ViewResult:
        """Return a result in which each input has a single state, 0, which is its default."""
        with error_location(span):
            return self._run_sliced(plan, self._parameters.domains(plan, _inputs_of(plan)), str(span))

    def table_at_defaults(self, plan: Plan, span: Span) -> pa.Table:
        """Return the rows at the inputs' defaults as Arrow, with no limit on their number."""
        with error_location(span):
            table = self._run_lifted(plan, self._parameters.domains(plan, _inputs_of(plan)), str(span))
        return table.select(range(len(plan.fields)))

    def options(self, parameter: Parameter, span: Span, consent: Consent = Consent.NONE) -> ViewResult:
        """Return a parameter's options. The page computes those that depend on inputs with too many states."""
        with error_location(span):
            return self._parameters.options(parameter) or self.get(ViewRequest(parameter.options, consent), span)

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
            table = self.queries.tables.table_of(scan)
            table_ranges: list[TableRange | None] = [each for each in ranges if each.table == scan.table]
            for table_range in table_ranges or [None]:
                sources.append(SourceInfo(table.id, table.origin, table.description, table.notes, table_range))
        return sources

    def _compute(self, request: ViewRequest, span: Span) -> ViewResult:
        plan, consent = request.plan, max(request.consent, consent_in(request.plan))
        self._require_showable(plan)
        domains = self._parameters.domains(plan)
        chooser = StrategyChooser(plan, domains, consent, request.enumerated, self._statistics)
        chosen = chooser.choose()
        # The page needs no row twice, however many states show it.
        if not chosen.query and self._count_rows_per_page(plan, domains, span) > _MAX_PRECOMPUTED_ROWS:
            chosen = chooser.in_page("with too many rows to precompute") or chosen
        result = self._for_page(request, chosen, consent, span) if chosen.query else self.exact(plan, span)
        self.strategies[plan] = (span, chosen, result)
        return result

    def _count_rows_per_page(self, plan: Plan, domains: Domains, span: Span) -> float:
        """Return the mean number of rows that a page would have over all its states. It is 0 if that is surely few."""
        copies = 2 ** len(_inputs_of(plan))
        if copies == 1 or self._statistics.estimated_rows(plan) * copies <= _MAX_PRECOMPUTED_ROWS:
            return 0
        pages = math.prod(max(1, domains[each].max_options) for each in plan.parameters if not each.is_input)
        if not passes_rows_on(plan):
            # The result is cached, so this runs no further query if it is used.
            return int(self._run_lifted(plan, domains, str(span), MAX_ROWS).num_rows) / pages
        counts = self._run_sliced(summarise(plan, {}, {"rows": COUNT}), domains, f"{span} (its size)")
        return sum(count for [(count,)] in counts.slices.values()) / pages

    def _for_page(self, request: ViewRequest, chosen: Strategy, consent: Consent, span: Span) -> ViewResult:
        """Return the page's query, with the rows for the defaults of its inputs, which the page shows first."""
        assert chosen.query
        plan, live = request.plan, frozenset(chosen.live)
        for read in reads_in(chosen.query):
            self._statistics.require_storable(read, chosen.live)
            self.queries.require_convertible(read.source, lookup_domains(read.source, self._parameters), str(span))
        domains = self._parameters.domains(plan, live)
        self.queries.require_convertible(plan, domains, str(span))
        parameters = in_dependency_order(plan.parameters - live)
        states = [tuple(state.values()) for state in all_states(parameters, domains)]
        query = PageQuery(chosen.live, chosen.query, plan, consent, span, states)
        defaults = {
            each: [options[position] for position in default_choice(each, options)]
            for each in live
            if not each.options.parameters and (options := domains[each].options[()])
        }

        def at_defaults(table: Plan, name: str) -> Slices:
            bound = bind_inputs(table, defaults)
            result = self._sliced(bound, self._run_unchecked(bound, domains, name, MAX_ROWS))
            all_defaults = dict.fromkeys(live, 0)
            found = {key: result.rows(dict(zip(parameters, key, strict=True)) | all_defaults) for key in states}
            return {key: rows for key, rows in found.items() if rows}

        if not request.first_rows or not passes_rows_on(plan, groups_too=True):
            return ViewResult(plan.fields, parameters, at_defaults(plan, str(span)), query)
        slices = at_defaults(Slice(plan, 0, request.first_rows + 1), str(span))
        if all(len(rows) <= request.first_rows for rows in slices.values()):
            return ViewResult(plan.fields, parameters, slices, query)
        extents = (each for ref in plan.refs.values() if ref.type.is_number for each in min_and_max(ref))
        summary = summarise(plan, {}, {str(position): each for position, each in enumerate([COUNT, *extents])})
        return ViewResult(plan.fields, parameters, slices, query, at_defaults(summary, f"{span} (its size)"))

    def _require_showable(self, plan: Plan) -> None:
        self.queries.tables.privacy.require_public(plan)
        _require_unambiguous(plan.fields)

    def _run_lifted(self, plan: Plan, domains: Domains, name: str, max_rows: int | None = None) -> pa.Table:
        """Run the plan for all states in one query. The plan's columns are followed by one for each parameter."""
        self._require_showable(plan)
        self.queries.require_convertible(plan, domains, name)
        return self._run_unchecked(plan, domains, name, max_rows)

    def _run_unchecked(self, plan: Plan, domains: Domains, name: str, max_rows: int | None) -> pa.Table:
        lifted = lift(plan, domains)
        return self.queries.arrow(with_row_limit(max_rows, lifted) if max_rows else lifted, name)

    def _run_sliced(self, plan: Plan, domains: Domains, name: str) -> ViewResult:
        return self._sliced(plan, self._run_lifted(plan, domains, name, MAX_ROWS))

    def _sliced(self, plan: Plan, table: pa.Table) -> ViewResult:
        """Split the rows of a lifted plan into a slice for each state."""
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


def _inputs_of(plan: Plan) -> frozenset[Parameter]:
    return frozenset(each for each in plan.parameters if each.is_input)


def _possible_values(plan: Plan, column: str, live: Iterable[Parameter]) -> Plan | None:
    """Return a plan for all that a column can hold, whatever these inputs choose, if it comes from a table's rows."""
    pushdown = Pushdown(frozenset(live))
    with suppress(CannotEvaluate):
        table = Normalizer(pushdown, trims_first_rows=True).normalize(plan)
        if pushdown.is_static(table, plan.refs[column]):
            return rename(pushdown.possible_values(table, plan.refs[column]), {"value": column})
    return None


def _require_unambiguous(fields: Sequence[Field]) -> None:
    """Raise an error for a column whose values are ambiguous, because showing a column counts as using it."""
    for _, type_ in fields:
        if type_.ambiguity and type_.ambiguity.is_unusable:
            raise DmError(type_.ambiguity.message)
        _require_unambiguous(type_.fields)
