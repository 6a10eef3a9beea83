"""Reads a DuckDB file, in a database that can reach nothing else, since a view can hold any SQL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from dmgen.cache.store import CacheStore, spill_folder
from dmgen.errors import DmError, suggest
from dmgen.formats.database_rows import empty_batch, inferred_field, store_database_rows
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.sql_text import quote_identifier, quote_string, table_name, without_infinity
from dmgen.worker_pool import on_timeout

_BATCH_ROWS = 200_000
# A view may never end.
_MAX_SECONDS = 60
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_TABLES_QUERY = """
SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = current_database()
UNION ALL SELECT schema_name, view_name FROM duckdb_views() WHERE database_name = current_database() AND NOT internal
"""
_CONVERSIONS = {
    "date": without_infinity("{0}", has_zone=False),
    "timestamp": without_infinity("{0}", has_zone=False),
    "timestamp with time zone": without_infinity("{0}", has_zone=True),
    "interval": "epoch_us({0})",
}
# Arrow or Parquet would change or reject a value of these types, so the whole column is read as text.
_READ_AS_TEXT = re.compile(r"\b(?:BIT|BIGNUM|UHUGEINT|INTERVAL|TIME|TIME_NS|UNION|VARIANT|GEOMETRY|MAP)\b(?! ZONE)")
_NAMES_AND_LABELS = re.compile(r"\"[^\"]*\"|'[^']*'")


def read_duckdb(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read the table in the settings from a file that nothing writes to, such as a download."""
    if len(inputs) > 1:
        raise DmError(f"{request.table_id} matches {len(inputs)} DuckDB files.", hint="declare a table for each")
    with _reading(inputs[0], request) as database:
        tables = {table_name(*table): table for table in duckdb_tables(database)}
        name = request.settings.table or (next(iter(tables)) if len(tables) == 1 else None)
        if name is None:
            raise DmError(f"{inputs[0].display_path} has {len(tables)} tables.", hint=request.setting_hint("table"))
        if name not in tables:
            raise DmError(f"{inputs[0].display_path} has no table `{name}`.", hint=suggest(name, tables, "tables"))
        query = f"SELECT * FROM {duckdb_table_sql(database, *tables[name])}"
        return store_database_rows(duckdb_batches(database, query), request)


def duckdb_table_names(source: InputFile, request: ReadRequest) -> list[str]:
    with _reading(source, request) as database:
        return [table_name(*table) for table in duckdb_tables(database)]


def duckdb_tables(database: duckdb.DuckDBPyConnection) -> list[tuple[str, str]]:
    """Return the schema and the name of each table and view, starting with the schema `main`."""
    return sorted(database.execute(_TABLES_QUERY).fetchall(), key=lambda table: (table[0] != "main", table))


def duckdb_table_sql(database: duckdb.DuckDBPyConnection, schema: str, table: str) -> str:
    """Return a table's name with its catalog, without which a schema that is named like the file is ambiguous."""
    [(catalog,)] = database.execute("SELECT current_database()").fetchall()
    return ".".join(map(quote_identifier, (catalog, schema, table)))


def open_duckdb(
    path: Path, name: str, zone: str, store: CacheStore, readable: Sequence[Path] = (), *, writes: bool = False
) -> duckdb.DuckDBPyConnection:
    """Open a file as the catalog `name`. Its SQL can read no other files than `readable`, and load no extension."""
    database = duckdb.connect(config=_CONFIG)
    allowed = f"[{', '.join(quote_string(str(each)) for each in readable)}]"
    # These names belong to the catalogs of the in-memory database.
    catalog = quote_identifier(f"{name}_file" if name.lower() in ("memory", "system", "temp", "main") else name)
    statements = [
        f"SET temp_directory = {quote_string(spill_folder(store.directory))}",
        f"SET TimeZone = {quote_string(zone)}; SET Calendar = 'gregorian'",
        f"ATTACH {quote_string(str(path))} AS {catalog} (TYPE duckdb, READ_ONLY {not writes}); USE {catalog}.main",
        f"SET allowed_paths = {allowed}; SET allowed_directories = {allowed}",
        "SET enable_external_access = false",
    ]
    try:
        return database.execute("; ".join(statements))
    except BaseException:
        database.close()
        raise


def duckdb_batches(database: duckdb.DuckDBPyConnection, query: str) -> Iterator[pa.RecordBatch]:
    """Yield the rows of a query, after a batch that has none."""
    if [each.type for each in database.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        raise DmError("`sql` must be one query, which only reads")
    rows = database.sql(query)
    selected = (_converted(f"#{position}", type_) for position, type_ in enumerate(rows.types, 1))
    with database.sql(f"SELECT {', '.join(selected)} FROM ({query}\n)").to_arrow_reader(_BATCH_ROWS) as reader:
        fields = list(map(_field, rows.columns, rows.types, reader.schema.types))
        yield empty_batch(schema := pa.schema(fields))
        for batch in reader:
            arrays = [array.view(field.type) for array, field in zip(batch.columns, fields, strict=True)]
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def duckdb_error(error: Exception, path: Path, name: str, hint_to_allow: str | None = None) -> DmError:
    """Return the cause of one of DuckDB's errors as a clause, in which the file at `path` is called `name`."""
    cause = re.sub(r"^[\w ]+ Error: ", "", str(error).replace(str(path), name)).partition("\n")[0].rstrip(".!")
    if refused := re.search(r'Cannot access (?:file|directory) (".*") - ', cause):
        cause, hint = f"its SQL reads {refused[1]}, which the project does not declare", hint_to_allow
    elif "extension" in str(error):
        hint = "dmgen loads no DuckDB extension and reaches no network from a view, so store the result as a table"
    else:
        hint = None
    return DmError(cause, hint=hint)


@contextmanager
def _reading(source: InputFile, request: ReadRequest) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with (
            open_duckdb(source.path, Path(source.name).stem, request.timezone, request.store) as database,
            on_timeout(_MAX_SECONDS, database.interrupt) as timed_out,
        ):
            try:
                yield database
            except (duckdb.Error, OSError):
                if timed_out.is_set():
                    raise DmError(f"Reading {source.display_path} runs past the limit of {_MAX_SECONDS} s.") from None
                raise
    except (duckdb.Error, OSError) as error:
        cause = duckdb_error(error, source.path, source.name)
        raise DmError(f"{source.display_path} cannot be read: {cause.message}.", hint=cause.hint) from None


def _converted(column: str, type_: Any) -> str:
    if type_.id in _CONVERSIONS:
        return _CONVERSIONS[type_.id].format(column)
    return f"CAST({column} AS VARCHAR)" if _READ_AS_TEXT.search(_NAMES_AND_LABELS.sub("", str(type_))) else column


def _field(name: str, type_: Any, exported: pa.DataType) -> pa.Field:
    if type_.id in ("bignum", "uhugeint"):
        return inferred_field(name, "exact")
    return pa.field(name, pa.duration("us") if type_.id == "interval" else exported)
