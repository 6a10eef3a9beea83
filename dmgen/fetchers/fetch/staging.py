"""One source's records: fetched, read and transformed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.catalog.database import DatabaseSource
from dmgen.catalog.files import FileSource, InputSource
from dmgen.catalog.source import Context, Source
from dmgen.errors import suggest
from dmgen.fetchers.fetch.cursor import Cursor, advanced
from dmgen.fetchers.fetch.reading import parsed_rows, table_settings, whole_table
from dmgen.fetchers.fetch.template import Template
from dmgen.formats.parsed import Parsed, write_part
from dmgen.plan.types import matching_names
from dmgen.settings.fetching import Feed

# Formats whose columns have their types already.
_TYPED = ("parquet", "arrow", "access-log")


class Ask(NamedTuple):
    """What is wanted of a source, and what its earlier fetches showed."""

    # Only these entities, or else all that the source has since its cursor.
    keys: Sequence[str] | None = None
    cursor: Cursor | None = None
    # The columns that it had in whole.
    schema: pa.Schema | None = None

    @property
    def is_whole(self) -> bool:
        return self.keys is None and self.cursor is None


class Staged(NamedTuple):
    # None where the source gave none. Of two with one key, the later counts.
    records: pa.Table | None
    cursor: Cursor | None
    schema: pa.Schema | None


def fetch(feed: Feed, ask: Ask, context: Context, notes: list[str]) -> Source | None:
    """Make every request, and give what came as a source for `stage` to read."""
    origin, home, folder = feed.origin, str(feed.place), feed.place.path.parent
    if origin.url or (ask.keys is not None and origin.entity_url):
        from dmgen.fetchers.fetch.web import Web

        web = Web(feed, context, notes)
        if ask.keys is not None and origin.entity_url:
            return web.entities(ask.keys)
        return web.batches(ask.cursor.for_url(origin.overlap) if ask.cursor else None)
    if origin.path:
        return FileSource(feed.id, table_settings(origin, path=origin.path), home, context, folder=folder)
    settings = table_settings(origin, database=origin.database, sql=origin.sql, timeout=origin.max_time)
    since = ask.cursor.for_database(origin.overlap) if ask.cursor else None
    return DatabaseSource(feed.id, settings, home, context, folder=folder, since=since)


def stage(source: Source | None, feed: Feed, template: Template, key: str, ask: Ask, notes: list[str]) -> Staged:
    if not source or not (parsed := parsed_rows(source)):
        return Staged(None, ask.cursor, ask.schema)
    if texts := _wrongly_typed(parsed, template.source_of(key), None if ask.is_whole else ask.schema, source):
        settings = replace(source.settings, types={**dict.fromkeys(texts, "text"), **source.settings.types})
        parsed = replace(source, settings=settings).rows().parsed
    notes += parsed.notes
    schema, store = parsed.schema if ask.is_whole or not ask.schema else ask.schema, source.context.store
    if not ask.is_whole:
        table = _completed(whole_table(parsed), ask.schema, template.columns_read())
        parsed = parsed._replace(schema=table.schema, parts=(write_part(table, store),))
    records = template.apply(parsed, key, source.context, notes)
    if not feed.origin.cursor or ask.keys is not None:
        return Staged(records, ask.cursor, schema)
    if not (found := matching_names(feed.origin.cursor, parsed.schema.names)):
        hint = suggest(feed.origin.cursor, parsed.schema.names, "columns")
        raise feed.place.at("cursor").error(f"The source has no column `{feed.origin.cursor}`.", hint)
    values = whole_table(parsed)[found[0]]
    cursor = advanced(ask.cursor, found[0], values, feed)
    if values.null_count < len(values):
        records = records.take(pc.array_sort_indices(values.combine_chunks(), null_placement="at_start"))
    return Staged(records, cursor, schema)


def _wrongly_typed(parsed: Parsed, key: str | None, known: pa.Schema | None, source: Source) -> list[str]:
    """Columns to read as written: a key such as `1.10` or `2017-07`, and text of which a few records look otherwise."""
    if isinstance(source, InputSource) and source.reading().format in _TYPED:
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


def _completed(table: pa.Table, known: pa.Schema | None, read: list[str]) -> pa.Table:
    """A few records may well lack a field that others have."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for field in known or ():
        column = columns.get(field.name)
        if column is None or column.null_count == len(column):
            columns[field.name] = pa.nulls(len(table), field.type)
        elif pa.types.is_nested(field.type):
            with suppress(pa.ArrowException):
                both = [pa.schema([field]), pa.schema([field.with_type(column.type)])]
                columns[field.name] = column.cast(pa.unify_schemas(both, promote_options="permissive")[0].type)
    columns |= {name: pa.nulls(len(table)) for name in read if not known and not matching_names(name, columns)}
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))
