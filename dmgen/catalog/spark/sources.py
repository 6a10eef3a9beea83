"""The tables that only the cluster can reach: files at a URL such as hdfs://..., and those of its catalog."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from dmgen.cache.digests import FileContent, digest
from dmgen.catalog.access.secrets import expand_variables, mask_secrets
from dmgen.catalog.source import BrokenSource, Source, SourceContext, SourceRows
from dmgen.catalog.sources.discovery import format_of, is_hidden, partition_values, sort_files
from dmgen.catalog.sources.files import InputSource
from dmgen.catalog.sources.polled import is_within_max_age
from dmgen.catalog.spark.cluster import Cluster, ClusterFile, escape_glob, get_cluster
from dmgen.errors import DmError
from dmgen.formats.request import InputFile
from dmgen.settings.service import TableSettings

if TYPE_CHECKING:
    from dmgen.catalog.spark.frames import SparkFrame

# A table of any other kind can change while its files do not.
_FILE_PROVIDERS = ("parquet", "orc", "avro", "csv", "json")


def cluster_source(table_id: str, settings: TableSettings, home: str, context: SourceContext) -> Source:
    if context.settings.engine == "duckdb":
        hint = "build with `--engine`, or set `engine` in dmgen.toml" + "; `url` downloads a file" * bool(settings.path)
        return BrokenSource(table_id, settings, home, context, DmError(f"Only Spark can read {table_id}.", hint=hint))
    if settings.sql:
        error = DmError(f"{home} reads Spark's catalog, which takes `table` and not `sql`.", hint="make it a view")
        return BrokenSource(table_id, settings, home, context, error)
    return (SparkCatalogSource if settings.database else ClusterFilesSource)(table_id, settings, home, context)


def _cluster(source: Source) -> Cluster:
    return get_cluster(source.context.settings, source.context.store)


def _cached_lookup(source: Source, question: object, ask: Callable[[], Any]) -> Any:
    """The cluster's answer, or its last one within `max_age` and offline."""
    store, key = source.context.store, digest("cluster", source.context.settings.engine, question)
    asked, answer = json.loads(store.get(key) or "[0, null]")
    if answer is None or not (source.context.offline or is_within_max_age(asked, source.settings.max_age)):
        store.put(key, json.dumps([time.time(), answer := ask()]).encode())
    return answer


@dataclass
class ClusterFilesSource(InputSource):
    """They are known by their sizes and the times of their last changes."""

    _files: list[ClusterFile] = field(default_factory=list, init=False)

    is_polled = True

    def origin(self) -> str:
        return ", ".join(Path(path).name for path in self.settings.path)

    def find_inputs(self) -> list[InputFile]:
        from dmgen.formats.distributed.remote_file import RemoteFile

        inputs = {}
        for written in self.settings.path:
            pattern = expand_variables(written, self.settings_location).rstrip("/")
            found = _cached_lookup(self, pattern, lambda: _cluster(self).list_files([pattern], recursive=True))  # noqa: B023
            base = Path(re.split(r"/[^/]*[*?[{]", pattern)[0])
            files = {Path(file[0]): ClusterFile(*file) for file in found}
            shown = {path for path in files if not any(map(is_hidden, path.parts[len(base.parts) :]))}
            if not (paths := sort_files({path for path in shown if self.settings.format or format_of(path)})):
                raise DmError(
                    f"{self.id} has no file: nothing matches `{written}`.",
                    hint=f"see `path` under {self.settings_location}",
                )
            for path in paths:
                file = files[path]
                content = FileContent(file.size, bytes.fromhex(digest(file)))
                name = Path(*path.parts[len(base.parts) - 1 :]).as_posix()
                is_log = self.settings.log_format or (self.settings.format or format_of(path)) == "access-log"
                opened = cast(Path, RemoteFile(file.location, content, file.modified, may_grow=bool(is_log)))
                inputs[file] = InputFile(opened, name, content, partition_values(path, base))
        self._files = list(inputs)
        return list(inputs.values())

    def rows(self) -> SourceRows:
        from dmgen.catalog.spark.executors import CachedPasses
        from dmgen.catalog.spark.parquet import first_incompatible_file, place_parquet
        from dmgen.catalog.spark.placement import TEXT_FORMATS, place_text
        from dmgen.formats.distributed.results import deserialize_schema, serialized_footer
        from dmgen.formats.distributed.splitting import raise_first_error

        version, inputs, request = self.version(), self.inputs(), self.read_request(self.read_settings())
        passes = CachedPasses(lambda: _cluster(self), self.id, version, self.context.store)
        with mask_secrets(*self.settings.path):
            if request.settings.format in TEXT_FORMATS:
                return SourceRows(place_text(inputs, request, passes, lambda: _cluster(self)), version, passes.have_run)
            if request.settings.format != "parquet":
                hint = f"it reads {', '.join(TEXT_FORMATS)} and parquet"
                raise DmError(f"Spark cannot read {self.id}, which is {request.settings.format}.", hint=hint)
            footers = [
                (deserialize_schema(schema), rows)
                for schema, rows in raise_first_error(passes(serialized_footer, inputs))
            ]
        if odd := first_incompatible_file(inputs, footers):
            raise DmError(f"{odd} does not fit the files before it: a column has another type, or no name of its own.")
        return SourceRows(place_parquet(inputs, footers, self._files, lambda: _cluster(self)), version, False)


