"""Makes the tables of a query available to Spark as temporary views.

The cluster reads a large table in place if it can reach the files. Any other table is sent from this machine.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import types
from pyspark.sql.pandas.types import from_arrow_schema

from dmgen.cache.digests import digest
from dmgen.catalog.spark.cluster import Cluster
from dmgen.catalog.spark.frames import SparkFrame, backquoted, is_list, spark_type
from dmgen.catalog.spark.parquet import parquet_frame
from dmgen.catalog.table import LoadedTable
from dmgen.engines.spark.dialect import SparkDialect, duration_struct, named_struct
from dmgen.engines.spark.duckdb_udfs import DuckDbUdfs
from dmgen.engines.spark.rewrites import ordering_type
from dmgen.engines.spark.scalars import ordered_as
from dmgen.engines.spark.value_conversion import convert_columns, to_spark
from dmgen.engines.sql.column_types import convert_column
from dmgen.engines.sql.compiler import ScanSql
from dmgen.engines.sql.query_builder import OrderKey
from dmgen.errors import DmError
from dmgen.plan.nodes import Scan
from dmgen.plan.types import INT

# A table of up to this many rows is always sent.
SMALL_TABLE_ROWS = 20_000
# A table that is sent stays in the Spark driver's memory, as JVM objects.
MAX_CELLS_SENT = 20_000_000
_MAX_VIEWS = 200
_MICROSECONDS_PER = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "DIV 1000"}


class _NeedsDuckDb(Exception):
    """Spark would convert a column to a different value from DuckDB's."""


class _TempView(NamedTuple):
    frame: SparkFrame
    is_sent: bool


def spark_scan_sql(
    cluster: Cluster,
    scan: Scan,
    table: LoadedTable,
    read_locally: Callable[[], pa.Table],
    dialect: SparkDialect,
    udfs: DuckDbUdfs,
) -> ScanSql:
    """Return the SQL that reads a table, and create its view if the session has none for this version."""
    location = table.cluster_rows and table.cluster_rows.location
    name = f"dmgen_{digest(table.id, table.fingerprint, table.data, location)[:16]}"
    with cluster.lock:
        views: dict[str, _TempView] = cluster.once("views", dict)
        if not (view := views.pop(name, None)):
            frame = _open_in_place(cluster, table)
            view = _TempView(frame or _send(cluster, scan, table, read_locally, dialect.zone), is_sent=not frame)
            view.frame.rows.createOrReplaceTempView(name)
            _evict_old_views(cluster, views)
        views[name] = view
    columns = [
        f"s{n}" if view.is_sent else _column_sql(f"s{n}", field.name, stored, dialect, udfs)
        for n, (field, stored) in enumerate(zip(scan.fields, view.frame.types, strict=True))
    ]
    readable = ((sql, field.type) for sql, field in zip(columns, scan.fields, strict=True) if "raise_error" not in sql)
    by_value = [OrderKey(ordered_as(sql, type_), ordering_type(type_)) for sql, type_ in readable]
    return ScanSql(name, columns, [OrderKey(number, INT) for number in view.frame.row_numbers] or by_value)


def _open_in_place(cluster: Cluster, table: LoadedTable) -> SparkFrame | None:
    if table.cluster_rows:
        frame: SparkFrame = table.cluster_rows.open()
        return frame
    if table.count_rows() <= SMALL_TABLE_ROWS or not (files := cluster.find_shared_files(table.data)):
        return None
    return parquet_frame(cluster, files, table.schema, {})


def _send(
    cluster: Cluster, scan: Scan, table: LoadedTable, read_locally: Callable[[], pa.Table], zone: str
) -> SparkFrame:
    if (cells := table.count_rows() * len(scan.fields)) > MAX_CELLS_SENT:
        raise DmError(
            f"Spark at {cluster.name} cannot see the files of {table.id}, and its {cells:,} cells exceed the limit of "
            f"{MAX_CELLS_SENT:,} for sending a table to it.",
            hint='in service.toml, give a `path` that the cluster can read, such as "hdfs://..." or "file:///..."',
        )
    columns = convert_columns(read_locally(), scan.fields, zone, to_spark)
    sent = pa.table({**{f"s{n}": each for n, each in enumerate(columns)}, "place": np.arange(len(columns[0]))})
    rows = cluster.spark.createDataFrame(sent, from_arrow_schema(sent.schema))
    return SparkFrame(rows, sent.schema.types[:-1], ("place",))


def _evict_old_views(cluster: Cluster, views: dict[str, _TempView]) -> None:
    """Drop the least recently used views, since a server's session keeps seeing new versions of its tables."""
    while len(views) >= _MAX_VIEWS:
        del views[oldest := next(iter(views))]
        cluster.spark.catalog.dropTempView(oldest)


def _column_sql(sql: str, name: str, stored: pa.DataType, dialect: SparkDialect, udfs: DuckDbUdfs) -> str:
    """Convert a column that Spark reads in place to the type and values that `convert_column` gives on DuckDB."""
    duckdb_sql, type_ = convert_column("a0", stored, udfs.duckdb_dialect)
    if types.is_null(stored):
        return "NULL"
    if spark_type(stored):
        try:
            return _native_column_sql(sql, stored, dialect, 0)
        except _NeedsDuckDb:
            if "[ns" not in str(stored) and "duration" not in str(stored):
                return udfs.call(duckdb_sql, type_, [sql])
    # The SQL raises the error, so that only a query that needs the column fails.
    error = DmError(f"Spark cannot read the column `{name}`, which is stored as {stored}.", hint="`Drop` it")
    return f"CAST({dialect.raise_error(error)} AS {dialect.type(type_)})"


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
        item = _native_column_sql(f"item{depth}", stored.value_type, dialect, depth + 1)
        return f"transform({sql}, item{depth} -> {item})"
    if types.is_struct(stored):
        fields = (_native_column_sql(f"{sql}.{backquoted(each.name)}", each.type, dialect, depth) for each in stored)
        return f"CASE WHEN {sql} IS NOT NULL THEN {named_struct(fields)} END"
    return sql
