"""Changing what sources hold, and every table that follows from that, all at once or not at all."""

from __future__ import annotations

from collections.abc import Mapping

from dmgen.cache.digests import digest
from dmgen.data.entities import Parts
from dmgen.fetchers.insert.holding import Holding, read_holding, write_holding
from dmgen.fetchers.insert.tables import entity_tables
from dmgen.fetchers.workspace import Workspace
from dmgen.settings.fetching import Fetching

# What a source held, and what it is to hold.
Change = tuple[Holding | None, Holding | None]


def version(parts: Parts) -> str:
    """It changes with anything that the service has in the store."""
    return digest(parts.states(), parts.fingerprints("records"), parts.fingerprints("keywords"))


def insert(space: Workspace, parts: Parts, fetching: Fetching, changes: Mapping[str, Change]) -> bool:
    """Whether any table changed."""
    declared = [feed.id for fetcher in fetching.fetchers for feed in fetcher.sources]
    holdings = {}
    for source in dict.fromkeys([*declared, *parts.states()]):
        if holding := changes[source][1] if source in changes else read_holding(parts, source):
            holdings[source] = holding
    tables, before = entity_tables(space, holdings, fetching.categories), parts.fingerprints("table")
    for source, (old, new) in changes.items():
        write_holding(parts, source, new, old)
    for name in before.keys() - tables.keys():
        parts.remove("table", name)
    for name, table in tables.items():
        parts.write("table", name, table)
    return parts.fingerprints("table") != before
