"""One source's records: fetched, read and transformed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.catalog.databases.source import DatabaseSource
from dmgen.catalog.source import Source, SourceContext
from dmgen.catalog.sources.files import FileSource, InputSource, parsed_rows
from dmgen.errors import suggest
from dmgen.fetchers.fetch.cursor import FetchCursor, advance_cursor
from dmgen.fetchers.fetch.partial_records import reject_bare_keys, reject_error_records
from dmgen.fetchers.fetch.received import ReceivedData, read_parsed_table
from dmgen.fetchers.fetch.transform import RecordTransform
from dmgen.formats.parsed_table import ParsedTable, write_part
from dmgen.plan.types import matching_names
from dmgen.settings.fetchers import FetchSource
from dmgen.settings.service import table_settings

# Formats whose columns have their types already.
_TYPED_FORMATS = ("parquet", "arrow", "access-log")


class FetchRequest(NamedTuple):
    """What is wanted of a source, and what its earlier fetches showed."""

    # Only these entities, or else all that the source has since its cursor.
    keys: Sequence[str] | None = None
    cursor: FetchCursor | None = None
    # The columns that it had in whole.
    schema: pa.Schema | None = None
    use_cache: bool = True

    @property
    def is_full(self) -> bool:
        return self.keys is None and self.cursor is None


class StagedRecords(NamedTuple):
    # None where the source gave none. Of two with one key, the later counts.
    records: pa.Table | None
    cursor: FetchCursor | None
    schema: pa.Schema | None
    # Why records may be missing, if the source's end was not certain.
    uncertainty: str | None = None
    # The fields that each record came with, if it was asked for by its key.
    fields: Sequence[Sequence[str]] | None = None


def fetch(feed: FetchSource, ask: FetchRequest, context: SourceContext, notes: list[str]) -> ReceivedData:
    """Make every request, and give what came as a source for `stage` to read."""
    origin, home, folder = feed.settings, str(feed.location), feed.location.path.parent
    if origin.url or (ask.keys is not None and origin.entity_url):
        from dmgen.fetchers.fetch.http_reader import HttpReader

        web = HttpReader(feed, context, notes, use_cache=ask.use_cache)
        if ask.keys is not None and origin.entity_url:
            return web.entities(ask.keys)
        return web.batches(ask.cursor.for_url(origin.overlap) if ask.cursor else None)
    if origin.path:
        return ReceivedData(FileSource(feed.id, table_settings(origin, path=origin.path), home, context, folder=folder))
    settings = table_settings(origin, database=origin.database, sql=origin.sql, timeout=origin.max_time)
    since = ask.cursor.for_database(origin.overlap) if ask.cursor else None
    return ReceivedData(DatabaseSource(feed.id, settings, home, context, folder=folder, since=since))


def stage(
    received: ReceivedData, feed: FetchSource, template: RecordTransform, key: str, ask: FetchRequest, notes: list[str]
) -> StagedRecords:
    source, uncertainty, fields = received
    if not source or not (parsed := parsed_rows(source)):
        return StagedRecords(None, ask.cursor, ask.schema, uncertainty)
    if texts := _columns_to_read_as_text(parsed, template.source_of(key), None if ask.is_full else ask.schema, source):
        settings = replace(source.settings, types={**dict.fromkeys(texts, "text"), **source.settings.types})
        parsed = replace(source, settings=settings).rows().parsed
    notes += parsed.notes
    read = read_parsed_table(parsed)
    _require_real_records(read, fields, feed, template, key, ask)
    table = _fill_missing_columns(read, ask, template.columns_read())
    if table.schema != read.schema:
        parsed = parsed._replace(schema=table.schema, parts=(write_part(table, source.context.store),))
    schema = table.schema if ask.keys is None and (ask.is_full or not ask.schema) else ask.schema
    records = template.apply(parsed, key, source.context, notes)
    if not feed.settings.cursor or ask.keys is not None:
        return StagedRecords(records, ask.cursor, schema, uncertainty, fields)
    if not (found := matching_names(feed.settings.cursor, parsed.schema.names)):
        hint = suggest(feed.settings.cursor, parsed.schema.names, "columns")
        raise feed.location.at("cursor").error(f"The source has no column `{feed.settings.cursor}`.", hint)
    values = table[found[0]]
    cursor = advance_cursor(ask.cursor, found[0], values, feed)
    if values.null_count < len(values):
        records = records.take(pc.array_sort_indices(values.combine_chunks(), null_placement="at_start"))
    return StagedRecords(records, ask.cursor if uncertainty else cursor, schema, uncertainty)


def _require_real_records(
    table: pa.Table,
    fields: Sequence[Sequence[str]] | None,
    feed: FetchSource,
    template: RecordTransform,
    key: str,
    ask: FetchRequest,
) -> None:
    known = ask.schema.names if ask.schema else []
    expected = template.columns_read() or known
    if fields is not None or (feed.settings.url and expected):
        reject_error_records(table, feed, expected, template.inputs_of(key), known, by_key=fields is not None)
    if fields:
        reject_bare_keys(fields, feed, template, key)


def _columns_to_read_as_text(
    parsed: ParsedTable, key: str | None, known: pa.Schema | None, source: Source
) -> list[str]:
    """Columns to read as written: a key such as `1.10` or `2017-07`, and text of which a few records look otherwise."""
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


def _fill_missing_columns(table: pa.Table, ask: FetchRequest, needed: list[str]) -> pa.Table:
    """A few records may well lack a field that others have. In all of them, that is a mistake, and is left to show."""
    known = {field.name: field for field in ask.schema or ()}
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if not ask.is_full:
        lacking = [name for name in known or needed if not matching_names(name, columns)]
        columns |= dict.fromkeys(lacking, pa.nulls(len(table)))
    for name, column in columns.items():
        # A reader takes an empty column for text, which would turn the numbers that it is merged with into text.
        if column.null_count == len(column) and column.type in (pa.string(), pa.null()):
            columns[name] = pa.nulls(len(table), known[name].type if name in known else None)
        elif name in known and pa.types.is_nested(column.type) and not ask.is_full:
            with suppress(pa.ArrowException):
                both = [pa.schema([known[name]]), pa.schema([known[name].with_type(column.type)])]
                columns[name] = column.cast(pa.unify_schemas(both, promote_options="permissive")[0].type)
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))
