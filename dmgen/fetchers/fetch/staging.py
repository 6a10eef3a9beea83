"""Fetches one source, then parses and transforms its data into a staged table of records."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dmgen.catalog.databases.source import DatabaseSource
from dmgen.catalog.services.dispatch import as_duckdb_file
from dmgen.catalog.source import Source, SourceContext
from dmgen.catalog.sources.files import FileSource, InputSource, parsed_rows
from dmgen.errors import suggest
from dmgen.fetchers.fetch.cursor import FetchCursor, advance_cursor
from dmgen.fetchers.fetch.partial_records import reject_bare_keys, reject_error_records
from dmgen.fetchers.fetch.transform import RecordTransform
from dmgen.formats.parsed_table import ParsedTable, write_part
from dmgen.plan.types import matching_names
from dmgen.settings.fetchers import FetchSource
from dmgen.settings.service import table_settings

# Formats that declare their column types.
_TYPED_FORMATS = ("parquet", "arrow", "delta", "iceberg", "access-log")


class FetchRequest(NamedTuple):
    """What to fetch from a source, and what is known from its earlier fetches."""

    # The entities to fetch. None means all records since the cursor.
    keys: Sequence[str] | None = None
    cursor: FetchCursor | None = None
    # The source's columns at its last full fetch.
    schema: pa.Schema | None = None
    use_cache: bool = True

    @property
    def is_full(self) -> bool:
        return self.keys is None and self.cursor is None


class ReceivedData(NamedTuple):
    # A catalog source, so that fetchers and tables use the same format readers.
    source: Source | None
    # Why records may be missing, if it is not certain that the source's end was reached.
    uncertainty: str | None = None
    # The fields present in each record, if the records were requested by key.
    fields: Sequence[Sequence[str]] | None = None


class StagedRecords(NamedTuple):
    # None if the source returned no records. Of two records with one key, the later one wins.
    records: pa.Table | None
    cursor: FetchCursor | None
    schema: pa.Schema | None
    # These two are as in `ReceivedData`.
    uncertainty: str | None = None
    fields: Sequence[Sequence[str]] | None = None


def fetch(source: FetchSource, request: FetchRequest, context: SourceContext, warnings: list[str]) -> ReceivedData:
    """Make all HTTP requests, and return the data as a catalog source for `stage` to read."""
    settings, location, folder = source.settings, str(source.location), source.location.path.parent
    if settings.url or (request.keys is not None and settings.entity_url):
        from dmgen.fetchers.fetch.http_reader import HttpReader  # noqa: PLC0415 (only URLs need urllib3)

        reader = HttpReader(source, context, warnings, use_cache=request.use_cache)
        if request.keys is not None and settings.entity_url:
            records, fields = reader.read_entities(request.keys)
            return ReceivedData(records, fields=fields)
        return ReceivedData(*reader.read_all(request.cursor.for_url(settings.overlap) if request.cursor else None))
    if settings.path:
        table = table_settings(settings, path=settings.path, timeout=settings.timeout, max_time=settings.max_time)
        files = FileSource(source.id, table, location, context, folder=folder)
        return ReceivedData(((as_duckdb_file(files) if table.table else None) or files).for_reading())
    table = table_settings(settings, database=settings.database, sql=settings.sql, timeout=settings.max_time)
    since = request.cursor.for_database(settings.overlap) if request.cursor else None
    return ReceivedData(DatabaseSource(source.id, table, location, context, folder=folder, since=since))


def stage(
    received: ReceivedData, transform: RecordTransform, key: str, request: FetchRequest, warnings: list[str]
) -> StagedRecords:
    """Parse, check and transform the received data, and advance the cursor past it."""
    source, (data, uncertainty, fields) = transform.source, received
    if not data or not (parsed := parsed_rows(data)):
        return StagedRecords(None, request.cursor, request.schema, uncertainty)
    if names := _misread_columns(parsed, transform.source_of(key), None if request.is_full else request.schema, data):
        settings = replace(data.settings, types={**dict.fromkeys(names, "text"), **data.settings.types})
        parsed = replace(data, settings=settings).rows().parsed
    warnings += parsed.notes
    parts = (pq.ParquetFile(part, coerce_int96_timestamp_unit="us").read() for part in parsed.parts)
    raw = pa.concat_tables([part.cast(parsed.schema) for part in parts])
    known = request.schema.names if request.schema else []
    expected = transform.columns_read() or known
    if fields is not None or (source.settings.url and expected):
        reject_error_records(raw, source.id, expected, transform.inputs_of(key), known, by_key=fields is not None)
    if fields:
        reject_bare_keys(fields, transform, key)
    table = _fill_missing_columns(raw, request, transform.columns_read())
    if table.schema != raw.schema:
        parsed = parsed._replace(schema=table.schema, parts=(write_part(table, data.context.store),))
    schema = table.schema if request.keys is None and (request.is_full or not request.schema) else request.schema
    records = transform.apply(parsed, key, data.context, warnings)
    if not source.settings.cursor or request.keys is not None:
        return StagedRecords(records, request.cursor, schema, uncertainty, fields)
    if not (found := matching_names(source.settings.cursor, parsed.schema.names)):
        hint = suggest(source.settings.cursor, parsed.schema.names, "columns")
        raise source.location.at("cursor").error(f"The source has no column `{source.settings.cursor}`.", hint)
    values = table[found[0]]
    cursor = advance_cursor(request.cursor, found[0], values, source)
    if values.null_count < len(values):
        # Sort by the cursor, so that the newest record for a key wins.
        records = records.take(pc.array_sort_indices(values.combine_chunks(), null_placement="at_start"))
    return StagedRecords(records, request.cursor if uncertainty else cursor, schema, uncertainty)


def _misread_columns(parsed: ParsedTable, key: str | None, known: pa.Schema | None, source: Source) -> list[str]:
    """Return the columns to read again as text: a key such as `1.10`, or text that a small batch made look typed."""
    if isinstance(source, InputSource) and source.read_settings().format in _TYPED_FORMATS:
        return []
    keys = matching_names(key, parsed.schema.names) if key else []
    texts = [each.name for each in known or () if each.type == pa.string()]
    return [
        each.name
        for each in parsed.schema
        if not (each.type in (pa.string(), pa.null()) or pa.types.is_nested(each.type))
        and (each.name in texts or (each.name in keys and not pa.types.is_integer(each.type)))
        and not matching_names(each.name, source.settings.types)
    ]


def _fill_missing_columns(table: pa.Table, request: FetchRequest, needed: list[str]) -> pa.Table:
    """Add null columns for the fields that a partial fetch lacks. A full fetch that lacks one fails later."""
    known = {field.name: field for field in request.schema or ()}
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if not request.is_full:
        lacking = [name for name in known or needed if not matching_names(name, columns)]
        columns |= dict.fromkeys(lacking, pa.nulls(len(table)))
    for name, column in columns.items():
        # An empty column is read as text, which would turn the numbers that it is merged with into text.
        if column.null_count == len(column) and column.type in (pa.string(), pa.null()):
            columns[name] = pa.nulls(len(table), known[name].type if name in known else None)
        elif name in known and pa.types.is_nested(column.type) and not request.is_full:
            with suppress(pa.ArrowException):
                both = [pa.schema([known[name]]), pa.schema([known[name].with_type(column.type)])]
                columns[name] = column.cast(pa.unify_schemas(both, promote_options="permissive")[0].type)
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))
