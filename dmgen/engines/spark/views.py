"""The tables of a query as views in the session: read where they lie if they are large, and else sent."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.cache.digests import digest
from dmgen.catalog.cluster.cluster import Cluster
from dmgen.catalog.cluster.frames import Frame
from dmgen.catalog.cluster.parquet_rows import parquet_frame
from dmgen.catalog.table import LoadedTable
from dmgen.engines.compiler import Stored
from dmgen.engines.relation import OrderKey
from dmgen.engines.spark.borrowing import Borrowing
from dmgen.engines.spark.column_types import adopted
from dmgen.engines.spark.dialect import SparkDialect
from dmgen.engines.spark.lowering import ordering_type
from dmgen.engines.spark.scalars import ordered_as
from dmgen.engines.spark.wire import outgoing
from dmgen.errors import DmError
from dmgen.plan.nodes import Scan
from dmgen.plan.types import INT

SMALL_ROWS = 20_000
# A table that is sent is held by the driver, as objects.
MOST_CELLS_SENT = 20_000_000
_MOST_VIEWS = 200


class _View(NamedTuple):
    frame: Frame
    is_sent: bool


def row_count(table: LoadedTable) -> int:
    return (
        table.cluster_rows.row_count
        if table.cluster_rows
        else sum(pq.read_metadata(path).num_rows for path in table.data)
    )


def stored_on(
    cluster: Cluster,
    scan: Scan,
    table: LoadedTable,
    rows: Callable[[], pa.Table],
    dialect: SparkDialect,
    borrowing: Borrowing,
) -> Stored:
    """`rows` reads the table on this machine."""
    name = f"dmgen_{digest(table.id, table.fingerprint, table.data, table.cluster_rows and table.cluster_rows.location)[:16]}"
    with cluster.lock:
        views: dict[str, _View] = cluster.once("views", dict)
        if not (view := views.pop(name, None)):
            frame = _in_place(cluster, table)
            view = _View(frame or _sent(cluster, scan, table, rows, dialect.zone), is_sent=not frame)
            view.frame.rows.createOrReplaceTempView(name)
            _make_room(cluster, views)
        views[name] = view
    columns = [
        f"s{place}" if view.is_sent else adopted(f"s{place}", field.name, stored, dialect, borrowing)
        for place, (field, stored) in enumerate(zip(scan.fields, view.frame.types, strict=True))
    ]
    by_value = [
        OrderKey(ordered_as(sql, type_), ordering_type(type_))
        for sql, (_, type_) in zip(columns, scan.fields, strict=True)
        if "raise_error" not in sql
    ]
    return Stored(name, columns, [OrderKey(number, INT) for number in view.frame.row_numbers] or by_value)


def _in_place(cluster: Cluster, table: LoadedTable) -> Frame | None:
    if table.cluster_rows:
        frame: Frame = table.cluster_rows.open()
        return frame
    if row_count(table) <= SMALL_ROWS or not (files := cluster.find_shared_files(table.data)):
        return None
    return parquet_frame(cluster, files, table.schema, {})


def _sent(cluster: Cluster, scan: Scan, table: LoadedTable, rows: Callable[[], pa.Table], zone: str) -> Frame:
    from pyspark.sql.pandas.types import from_arrow_schema

    if (cells := row_count(table) * len(scan.fields)) > MOST_CELLS_SENT:
        raise DmError(
            f"Spark at {cluster.name} cannot see the files of {table.id}, and its {cells:,} cells pass the limit of "
            f"{MOST_CELLS_SENT:,} for a table that is sent.",
            hint='give its `path` as the cluster knows it, such as "hdfs://..." or "file:///...", in service.toml',
        )
    columns = outgoing(rows(), scan.fields, zone)
    sent = pa.table({**{f"s{place}": each for place, each in enumerate(columns)}, "place": np.arange(len(columns[0]))})
    return Frame(
        cluster.spark.createDataFrame(sent, from_arrow_schema(sent.schema)), sent.schema.types[:-1], ("place",)
    )


def _make_room(cluster: Cluster, views: dict[str, _View]) -> None:
    """A server's session meets ever new versions of its tables."""
    while len(views) >= _MOST_VIEWS:
        del views[oldest := next(iter(views))]
        cluster.spark.catalog.dropTempView(oldest)
