"""The sources that only the cluster can reach: files at a URL such as hdfs://..., and tables of Spark's catalog."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

from dmgen.cache.digests import FileContent, digest
from dmgen.catalog.access.secrets import expand_variables, mask_secrets
from dmgen.catalog.source import BrokenSource, Source, SourceContext, SourceRows
from dmgen.catalog.sources.discovery import format_of, is_skipped, partition_values, sort_files
from dmgen.catalog.sources.files import FileSource, InputSource, no_match_error
from dmgen.catalog.sources.polled import cached_lookup
from dmgen.catalog.spark.cluster import Cluster, ClusterFile, escape_glob, get_cluster
from dmgen.catalog.spark.errors import SparkJobError
from dmgen.errors import DmError
from dmgen.formats.distributed.remote_file import RemoteFile
from dmgen.formats.request import InputFile
from dmgen.settings.service import TableSettings

# A catalog table with any other provider can change while its files do not.
_FILE_PROVIDERS = ("parquet", "orc", "avro", "csv", "json")
_CLUSTER_FORMATS = ("csv", "tsv", "json", "jsonl", "access-log", "parquet")
_NO_CONNECTOR = re.compile(r"No FileSystem for scheme|UnsupportedFileSystemException|Class \S*FileSystem\S* not found")
# Files below the root of a Delta table and of an Iceberg table.
_LAKE_MARKERS = ("_delta_log/*.json", "metadata/*.metadata.json")


def cluster_source(table_id: str, settings: TableSettings, location: str, context: SourceContext) -> Source:
    """Return the source for a table with `database = "spark"`, or with a URL as its `path`."""
    if context.settings.engine == "duckdb":
        hint = "build with `--engine`, or set `engine` in dmgen.toml" + "; `url` downloads a file" * bool(settings.path)
        error = DmError(f"Only Spark can read {table_id}.", hint=hint)
    elif settings.sql:
        error = DmError(f"{location} reads Spark's catalog, which takes `table` and not `sql`.", hint="make it a view")
    else:
        return (SparkCatalogSource if settings.database else ClusterFilesSource)(table_id, settings, location, context)
    return BrokenSource(table_id, settings, location, context, error)


def cluster_or_store_source(here: FileSource) -> Source:
    """Return the source for a path in an object store, in a build on Spark. `here` reads it on this machine."""
    settings = here.settings
    format_ = settings.format or format_of(Path(settings.path[0]))
    if not all("://" in path for path in settings.path) or format_ not in (None, *_CLUSTER_FORMATS):
        return here
    cluster = ClusterFilesSource(here.id, settings, here.settings_location, here.context)
    return ClusterOrStoreSource(here.id, settings, here.settings_location, here.context, cluster, here)


def _cluster(source: Source) -> Cluster:
    return get_cluster(source.context.settings, source.context.store)


def _cached_lookup(source: Source, subject: object, lookup: Callable[[], Any]) -> Any:
    key = digest("cluster", source.context.settings.engine, subject)
    return cached_lookup(source.context, key, source.settings.max_age, lookup)


class LakeTableError(DmError):
    """Files on the cluster are part of a Delta or Iceberg table, so some of them may have been removed."""


@dataclass
class ClusterFilesSource(InputSource):
    """Files on the cluster's storage. Their version comes from their sizes and modification times, not their bytes."""

    _files: list[ClusterFile] = field(default_factory=list, init=False)

    is_polled = True

    def origin(self) -> str:
        return ", ".join(Path(path).name for path in self.settings.path)

    def find_inputs(self) -> list[InputFile]:
        inputs = {}
        for template in self.settings.path:
            pattern = expand_variables(template, self.settings_location).rstrip("/")
            found = _cached_lookup(self, pattern, partial(self._list_files, pattern))
            base = Path(re.split(r"/[^/]*[*?[{]", pattern)[0])
            files = {Path(file[0]): ClusterFile(*file) for file in found}
            visible = {path for path in files if path == base or not is_skipped(path.parts[len(base.parts) :], ())}
            if not (paths := sort_files({path for path in visible if self.settings.format or format_of(path)})):
                raise no_match_error(self, template)
            if (self.settings.format or "parquet") in ("parquet", "delta", "iceberg"):
                self._reject_lake_table([files[path] for path in paths if format_of(path) == "parquet"])
            for path in paths:
                file = files[path]
                content = FileContent(file.size, bytes.fromhex(digest(file)))
                name = Path(*path.parts[len(base.parts) - 1 :]).as_posix()
                is_log = self.settings.log_format or (self.settings.format or format_of(path)) == "access-log"
                remote_file = cast(Path, RemoteFile(file.location, content, file.modified, may_grow=bool(is_log)))
                inputs[file] = InputFile(remote_file, name, content, partition_values(path, base))
        self._files = list(inputs)
        return list(inputs.values())

    def rows(self) -> SourceRows:
        # An unchanged build calls only `version`, and loads no pyarrow.
        from dmgen.catalog.spark.placement import place_remote_files  # noqa: PLC0415

        version, inputs, request = self.version(), self.inputs(), self.read_request(self.read_settings())
        with mask_secrets(*self.settings.path):
            return place_remote_files(inputs, self._files, request, version, self.context)

    def _list_files(self, pattern: str) -> list[ClusterFile]:
        return _cluster(self).list_files([pattern], recursive=True)

    def _reject_lake_table(self, files: list[ClusterFile]) -> None:
        """Raise an error if the first or the last of these data files is inside a lake table."""
        for location in {file.location for file in files[:1] + files[-1:]}:
            if _cached_lookup(self, ("in a lake table", location), partial(self._is_in_lake_table, location)):
                message = f"The files of {self.id} are part of a Delta or Iceberg table, which has removed files too."
                hint = 'read it from Spark\'s catalog, with database = "spark" and `table`'
                raise LakeTableError(message, hint=hint)

    def _is_in_lake_table(self, location: str) -> bool:
        found = re.fullmatch(r"(\w+:(?://[^/]*)?)/(.*)/[^/]*", location, re.DOTALL)
        if not found:
            return False
        folders = accumulate(map(escape_glob, found[2].split("/")), lambda parent, name: f"{parent}/{name}")
        markers = ",".join(f"{folder}/{marker}" for folder in folders for marker in _LAKE_MARKERS)
        # The cluster may not be allowed to list the folders above its files.
        with suppress(SparkJobError):
            return bool(_cluster(self).list_files([f"{found[1]}/{{{markers}}}"]))
        return False


