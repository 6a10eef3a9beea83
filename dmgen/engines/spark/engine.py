"""The Spark engine, which runs a plan on a cluster and returns an Arrow table.

A local DuckDB runs the parts of a plan that read no table, and users' `Sql`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.cache.store import CacheStore
from dmgen.catalog.spark.cluster import Cluster, get_cluster
from dmgen.catalog.spark.errors import SparkJobError
from dmgen.catalog.table import LoadedTable
from dmgen.engines.duckdb.engine import DuckDbEngine, LoadTable
from dmgen.engines.duckdb.errors import date_out_of_range, out_of_memory, too_many_digits
from dmgen.engines.results import to_records
from dmgen.engines.spark import temp_views
from dmgen.engines.spark.compiler import SparkCompiler
from dmgen.engines.spark.dialect import SparkDialect
from dmgen.engines.spark.duckdb_udfs import DuckDbUdfs
from dmgen.engines.spark.rewrites import fold_constants, with_comparable_keys
from dmgen.engines.spark.value_conversion import table_from_spark
from dmgen.engines.sql.compiler import ScanSql
from dmgen.errors import DmError
from dmgen.formats.parsed_table import write_empty_part
from dmgen.plan.exprs import COUNT
from dmgen.plan.nodes import Aggregate, Expr, InlineRows, Plan, RawSql, Scan, Values
from dmgen.plan.tree import Node, rewrite, walk
from dmgen.plan.types import Field, Record
from dmgen.settings.project import ProjectSettings

# A local result with up to this many rows is written into the SQL as constants.
_MAX_INLINE_ROWS = 50
_CELL_BYTES = 16
_NUMBER_OVERFLOW = re.compile(r"NUMERIC_VALUE_OUT_OF_RANGE|ARITHMETIC_OVERFLOW|CAST_OVERFLOW|DECIMAL_PRECISION_EXCEEDS")
_DATE_OVERFLOW = re.compile(r"DATETIME_OVERFLOW|DateTimeException|ArithmeticException: (long|integer) overflow")


class SparkEngine:
    """Runs plans on Spark, for results of up to `max_bytes`. It is thread-safe. `make_local` starts its DuckDB."""

    def __init__(
        self,
        settings: ProjectSettings,
        store: CacheStore,
        load: LoadTable,
        make_local: Callable[[LoadTable], DuckDbEngine],
        max_bytes: int | None,
    ) -> None:
        self._max_bytes = max_bytes
        self._settings = settings
        self._store = store
        self._load = load
        self._dialect = SparkDialect(settings.timezone)
        self._local = make_local(self._load_locally)
        # Results that pass from one engine to the other.
        self._transferred: dict[str, LoadedTable] = {}
        self._tag = uuid4().hex
        self._cluster: Cluster | None = None

    def sql(self, plan: Plan) -> str:
        if self._is_local(plan):
            return self._local.sql(self._with_fetched_tables(plan))
        with self._job() as cluster:
            return self._compile(plan, cluster)

    def run(self, plan: Plan) -> pa.Table:
        if self._is_local(plan):
            return self._run_locally(plan)
        with self._job() as cluster:
            rows = cluster.spark.sql(self._compile(plan, cluster))
            max_rows = self._max_bytes and min(self._max_bytes // (_CELL_BYTES * len(plan.fields)), 2**31 - 2)
            result = (rows.limit(max_rows + 1) if max_rows else rows).toArrow()
        if max_rows and result.num_rows > max_rows:
            raise out_of_memory()
        for table in self._tables(plan):
            if table.cluster_rows and not table.cluster_rows.is_unchanged():
                raise DmError(f"`{table.id}` changed while it was being read.", hint="build again")
        return table_from_spark(result, plan.fields, self._dialect.zone)

    def stream(self, plan: Plan, consume: Callable[[pa.RecordBatch], None]) -> None:
        for batch in self.run(plan).to_batches():
            consume(batch)

    def interrupt(self) -> None:
        self._local.interrupt()
        if self._cluster:
            self._cluster.interrupt(self._tag)

    def sql_fields(self, parts: Sequence[str | Plan | Expr]) -> tuple[Field, ...]:
        return self._local.sql_fields(parts)

    @contextmanager
    def _job(self) -> Iterator[Cluster]:
        self._cluster = cluster = get_cluster(self._settings, self._store)
        try:
            with cluster.job(self._tag):
                yield cluster
        except SparkJobError as error:
            if _DATE_OVERFLOW.search(error.detail):
                raise date_out_of_range() from None
            raise (too_many_digits() if _NUMBER_OVERFLOW.search(error.detail) else error) from None

    def _compile(self, plan: Plan, cluster: Cluster) -> str:
        udfs = DuckDbUdfs(self._dialect)

        def scan_sql(scan: Scan) -> ScanSql:
            table = self._transferred.get(scan.table) or self._load(scan)
            return temp_views.spark_scan_sql(cluster, scan, table, lambda: self._local.run(scan), self._dialect, udfs)

        secured = {table.id for table in self._tables(plan) if table.row_rule}
        plan = with_comparable_keys(fold_constants(rewrite(plan, self._precompute), self._local_rows))
        sql = SparkCompiler(self._dialect, scan_sql, udfs, secured).query(plan)
        udfs.register(cluster)
        return sql

    def _is_local(self, plan: Plan) -> bool:
        """Whether DuckDB runs the whole plan. Only it can run `Sql`, and on small tables one run covers all states."""
        tables = self._tables(plan)
        has_sql = any(isinstance(node, RawSql) for node in walk(plan))
        return isinstance(plan, RawSql) or not tables or (has_sql and all(map(_is_small, tables)))

    def _precompute(self, node: Node) -> Plan | None:
        """Replace a part of a plan that runs locally with its result."""
        if isinstance(node, Values) and len(node.rows) <= _MAX_INLINE_ROWS:
            return node
        if not isinstance(node, Plan) or not self._is_local(node):
            return None
        table = self._run_locally(node)
        if table.num_rows <= _MAX_INLINE_ROWS:
            with suppress(DmError):
                return Values(node.fields, InlineRows(to_records(table, node.fields)))
        return self._transfer(table, node)

    def _run_locally(self, plan: Plan) -> pa.Table:
        return self._local.run(self._with_fetched_tables(plan))

    def _local_rows(self, plan: Plan) -> list[Record]:
        return to_records(self._local.run(plan), plan.fields)

    def _with_fetched_tables(self, plan: Plan) -> Plan:
        """Replace the parts of a plan that only the cluster can read with their results, for a local run."""

        def fetched(part: Node) -> Plan | None:
            if part is plan or not isinstance(part, Plan) or not any(each.cluster_rows for each in self._tables(part)):
                return None
            [(count,)] = to_records(self.run(counted := Aggregate(part, (), (("rows", COUNT),))), counted.fields)
            if count * len(part.fields) > temp_views.MAX_CELLS_SENT:
                raise DmError(
                    f"`Sql` runs on this machine, and a table of {count:,} rows and {len(part.fields)} columns exceeds "
                    f"the limit of {temp_views.MAX_CELLS_SENT:,} cells that it can fetch from Spark.",
                    hint="make the table smaller first, with `Where`, `Select` or `Group`",
                )
            return self._transfer(self.run(part), part)

        return rewrite(plan, fetched)

    def _transfer(self, table: pa.Table, plan: Plan) -> Scan:
        """Save one engine's result as a Parquet file, and return a scan of it that the other engine can run."""
        if "interval" in str(table.schema):
            raise DmError("A column of durations cannot pass between `Sql` and Spark.", hint="divide it by `1h` first")
        table = table.rename_columns([f"c{n}" for n in range(table.num_columns)])
        path = self._store.add_file(lambda draft: pq.write_table(table, draft))
        self._transferred[path.name] = LoadedTable(path.name, path.name, table.schema, (path,))
        return Scan(path.name, path.name, plan.fields)

    def _tables(self, plan: Plan) -> list[LoadedTable]:
        return [self._load(node) for node in walk(plan) if isinstance(node, Scan)]

    def _load_locally(self, scan: Scan) -> LoadedTable:
        """Load a table for DuckDB. One that stays on the cluster has only its columns, and no rows."""
        table = self._transferred.get(scan.table) or self._load(scan)
        return replace(table, data=(write_empty_part(table.schema, self._store),)) if table.cluster_rows else table


def _is_small(table: LoadedTable) -> bool:
    return not table.cluster_rows and table.count_rows() <= temp_views.SMALL_TABLE_ROWS
