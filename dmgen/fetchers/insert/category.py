"""A category's table: a row for each entity, with its key and a column for each known tag."""

from __future__ import annotations

import pyarrow as pa

from dmgen.engines.dialect import string_literal
from dmgen.fetchers.process.records import KEY
from dmgen.fetchers.workspace import SqlColumn, SqlView, Workspace, order_by_key, shared_type
from dmgen.plan.types import NULL, TEXT


def category_table(space: Workspace, records: list[SqlView], gained: pa.Table) -> pa.Table:
    """`gained` are its tags from keywords and links. They are joined, and fill what the records leave empty."""
    views = [*records, *([_pivot_tags(space, gained)] if len(gained) or not records else [])]
    key, rest = views[0][KEY], f"FROM {views[0].name}"
    for view in views[1:]:
        rest += f" FULL JOIN {view.name} ON {view[KEY]} = {key}"
        key = f"coalesce({key}, {view[KEY]})"
    columns = {KEY: key}
    for name in [name for name in dict.fromkeys(name for view in views for name in view.columns) if name != KEY]:
        given: list[SqlColumn] = [view.columns[name] for view in records if name in view.columns]
        if shared_type(given) in (NULL, TEXT):
            given = [view.columns[name] for view in views if name in view.columns]
        type_ = shared_type(given)
        columns[name] = f"coalesce({', '.join(space.cast(each, type_) for each in given)})"
    # A source's records are in order already.
    return space.select(columns, rest if records and len(views) == 1 else f"{rest} {order_by_key(key)}")


def _pivot_tags(space: Workspace, gained: pa.Table) -> SqlView:
    tags = space.view(gained.select(["entity", "tag", "content"]).append_column("row", pa.arange(0, len(gained))))
    distinct = f"SELECT c0 AS entity, c1 AS tag, c2 AS content, min(c3) AS place FROM {tags.name} GROUP BY ALL"
    joined = "string_agg(nullif(content, ''), ', ' ORDER BY place)"
    cells = f"SELECT entity, tag, coalesce({joined}, '') AS content FROM ({distinct}) GROUP BY ALL"
    names = sorted(set(gained["tag"].unique().to_pylist()) - {KEY})
    columns = {name: f"any_value(content) FILTER (tag = {string_literal(name)})" for name in names}
    return space.view(space.select({KEY: "entity", **columns}, f"FROM ({cells}) GROUP BY entity"))
