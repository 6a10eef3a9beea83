"""Staged records, each under the key of its entity."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.engines.sql.dialect import string_literal
from dmgen.errors import pluralize, suggest
from dmgen.fetchers.workspace import SqlColumn, SqlView, Workspace, order_by_key
from dmgen.formats.arrays import string_array, string_scalar
from dmgen.formats.names import unique_column_names
from dmgen.plan.types import matching_names
from dmgen.settings.fetchers import FetcherDefinition

KEY = "key"


def require_columns(records: pa.Table, fetcher: FetcherDefinition, *, only_key: bool) -> None:
    for name, place in fetcher.required_columns()[: 1 if only_key else None]:
        if not matching_names(name, records.column_names):
            raise place.error(f"The records have no column `{name}`.", suggest(name, records.column_names, "columns"))


def key_records(
    space: Workspace, records: pa.Table, fetcher: FetcherDefinition, only: Sequence[str] | None, notes: list[str]
) -> pa.Table:
    """The first column is the key, as text, and the rows are in its order. Of two with one key, the later is kept."""
    view, own = space.view(records), matching_names(fetcher.settings.key, records.column_names)[0]
    if view.columns[own].type.kind in ("list", "row"):
        raise fetcher.location.at("key").error(f"The key `{own}` must hold single values, and not lists or objects.")
    others = {name: column for name, column in view.columns.items() if not name == own == KEY}
    # Parquet cannot hold months and days apart.
    values = [each.text if "duration" in repr(each.type) else each.sql for each in others.values()]
    columns = dict(zip(unique_column_names([KEY, *others]), [view.columns[own].text, *values], strict=True))
    table = space.select(columns, f"FROM {view.name}")
    table = table.set_column(0, KEY, as_keys(table[KEY]))
    if keyless := table[KEY].null_count:
        if keyless == len(table):
            raise fetcher.location.at("key").error(f"The key `{own}` is empty in every record.")
        notes.append(f"left out {pluralize(keyless, 'record')} with no `{own}`")
    if only is not None:
        table = table.filter(pc.is_in(table[KEY], string_array(list(only))))
    keys = space.view(pa.Table.from_arrays([table[KEY], pa.arange(0, len(table))], names=[KEY, "row"]))
    rest = f"FROM {keys.name} WHERE {keys[KEY]} IS NOT NULL GROUP BY {keys[KEY]} {order_by_key(keys[KEY])}"
    latest = table.take(space.select({"row": f"max({keys['row']})"}, rest)["row"])
    if repeats := len(table) - table[KEY].null_count - len(latest):
        notes.append(f"{pluralize(repeats, 'record')} gave way to a later one with the same `{own}`")
    return latest


def keys_of(space: Workspace, records: pa.Table, fetcher: FetcherDefinition) -> list[str | None]:
    """Return the key that `keyed` gives each of these records."""
    view, own = space.view(records), matching_names(fetcher.settings.key, records.column_names)[0]
    return list(as_keys(space.select({KEY: view.columns[own].text}, f"FROM {view.name}")[KEY]).to_pylist())


def as_keys(written: pa.ChunkedArray) -> pa.ChunkedArray:
    """Space around a key is no part of it, and a blank one is null."""
    trimmed = pc.utf8_trim_whitespace(written.cast(pa.string()))
    return pc.if_else(pc.equal(trimmed, string_scalar("")), string_scalar(None), trimmed)


# MERGED: The structured columns of records, as tags and as links to other entities.


def column_tags(space: Workspace, records: SqlView, columns: Mapping[str, SqlColumn]) -> Iterator[pa.Table]:
    """`entity`, `tag` and `content` for each value that is not null. Each item of a list is a tag of its own."""
    single = {name: column for name, column in columns.items() if not column.type.item}
    if single:
        names, contents = ", ".join(map(string_literal, single)), ", ".join(each.text for each in single.values())
        rows = f"SELECT {records[KEY]} AS entity, unnest([{names}]) AS tag, unnest([{contents}]) AS content"
        rest = f"FROM ({rows} FROM {records.name}) WHERE content IS NOT NULL"
        yield space.select({name: name for name in ("entity", "tag", "content")}, rest)
    for name, column in columns.items():
        if column.type.item:
            item, rows = _items(records, column)
            rest = f"FROM ({rows}) WHERE item IS NOT NULL"
            yield space.select({"entity": "entity", "tag": string_literal(name), "content": item.text}, rest)


def link_ends(space: Workspace, records: SqlView, column: SqlColumn) -> pa.Table:
    """Each `entity` with the key of each `other` that this column names."""
    item, rows = _items(records, column)
    once = f"GROUP BY entity, item {order_by_key('entity')}, item" if column.type.item else ""
    ends = space.select({"entity": "entity", "other": item.text}, f"FROM ({rows}) {once}")
    return ends.set_column(1, "other", as_keys(ends["other"])).drop_null()


def _items(records: SqlView, column: SqlColumn) -> tuple[SqlColumn, str]:
    value = f"unnest({column.sql})" if column.type.item else column.sql
    rows = f"SELECT {records[KEY]} AS entity, {value} AS item FROM {records.name}"
    return SqlColumn("item", column.type.item or column.type), rows
