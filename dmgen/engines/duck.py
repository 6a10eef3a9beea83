"""The embedded engine: DuckDB runs a plan and gives Arrow."""

from __future__ import annotations

import glob
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from dmgen.catalog.table import LoadedTable
from dmgen.engines.column_types import adopt
from dmgen.engines.compiler import Compiler, Stored, stored_as
from dmgen.engines.dialect import Dialect, quoted
from dmgen.engines.faults import out_of_memory, translated
from dmgen.engines.user_sql import check_user_sql, doubted_columns, is_recursive
from dmgen.errors import DmError
from dmgen.language import limits
from dmgen.plan.node import walk
from dmgen.plan.nodes import Expr, Plan, RawSql, Scan
from dmgen.plan.steps import unused_name
from dmgen.plan.types import TEXT, Field

if TYPE_CHECKING:
    import pyarrow as pa

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "max_expression_depth": 20_000,
}
_BATCH_ROWS = 100_000
_ROW_NUMBERS = ("file_index", "file_row_number")


class Limits(NamedTuple):
    """The most bytes that the engine may hold, and that it may spill to disk."""

    memory: int | None = None
    spill: int | None = None

    def config(self) -> dict[str, str]:
        sizes = {"memory_limit": self.memory, "max_temp_directory_size": self.spill}
        return {name: f"{size}B" for name, size in sizes.items() if size is not None}


class DuckEngine:
    """Threads may share it. `load` gives a table by its ID, and `spill` is the folder for what memory cannot hold."""

    def __init__(self, zone: str, load: Callable[[str], LoadedTable], spill: Path, limits: Limits = Limits()) -> None:  # noqa: B008
        self._dialect = Dialect(zone)
        self._load = load
        self._memory = limits.memory
        self._config = {"temp_directory": str(spill)} | limits.config()
        # The engine makes only the last folder of the path. Where it cannot, only a query that spills fails.
        with suppress(OSError):
            spill.parent.mkdir(exist_ok=True)
        self._shared = connect(zone, self._config)
        self._running: set[duckdb.DuckDBPyConnection] = set()
        self._lock = threading.Lock()
        self._sql_types: dict[tuple[object, ...], list[pa.DataType]] = {}

    def sql(self, plan: Plan) -> str:
        return self._compiler().query(plan)

    def run(self, plan: Plan) -> pa.Table:
        sql = self.sql(plan)
        with self._session(plan) as connection:
            result = connection.sql(sql)
            return _within(self._memory, result) if self._memory else result.to_arrow_table()

    def interrupt(self) -> None:
        with self._lock:
            for connection in self._running:
                connection.interrupt()

    def sql_fields(self, parts: Sequence[str | Plan | Expr]) -> tuple[Field, ...]:
        with translated(users_sql=True), self._shared.cursor() as connection:
            check_user_sql(parts, connection)
        doubted = doubted_columns(parts)
        fields: dict[str, Field] = {}
        for column in self._describe(RawSql(tuple(parts), ())):
            name = unused_name(column.name, fields, "_right")
            type_ = adopt("", column.type, self._dialect)[1]
            fields[name] = Field(name, doubted.get(column.name.lower(), type_) if type_ == TEXT else type_)
        return tuple(fields.values())

    def _describe(self, query: RawSql) -> pa.Schema:
        sql = self._compiler().without_rows(query)
        with self._session(query) as connection:
            return connection.sql(sql).to_arrow_table().schema

    def _compiler(self) -> Compiler:
        return Compiler(self._dialect, self._stored, self._types_of)

    def _types_of(self, query: RawSql) -> list[pa.DataType]:
        # Lifting repeats a query for each state, with other rows and values but the same types.
        shape = tuple(p if isinstance(p, str) else p.type if isinstance(p, Expr) else p.fields for p in query.parts)
        if shape not in self._sql_types:
            self._sql_types[shape] = self._describe(query).types
        return self._sql_types[shape]

    def _stored(self, scan: Scan) -> Stored:
        table = self._load(scan.table)
        files = ", ".join(quoted(glob.escape(str(path))) for path in table.data)
        # A file's statistics leave NaN out, and the engine would take that to mean that there is none.
        sql = f"read_parquet([{files}], hive_partitioning = false, can_have_nan = true)"
        are_hidden = any(name.lower() in _ROW_NUMBERS for name in table.schema.names)
        return stored_as(
            sql, table.schema.types, self._dialect, None if are_hidden else _ROW_NUMBERS[len(table.data) == 1 :]
        )

    @contextmanager
    def _session(self, plan: Plan) -> Iterator[duckdb.DuckDBPyConnection]:
        queries = [node for node in walk(plan) if isinstance(node, RawSql)]
        with (
            translated(users_sql=bool(queries)),
            self._confined(plan) if queries else self._shared.cursor() as connection,
            _time_limit(connection) if any(map(is_recursive, queries)) else nullcontext(),
        ):
            with self._lock:
                self._running.add(connection)
            try:
                yield connection
            except BaseException:
                connection.interrupt()
                raise
            finally:
                with self._lock:
                    self._running.discard(connection)

    def _confined(self, plan: Plan) -> duckdb.DuckDBPyConnection:
        """A database that can reach only the plan's tables. On one thread, a query gives the same rows each time."""
        connection = connect(self._dialect.zone, self._config | {"threads": 1})
        paths = [str(path) for node in walk(plan) if isinstance(node, Scan) for path in self._load(node.table).data]
        connection.execute(f"SET allowed_paths = [{', '.join(map(quoted, paths + list(map(glob.escape, paths))))}]")
        return connection.execute("SET enable_external_access = false")


def _within(memory: int, result: duckdb.DuckDBPyRelation) -> pa.Table:
    """The engine does not count a result against its limit."""
    import pyarrow as pa

    batches, reader = [], result.to_arrow_reader(_BATCH_ROWS)
    try:
        for batch in reader:
            batches.append(batch)
            if (memory := memory - batch.get_total_buffer_size()) < 0:
                raise out_of_memory()
    except OSError as error:
        # A stream passes on only the text of a fault, which starts with its kind.
        kind = str(error).partition(" Error")[0].title().replace(" ", "")
        raise getattr(duckdb, f"{kind}Exception", duckdb.Error)(str(error)) from None
    return pa.Table.from_batches(batches, reader.schema)


def connect(zone: str, config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    # The engine would otherwise take the zone and the calendar from the machine.
    settings = f"SET GLOBAL TimeZone = {quoted(zone)}; SET GLOBAL Calendar = 'gregorian'"
    return duckdb.connect(config=_CONFIG | config).execute(settings)


@contextmanager
def _time_limit(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Only the clock can tell that a recursive query has no end."""
    ran_out = threading.Event()

    def stop() -> None:
        ran_out.set()
        connection.interrupt()

    timer = threading.Timer(limits.RECURSIVE_SQL_SECONDS, stop)
    timer.start()
    try:
        yield
    except duckdb.InterruptException:
        if not ran_out.is_set():
            raise
        message = f"This recursive SQL runs past the limit of {limits.RECURSIVE_SQL_SECONDS} seconds."
        raise DmError(message, hint="give its second part a `where` that ends it") from None
    finally:
        timer.cancel()
