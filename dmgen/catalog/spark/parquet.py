"""Lets Spark read Parquet files itself, so that it can skip columns, row groups and partition folders."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from dmgen.cache.digests import digest, stat_signature
from dmgen.catalog.sources.discovery import HIVE_NULL
from dmgen.catalog.spark.cluster import Cluster, ClusterFile, escape_glob
from dmgen.catalog.spark.frames import SparkFrame, backquoted, spark_type
from dmgen.formats.columnar import normalize_schema, unify_schemas
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile

# A file's schema and its number of rows.
Footer = tuple[pa.Schema, int]


def first_incompatible_file(inputs: list[InputFile], footers: Sequence[Footer]) -> str | None:
    """Return the first file whose columns Spark could not read together with those of the files before it."""
    known: dict[str, tuple[str, str | None]] = {}
    for source, (schema, _) in zip(inputs, footers, strict=True):
        for stored_name, field in zip(schema.names, normalize_schema(schema), strict=True):
            form = (stored_name, "BIGINT" if pa.types.is_signed_integer(field.type) else str(field.type))
            if known.setdefault(field.name, form) != form or schema.names.count(stored_name) > 1 or not stored_name:
                return source.display_path
    return None


def place_parquet(
    inputs: list[InputFile], footers: Sequence[Footer], files: list[ClusterFile], cluster: Callable[[], Cluster]
) -> ParsedTable:
    """Return a table whose rows stay in the Parquet files, for the cluster to read."""
    table, partitions = unify_schemas(inputs, schemas := [normalize_schema(schema) for schema, _ in footers])
    stored_name: dict[str, str] = {}
    for (file_schema, _), normalized in zip(footers, schemas, strict=True):
        stored_name.update(zip(normalized.names, file_schema.names, strict=True))
    stored = pa.schema([(stored_name[field.name], field.type) for field in table.schema if field.name in stored_name])
    row_count = sum(rows for _, rows in footers)
    cluster_rows = _ParquetRows(inputs, row_count, lambda: parquet_frame(cluster(), files, stored, partitions))
    return table._replace(cluster_rows=cluster_rows)


class _ParquetRows:
    """The `ClusterRows` of Parquet files."""

    def __init__(self, inputs: list[InputFile], row_count: int, open_frame: Callable[[], SparkFrame]) -> None:
        self.row_count = row_count
        self.location = digest([source.path for source in inputs])
        self.open = open_frame
        self._paths = [source.path for source in inputs if isinstance(source.path, Path)]
        self._signatures = self._current_signatures()

    def is_unchanged(self) -> bool:
        return self._signatures == self._current_signatures()

    def _current_signatures(self) -> list[bytes]:
        return [stat_signature(path.stat()) for path in self._paths if path.exists()]


def parquet_frame(
    cluster: Cluster, files: Sequence[ClusterFile], schema: pa.Schema, partitions: Mapping[str, pa.Array]
) -> SparkFrame:
    """Open Parquet files as one DataFrame. `partitions` has the columns that folders give, with a value per file."""
    # pyspark is optional, and starting the session reports if it is missing.
    from pyspark.sql import functions  # noqa: PLC0415

    supported = {index: field for index, field in enumerate(schema) if spark_type(field.type)}
    fields = [f"{backquoted(field.name)} {spark_type(field.type)}" for field in supported.values()]
    selected = [f"{backquoted(field.name)} AS s{index}" for index, field in supported.items()]
    selected += ["_metadata.row_index AS place", "_metadata.file_path AS label"]
    texts = {key: values.cast(pa.string()).to_pylist() for key, values in partitions.items()}
    base = _partition_base(files, texts)
    options = {"basePath": base} if base else {}
    # One read serves the files whose folders Spark understands. It would read a file that is listed twice only once.
    groups, repeats = defaultdict(list), Counter[str]()
    for number, file in enumerate(files):
        constants = () if base else tuple(values[number] for values in texts.values())
        groups[repeats[file.location], constants].append((file, number))
        repeats[file.location] += 1

    def read_group(constants: tuple[str | None, ...], members: list[tuple[ClusterFile, int]]) -> Any:
        from_folders = [f"{backquoted(key)} STRING" for key in partitions] if base else []
        reader = cluster.spark.read.schema(", ".join(fields + from_folders)).options(**options)
        rows = reader.parquet(*(escape_glob(file.location) for file, _ in members))
        folders = [functions.expr(backquoted(key)) for key in partitions] if base else constants
        added = [
            functions.lit(value).cast(spark_type(values.type)).alias(f"s{index}")
            for index, (value, values) in enumerate(zip(folders, partitions.values(), strict=True), len(schema))
        ]
        rows = rows.select(*map(functions.expr, selected), *added)
        if len(members) == 1:
            return rows.withColumn("file", functions.lit(members[0][1]))
        numbers = pa.table({"label": [file.label for file, _ in members], "file": [number for _, number in members]})
        # Grouped, so that Spark knows that it may drop the join where nothing asks for the order.
        unique = cluster.spark.createDataFrame(numbers).groupBy("label").agg(functions.min("file").alias("file"))
        return rows.join(functions.broadcast(unique), "label", "left")

    frames = (read_group(constants, members) for (_, constants), members in groups.items())
    rows = reduce(lambda first, second: first.unionByName(second), frames)
    types = [*schema.types, *(values.type for values in partitions.values())]
    return SparkFrame(rows, types, ("place",) if len(files) == 1 else ("file", "place"))


def _partition_base(files: Sequence[ClusterFile], texts: Mapping[str, list[str | None]]) -> str | None:
    """Return the folder above the partition folders, if they are laid out exactly as Spark would write them."""
    bases = set()
    for number, file in enumerate(files):
        base, *folders, _ = file.location.rsplit("/", len(texts) + 1)
        # Spark decodes escapes a byte at a time.
        found = [unquote(folder, "latin-1") for folder in folders]
        bases.add(base if found == [f"{key}={values[number] or HIVE_NULL}" for key, values in texts.items()] else None)
    return bases.pop() if texts and len(bases) == 1 else None
