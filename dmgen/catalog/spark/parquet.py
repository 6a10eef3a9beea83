"""Parquet files that Spark reads itself, so that it can skip columns, row groups and folders."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from dmgen.cache.digests import digest, stat_signature
from dmgen.catalog.spark.cluster import Cluster, ClusterFile, escape_glob
from dmgen.catalog.spark.frames import SparkFrame, backquoted, spark_type
from dmgen.formats.columnar import find_sparse_columns, normalize_schema, unify_schemas
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
Footer = tuple[pa.Schema, int]


def first_incompatible_file(inputs: list[InputFile], footers: Sequence[Footer]) -> str | None:
    """The file whose columns Spark could not read together with those of the files before it."""
    known: dict[str, tuple[str, str | None]] = {}
    for source, (schema, _) in zip(inputs, footers, strict=True):
        for written, field in zip(schema.names, normalize_schema(schema), strict=True):
            form = (written, "BIGINT" if pa.types.is_signed_integer(field.type) else str(field.type))
            if known.setdefault(field.name, form) != form or schema.names.count(written) > 1 or not written:
                return source.display_path
    return None


def place_parquet(
    inputs: list[InputFile], footers: Sequence[Footer], files: list[ClusterFile], cluster: Callable[[], Cluster]
) -> ParsedTable:
    schema, partitions = unify_schemas(inputs, plain := [normalize_schema(schema) for schema, _ in footers])
    written = {
        name: raw for own, _ in footers for name, raw in zip(normalize_schema(own).names, own.names, strict=True)
    }
    stored = pa.schema([(written[field.name], field.type) for field in schema])
    placed = ParquetRows(inputs, sum(rows for _, rows in footers), stored, partitions, files, cluster)
    whole = pa.schema([*schema, *((key, values.type) for key, values in partitions.items())])
    return ParsedTable(whole, (), cluster_rows=placed, sparse_columns=find_sparse_columns(whole, inputs, plain))


class ParquetRows:
    def __init__(
        self,
        inputs: list[InputFile],
        rows: int,
        schema: pa.Schema,
        partitions: Mapping[str, pa.Array],
        files: list[ClusterFile],
        cluster: Callable[[], Cluster],
    ) -> None:
        self.row_count = rows
        self.location = digest([source.path for source in inputs])
        self.open = lambda: parquet_frame(cluster(), files, schema, partitions)
        self._paths = [source.path for source in inputs if isinstance(source.path, Path)]
        self._signatures = self._current_signatures()

    def is_unchanged(self) -> bool:
        return self._signatures == self._current_signatures()

    def _current_signatures(self) -> list[bytes]:
        return [stat_signature(path.stat()) for path in self._paths if path.exists()]


def parquet_frame(
    cluster: Cluster, files: Sequence[ClusterFile], schema: pa.Schema, partitions: Mapping[str, pa.Array]
) -> SparkFrame:
    """`partitions` has the columns that folders give, with a value for each file."""
    from pyspark.sql import functions

    held = {place: field for place, field in enumerate(schema) if spark_type(field.type)}
    read = [f"{backquoted(field.name)} {spark_type(field.type)}" for field in held.values()]
    own = [f"{backquoted(field.name)} AS s{place}" for place, field in held.items()]
    texts = {key: values.cast(pa.string()).to_pylist() for key, values in partitions.items()}
    base = _partition_base(files, texts)
    # One read serves the files whose folders Spark understands. It would read a file that is listed twice only once.
    groups, repeats = defaultdict(list), Counter[str]()
    for number, file in enumerate(files):
        given = () if base else tuple(values[number] for values in texts.values())
        groups[repeats[file.location], given].append((file, number))
        repeats[file.location] += 1

    def group(given: tuple[str | None, ...], members: list[tuple[ClusterFile, int]]) -> Any:
        found = [f"{backquoted(key)} STRING" for key in partitions] if base else []
        reader = cluster.spark.read.schema(", ".join(read + found)).options(**({"basePath": base} if base else {}))
        rows = reader.parquet(*(escape_glob(file.location) for file, _ in members))
        folders = [functions.expr(f"nullif({backquoted(key)}, 'NULL')") for key in partitions] if base else given
        added = [
            functions.lit(value).cast(spark_type(values.type)).alias(f"s{place}")
            for place, (value, values) in enumerate(zip(folders, partitions.values(), strict=True), len(schema))
        ]
        rows = rows.select(
            *map(functions.expr, [*own, "_metadata.row_index AS place", "_metadata.file_path AS label"]), *added
        )
        if len(members) == 1:
            return rows.withColumn("file", functions.lit(members[0][1]))
        numbers = pa.table({"label": [file.label for file, _ in members], "file": [number for _, number in members]})
        # Grouped, so that Spark knows that it may drop the join where nothing asks for the order.
        unique = cluster.spark.createDataFrame(numbers).groupBy("label").agg(functions.min("file").alias("file"))
        return rows.join(functions.broadcast(unique), "label", "left")

    rows = reduce(lambda first, second: first.unionByName(second), (group(key[1], own) for key, own in groups.items()))
    return SparkFrame(
        rows, [*schema.types, *(values.type for values in partitions.values())], ("file", "place")[len(files) == 1 :]
    )


def _partition_base(files: Sequence[ClusterFile], texts: Mapping[str, list[str | None]]) -> str | None:
    """The folder above those that name the keys, if they are laid out just as Spark lays them out."""
    bases = set()
    for number, file in enumerate(files):
        base, *folders, _ = file.location.rsplit("/", len(texts) + 1)
        # Spark decodes escapes a byte at a time.
        found = [unquote(folder, "latin-1").replace(f"={_HIVE_NULL}", "=NULL") for folder in folders]
        bases.add(base if found == [f"{key}={values[number] or 'NULL'}" for key, values in texts.items()] else None)
    return bases.pop() if texts and len(bases) == 1 else None
