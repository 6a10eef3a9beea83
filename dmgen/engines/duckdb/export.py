"""Writes a table as CSV or JSON. DuckDB formats the rows in parallel, whichever engine computed them."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO, TypeAlias

import duckdb
import pyarrow as pa

from dmgen.engines.duckdb.connections import connect
from dmgen.engines.duckdb.errors import translate_duckdb_errors
from dmgen.engines.sql.dialect import SqlDialect, string_literal
from dmgen.engines.sql.formatting import to_csv_sql, to_json_sql
from dmgen.errors import DmError
from dmgen.plan.types import TEXT, Field, Record, Type
from dmgen.plan.value_format import as_json

Rows: TypeAlias = "pa.Table | Sequence[Record]"
# DuckDB gives each batch to one thread.
_BATCH_ROWS = 20_000


def write_csv(rows: Rows, fields: Sequence[Field], zone: str, stream: TextIO) -> None:
    """Write a header and a line for each row. Times are written in `zone`."""
    dialect = SqlDialect(zone)
    names = _list_sql([field.name for field in fields], TEXT, dialect)
    header_cells = f"list_transform({names}, lambda name: {to_csv_sql('name', Field('name', TEXT), dialect)})"
    cells = [to_csv_sql(f"c{at}", field, dialect) for at, field in enumerate(fields)]
    # CSV parsers skip a blank line, so a null in the only column is written as an empty string.
    line = f"""coalesce({cells[0]}, '""')""" if len(cells) == 1 else "concat(" + ", ',', ".join(cells) + ")"
    with translate_duckdb_errors(), connect(zone, {}) as connection:
        [(header,)] = connection.sql(f"SELECT array_to_string({header_cells}, ',')").fetchall()
        _copy_lines(_relation(connection, rows, fields, dialect).select(line), f"{header}\n", 0, stream)


def write_json(rows: Rows, fields: Sequence[Field], zone: str, stream: TextIO) -> None:
    """Write an array with an object on each line. Times are written in `zone`."""
    dialect = SqlDialect(zone)
    members = ", ', ', ".join(
        f"{string_literal(as_json(field.name) + ': ')}, coalesce({to_json_sql(f'c{at}', field, dialect)}, 'null')"
        for at, field in enumerate(fields)
    )
    with translate_duckdb_errors(), connect(zone, {}) as connection:
        lines = _relation(connection, rows, fields, dialect).select(f"concat('{{', {members}, '}},')")
        _copy_lines(lines, "[\n", len(",\n"), stream)
    stream.write("\n]\n")


def _relation(
    connection: duckdb.DuckDBPyConnection, rows: Rows, fields: Sequence[Field], dialect: SqlDialect
) -> duckdb.DuckDBPyRelation:
    """Return the rows with their columns named c0, c1 and so on."""
    if not isinstance(rows, pa.Table):
        lists = (_list_sql([row[at] for row in rows], field.type, dialect) for at, field in enumerate(fields))
        return connection.sql("SELECT " + ", ".join(f"unnest({values}) AS c{at}" for at, values in enumerate(lists)))
    # A column that holds only nulls may have any Arrow type.
    columns = (
        f"CAST(NULL AS {dialect.type(field.type)}) AS c{at}" if rows.column(at).null_count == len(rows) else f"c{at}"
        for at, field in enumerate(fields)
    )
    batches = rows.rename_columns([f"c{at}" for at in range(len(fields))]).to_reader(_BATCH_ROWS)
    return connection.from_arrow(batches).select(", ".join(columns))


def _list_sql(values: Sequence[object], type_: Type, dialect: SqlDialect) -> str:
    if type_.kind in ("duration", "list", "row"):
        return dialect.list_literal(values, type_)
    # DuckDB parses one JSON string far faster than a literal for each value.
    strings = json.dumps([None if value is None else str(value) for value in values])
    return f"""CAST(from_json({string_literal(strings)}, '["VARCHAR"]') AS {dialect.type(type_)}[])"""


def _copy_lines(lines: duckdb.DuckDBPyRelation, header: str, bytes_to_drop: int, stream: TextIO) -> None:
    """Write `header` and then the lines, without their last `bytes_to_drop`.

    DuckDB's COPY needs a path, so the lines go through a temporary file. An error then leaves `stream` untouched.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lines")
        try:
            lines.write_csv(str(path), header=False, quotechar="")
        except duckdb.IOException:
            hint = "free some space there, or set TMPDIR to another folder"
            raise DmError(f"The output could not be written to a file in {tempfile.gettempdir()}.", hint=hint) from None
        with path.open("r+", encoding="utf-8", newline="") as file:
            file.truncate(max(0, path.stat().st_size - bytes_to_drop))
            stream.write(header)
            shutil.copyfileobj(file, stream)
