"""Changing what sources hold, and every table that follows from that, all at once or not at all."""

from __future__ import annotations

from collections.abc import Mapping

from dmgen.cache.digests import digest
from dmgen.data.entities import EntityStore
from dmgen.fetchers.insert.holding import StoredSource, read_source, write_source
from dmgen.fetchers.insert.tables import entity_tables
from dmgen.fetchers.workspace import Workspace
from dmgen.settings.fetching import ServiceFetchers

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
