"""The DuckDB engine, which compiles a plan, runs it, and returns an Arrow table."""

from __future__ import annotations

import glob
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa

from dmgen.cache.store import spill_folder
from dmgen.catalog.table import LoadedTable
from dmgen.engines.duckdb.connections import SandboxedQuery, connect, fetch, read_batches
from dmgen.engines.duckdb.errors import translate_duckdb_errors
from dmgen.engines.duckdb.sql_subprocess import run_in_subprocess
from dmgen.engines.duckdb.user_sql import ambiguous_columns, check_user_sql, is_recursive
from dmgen.engines.sql.column_types import convert_column
from dmgen.engines.sql.compiler import ScanSql, SqlCompiler, duckdb_scan_sql
from dmgen.engines.sql.dialect import SqlDialect, string_literal
from dmgen.plan.nodes import Expr, Plan, RawSql, Scan
from dmgen.plan.steps import unused_name
from dmgen.plan.tree import walk
from dmgen.plan.types import TEXT, Field
from dmgen.worker_pool import Lease

# Returns the table that a scan reads.
LoadTable = Callable[[Scan], LoadedTable]

# DuckDB's virtual columns that give the order of rows. A table of one file needs only the second.
_ROW_NUMBERS = ("file_index", "file_row_number")
_STREAM_ROWS = 500_000


class EngineLimits(NamedTuple):
    """The maximum number of bytes that the engine may hold in memory, and that it may spill to disk."""

    memory: int | None = None
    spill: int | None = None
    # A `time.monotonic()` value. If it and `memory` are set, a user's SQL runs in a child process that enforces both.
    deadline: float | None = None

    def config(self) -> dict[str, str]:
        sizes = {"memory_limit": self.memory, "max_temp_directory_size": self.spill}
        return {name: f"{size}B" for name, size in sizes.items() if size is not None}


class DuckDbEngine:
    """Runs plans on DuckDB. It is thread-safe. Data that does not fit in memory spills into `cache_folder`."""

    def __init__(self, zone: str, load: LoadTable, cache_folder: Path, limits: EngineLimits | None = None) -> None:
        self._dialect = SqlDialect(zone)
        self._load = load
        self._limits = limits or EngineLimits()
        self._config = {"temp_directory": spill_folder(cache_folder)} | self._limits.config()
        # DuckDB creates only the last folder of the path. If the parent cannot be made, only queries that spill fail.
        with suppress(OSError):
            cache_folder.mkdir(exist_ok=True)
        self._shared = connect(zone, self._config)
        self._running: set[duckdb.DuckDBPyConnection | Lease] = set()
        self._lock = threading.Lock()
        self._sql_types: dict[tuple[object, ...], list[pa.DataType]] = {}

    def sql(self, plan: Plan) -> str:
        return self._compiler().query(plan)

    def run(self, plan: Plan) -> pa.Table:
        return self._fetch(plan, self.sql(plan))

    def stream(self, plan: Plan, consume: Callable[[pa.RecordBatch], None]) -> None:
        """Pass the plan's rows to `consume` in batches, in any order, so that they are never all in memory."""
        sql = self._compiler().query(plan, ordered=False)
        if any(isinstance(node, RawSql) for node in walk(plan)):
            for batch in self._fetch(plan, sql).to_batches():
                consume(batch)
            return
        with translate_duckdb_errors(), self._shared.cursor() as cursor, self._interruptible(cursor):
            for batch in read_batches(cursor.sql(sql).to_arrow_reader(_STREAM_ROWS)):
                consume(batch)

    def interrupt(self) -> None:
        """Stop the queries that are running, from any thread."""
        with self._lock:
            for work in self._running:
                work.interrupt()

    def sql_fields(self, parts: Sequence[str | Plan | Expr]) -> tuple[Field, ...]:
        """Validate the parts of a `Sql(...)` call, and return the columns of its result."""
        with translate_duckdb_errors(is_user_sql=True), self._shared.cursor() as connection:
            check_user_sql(parts, connection)
        ambiguous = ambiguous_columns(parts)
        fields: dict[str, Field] = {}
        for column in self._describe(RawSql(tuple(parts), ())):
            name = unused_name(column.name, fields, "_right")
            type_ = convert_column("", column.type, self._dialect)[1]
            fields[name] = Field(name, ambiguous.get(column.name.lower(), type_) if type_ == TEXT else type_)
        return tuple(fields.values())

    def _describe(self, query: RawSql) -> pa.Schema:
        return self._fetch(query, self._compiler().schema_query(query)).schema

    def _compiler(self) -> SqlCompiler:
        return SqlCompiler(self._dialect, self._scan_sql, self._types_of)

    def _types_of(self, query: RawSql) -> list[pa.DataType]:
        # Lifting repeats a query for each state, with other rows and values but the same types.
        shape = tuple(p if isinstance(p, str) else p.type if isinstance(p, Expr) else p.fields for p in query.parts)
        if shape not in self._sql_types:
            self._sql_types[shape] = self._describe(query).types
        return self._sql_types[shape]

    def _scan_sql(self, scan: Scan) -> ScanSql:
        table = self._load(scan)
        files = ", ".join(string_literal(glob.escape(str(path))) for path in table.data)
        # A Parquet file's statistics omit NaN, so DuckDB would otherwise assume that there is none.
        sql = f"read_parquet([{files}], hive_partitioning = false, can_have_nan = true)"
        # A column of the table hides DuckDB's virtual column of the same name.
        is_shadowed = any(name.lower() in _ROW_NUMBERS for name in table.schema.names)
        row_numbers = None if is_shadowed else _ROW_NUMBERS[len(table.data) == 1 :]
        return duckdb_scan_sql(sql, table.schema.types, self._dialect, row_numbers)

    def _fetch(self, plan: Plan, sql: str) -> pa.Table:
        memory, deadline = self._limits.memory, self._limits.deadline
        if not (queries := [node for node in walk(plan) if isinstance(node, RawSql)]):
            with translate_duckdb_errors(), self._shared.cursor() as cursor, self._interruptible(cursor):
                return fetch(cursor, sql, memory)
        paths = [str(path) for node in walk(plan) if isinstance(node, Scan) for path in self._load(node).data]
        query = SandboxedQuery(sql, paths, any(map(is_recursive, queries)), self._dialect.zone, self._config, memory)
        if memory and deadline:
            return run_in_subprocess(query, memory, deadline - time.monotonic(), self._interruptible)
        return query.run(self._interruptible)

    @contextmanager
    def _interruptible(self, work: duckdb.DuckDBPyConnection | Lease) -> Iterator[None]:
        with self._lock:
            self._running.add(work)
        try:
            yield
        finally:
            with self._lock:
                self._running.discard(work)
