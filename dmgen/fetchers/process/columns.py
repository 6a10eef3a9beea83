"""The structured columns of records, as tags and as links to other entities."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import pyarrow as pa

from dmgen.engines.dialect import string_literal
from dmgen.fetchers.process.records import KEY, as_keys
from dmgen.fetchers.workspace import SqlColumn, SqlView, Workspace, order_by_key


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
