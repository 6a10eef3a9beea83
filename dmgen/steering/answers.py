"""The answers that pages ask for: one query for a plan, whatever the number of pages and states."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from dmgen.cache.digests import digest
from dmgen.engines.results import records
from dmgen.errors import DmError, Span, located
from dmgen.language.document import Program
from dmgen.plan.display import as_json
from dmgen.plan.lifting.domain import Domain, Domains, Key, each_state, in_order
from dmgen.plan.lifting.lift import lift
from dmgen.plan.node import walk
from dmgen.plan.nodes import Filter, Parameter, Plan, Slice, TableRange
from dmgen.plan.types import Field, Record
from dmgen.steering import strategy
from dmgen.steering.answer import Answer, Merge, State
from dmgen.steering.defaults import default_choice
from dmgen.steering.once import Once
from dmgen.steering.queries import Queries, scans
from dmgen.steering.statements import Printed, run_statements
from dmgen.steering.strategy import Strategy

if TYPE_CHECKING:
    import pyarrow as pa

MAX_OPTIONS = 200_000
MAX_ROWS = 2_000_000
MAX_MERGED_BYTES = 1_000_000
_EXACT_IN_A_PAGE = 10**15


class SourceNote(NamedTuple):
    id: str
    origin: str
    description: str
    notes: tuple[str, ...]
    range: TableRange | None


class Answers:
    def __init__(self, queries: Queries) -> None:
        self.queries = queries
        # How each plan that depends on parameters was answered, by the place that first asked for it.
        self.strategies: dict[Plan, tuple[Span, Strategy]] = {}
        self._answers: Once[Answer] = Once()
        self._domains: Once[Domain] = Once()
        self._started: set[Plan] = set()
        self._printed: dict[str, list[Printed]] = {}
        # A query uses every core itself. A second in flight fills the time in which Python handles the first's rows.
        self._pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "query")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.queries.interrupt()
        self._pool.shutdown()

    def start(self, plan: Plan, span: Span) -> None:
        """Begin in the background. A fault waits for `get`."""
        if plan not in self._started:
            self._started.add(plan)
            self._pool.submit(self.get, plan, span)

    def get(self, plan: Plan, span: Span) -> Answer:
        with located(span):
            return self._answers.get(plan, lambda: self._answer(plan, span, may_merge=True))

    def exact(self, plan: Plan, span: Span) -> Answer:
        """An answer that has every state, for what the build itself must look at."""
        with located(span):
            answer = self._answers.get(("exact", plan), lambda: self._answer(plan, span, may_merge=False))
            if answer.merge:
                names = " and ".join(f"`{each.name}`" for each in answer.merge.inputs)
                message = f"This must be worked out for each state of {names}, and they are more than {strategy.MAX_STATES:,}."
                raise DmError(message, hint=strategy.fewer_states(answer.merge.inputs[0]))
        return answer

    def at_defaults(self, plan: Plan, span: Span) -> Answer:
        """An answer in which each input has the one state 0, its default."""
        with located(span):
            return self._sliced(plan, {each: self._held(each, span) for each in plan.parameters}, span)

    def table_at_defaults(self, plan: Plan, span: Span) -> pa.Table:
        """The rows for the inputs' defaults, however many they are."""
        require_readable(plan.fields)
        lifted = lift(plan, {each: self._held(each, span) for each in plan.parameters})
        return self.queries.arrow(lifted, str(span)).select(range(len(plan.fields)))

    def options(self, parameter: Parameter, span: Span) -> Answer:
        with located(span):
            self._domain(parameter, span)
        return self.exact(_limited(parameter.options), span)

    def default_choice(self, parameter: Parameter, state: State, span: Span) -> Sequence[int]:
        with located(span):
            return default_choice(parameter, self._domain(parameter, span).options_in(state))

    def printed(self, program: Program) -> list[Printed]:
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
            for shown in own or [None]:
                notes.append(SourceNote(table.id, table.origin, table.description, table.notes, shown))
        return notes

    def domains(self, plan: Plan, span: Span) -> dict[Parameter, Domain]:
        return {each: self._domain(each, span) for each in in_order(plan.parameters)}

    def _domain(self, parameter: Parameter, span: Span) -> Domain:
        def find() -> Domain:
            options = self.exact(_limited(parameter.options), span)
            return _with_options(parameter, options, self.domains(parameter.options, span))

        return self._domains.get(parameter, find)

    def _held(self, parameter: Parameter, span: Span) -> Domain:
        def find() -> Domain:
            parents = {each: self._held(each, span) for each in parameter.options.parameters}
            options = self._sliced(_limited(parameter.options), parents, span)
            return _with_options(parameter, options, parents, held=parameter.is_input)

        return self._domains.get(("held", parameter), find)

    def _answer(self, plan: Plan, span: Span, *, may_merge: bool) -> Answer:
        if not plan.parameters:
            return self._sliced(plan, {}, span)
        domains = self.domains(plan, span)
        chosen = strategy.choose(plan, domains, may_merge=may_merge)
        if chosen.split and may_merge:
            partials = self._sliced(chosen.split.partials, domains, span, strategy=chosen.name)
            if (refusal := _refusal(partials, chosen)) is None:
                self.strategies[plan] = (span, chosen)
                return self._merged(plan, domains, chosen, partials, span)
            chosen = strategy.choose(plan, domains, may_merge=False)
            if chosen.split:
                raise refusal
        if chosen.split:
            return Answer(plan.fields, (), {}, "", Merge(chosen.merged, (), {}, ()))
        self.strategies[plan] = (span, chosen)
        return self._sliced(plan, domains, span, strategy=chosen.name)

    def _merged(self, plan: Plan, domains: Domains, chosen: Strategy, partials: Answer, span: Span) -> Answer:
        assert chosen.split
        held = {each: Domain(each, domains[each].options, partial(default_choice, each)) for each in chosen.merged}
        first = self._sliced(plan, {**domains, **held}, span, strategy="the default state")
        listed = tuple(each for each in first.parameters if each not in chosen.merged)
        places = [first.parameters.index(each) for each in listed]
        slices = {tuple(key[place] for place in places): rows for key, rows in first.slices.items()}
        parts = {tuple(state.values()): partials.rows(state) for state in each_state(listed, domains)}
        merge = Merge(chosen.merged, partials.fields, parts, chosen.split.transforms)
        return Answer(plan.fields, listed, slices, digest(first.digest, partials.digest, merge.transforms), merge)

    def _sliced(self, plan: Plan, domains: Domains, span: Span, **details: Any) -> Answer:
        require_readable(plan.fields)
        lifted = lift(plan, domains)
        table = self.queries.arrow(lifted, str(span), **details)
        if table.num_rows > MAX_ROWS:
            counted = " over all its pages and states" if plan.parameters else ""
            message = f"This has {table.num_rows:,} rows{counted}, more than the limit of {MAX_ROWS:,}."
            raise DmError(message, hint="aggregate it with `Group`, or `Take` fewer rows")
        width = len(plan.fields)
        rows = records(table.select(range(width)), plan.fields)
        slices: dict[Key, list[Record]] = {} if plan.parameters else {(): rows}
        for key, row in zip(
            zip(*(column.to_pylist() for column in table.columns[width:]), strict=True), rows, strict=False
        ):
            slices.setdefault(key, []).append(row)
        return Answer(plan.fields, in_order(plan.parameters), slices, lifted.digest.hex())


