"""Writes the tables that programs read. They are rebuilt from the stored sources, so no tag outlives its record."""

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

# Columns with long runs of one value are dictionary-encoded, which halves the time to store them.
_DICTIONARY = pa.dictionary(pa.int32(), pa.string())
_TAG_TYPES = {"category": _DICTIONARY, "group": _DICTIONARY, "score": pa.float64(), "source": _DICTIONARY}
_TAG_SCHEMA = pa.schema({name: _TAG_TYPES.get(name, pa.string()) for name in TAG_COLUMNS})
# A source's stored data before and after a change.
SourceChange = tuple[StoredSource | None, StoredSource | None]


class _Links(NamedTuple):
    category: str
    other_category: str
    ends: pa.Table


def store_version(store: EntityStore) -> str:
    """Return a digest that changes with any of the service's stored data."""
    return digest(store.states(), store.fingerprints("records"), store.fingerprints("keywords"))


def apply_changes(
    db: Workspace, store: EntityStore, service: ServiceFetchers, changes: Mapping[str, SourceChange]
) -> bool:
    """Store the changed sources and rebuild the tables, in the caller's transaction. Return whether any changed."""
    declared = [source.id for fetcher in service.fetchers for source in fetcher.sources]
    sources = {}
    for source in dict.fromkeys([*declared, *store.states()]):
        if stored := changes[source][1] if source in changes else read_source(store, source):
            sources[source] = stored
    tables, before = _entity_tables(db, sources, service.categories), store.fingerprints("table")
    for source, (old, new) in changes.items():
        write_source(store, source, new, old)
    for name in before.keys() - tables.keys():
        store.remove("table", name)
    for name, table in tables.items():
        store.write("table", name, table)
    return store.fingerprints("table") != before


def _entity_tables(
    db: Workspace, sources: Mapping[str, StoredSource], categories: Mapping[str, Category]
) -> dict[str, pa.Table]:
    """Build all tables. Where sources disagree on a cell, the earlier one wins, and the tags table keeps both."""
    records: dict[str, list[SqlView]] = defaultdict(list)
    # By category: the known tags that are not columns of a record.
    extra_tags: dict[str, list[pa.Table]] = defaultdict(list)
    tags, links = [], []
    for source, (state, source_records, keywords) in sources.items():
        for category in (state.category, *(category for category, _ in state.links.values())):
            records.setdefault(category, [])
        if source_records is None:
            continue
        view = db.view(source_records)
        free_text = {found for name in state.text for found in matching_names(name, view.columns)[:1]} - {KEY}
        structured = {name: column for name, column in view.columns.items() if name not in free_text}
        records[state.category].append(SqlView(view.name, structured))
        columns = {name: column for name, column in structured.items() if name != KEY}
        tags += [_tag_rows(each, state.category, source) for each in column_tags(db, view, columns)]
        if keywords is not None:
            tags.append(_tag_rows(_where(keywords, "group", "known", "tentative"), state.category, source))
            extra_tags[state.category].append(_where(tags[-1], "group", "known"))
        for name, (category, tag) in state.links.items():
            for found in matching_names(name, view.columns)[:1]:
                links.append(_Links(state.category, category, ends := link_ends(db, view, view.columns[found])))
                tags.append(_tag_rows(ends.rename_columns(["content", "entity"]), category, source, tag=tag))
                extra_tags[category].append(tags[-1])
    for category, routed in _routed_tags(sources, links, categories):
        tags.append(routed)
        extra_tags[category].append(routed)
    tables = {name: _category_table(db, views, _concat_tags(extra_tags[name])) for name, views in records.items()}
    return {**tables, TAGS_TABLE: _concat_tags(tags)} if sources else {}


