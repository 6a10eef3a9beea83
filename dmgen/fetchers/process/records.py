"""Gives staged records their entity keys, and turns their structured columns into tags and links."""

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
    for name, location in fetcher.required_columns()[: 1 if only_key else None]:
        if not matching_names(name, records.column_names):
            hint = suggest(name, records.column_names, "columns")
            raise location.error(f"The records have no column `{name}`.", hint)


def key_records(
    db: Workspace, records: pa.Table, fetcher: FetcherDefinition, only: Sequence[str] | None, warnings: list[str]
) -> pa.Table:
    """Add the key as a first string column, and sort by it. Of two records with one key, the later one is kept."""
    view, column = db.view(records), matching_names(fetcher.settings.key, records.column_names)[0]
    if view.columns[column].type.kind in ("list", "row"):
        raise fetcher.location.at("key").error(f"The key `{column}` must hold single values, not lists or objects.")
    others = {name: each for name, each in view.columns.items() if not name == column == KEY}
    # Durations are stored as strings, because Parquet cannot keep months and days apart.
    values = [each.text if "duration" in repr(each.type) else each.sql for each in others.values()]
    columns = dict(zip(unique_column_names([KEY, *others]), [view.columns[column].text, *values], strict=True))
    table = db.select(columns, f"FROM {view.name}")
    table = table.set_column(0, KEY, as_keys(table[KEY]))
    if keyless := table[KEY].null_count:
        if keyless == len(table):
            raise fetcher.location.at("key").error(f"The key `{column}` is empty in every record.")
        warnings.append(f"left out {pluralize(keyless, 'record')} with no `{column}`")
    if only is not None:
        table = table.filter(pc.is_in(table[KEY], string_array(list(only))))
    keys = db.view(pa.Table.from_arrays([table[KEY], pa.arange(0, len(table))], names=[KEY, "row"]))
    rest = f"FROM {keys.name} WHERE {keys[KEY]} IS NOT NULL GROUP BY {keys[KEY]} {order_by_key(keys[KEY])}"
    latest = table.take(db.select({"row": f"max({keys['row']})"}, rest)["row"])
    if duplicates := len(table) - table[KEY].null_count - len(latest):
        warnings.append(f"{pluralize(duplicates, 'record')} replaced by a later one with the same `{column}`")
    return latest


def keys_of(db: Workspace, records: pa.Table, fetcher: FetcherDefinition) -> list[str | None]:
    """Return the key that `key_records` gives each of these records."""
    view, column = db.view(records), matching_names(fetcher.settings.key, records.column_names)[0]
    return list(as_keys(db.select({KEY: view.columns[column].text}, f"FROM {view.name}")[KEY]).to_pylist())


def as_keys(strings: pa.ChunkedArray) -> pa.ChunkedArray:
    """Normalize strings to keys: trim the space around them, and make blank ones null."""
    trimmed = pc.utf8_trim_whitespace(strings.cast(pa.string()))
    return pc.if_else(pc.equal(trimmed, string_scalar("")), string_scalar(None), trimmed)


def column_tags(db: Workspace, records: SqlView, columns: Mapping[str, SqlColumn]) -> Iterator[pa.Table]:
    """Yield `entity`, `tag` and `content` for each value that is not null. Each item of a list is a separate tag."""
    single = {name: column for name, column in columns.items() if not column.type.item}
    if single:
        names, contents = ", ".join(map(string_literal, single)), ", ".join(each.text for each in single.values())
        rows = f"SELECT {records[KEY]} AS entity, unnest([{names}]) AS tag, unnest([{contents}]) AS content"
        rest = f"FROM ({rows} FROM {records.name}) WHERE content IS NOT NULL"
        yield db.select({name: name for name in ("entity", "tag", "content")}, rest)
    for name, column in columns.items():
        if column.type.item:
            item, rows = _items(records, column)
            rest = f"FROM ({rows}) WHERE item IS NOT NULL"
            yield db.select({"entity": "entity", "tag": string_literal(name), "content": item.text}, rest)


def link_ends(db: Workspace, records: SqlView, column: SqlColumn) -> pa.Table:
    """Return each `entity` with the key of each `other` entity that this column refers to."""
    item, rows = _items(records, column)
    distinct = f"GROUP BY entity, item {order_by_key('entity')}, item" if column.type.item else ""
    ends = db.select({"entity": "entity", "other": item.text}, f"FROM ({rows}) {distinct}")
    return ends.set_column(1, "other", as_keys(ends["other"])).drop_null()


def _items(records: SqlView, column: SqlColumn) -> tuple[SqlColumn, str]:
    """Return a column `item` and the query that has it, with a row for each value or list item of the given column."""
    value = f"unnest({column.sql})" if column.type.item else column.sql
    rows = f"SELECT {records[KEY]} AS entity, {value} AS item FROM {records.name}"
    return SqlColumn("item", column.type.item or column.type), rows
