"""The query steps of a build: runs a plan without parameters on the engine, and caches its result as Arrow."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from dmgen.cache.digests import digest
from dmgen.catalog.table import LoadedTable
from dmgen.engines.results import to_records
from dmgen.errors import DmError
from dmgen.graph.incremental_aggregates import IncrementalAggregates
from dmgen.graph.steps import BuildStep, BuildSteps
from dmgen.graph.tables import TableLoader
from dmgen.plan.checks.conversions import require_convertible
from dmgen.plan.exprs import COUNT, all_of, integer, is_null, predicate
from dmgen.plan.nodes import Plan, RequireUnique, Scan, Slice
from dmgen.plan.passes.lifting.domain import Domains
from dmgen.plan.passes.lifting.lift import lift
from dmgen.plan.steps import summarise, where
from dmgen.plan.tree import rewrite, walk
from dmgen.plan.types import Record
from dmgen.plan.value_format import as_text
from dmgen.threads import OnceCache

if TYPE_CHECKING:
    from dmgen.engines.duckdb.engine import DuckDbEngine
    from dmgen.engines.spark.engine import SparkEngine

_T = TypeVar("_T")

# A larger result is as quick to compute again as to read, and would push many small ones out of the cache.
_MAX_CACHED_BYTES = 64 * 2**20
_INTERRUPT_SECONDS = 0.02
# DuckDB's share of the `memory` setting. The rest is for Python, results, and memory that DuckDB does not count.
_ENGINE_MEMORY_SHARE = 0.6


class QueryCancelled(Exception):
    """A query was cancelled. This is not a DmError, which would be cached, because the query may be run again."""


class QueryRunner:
    """Runs each plan once, however many views and pages need it. It is thread-safe.

    With `expects_growth`, it caches partial aggregates, so that a run after rows are appended does far less.
    """

    def __init__(self, tables: TableLoader, steps: BuildSteps, zone: str, *, expects_growth: bool = False) -> None:
        self.tables = tables
        self._settings = settings = tables.catalog.settings
        # Limits for the engine, in bytes and on the monotonic clock. They must be set before the first query.
        self.max_memory = settings.memory and int(settings.memory * _ENGINE_MEMORY_SHARE)
        self.max_spill: int | None = None
        self.deadline: float | None = None
        # The plan of each query step, by the step's title.
        self.plans: dict[str, Plan] = {}
        self.steps = steps
        self.zone = zone
        self._results = OnceCache()
        self._engine: DuckDbEngine | SparkEngine | None = None
        expects_growth &= settings.engine == "duckdb"
        self._incremental = IncrementalAggregates(tables, steps, zone, self._execute) if expects_growth else None
        self._is_closed = False
        self._running: set[threading.Event] = set()
        self._lock = threading.Lock()

    @property
    def engine(self) -> DuckDbEngine | SparkEngine:
        """The engine, which starts with the first query whose result is not cached."""
        with self._lock:
            self._engine = engine = self._engine or self._start_engine()
            return engine

    def close(self) -> None:
        """Stop the queries that are running, and start no more."""
        self._is_closed = True
        self.cancel()

    def release_engine(self) -> None:
        """Free the database and its threads. A run is a reference cycle, so they would wait for garbage collection."""
        self._engine = None

    def cancel(self) -> None:
        """Stop this run's current queries, which raise QueryCancelled. Later queries run as usual."""
        running = self._running.copy()
        for cancelled in running:
            cancelled.set()
        # An interrupt is lost on a query that is only about to start.
        while running & self._running:
            if engine := self._engine:
                engine.interrupt()
            time.sleep(_INTERRUPT_SECONDS)

    def rows(self, plan: Plan, name: str) -> list[Record]:
        """Run a plan that has no parameters. `name` is the name of its step in the build's report."""
        return to_records(self.arrow(plan, name), plan.fields)

    def arrow(self, plan: Plan, name: str) -> pa.Table:
        plan = self.tables.with_needed_rows(plan)
        return self._results.get(plan, lambda: self._run(plan, name))

    def stream(self, plan: Plan, consume: Callable[[pa.RecordBatch], None]) -> None:
        """Pass a plan's rows to `consume` in batches, in any order. They are not cached."""
        plan = self.tables.with_needed_rows(plan)
        with self._checked(plan, "a stored table"):
            self._cancellable(lambda: self.engine.stream(plan, consume))

    def require_convertible(self, plan: Plan, domains: Domains, name: str) -> None:
        """Raise an error if a conversion such as `ToNumber` fails on a row that reaches it in any of these states."""
        step_name = f"{name} (its conversions)"
        require_convertible(plan, lambda check: self.rows(lift(check, domains), step_name), self.tables.privacy.flow)

    def dependencies(self, plan: Plan) -> dict[str, str]:
        """Return the digests that a plan's result depends on, each under the name that `dmgen explain` shows."""
        shape = rewrite(plan, lambda node: node.with_(fingerprint="") if isinstance(node, Scan) else None)
        tables, engine = {scan.table: scan.fingerprint for scan in scans(plan)}, digest(self._settings.engine)
        return tables | {"its query": shape.digest.hex(), "the time zone": self.zone, "the engine": engine}

    def _start_engine(self) -> DuckDbEngine | SparkEngine:
        # Imported late, so that a build whose results are all cached does not load DuckDB.
        from dmgen.engines.duckdb.engine import DuckDbEngine, EngineLimits  # noqa: PLC0415

        store = self.steps.store
        limits = EngineLimits(self.max_memory, self.max_spill, self.deadline)
        local = partial(DuckDbEngine, self.zone, cache_folder=store.directory, limits=limits)
        if self._settings.engine == "duckdb":
            return local(self._load)
        from dmgen.engines.spark.engine import SparkEngine  # noqa: PLC0415 (pyspark is optional)

        return SparkEngine(self._settings, store, self._load, local, self.max_memory)

    def _load(self, scan: Scan) -> LoadedTable:
        return (self._incremental and self._incremental.virtual_tables.get(scan.table)) or self.tables.table_of(scan)

    def _run(self, plan: Plan, name: str) -> pa.Table:
        if not scans(plan) or any(map(self.tables.lacks_rows, scans(plan))):
            return self._compute(plan, name)
        with self.steps.record("query", name) as step:
            step.needs = [f"load {scan.table}" for scan in scans(plan)]
            self.plans[step.title] = plan
            table = self._cached_result(step, plan)
            step.rows = table.num_rows
        return table

    def _cached_result(self, step: BuildStep, plan: Plan) -> pa.Table:
        computed: list[pa.Table] = []

        def compute_bytes() -> bytes:
            computed.append(table := self._compute(plan, step.name))
            if table.nbytes > _MAX_CACHED_BYTES:
                return b""
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
                writer.write_table(table)
            return bytes(sink.getvalue())

        content = self.steps.cached(step, self.dependencies(plan), compute_bytes)
        # An empty cache entry stands for a result that was too large.
        if not content and not computed:
            step.ran, step.why = True, "its result is too large to cache"
            compute_bytes()
        return computed[0] if computed else pa.ipc.open_stream(content).read_all()

    def _compute(self, plan: Plan, name: str) -> pa.Table:
        with self._checked(plan, name):
            return self._execute(self._incremental.rewrite_plan(plan) if self._incremental else plan)

    @contextmanager
    def _checked(self, plan: Plan, name: str) -> Iterator[None]:
        """Check a plan's keys before it runs, and afterwards that its files have not changed."""
        for node in walk(plan):
            if isinstance(node, RequireUnique):
                self._require_unique(node, name)
        yield
        for scan in scans(plan):
            self.tables.require_unchanged(scan.table)

    def _execute(self, plan: Plan) -> pa.Table:
        return self._cancellable(lambda: self.engine.run(plan))

    def _cancellable(self, run: Callable[[], _T]) -> _T:
        self._running.add(cancelled := threading.Event())
        try:
            if not self._is_closed:
                return run()
        except DmError:
            if not cancelled.is_set():
                raise
        finally:
            self._running.discard(cancelled)
        raise DmError("The build was stopped.") if self._is_closed else QueryCancelled

    def _require_unique(self, check: RequireUnique, name: str) -> None:
        """Raise an error if a key occurs twice in the table of a lookup, or in the cells of a pivot."""
        keys = {f"key{position}": key for position, key in enumerate(check.keys)}
        matchable = all_of(predicate("not", is_null(key)) for key in check.keys if not check.nulls_match)
        groups = keys | {column: check.input.refs[column] for column in check.per}
        counted = summarise(where(check.input, matchable), groups, {"count": COUNT})
        repeated = Slice(where(counted, predicate("gt", counted.refs["count"], integer(1))), 0, 1)
        for *values, count in self.rows(repeated, f"{name} (its keys)"):
            key = ", ".join(as_text(values[index], expr.type) or "null" for index, expr in enumerate(check.keys))
            if check.nulls_match:
                hint = "aggregate them, as in `Sum(:a)`"
                raise DmError(f"{count} rows fall in the cell for {key}.", check.span, hint)
            hint = '`Group` it by the key first, or use `Join` with `kind = "left"` if each match should give a row'
            raise DmError(f"The table to look in repeats a key: {count} rows have {key}.", check.span, hint)


def scans(plan: Plan) -> Sequence[Scan]:
    return [node for node in walk(plan) if isinstance(node, Scan)]
