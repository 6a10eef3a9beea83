"""The result of every reader: a typed table that is stored as Parquet files, and how it is cached."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from dmgen.cache.digests import digest
from dmgen.cache.store import CacheStore
from dmgen.plan.types import Ambiguity


class ClusterRows(Protocol):
    """Rows that stay in their source, which a cluster reads directly."""

    row_count: int
    # Distinguishes tables that have the same fingerprint but are stored in different places.
    location: str

    def open(self) -> Any:
        """Return the rows as the cluster's own kind of table."""

    def is_unchanged(self) -> bool:
        """Return whether the data that the cluster has read still matches the table's fingerprint."""


class ParsedTable(NamedTuple):
    """A source table after parsing: its schema, the Parquet files (`parts`) with its rows, and notes for the user."""

    schema: pa.Schema
    parts: tuple[Path, ...]
    ambiguities: Mapping[str, Ambiguity] = {}
    notes: tuple[str, ...] = ()
    # Set instead of `parts` when a cluster reads the source directly.
    cluster_rows: ClusterRows | None = None
    # Columns that exist only because some rows have them, such as JSON keys. A row rule hides them with those rows.
    sparse_columns: tuple[str, ...] = ()

    def content_digest(self) -> str:
        """Return a digest of a table whose parts are in the cache, where each is named after its content."""
        return digest([part.name for part in self.parts], str(self.schema), self.ambiguities, self.notes)


def write_part(table: pa.Table, store: CacheStore, plain_columns: tuple[str, ...] = ()) -> Path:
    """Write a table to the cache as a Parquet file. Strings are dictionary-encoded, except in `plain_columns`."""
    import pyarrow.parquet as pq  # noqa: PLC0415 (a build whose tables are all cached writes no Parquet)

    strings = [each.name for each in table.schema if each.type == pa.string() or pa.types.is_dictionary(each.type)]
    # Queries skip row groups by dates and numbers. Statistics of strings cost more to write than they save.
    with_statistics = [name for name in table.column_names if name not in strings]
    return store.add_file(
        lambda path: pq.write_table(
            table,
            path,
            compression="none",
            use_dictionary=[name for name in strings if name not in plain_columns],
            dictionary_pagesize_limit=4 << 20,
            write_statistics=with_statistics,
            write_batch_size=1 << 14,
            store_schema=False,
            store_decimal_as_integer=True,
        )
    )


def write_empty_part(schema: pa.Schema, store: CacheStore) -> Path:
    return write_part(pa.Table.from_batches([], schema), store)


def schema_to_hex(schema: pa.Schema) -> str:
    """Serialize a schema for a JSON record."""
    return str(schema.serialize().hex().decode())


def schema_from_hex(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(text)))


def cache_table(key: str, parsed: ParsedTable, store: CacheStore) -> None:
    """Record a table whose parts are already in the cache, so that `load_cached_table` finds it."""
    record = [schema_to_hex(parsed.schema), [part.name for part in parsed.parts], parsed.ambiguities]
    store.put(f"parsed {key}", json.dumps([*record, parsed.notes, parsed.sparse_columns]).encode())


def load_cached_table(key: str, store: CacheStore) -> ParsedTable | None:
    """Return the table that was cached under this key, or None if it or any of its parts is gone."""
    if not (record := store.get(f"parsed {key}")):
        return None
    schema, names, ambiguities, notes, sparse = json.loads(record)
    parts = tuple(part for name in names if (part := store.file(name)))
    if len(parts) < len(names):
        return None
    by_column = {name: Ambiguity(*ambiguity) for name, ambiguity in ambiguities.items()}
    return ParsedTable(schema_from_hex(schema), parts, by_column, tuple(notes), sparse_columns=tuple(sparse))
