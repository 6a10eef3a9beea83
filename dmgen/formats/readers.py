"""The table of file formats, with the reader of each and the settings that it takes."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from inspect import isgeneratorfunction
from typing import TYPE_CHECKING, Any, NamedTuple

from dmgen.errors import DmError
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.settings.service import ReadSettings

if TYPE_CHECKING:
    from dmgen.formats.parsed_table import ParsedTable


class FormatReader(NamedTuple):
    """How a format is read. Functions are named as "module:function", so that only the readers in use are imported."""

    # A function like `read_table`, or a generator of one file's chunks for type inference (a `ChunkReader`).
    read: str
    settings: tuple[str, ...] = ()
    # For a format that holds several tables. It takes the same arguments as `list_tables`, and must not load Arrow.
    list_tables: str = ""


_TYPE_SETTINGS = ("date_format", "earliest_year", "null", "types")
_TABULAR_SETTINGS = (*_TYPE_SETTINGS, "decimal", "header", "footer", "skip")
_DATABASE_SETTINGS = (*_TYPE_SETTINGS, "table")
_CSV_SETTINGS = (*_TABULAR_SETTINGS, "encoding", "delimiter", "quote", "short_rows", "table")
_JSON_SETTINGS = (*_TYPE_SETTINGS, "encoding", "records")
_SHEET_SETTINGS = (*_TABULAR_SETTINGS, "sheet")
_DUMP_SETTINGS = (*_DATABASE_SETTINGS, "encoding")

READERS = {
    "csv": FormatReader("tabular.csv_reader:read_csv", _CSV_SETTINGS),
    "tsv": FormatReader("tabular.csv_reader:read_csv", _CSV_SETTINGS),
    "json": FormatReader("json.reader:read_json", _JSON_SETTINGS),
    "jsonl": FormatReader("json.reader:read_json", _JSON_SETTINGS),
    "geojson": FormatReader("json.reader:read_json", _JSON_SETTINGS),
    "parquet": FormatReader("columnar:read_parquet"),
    "arrow": FormatReader("columnar:read_arrow"),
    "xlsx": FormatReader("tabular.sheet_reader:read_sheet", _SHEET_SETTINGS, "tabular.workbook:sheet_names"),
    "sqlite": FormatReader("sqlite:read_sqlite", _DATABASE_SETTINGS, "sqlite_file:sqlite_table_names"),
    "duckdb": FormatReader("duckdb_file:read_duckdb", ("table",), "duckdb_file:duckdb_table_names"),
    "sql": FormatReader("sql_dumps.reader:read_dump", _DUMP_SETTINGS, "sql_dumps.definitions:dump_table_names"),
    "access-log": FormatReader("logs.access_log:read_access_log", ("encoding", "log_format")),
    "xlog": FormatReader("logs.xlog:read_xlog", (*_TYPE_SETTINGS, "encoding", "decimal")),
}


def read_table(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read files of the format in the request's settings as one table."""
    read = _load(READERS[request.settings.format or "csv"].read)
    if isgeneratorfunction(read):
        read = partial(_load("inference.typed_table:read_files"), read)
    table: ParsedTable = read(inputs, request)
    return table


def list_tables(source: InputFile, request: ReadRequest) -> list[str]:
    """Return the sheets of a workbook, or the tables of a SQLite file or a dump."""
    return list(_load(READERS[request.settings.format or "sql"].list_tables)(source, request))


def check_read_settings(kind: str, settings: ReadSettings, location: str) -> None:
    """Reject a setting that would have no effect. `kind` is a format, "database", or a source that is not parsed."""
    allowed = READERS[kind].settings if kind in READERS else _DATABASE_SETTINGS if kind == "database" else ()
    for name, default in ReadSettings().read_options().items():
        if name not in ("format", *allowed) and getattr(settings, name) != default:
            raise DmError(f"`{name}` under {location} does not apply to {kind} tables.", hint="remove it")


def _load(reference: str) -> Any:
    module, _, function = reference.partition(":")
    return getattr(import_module(f"dmgen.formats.{module}"), function)