@dataclass
class SparkCatalogSource(Source):
    """It has no order of its own, so its rows come sorted by its columns."""

    _version: str | None = field(default=None, init=False)

    is_polled = True

    def origin(self) -> str:
        return self.settings.table or ""

    def version(self) -> str:
        self._version = self._version or digest(self.id, _cached_lookup(self, self.settings.table, self._state))
        return self._version

    def rows(self) -> SourceRows:
        from dmgen.formats.distributed.results import deserialize_schema
        from dmgen.formats.parsed_table import ParsedTable

        store, key = self.context.store, f"shape of {self.version()}"
        if (record := store.get(key)) is None:
            with _cluster(self).job() as spark:
                table = spark.table(self.settings.table)
                shape = [table.limit(0).toArrow().schema.remove_metadata().serialize().hex().decode(), table.count()]
            store.put(key, record := json.dumps(shape).encode())
        schema, count = deserialize_schema(bytes.fromhex(json.loads(record)[0])), json.loads(record)[1]
        return SourceRows(
            ParsedTable(schema, (), cluster_rows=_CatalogRows(count, "", self, schema)), self.version(), is_fresh=False
        )

    def _state(self) -> str:
        from urllib.parse import unquote

        cluster, name = _cluster(self), self.settings.table
        with cluster.job() as spark:
            if not spark.catalog.tableExists(name):
                raise DmError(
                    f"Spark at {cluster.name} has no table `{name}`.",
                    hint=f"see `table` under {self.settings_location}",
                )
            spark.catalog.refreshTable(name)
            described = spark.sql("DESCRIBE TABLE EXTENDED IDENTIFIER(:name)", args={"name": name}).collect()
            if {key: value for key, value, _ in described}.get("Provider", "").lower() not in _FILE_PROVIDERS:
                return str(time.time_ns())
            table = spark.table(name)
            files = [escape_glob(unquote(location)) for location in table.inputFiles()]
            return digest(table.schema.json(), sorted(cluster.list_files(files) if files else []), sorted(files))


@dataclass
class _CatalogRows:
    row_count: int
    location: str
    source: SparkCatalogSource
    schema: Any

    def is_unchanged(self) -> bool:
        return True

    def open(self) -> SparkFrame:
        from dmgen.catalog.spark.frames import SparkFrame, backquoted

        columns = [
            # Spark's own durations, as the numbers that stand for those of a file.
            f"CAST(CAST({backquoted(name)} AS INTERVAL SECOND) AS DECIMAL(19, 6)) * 1000000 AS s{place}"
            if str(type_).startswith("duration")
            else f"{backquoted(name)} AS s{place}"
            for place, (name, type_) in enumerate(zip(self.schema.names, self.schema.types, strict=True))
        ]
        table = _cluster(self.source).spark.table(self.source.settings.table)
        return SparkFrame(table.selectExpr(*columns), self.schema.types, ())
