"""Opens DuckDB databases and fetches query results from them, within limits on memory, time and file access."""

from __future__ import annotations

import glob
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from dmgen.engines.duckdb.errors import out_of_memory, translate_duckdb_errors
from dmgen.engines.sql.dialect import string_literal
from dmgen.errors import DmError
from dmgen.language import limits
from dmgen.worker_pool import on_timeout

# Registers a connection or a child process for the length of a block, so that another thread can interrupt it.
Interruptible = Callable[[Any], AbstractContextManager[object]]

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "max_expression_depth": 20_000,
    # It copies each derived column into every use, which takes exponential time on a chain of `Derive` after a join.
    "disabled_optimizers": "partial_aggregate_pushdown",
}
_BATCH_ROWS = 100_000
# `fetch` accepts this copy, because the alternative that the warning suggests plans each query twice.
warnings.filterwarnings("ignore", "Arrow output on a DB-API result makes an extra copy")


def connect(zone: str, config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    """Open a new in-memory database."""
    # DuckDB would otherwise take the time zone and the calendar from the machine.
    settings = {"TimeZone": zone, "Calendar": "gregorian", **config}
    statements = (f"SET GLOBAL {name} = {string_literal(str(value))}" for name, value in settings.items())
    return duckdb.connect(config=_CONFIG).execute("; ".join(statements))


def fetch(connection: duckdb.DuckDBPyConnection, sql: str, memory: int | None) -> pa.Table:
    """Run a query. If `memory` is set, its result may take up at most that many bytes."""
    try:
        return _fetch_within_limit(memory, connection.sql(sql)) if memory else connection.execute(sql).to_arrow_table()
    except BaseException:
        connection.interrupt()
        raise


class SandboxedQuery(NamedTuple):
    """A query that contains a user's SQL. It gets a new database, which can read only the files in `paths`."""

    sql: str
    paths: list[str]
    is_recursive: bool
    zone: str
    config: dict[str, Any]
    memory: int | None

    def run(self, interruptible: Interruptible = nullcontext) -> pa.Table:
        """Run the query on one thread, so that it returns the same rows each time."""
        allowed = ", ".join(map(string_literal, [*self.paths, *map(glob.escape, self.paths)]))
        with (
            translate_duckdb_errors(is_user_sql=True),
            connect(self.zone, self.config | {"threads": 1}) as connection,
            _time_limit(connection) if self.is_recursive else nullcontext(),
            interruptible(connection),
        ):
            connection.execute(f"SET allowed_paths = [{allowed}]; SET enable_external_access = false")
            return fetch(connection, self.sql, self.memory)


def read_batches(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Yield the batches of a result while its query runs."""
    try:
        yield from reader
    except OSError as error:
        # An Arrow stream passes on only the error's message, which starts with the name of its class.
        kind = str(error).partition(" Error")[0].title().replace(" ", "")
        raise getattr(duckdb, f"{kind}Exception", duckdb.Error)(str(error)) from None


def _fetch_within_limit(memory: int, result: duckdb.DuckDBPyRelation) -> pa.Table:
    """Read a result in batches, since DuckDB does not count a result against its memory limit."""
    batches, reader = [], result.to_arrow_reader(_BATCH_ROWS)
    for batch in read_batches(reader):
        batches.append(batch)
        if (memory := memory - batch.get_total_buffer_size()) < 0:
            raise out_of_memory()
    return pa.Table.from_batches(batches, reader.schema)


@contextmanager
def _time_limit(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Interrupt a recursive query after a timeout, which is the only way to detect one that never ends."""
    with on_timeout(limits.RECURSIVE_SQL_SECONDS, connection.interrupt) as timed_out:
        try:
            yield
        except duckdb.InterruptException:
            if not timed_out.is_set():
                raise
            message = f"This recursive SQL runs past the limit of {limits.RECURSIVE_SQL_SECONDS} seconds."
            raise DmError(message, hint="give its recursive part a `where` that ends the recursion") from None
