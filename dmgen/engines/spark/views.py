"""The tables of a query as views in the session: read where they lie if they are large, and else sent."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.cache.digests import digest
from dmgen.catalog.cluster.cluster import Cluster
from dmgen.catalog.cluster.frames import SparkFrame
from dmgen.catalog.cluster.parquet_rows import parquet_frame
from dmgen.catalog.table import LoadedTable
from dmgen.engines.compiler import ScanSql
from dmgen.engines.relation import OrderKey
from dmgen.engines.spark.borrowing import DuckDbUdfs
from dmgen.engines.spark.column_types import _column_sql
from dmgen.engines.spark.dialect import SparkDialect
from dmgen.engines.spark.lowering import ordering_type
from dmgen.engines.spark.scalars import ordered_as
from dmgen.engines.spark.wire import columns_to_spark
from dmgen.errors import DmError
from dmgen.plan.nodes import Scan
from dmgen.plan.types import INT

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
