"""A source's typed, columnar copy: Parquet files in the store, and the record that finds them again."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from dmgen.cache.store import CacheStore
from dmgen.plan.types import Ambiguity


class ClusterRows(Protocol):
    """Rows that stay where they lie, for a cluster to read."""

    row_count: int
    # Tells apart the places of tables that have one fingerprint.
    location: str

    def open(self) -> Any:
        """The rows as the cluster sees them."""

    def is_unchanged(self) -> bool:
        """Whether what the cluster has read is still what the table's fingerprint stands for."""


class ParsedTable(NamedTuple):
    schema: pa.Schema
    parts: tuple[Path, ...]
    ambiguities: Mapping[str, Ambiguity] = {}
    notes: tuple[str, ...] = ()
    # In the place of `parts`.
    cluster_rows: ClusterRows | None = None
    # The columns that exist only because some rows have them, as a JSON key does. A row rule hides them with the rows.
    sparse_columns: tuple[str, ...] = ()


def write_part(table: pa.Table, store: CacheStore, uncoded: tuple[str, ...] = ()) -> Path:
    """Text is coded by dictionary, except in the `uncoded` columns."""
    import pyarrow.parquet as pq

    coded = [each.name for each in table.schema if each.type == pa.string() or pa.types.is_dictionary(each.type)]
    # Queries skip row groups by dates and numbers. Bounds of text cost more to write than they save.
    bounded = [name for name in table.column_names if name not in coded]
    return store.add_file(
        lambda path: pq.write_table(
            table,
            path,
            compression="none",
            use_dictionary=[name for name in coded if name not in uncoded],
            dictionary_pagesize_limit=4 << 20,
            write_statistics=bounded,
            write_batch_size=1 << 14,
            store_schema=False,
            store_decimal_as_integer=True,
        )
    )


def write_empty_part(schema: pa.Schema, store: CacheStore) -> Path:
    return write_part(pa.Table.from_batches([], schema), store)


def cache_table(key: str, parsed: ParsedTable, store: CacheStore) -> None:
    record = [parsed.schema.serialize().hex().decode(), [part.name for part in parsed.parts], parsed.ambiguities]
    store.put(f"parsed {key}", json.dumps([*record, parsed.notes, parsed.sparse_columns]).encode())


def load_cached_table(key: str, store: CacheStore) -> ParsedTable | None:
    if not (record := store.get(f"parsed {key}")):
        return None
    schema, names, doubts, notes, sparse = json.loads(record)
    parts = tuple(part for name in names if (part := store.file(name)))
    if len(parts) < len(names):
        return None
    doubted = {name: Ambiguity(*doubt) for name, doubt in doubts.items()}
    columns = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(schema)))
    return ParsedTable(columns, parts, doubted, tuple(notes), sparse_columns=tuple(sparse))