@dataclass
class ClusterOrStoreSource(Source):
    """Objects that the cluster reads if it can. This machine reads lake tables, and stores unknown to Spark."""

    cluster: ClusterFilesSource
    here: FileSource

    is_polled = True

    def origin(self) -> str:
        return self.here.origin()

    def version(self) -> str:
        return self._reader.version()

    def rows(self) -> SourceRows:
        return self._reader.rows()

    @cached_property
    def _reader(self) -> Source:
        return self.cluster if _cached_lookup(self, ("reads", self.settings), self._cluster_can_read) else self.here

    def _cluster_can_read(self) -> bool:
        try:
            return self.cluster.read_settings().format in _CLUSTER_FORMATS and bool(self.cluster.inputs())
        except LakeTableError:
            return False
        except SparkJobError as error:
            if _NO_CONNECTOR.search(error.detail):
                return False
            raise


@dataclass
class SparkCatalogSource(Source):
    """A table in Spark's catalog. It has no order of its own, so its rows come sorted by its columns."""

    _version: str | None = field(default=None, init=False)

    is_polled = True

    def origin(self) -> str:
        return self.settings.table or ""

    def version(self) -> str:
        self._version = self._version or digest(self.id, _cached_lookup(self, self.settings.table, self._digest))
        return self._version

    def rows(self) -> SourceRows:
        # An unchanged build calls only `version`, and loads no pyarrow.
        from dmgen.catalog.spark.placement import catalog_table  # noqa: PLC0415

        store, key = self.context.store, f"shape of {self.version()}"
        if (record := store.get(key)) is None:
            with _cluster(self).job() as spark:
                table = spark.table(self.settings.table)
                shape = [table.limit(0).toArrow().schema.remove_metadata().serialize().hex().decode(), table.count()]
            store.put(key, record := json.dumps(shape).encode())
        schema, count = json.loads(record)
        parsed = catalog_table(self.origin(), bytes.fromhex(schema), count, partial(_cluster, self))
        return SourceRows(parsed, self.version(), is_fresh=False)

    def _digest(self) -> str:
        """Return a digest of the table's schema and files, or a new value each time if those prove nothing."""
        cluster, name = _cluster(self), self.settings.table
        with cluster.job() as spark:
            if not spark.catalog.tableExists(name):
                hint = f"see `table` under {self.settings_location}"
                raise DmError(f"Spark at {cluster.name} has no table `{name}`.", hint=hint)
            spark.catalog.refreshTable(name)
            described = spark.sql("DESCRIBE TABLE EXTENDED IDENTIFIER(:name)", args={"name": name}).collect()
            if {key: value for key, value, _ in described}.get("Provider", "").lower() not in _FILE_PROVIDERS:
                return str(time.time_ns())
            table = spark.table(name)
            files = [escape_glob(unquote(location)) for location in table.inputFiles()]
            return digest(table.schema.json(), sorted(cluster.list_files(files) if files else []), sorted(files))
