"""The reader of each format. Each is imported only when it is needed."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING

from dmgen.errors import DmError
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.settings.service import ReadSettings

if TYPE_CHECKING:
    from dmgen.formats.parsed_table import ParsedTable

_TYPE_SETTINGS = ("date_format", "earliest_year", "null", "types")
_TABULAR_SETTINGS = (*_TYPE_SETTINGS, "decimal", "header", "footer", "skip")
_CSV_SETTINGS = (*_TABULAR_SETTINGS, "encoding", "delimiter", "quote", "short_rows")
_JSON_SETTINGS = (*_TYPE_SETTINGS, "encoding", "records")
_SETTINGS = {
    "csv": _CSV_SETTINGS,
    "tsv": _CSV_SETTINGS,
    "xlsx": (*_TABULAR_SETTINGS, "sheet"),
    "json": _JSON_SETTINGS,
    "jsonl": _JSON_SETTINGS,
    "xlog": (*_TYPE_SETTINGS, "encoding", "decimal"),
    "sql": (*_TYPE_SETTINGS, "encoding", "table"),
    "sqlite": (*_TYPE_SETTINGS, "table"),
    "database": (*_TYPE_SETTINGS, "table"),
    "access-log": ("encoding", "log_format"),
}


def check_read_settings(kind: str, settings: ReadSettings, home: str) -> None:
    """A setting that would do nothing is refused, since its author counts on it."""
    defaults = ReadSettings()
    for name in (each.name for each in fields(ReadSettings) if each.name not in ("format", *_SETTINGS.get(kind, ()))):
        if getattr(settings, name) != getattr(defaults, name):
            raise DmError(f"`{name}` under {home} does not apply to {kind} tables.", hint="remove it")


def read_table(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Files of one format, as one table."""
    match request.settings.format:
        case "parquet" | "arrow" as kind:
            from dmgen.formats.columnar import read_arrow, read_parquet

            return read_parquet(inputs, request) if kind == "parquet" else read_arrow(inputs, request)
        case "access-log":
            from dmgen.formats.logs.access_log import read_access_log

            return read_access_log(inputs, request)
        case "json" | "jsonl":
            from dmgen.formats.json.reader import read_json

            return read_json(inputs, request)
        case "xlog":
            from dmgen.formats.logs.xlog import read_xlog

            return read_xlog(inputs, request)
        case "xlsx":
            from dmgen.formats.tabular.workbook import read_sheet as reader
        case "sqlite":
            from dmgen.formats.sqlite import read_sqlite as reader
        case "sql":
            from dmgen.formats.sql_dumps.reader import read_dump as reader
        case _:
            from dmgen.formats.tabular.csv_reader import read_csv as reader
    from dmgen.formats.inference.typed_table import read_files

    return read_files(reader, inputs, request)


def list_tables(source: InputFile, request: ReadRequest) -> list[str]:
    """The sheets of a workbook, or the tables of a database file or a dump."""
    if request.settings.format == "xlsx":
        from dmgen.formats.tabular.workbook import sheet_names

        return sheet_names(source)
    if request.settings.format == "sqlite":
        from dmgen.formats.sqlite import sqlite_table_names

        return sqlite_table_names(source)
    from dmgen.formats.sql_dumps import definitions

    return definitions.dump_table_names(source, request)