def _category_table(db: Workspace, records: list[SqlView], extra_tags: pa.Table) -> pa.Table:
    """Return a row for each entity, with its key and a column for each known tag.

    `extra_tags` come from keywords and links. They fill the cells that the records leave empty.
    """
    views = [*records, *([_pivot_tags(db, extra_tags)] if len(extra_tags) or not records else [])]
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
        columns[name] = f"coalesce({', '.join(db.cast(each, type_) for each in given)})"
    # The records of a single source are sorted already.
    return db.select(columns, rest if records and len(views) == 1 else f"{rest} {order_by_key(key)}")


def _pivot_tags(db: Workspace, extra_tags: pa.Table) -> SqlView:
    """Turn tag rows into a column for each tag. A cell joins the tag's distinct contents with commas."""
    tags = db.view(extra_tags.select(["entity", "tag", "content"]).append_column("row", pa.arange(0, len(extra_tags))))
    distinct = f"SELECT c0 AS entity, c1 AS tag, c2 AS content, min(c3) AS first_row FROM {tags.name} GROUP BY ALL"
    joined = "string_agg(nullif(content, ''), ', ' ORDER BY first_row)"
    cells = f"SELECT entity, tag, coalesce({joined}, '') AS content FROM ({distinct}) GROUP BY ALL"
    names = sorted(set(extra_tags["tag"].unique().to_pylist()) - {KEY})
    columns = {name: f"any_value(content) FILTER (tag = {string_literal(name)})" for name in names}
    return db.view(db.select({KEY: "entity", **columns}, f"FROM ({cells}) GROUP BY entity"))


def _routed_tags(
    sources: Mapping[str, StoredSource], links: list[_Links], categories: Mapping[str, Category]
) -> Iterator[tuple[str, pa.Table]]:
    """Yield each category with the tags that its entities gain from keywords in other entities' text."""
    mentions = {name: _where(each.keywords, "group", "routed") for name, each in sources.items() if each.keywords}
    if not any(map(len, mentions.values())):
        return
    pairs = [
        ((each.category, start), (each.other_category, end))
        for each in links
        for start, end in zip(*(column.to_pylist() for column in each.ends.columns), strict=True)
    ]
    keys = ((each.state.category, each.records[KEY].to_pylist()) for each in sources.values() if each.records)
    entities = [(category, key) for category, listed in keys for key in listed]
    router = KeywordRouter(categories, pairs, {*entities, *(end for _, end in pairs)})
    for source, table in mentions.items():
        # By category: each entity, tag and content, with the first row that has them.
        found: dict[str, dict[tuple[str, str, str], int]] = defaultdict(dict)
        for position, row in enumerate(table.to_pylist()):
            mention = KeywordMention((sources[source].state.category, row["entity"]), row["tag"], row["sentence"])
            for category, key in router.targets(mention):
                found[category].setdefault((key, row["tag"], row["content"]), position)
        for category, rows in found.items():
            taken = table.take(from_numpy(np.array(list(rows.values())))).select(["tag", "content", "score"])
            taken = taken.append_column("entity", string_array([key for key, _, _ in rows]))
            yield category, _tag_rows(taken, category, source)


def _tag_rows(table: pa.Table, category: str, source: str, tag: str | None = None) -> pa.Table:
    """Complete a table with constants for the columns of the tags table that it lacks."""
    constants = {"category": category, "group": "known", "tag": tag or "", "source": source}
    zeros = from_numpy(np.zeros(len(table), np.int32))
    given = {name: pa.DictionaryArray.from_arrays(zeros, string_array([value])) for name, value in constants.items()}
    given |= {"score": pa.nulls(len(table)), **dict(zip(table.column_names, table.columns, strict=True))}
    columns = [given[field.name].cast(field.type) for field in _TAG_SCHEMA]
    return pa.Table.from_arrays(columns, schema=_TAG_SCHEMA)


def _where(table: pa.Table, column: str, *values: str) -> pa.Table:
    return table.filter(pc.is_in(table[column], string_array(values)))


def _concat_tags(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables) if tables else pa.Table.from_batches([], _TAG_SCHEMA)
