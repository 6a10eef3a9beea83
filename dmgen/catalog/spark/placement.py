"""Text files that the executors read with dmgen's own readers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from dmgen.cache.digests import digest
from dmgen.cache.store import CacheStore
from dmgen.catalog.source import SourceContext, SourceRows
from dmgen.catalog.spark.cluster import Cluster, get_cluster
from dmgen.catalog.spark.executors import CachedPasses, map_on_executors
from dmgen.catalog.spark.frames import SparkFrame, spark_type
from dmgen.catalog.spark.parquet import first_incompatible_file, place_parquet
from dmgen.formats.columnar import can_read_in_place, read_footer
from dmgen.formats.distributed.readers import distribute_access_log, distribute_csv_or_json
from dmgen.formats.distributed.remote_file import as_remote_input
from dmgen.formats.distributed.results import DistributedTable
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import FileChangedError, InputFile, Progress, ReadRequest


def place_text(
    inputs: list[InputFile], request: ReadRequest, passes: CachedPasses, cluster: Callable[[], Cluster]
) -> ParsedTable:
    # Only what an executor can be sent. It keeps nothing, so the store is never opened.
    plain = replace(request, store=CacheStore(request.store.directory, 0), progress=Progress(None, ""))
    files = [*map(as_remote_input, inputs)]
    spread = (distribute_access_log if request.settings.format == "access-log" else distribute_csv_or_json)(
        files, plain, passes
    )
    return spread.parsed._replace(cluster_rows=TextRows(request.table_id, spread, files, cluster))


class TextRows:
    def __init__(
        self, table_id: str, spread: DistributedTable, files: list[InputFile], cluster: Callable[[], Cluster]
    ) -> None:
        self.row_count = sum(spread.row_counts)
        self.location = digest([file.path for file in files])
        self._table_id = table_id
        self._spread = spread
        self._cluster = cluster

    def is_unchanged(self) -> bool:
        # The executors check the bytes as they read them.
        return True

    def open(self) -> SparkFrame:
        """The executors keep the typed columns, and read a piece again if they lose it."""
        parsed, counts, read = self._spread
        firsts = [0, *accumulate(counts)]
        held = {
            place: _spark_compatible_type(type_) for place, type_ in enumerate(parsed.schema.types) if spark_type(type_)
        }

        def numbered(piece: int) -> Iterator[pa.RecordBatch]:
            first = firsts[piece]
            for batch in read(piece):
                columns = {f"s{place}": batch.column(place).cast(type_) for place, type_ in held.items()}
                yield pa.record_batch({**columns, "place": np.arange(first, first := first + len(batch))})
            if first != firsts[piece + 1]:
                raise FileChangedError

        schema = ", ".join([*(f"s{place} {spark_type(parsed.schema.types[place])}" for place in held), "place BIGINT"])
        cluster = self._cluster()
        rows = cluster.persist(self._table_id, map_on_executors(cluster, self._table_id, numbered, len(counts), schema))
        return SparkFrame(rows, parsed.schema.types, ("place",))


def _spark_compatible_type(stored: pa.DataType) -> pa.DataType:
    """The Arrow form of a column's Spark type."""
    if pa.types.is_list(stored):
        return pa.list_(_spark_compatible_type(stored.value_type))
    if pa.types.is_struct(stored):
        return pa.struct([(field.name, _spark_compatible_type(field.type)) for field in stored])
    if pa.types.is_timestamp(stored) and stored.unit != "ns":
        return pa.timestamp("us", stored.tz and "UTC")
    if pa.types.is_decimal(stored):
        return pa.decimal128(stored.precision, stored.scale)
    return pa.int32() if pa.types.is_null(stored) else pa.int64() if spark_type(stored) == "BIGINT" else stored


# MERGED: Which files of this machine are left for the cluster to read.


TEXT_FORMATS = ("csv", "tsv", "json", "jsonl", "access-log")
# Below this, one machine has read a table before a cluster has begun.
LARGE_BYTES = 32 << 20


def place_on_cluster(
    inputs: list[InputFile], request: ReadRequest, version: str, context: SourceContext
) -> SourceRows | None:
    """None if this machine is to read them. The engine then finds the typed copy, or is sent it."""
    kind = request.settings.format
    if kind not in (*TEXT_FORMATS, "parquet") or sum(source.content.size for source in inputs) < LARGE_BYTES:
        return None
    footers = [read_footer(source) for source in inputs if kind == "parquet"]
    if footers and (
        first_incompatible_file(inputs, footers) or can_read_in_place(inputs, [schema for schema, _ in footers])
    ):
        return None
    cluster = partial(get_cluster, context.settings, context.store)
    if (files := cluster().find_shared_files([source.path for source in inputs])) is None:
        return None
    if footers:
        return SourceRows(place_parquet(inputs, footers, files, cluster), version, is_fresh=False)
    passes = CachedPasses(cluster, request.table_id, version, context.store)
    return SourceRows(place_text(inputs, request, passes, cluster), version, is_fresh=passes.have_run)