def require_readable(fields: Sequence[Field]) -> None:
    """Showing a column uses it, so one whose meaning is in doubt is an error here at the latest."""
    for _, type_ in fields:
        if type_.doubt and type_.doubt.ambiguous:
            raise DmError(type_.doubt.message)
        require_readable(type_.fields)


def _limited(options: Plan) -> Plan:
    return Slice(options, 0, MAX_OPTIONS + 1)


def _with_options(parameter: Parameter, options: Answer, parents: Domains, *, held: bool = False) -> Domain:
    found = {tuple(state.values()): options.rows(state) for state in each_state(options.parameters, parents)}
    if any(len(rows) > MAX_OPTIONS for rows in found.values()):
        raise DmError(f"`{parameter.name}` has more than the limit of {MAX_OPTIONS:,} values.")
    return Domain(parameter, found, partial(default_choice, parameter) if held else None)


def _refusal(partials: Answer, chosen: Strategy) -> DmError | None:
    """Why the page cannot be left to merge these rows, if it cannot."""
    assert chosen.split
    widest = chosen.merged[0]
    for rows in partials.slices.values():
        size = merged_bytes(rows)
        if size > MAX_MERGED_BYTES:
            message = (
                f"To follow `{widest.name}`, a reader would fetch {len(rows):,} partial rows of this, {size / 1e6:.1f} MB, "
                f"more than the limit of {MAX_MERGED_BYTES / 1e6:g} MB."
            )
            return DmError(message, hint=f"group it by fewer or coarser keys; or {strategy.fewer_states(widest)}")
        totals = {
            name: math.fsum(abs(value) for value in values if value) if type_.is_number else 0
            for (name, type_), values in zip(partials.fields, zip(*rows, strict=True), strict=True)
        }
        if any(bound(_OrZero(totals)) >= _EXACT_IN_A_PAGE for bound in chosen.split.bounds):
            message = (
                f"To follow `{widest.name}`, the page would add up sums of over 15 digits, which it cannot do exactly."
            )
            return DmError(
                message, hint=f"divide the values first, which gives floats; or {strategy.fewer_states(widest)}"
            )
    return None


def merged_bytes(rows: Sequence[Record]) -> int:
    return sum(len(as_json(list(row))) for row in rows)


class _OrZero(dict[str, float]):
    """A statistic that no shown column needs is not published, and bounds nothing."""

    def __missing__(self, key: str) -> float:
        return 0
