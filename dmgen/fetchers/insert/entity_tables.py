"""The tables that programs read, made anew from what every source holds, so no tag outlives its record."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.cache.digests import digest
from dmgen.catalog.sources.entities import TAG_COLUMNS
from dmgen.engines.sql.dialect import string_literal
from dmgen.fetchers.insert.routing import KeywordMention, KeywordRouter
from dmgen.fetchers.insert.stored_source import StoredSource, read_source, write_source
from dmgen.fetchers.process.records import KEY, column_tags, link_ends
from dmgen.fetchers.workspace import SqlColumn, SqlView, Workspace, order_by_key, shared_type
from dmgen.formats.arrays import from_numpy, string_array
from dmgen.plan.types import NULL, TEXT, matching_names
from dmgen.settings.fetchers import TAGS_TABLE, Category, ServiceFetchers
from dmgen.state.entities import EntityStore

# MERGED: A category's table: a row for each entity, with its key and a column for each known tag.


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


# Columns that are the same in long runs are coded, which halves the time to store them.
_DICTIONARY = pa.dictionary(pa.int32(), pa.string())
_TAG_TYPES = {"category": _DICTIONARY, "group": _DICTIONARY, "score": pa.float64(), "source": _DICTIONARY}
_TAG_SCHEMA = pa.schema({name: _TAG_TYPES.get(name, pa.string()) for name in TAG_COLUMNS})


class _Links(NamedTuple):
    category: str
    other_category: str
    ends: pa.Table


def entity_tables(
    space: Workspace, holdings: Mapping[str, StoredSource], categories: Mapping[str, Category]
) -> dict[str, pa.Table]:
    """Where sources disagree on a column, the earlier of `holdings` fills the cell. The tags keep both."""
    records: dict[str, list[SqlView]] = defaultdict(list)
    # The known tags that are no column of a record, by category.
    gained: dict[str, list[pa.Table]] = defaultdict(list)
    tags, links = [], []
    for source, (state, held, keywords) in holdings.items():
        for category in (state.category, *(category for category, _ in state.links.values())):
            records.setdefault(category, [])
        if held is None:
            continue
        view = space.view(held)
        prose = {found for name in state.text for found in matching_names(name, view.columns)[:1]} - {KEY}
        records[state.category].append(
            SqlView(view.name, {n: each for n, each in view.columns.items() if n not in prose})
        )
        columns = {name: each for name, each in view.columns.items() if name not in (KEY, *prose)}
        tags += [_tag_rows(each, state.category, source) for each in column_tags(space, view, columns)]
        if keywords is not None:
            tags.append(_tag_rows(_where(keywords, "group", "known", "tentative"), state.category, source))
            gained[state.category].append(_where(tags[-1], "group", "known"))
        for name, (category, tag) in state.links.items():
            for found in matching_names(name, view.columns)[:1]:
                links.append(_Links(state.category, category, ends := link_ends(space, view, view.columns[found])))
                tags.append(_tag_rows(ends.rename_columns(["content", "entity"]), category, source, tag=tag))
                gained[category].append(tags[-1])
    for category, routed in _routed_tags(holdings, links, categories):
        tags.append(routed)
        gained[category].append(routed)
    tables = {name: category_table(space, views, _concat_tags(gained[name])) for name, views in records.items()}
    return {**tables, TAGS_TABLE: _concat_tags(tags)} if holdings else {}


def _routed_tags(
    holdings: Mapping[str, StoredSource], links: list[_Links], categories: Mapping[str, Category]
) -> Iterator[tuple[str, pa.Table]]:
    passages = {
        name: _where(each.keywords, "group", "routed") for name, each in holdings.items() if each.keywords is not None
    }
    if not any(map(len, passages.values())):
        return
    pairs = [
        ((each.category, start), (each.other_category, end))
        for each in links
        for start, end in zip(*(column.to_pylist() for column in each.ends.columns), strict=True)
    ]
    own = [
        (each.state.category, key)
        for each in holdings.values()
        if each.records
        for key in each.records[KEY].to_pylist()
    ]
    router = KeywordRouter(categories, pairs, {*own, *(end for _, end in pairs)})
    for source, table in passages.items():
        # By category: each entity, tag and content, with the first row that gives it.
        found: dict[str, dict[tuple[str, str, str], int]] = defaultdict(dict)
        for place, row in enumerate(table.to_pylist()):
            passage = KeywordMention((holdings[source].state.category, row["entity"]), row["tag"], row["sentence"])
            for category, key in router.targets(passage):
                found[category].setdefault((key, row["tag"], row["content"]), place)
        for category, rows in found.items():
            taken = table.take(from_numpy(np.array(list(rows.values())))).select(["tag", "content", "score"])
            yield (
                category,
                _tag_rows(taken.append_column("entity", string_array([key for key, _, _ in rows])), category, source),
            )


def _tag_rows(table: pa.Table, category: str, source: str, tag: str | None = None) -> pa.Table:
    """With all the columns of the table of tags."""
    same = {"category": category, "group": "known", "tag": tag or "", "source": source}
    zeros = from_numpy(np.zeros(len(table), np.int32))
    given = {name: pa.DictionaryArray.from_arrays(zeros, string_array([value])) for name, value in same.items()}
    given |= {"score": pa.nulls(len(table)), **dict(zip(table.column_names, table.columns, strict=True))}
    columns = [given[field.name].cast(field.type) for field in _TAG_SCHEMA]
    return pa.Table.from_arrays(columns, schema=_TAG_SCHEMA)


def _where(table: pa.Table, column: str, *values: str) -> pa.Table:
    return table.filter(pc.is_in(table[column], string_array(values)))


def _concat_tags(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables) if tables else pa.Table.from_batches([], _TAG_SCHEMA)


# MERGED: Changing what sources hold, and every table that follows from that, all at once or not at all.


# What a source held, and what it is to hold.
SourceChange = tuple[StoredSource | None, StoredSource | None]


def store_version(parts: EntityStore) -> str:
    """It changes with anything that the service has in the store."""
    return digest(parts.states(), parts.fingerprints("records"), parts.fingerprints("keywords"))


def apply_changes(
    space: Workspace, parts: EntityStore, fetching: ServiceFetchers, changes: Mapping[str, SourceChange]
) -> bool:
    """Whether any table changed."""
    declared = [feed.id for fetcher in fetching.fetchers for feed in fetcher.sources]
    holdings = {}
    for source in dict.fromkeys([*declared, *parts.states()]):
        if holding := changes[source][1] if source in changes else read_source(parts, source):
            holdings[source] = holding
    tables, before = entity_tables(space, holdings, fetching.categories), parts.fingerprints("table")
    for source, (old, new) in changes.items():
        write_source(parts, source, new, old)
    for name in before.keys() - tables.keys():
        parts.remove("table", name)
    for name, table in tables.items():
        parts.write("table", name, table)
    return parts.fingerprints("table") != before
