"""Leaves a table's rows on the cluster, instead of parsing them on this machine.

The executors read text files with dmgen's own parsers, and Spark itself reads Parquet and the tables of its catalog.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from dmgen.cache.digests import digest
from dmgen.cache.store import CacheStore
from dmgen.catalog.source import SourceContext, SourceRows
from dmgen.catalog.spark.cluster import Cluster, ClusterFile, get_cluster
from dmgen.catalog.spark.executors import CachedPasses, map_on_executors
from dmgen.catalog.spark.frames import SparkFrame, backquoted, spark_type
from dmgen.catalog.spark.parquet import first_incompatible_file, place_parquet
from dmgen.errors import DmError
from dmgen.formats.columnar import can_read_in_place, needs_decoding, read_footer
from dmgen.formats.distributed.readers import distribute_access_log, distribute_csv_or_json
from dmgen.formats.distributed.remote_file import as_remote_input
from dmgen.formats.distributed.results import DistributedTable, deserialize_schema, serialized_footer
from dmgen.formats.distributed.splitting import raise_first_error
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import FileChangedError, InputFile, ReadRequest

_TEXT_FORMATS = ("csv", "tsv", "json", "jsonl", "access-log")
# Below this size, one machine has read a table before a cluster has begun.
LARGE_BYTES = 32 << 20


def place_on_cluster(
    inputs: list[InputFile], request: ReadRequest, version: str, context: SourceContext
) -> SourceRows | None:
    """Leave large local files to the cluster, if it can see them. Return None if this machine is to parse them."""
    format_ = request.settings.format
    if format_ not in (*_TEXT_FORMATS, "parquet") or sum(file.content.size for file in inputs) < LARGE_BYTES:
        return None
    footers = [read_footer(file) for file in inputs if format_ == "parquet"]
    schemas = [schema for schema, _ in footers]
    if footers and (first_incompatible_file(inputs, footers) or can_read_in_place(inputs, schemas)):
        return None
    if any(map(needs_decoding, schemas)):
        return None
    cluster = partial(get_cluster, context.settings, context.store)
    if (files := cluster().find_shared_files([file.path for file in inputs])) is None:
        return None
    if footers:
        return SourceRows(place_parquet(inputs, footers, files, cluster), version, is_fresh=False)
    return _place_text(inputs, request, version, cluster)


def place_remote_files(
    inputs: list[InputFile], files: list[ClusterFile], request: ReadRequest, version: str, context: SourceContext
) -> SourceRows:
    """Return the table in files that only the cluster can reach."""
    format_, cluster = request.settings.format, partial(get_cluster, context.settings, context.store)
    if format_ in _TEXT_FORMATS:
        return _place_text(inputs, request, version, cluster)
    if format_ != "parquet":
        hint = f"it reads {', '.join(_TEXT_FORMATS)} and parquet"
        raise DmError(f"Spark cannot read {request.table_id}, which is {format_}.", hint=hint)
    results = CachedPasses(cluster, request.table_id, version, context.store)(serialized_footer, inputs)
    footers = [(deserialize_schema(schema), rows) for schema, rows in raise_first_error(results)]
    if any(needs_decoding(schema) for schema, _ in footers):
        cause = f"Spark cannot read {request.table_id}, which has pandas periods, a named range index or intervals."
        raise DmError(cause, hint="write them as ordinary columns, or read the files without Spark")
    if name := first_incompatible_file(inputs, footers):
        raise DmError(f"{name} does not fit the files before it: a column has another type, or no name of its own.")
    return SourceRows(place_parquet(inputs, footers, files, cluster), version, is_fresh=False)


def _place_text(
    inputs: list[InputFile], request: ReadRequest, version: str, cluster: Callable[[], Cluster]
) -> SourceRows:
    passes = CachedPasses(cluster, request.table_id, version, request.store)
    # The request is pickled for the executors. They cache nothing, so this store is never opened.
    portable = replace(request.without_progress(), store=CacheStore(request.store.directory, 0))
    files = [*map(as_remote_input, inputs)]
    distribute = distribute_access_log if request.settings.format == "access-log" else distribute_csv_or_json
    table = distribute(files, portable, passes)
    rows = _TextRows(request.table_id, table, cluster, sum(table.row_counts), digest([file.path for file in files]))
    return SourceRows(table.parsed._replace(cluster_rows=rows), version, is_fresh=passes.have_run)


@dataclass
class _TextRows:
    """The `ClusterRows` of text files."""

    _table_id: str
    _table: DistributedTable
    _cluster: Callable[[], Cluster]
    row_count: int
    location: str

    def is_unchanged(self) -> bool:
        # The executors check the bytes as they read them.
        return True

    def open(self) -> SparkFrame:
        """Parse the files on the executors, which cache the typed columns and parse a split again if they lose it."""
        parsed, counts, read = self._table
        starts = [0, *accumulate(counts)]
        types = parsed.schema.types
        targets = {index: _spark_compatible_type(type_) for index, type_ in enumerate(types) if spark_type(type_)}

        def read_split(split: int) -> Iterator[pa.RecordBatch]:
            start = starts[split]
            for batch in read(split):
                columns = {f"s{index}": batch.column(index).cast(type_) for index, type_ in targets.items()}
                yield pa.record_batch({**columns, "place": np.arange(start, start := start + len(batch))})
            if start != starts[split + 1]:
                raise FileChangedError

        schema = ", ".join([*(f"s{index} {spark_type(types[index])}" for index in targets), "place BIGINT"])
        cluster = self._cluster()
        rows = map_on_executors(cluster, self._table_id, read_split, len(counts), schema)
        return SparkFrame(cluster.persist(self._table_id, rows), types, ("place",))


def _spark_compatible_type(type_: pa.DataType) -> pa.DataType:
    """Return the Arrow type that corresponds to a column's Spark type."""
    if pa.types.is_list(type_):
        return pa.list_(_spark_compatible_type(type_.value_type))
    if pa.types.is_struct(type_):
        return pa.struct([(field.name, _spark_compatible_type(field.type)) for field in type_])
    if pa.types.is_timestamp(type_) and type_.unit != "ns":
        return pa.timestamp("us", type_.tz and "UTC")
    if pa.types.is_decimal(type_):
        return pa.decimal128(type_.precision, type_.scale)
    return pa.int32() if pa.types.is_null(type_) else pa.int64() if spark_type(type_) == "BIGINT" else type_


def catalog_table(name: str, schema: bytes, row_count: int, cluster: Callable[[], Cluster]) -> ParsedTable:
    """Return a table of Spark's catalog, given its serialized Arrow schema."""
    rows = _CatalogRows(name, deserialize_schema(schema), row_count, cluster)
    return ParsedTable(rows.schema, (), cluster_rows=rows)


@dataclass
class _CatalogRows:
    """The `ClusterRows` of a table in Spark's catalog."""

    name: str
    schema: pa.Schema
    row_count: int
    cluster: Callable[[], Cluster]
    location: str = ""

    def is_unchanged(self) -> bool:
        return True

    def open(self) -> SparkFrame:
        columns = [
            # Spark's intervals become microseconds, as a file's durations do.
            f"CAST(CAST({backquoted(field.name)} AS INTERVAL SECOND) AS DECIMAL(19, 6)) * 1000000 AS s{index}"
            if pa.types.is_duration(field.type)
            else f"{backquoted(field.name)} AS s{index}"
            for index, field in enumerate(self.schema)
        ]
        return SparkFrame(self.cluster().spark.table(self.name).selectExpr(*columns), self.schema.types, ())
