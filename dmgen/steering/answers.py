"""The answers that pages ask for: one query for a plan, whatever the number of pages and states."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from dmgen.engines.results import records
from dmgen.errors import DmError, Span, located
from dmgen.language.document import Program
from dmgen.plan.lifting.domain import Domains, Key, each_state, in_order
from dmgen.plan.lifting.lift import lift
from dmgen.plan.node import walk
from dmgen.plan.nodes import Filter, Parameter, Plan, Slice, TableRange, Union
from dmgen.plan.runaway import stopping_past
from dmgen.plan.steps import keep, summarise
from dmgen.plan.types import Field, Record
from dmgen.plan.without_input import without_input
from dmgen.steering import strategy
from dmgen.steering.answer import Answer, Merge, State
from dmgen.steering.defaults import default_choice
from dmgen.steering.merge_limits import merge_refusal
from dmgen.steering.once import Once
from dmgen.steering.parameters import Parameters, held_at_default
from dmgen.steering.queries import Queries, scans
from dmgen.steering.statements import Printed, run_statements
from dmgen.steering.strategy import Strategy

if TYPE_CHECKING:
    import pyarrow as pa

MAX_ROWS = 2_000_000


class SourceNote(NamedTuple):
    id: str
    origin: str
    description: str
    notes: tuple[str, ...]
    range: TableRange | None


class Answers:
    """Threads may share it."""

    def __init__(self, queries: Queries) -> None:
        self.queries = queries
        # How each plan with parameters was answered, and the place that first asked for it.
        self.strategies: dict[Plan, tuple[Span, Strategy]] = {}
        self._parameters = Parameters(self._run_sliced)
        self._results: Once[Answer] = Once()
        self._prefetched: set[Plan] = set()
        self._printed: dict[str, list[Printed]] = {}
        # A query uses every core itself. Another in flight fills the time in which Python handles the first's rows.
        self._pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "query")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.queries.close()
        self._pool.shutdown()

    def prefetch(self, plan: Plan, span: Span) -> None:
        """Begin in the background. A fault waits for `get`."""
        if plan not in self._prefetched:
            self._prefetched.add(plan)
            self._pool.submit(self.get, plan, span)

    def get(self, plan: Plan, span: Span) -> Answer:
        with located(span):
            return self._results.get(plan, lambda: self._compute(plan, span))

    def exact(self, plan: Plan, span: Span) -> Answer:
        """An answer that has every state, for what the build itself must look at."""

        def answer() -> Answer:
            domains = self._parameters.domains(plan)
            strategy.require_listable(plan, domains, "This")
            return self._run_sliced(plan, domains, str(span))

        with located(span):
            return self._results.get(("exact", plan), answer)

    def exact_unmerged(self, plan: Plan, span: Span, because: str) -> Answer:
        """`exact`, for a view that must not be merged."""
        if chosen := strategy.listed(plan, self._parameters.domains(plan), because):
            self.strategies[plan] = (span, chosen)
        return self.exact(plan, span)

    def is_enumerable(self, plan: Plan) -> bool:
        """Whether the plan has few enough states for `exact`."""
        return not plan.parameters or bool(strategy.listed(plan, self._parameters.domains(plan)))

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
            keep(lift(each, self._parameters.domains(each, at_defaults=at_defaults)), plan.refs)
            for each, at_defaults in versions
        )
        different = summarise(Union(tables, plan.fields), plan.refs, {})
        return self.queries.rows(Slice(different, 0, most) if most else different, name)

    def at_defaults(self, plan: Plan, span: Span) -> Answer:
        """An answer in which each input has the one state 0, its default."""
        with located(span):
            return self._run_sliced(plan, self._parameters.domains(plan, at_defaults=True), str(span))

    def table_at_defaults(self, plan: Plan, span: Span) -> pa.Table:
        """The rows for the inputs' defaults, however many they are."""
        with located(span):
            table = self._run_lifted(plan, self._parameters.domains(plan, at_defaults=True), str(span))
        return table.select(range(len(plan.fields)))

    def options(self, parameter: Parameter, span: Span) -> Answer:
        with located(span):
            return self._parameters.options(parameter)

    def default_choice(self, parameter: Parameter, state: State, span: Span) -> Sequence[int]:
        with located(span):
            return default_choice(parameter, self._parameters.domain(parameter).options_in(state))

    def run_statements(self, program: Program) -> list[Printed]:
        """Run the program's checks, and give what it prints."""
        if program.name not in self._printed:
            self._printed[program.name] = run_statements(program, self)
        return self._printed[program.name]

    def sources(self, plan: Plan) -> list[SourceNote]:
        ranges = [node.range for node in walk(plan) if isinstance(node, Filter) and node.range]
        notes = []
        for scan in scans(plan):
            table = self.queries.tables.load(scan.table)
            own: list[TableRange | None] = [each for each in ranges if each.table == scan.table]
            notes += [
                SourceNote(table.id, table.origin, table.description, table.notes, each) for each in own or [None]
            ]
        return notes

    def _compute(self, plan: Plan, span: Span) -> Answer:
        if not plan.parameters:
            return self._run_sliced(plan, {}, str(span))
        self.queries.tables.privacy.require_public(plan)
        domains = self._parameters.domains(plan)
        chosen = strategy.choose(plan, domains)
        if chosen.split:
            partials = self._run_sliced(chosen.split.partials, domains, f"{span} (partial rows)")
            if (refusal := merge_refusal(partials, chosen.split, chosen.merged[0])) is None:
                self.strategies[plan] = (span, chosen)
                return self._result_with_merge(plan, domains, chosen, partials, span)
            if (listed := strategy.listed(plan, domains, "its partial rows would be too large")) is None:
                raise refusal
            chosen = listed
        self.strategies[plan] = (span, chosen)
        return self._run_sliced(plan, domains, str(span))

    def _result_with_merge(
        self, plan: Plan, domains: Domains, chosen: Strategy, partials: Answer, span: Span
    ) -> Answer:
        assert chosen.split
        held = {each: held_at_default(domains[each]) for each in chosen.merged}
        first = self._run_sliced(plan, {**domains, **held}, str(span))
        listed = tuple(each for each in first.parameters if each not in chosen.merged)
        places = [first.parameters.index(each) for each in listed]
        slices = {tuple(key[place] for place in places): rows for key, rows in first.slices.items()}
        parts = {tuple(state.values()): partials.rows(state) for state in each_state(listed, domains)}
        return Answer(
            plan.fields, listed, slices, Merge(chosen.merged, partials.fields, parts, chosen.split.transforms)
        )

    def _run_lifted(self, plan: Plan, domains: Domains, name: str, most: int | None = None) -> pa.Table:
        self.queries.tables.privacy.require_public(plan)
        _require_readable(plan.fields)
        self.queries.require_convertible(plan, domains, name)
        lifted = lift(plan, domains)
        return self.queries.arrow(stopping_past(most, lifted) if most else lifted, name)

    def _run_sliced(self, plan: Plan, domains: Domains, name: str) -> Answer:
        table = self._run_lifted(plan, domains, name, MAX_ROWS)
        if table.num_rows > MAX_ROWS:
            counted = " over all its pages and states" if plan.parameters else ""
            message = f"This has more than the limit of {MAX_ROWS:,} rows{counted}."
            raise DmError(message, hint="aggregate it with `Group`, or `Take` fewer rows")
        width = len(plan.fields)
        rows = records(table.select(range(width)), plan.fields)
        if not plan.parameters:
            return Answer(plan.fields, (), {(): rows})
        slices: dict[Key, list[Record]] = {}
        keys = zip(*(column.to_pylist() for column in table.columns[width:]), strict=True)
        for key, row in zip(keys, rows, strict=True):
            slices.setdefault(key, []).append(row)
        return Answer(plan.fields, in_order(plan.parameters), slices)


def _require_readable(fields: Sequence[Field]) -> None:
    """Showing a column uses it, so one whose meaning is in doubt is an error here at the latest."""
    for _, type_ in fields:
        if type_.ambiguity and type_.ambiguity.is_unusable:
            raise DmError(type_.ambiguity.message)
        _require_readable(type_.fields)
