"""The tables of a query as views in the session: read where they lie if they are large, and else sent."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

from dmgen.cache.digests import digest
from dmgen.catalog.spark.cluster import Cluster
from dmgen.catalog.spark.frames import SparkFrame, backquoted, is_list, spark_type
from dmgen.catalog.spark.parquet import parquet_frame
from dmgen.catalog.table import LoadedTable
from dmgen.engines.spark.dialect import SparkDialect, duration_struct, named_struct
from dmgen.engines.spark.duckdb_udfs import DuckDbUdfs
from dmgen.engines.spark.rewrites import ordering_type
from dmgen.engines.spark.scalars import ordered_as
from dmgen.engines.spark.value_conversion import columns_to_spark
from dmgen.engines.sql.column_types import convert_column
from dmgen.engines.sql.compiler import ScanSql
from dmgen.engines.sql.query_builder import OrderKey
from dmgen.errors import DmError
from dmgen.plan.nodes import Scan
from dmgen.plan.types import INT

# MERGED: The columns that Spark reads, as the language's types. They are the types that `engines.column_types` gives.


_MICROSECONDS_PER = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "DIV 1000"}


class _NeedsDuckDb(Exception):
    """Spark would not give the value that DuckDB gives."""


def _column_sql(sql: str, name: str, stored: pa.DataType, dialect: SparkDialect, borrowing: DuckDbUdfs) -> str:
    theirs, type_ = convert_column("a0", stored, borrowing.duckdb_dialect)
    if types.is_null(stored):
        return "NULL"
    if spark_type(stored):
        try:
            return _native_column_sql(sql, stored, dialect, 0)
        except _NeedsDuckDb:
            if "[ns" not in str(stored) and "duration" not in str(stored):
                return borrowing.call(theirs, type_, [sql])
    # Only a query that needs the column meets this.
    fault = DmError(f"Spark cannot read the column `{name}`, which is stored as {stored}.", hint="`Drop` it")
    return f"CAST({dialect.raise_error(fault)} AS {dialect.type(type_)})"


def _native_column_sql(sql: str, stored: pa.DataType, dialect: SparkDialect, depth: int) -> str:
    if types.is_null(stored):
        return "CAST(NULL AS BOOLEAN)"
    if types.is_float32(stored) or spark_type(stored) == "BINARY":
        raise _NeedsDuckDb
    if types.is_float64(stored):
        return f"nanvl({sql}, NULL)"
    if types.is_timestamp(stored):
        if stored.unit == "ns":
            count = f"({sql} DIV 1000 + {sql} % 1000 DIV 500)"
            if stored.tz or dialect.zone == "UTC":
                return f"timestamp_micros({count})"
            sql = f"timestampadd(MICROSECOND, {count}, TIMESTAMP_NTZ '1970-01-01')"
        return sql if stored.tz else dialect.from_local_time(sql)
    if types.is_duration(stored):
        return duration_struct(f"({sql} {_MICROSECONDS_PER[stored.unit]})")
    if is_list(stored):
        return f"transform({sql}, item{depth} -> {_native_column_sql(f'item{depth}', stored.value_type, dialect, depth + 1)})"
    if types.is_struct(stored):
        fields = named_struct(
            _native_column_sql(f"{sql}.{backquoted(each.name)}", each.type, dialect, depth) for each in stored
        )
        return f"CASE WHEN {sql} IS NOT NULL THEN {fields} END"
    return sql


SMALL_TABLE_ROWS = 20_000
# A table that is sent is held by the driver, as objects.
MAX_CELLS_SENT = 20_000_000
_MAX_VIEWS = 200


class _TempView(NamedTuple):
    frame: SparkFrame
    is_sent: bool


def row_count(table: LoadedTable) -> int:
    return (
        table.cluster_rows.row_count
        if table.cluster_rows
        else sum(pq.read_metadata(path).num_rows for path in table.data)
    )


def spark_scan_sql(
    cluster: Cluster,
    scan: Scan,
    table: LoadedTable,
    rows: Callable[[], pa.Table],
    dialect: SparkDialect,
    borrowing: DuckDbUdfs,
) -> ScanSql:
    """`rows` reads the table on this machine."""
    name = f"dmgen_{digest(table.id, table.fingerprint, table.data, table.cluster_rows and table.cluster_rows.location)[:16]}"
    with cluster.lock:
        views: dict[str, _TempView] = cluster.once("views", dict)
        if not (view := views.pop(name, None)):
            frame = _open_in_place(cluster, table)
            view = _TempView(frame or _send(cluster, scan, table, rows, dialect.zone), is_sent=not frame)
            view.frame.rows.createOrReplaceTempView(name)
            _evict_old_views(cluster, views)
        views[name] = view
    columns = [
        f"s{place}" if view.is_sent else _column_sql(f"s{place}", field.name, stored, dialect, borrowing)
        for place, (field, stored) in enumerate(zip(scan.fields, view.frame.types, strict=True))
    ]
    by_value = [
        OrderKey(ordered_as(sql, type_), ordering_type(type_))
        for sql, (_, type_) in zip(columns, scan.fields, strict=True)
        if "raise_error" not in sql
    ]
    return ScanSql(name, columns, [OrderKey(number, INT) for number in view.frame.row_numbers] or by_value)


def _open_in_place(cluster: Cluster, table: LoadedTable) -> SparkFrame | None:
    if table.cluster_rows:
        frame: SparkFrame = table.cluster_rows.open()
        return frame
    if row_count(table) <= SMALL_TABLE_ROWS or not (files := cluster.find_shared_files(table.data)):
        return None
    return parquet_frame(cluster, files, table.schema, {})


def _send(cluster: Cluster, scan: Scan, table: LoadedTable, rows: Callable[[], pa.Table], zone: str) -> SparkFrame:
    from pyspark.sql.pandas.types import from_arrow_schema

    if (cells := row_count(table) * len(scan.fields)) > MAX_CELLS_SENT:
        raise DmError(
            f"Spark at {cluster.name} cannot see the files of {table.id}, and its {cells:,} cells pass the limit of "
            f"{MAX_CELLS_SENT:,} for a table that is sent.",
            hint='give its `path` as the cluster knows it, such as "hdfs://..." or "file:///...", in service.toml',
        )
    columns = columns_to_spark(rows(), scan.fields, zone)
    sent = pa.table({**{f"s{place}": each for place, each in enumerate(columns)}, "place": np.arange(len(columns[0]))})
    return SparkFrame(
        cluster.spark.createDataFrame(sent, from_arrow_schema(sent.schema)), sent.schema.types[:-1], ("place",)
    )


def _evict_old_views(cluster: Cluster, views: dict[str, _TempView]) -> None:
    """A server's session meets ever new versions of its tables."""
    while len(views) >= _MAX_VIEWS:
        del views[oldest := next(iter(views))]
        cluster.spark.catalog.dropTempView(oldest)
