"""Finds the tables of a database file or a dump that show the same rows, so that none gets around another's rules."""

from __future__ import annotations

import json

from dmgen.cache.digests import digest
from dmgen.catalog.databases.duckdb_tables import DuckDbFile
from dmgen.catalog.databases.file_contents import sqlite_contents
from dmgen.catalog.sources.files import FileSource
from dmgen.formats.version import readers_version


def tables_sharing_rows(source: FileSource) -> list[str]:
    """Return each name of a table in a file, of the tables that it reads as a view, and of its partitions or parent."""
    name = source.settings.table or ""
    if isinstance(source, DuckDbFile):
        return list(source.contents().names_of_tables_read(name))
    if source.read_settings().format == "sqlite":
        return list(sqlite_contents(source.inputs()[0]).names_of_tables_read(name))
    return [name, *_relatives_in_dump(source)] if source.read_settings().format == "sql" else [name]


def _relatives_in_dump(source: FileSource) -> list[str]:
    """Return the ancestors and the descendants of a table in a dump, such as its partitions."""
    settings, file, store = source.read_settings(), source.inputs()[0], source.context.store
    key = digest("dump families", readers_version(), file.content.fingerprint, settings.encoding)
    if not (record := store.get(key)):
        from dmgen.formats.sql_dumps.definitions import dump_families  # noqa: PLC0415 (an unchanged build parses none)

        record = json.dumps(dump_families(file, source.read_request(settings, file.content.size))).encode()
        store.put(key, record)
    families: dict[str, list[str]] = json.loads(record)
    ancestors = [name for name, family in families.items() if settings.table in family]
    return ancestors + families.get(settings.table or "", [])
