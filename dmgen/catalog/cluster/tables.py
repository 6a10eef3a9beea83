"""The tables that only the cluster can reach: files at a URL such as hdfs://..., and those of its catalog."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from dmgen.cache.digests import Content, digest
from dmgen.catalog.cluster.cluster import Cluster, Listed, cluster_of, literal
from dmgen.catalog.files import InputSource
from dmgen.catalog.finding import format_of, in_order, is_hidden, partition_of
from dmgen.catalog.kept import is_recent
from dmgen.catalog.secrets import expand, secrets_hidden
from dmgen.catalog.source import Broken, Context, Rows, Source
from dmgen.errors import DmError
from dmgen.formats.request import Input
from dmgen.settings.service import TableSettings

if TYPE_CHECKING:
    from dmgen.catalog.cluster.frames import Frame

# A table of any other kind can change while its files do not.
_PLAIN_FILES = ("parquet", "orc", "avro", "csv", "json")


def cluster_source(table_id: str, settings: TableSettings, home: str, context: Context) -> Source:
    if context.settings.engine == "duckdb":
        hint = "build with `--engine`, or set `engine` in dmgen.toml" + "; `url` downloads a file" * bool(settings.path)
        return Broken(table_id, settings, home, context, DmError(f"Only Spark can read {table_id}.", hint=hint))
    if settings.sql:
        error = DmError(f"{home} reads Spark's catalog, which takes `table` and not `sql`.", hint="make it a view")
        return Broken(table_id, settings, home, context, error)
    return (CatalogTable if settings.database else FarFiles)(table_id, settings, home, context)


def _cluster(source: Source) -> Cluster:
    return cluster_of(source.context.settings, source.context.store)


def _asked(source: Source, question: object, ask: Callable[[], Any]) -> Any:
    """The cluster's answer, or its last one within `max_age` and offline."""
    store, key = source.context.store, digest("cluster", source.context.settings.engine, question)
    asked, answer = json.loads(store.get(key) or "[0, null]")
    if answer is None or not (source.context.offline or is_recent(asked, source)):
        store.put(key, json.dumps([time.time(), answer := ask()]).encode())
    return answer


@dataclass
class FarFiles(InputSource):
    """They are known by their sizes and the times of their last changes."""

    _files: list[Listed] = field(default_factory=list, init=False)

    is_polled = True

    def origin(self) -> str:
        return ", ".join(Path(path).name for path in self.settings.path)

    def find_inputs(self) -> list[Input]:
        from dmgen.formats.spread.far_file import FarFile

        inputs = {}
        for written in self.settings.path:
            pattern = expand(written, self.settings_location).rstrip("/")
            found = _asked(self, pattern, lambda: _cluster(self).list_files([pattern], recursive=True))  # noqa: B023
            base = Path(re.split(r"/[^/]*[*?[{]", pattern)[0])
            files = {Path(file[0]): Listed(*file) for file in found}
            shown = {path for path in files if not any(map(is_hidden, path.parts[len(base.parts) :]))}
            if not (paths := in_order({path for path in shown if self.settings.format or format_of(path)})):
                raise DmError(
                    f"{self.id} has no file: nothing matches `{written}`.",
                    hint=f"see `path` under {self.settings_location}",
                )
            for path in paths:
                file = files[path]
                content = Content(file.size, bytes.fromhex(digest(file)))
                name = Path(*path.parts[len(base.parts) - 1 :]).as_posix()
                is_log = self.settings.log_format or (self.settings.format or format_of(path)) == "access-log"
                opened = cast(Path, FarFile(file.location, content, file.modified, may_grow=bool(is_log)))
                inputs[file] = Input(opened, name, content, partition_of(path, base))
        self._files = list(inputs)
        return list(inputs.values())

    def rows(self) -> Rows:
        from dmgen.catalog.cluster.executors import Passes
        from dmgen.catalog.cluster.parquet_rows import misfit, place_parquet
        from dmgen.catalog.cluster.placing import TEXT_FORMATS
        from dmgen.catalog.cluster.text_rows import place_text
        from dmgen.formats.spread.cutting import succeeded
        from dmgen.formats.spread.spread import schema_of, serialized_footer

        version, inputs, request = self.version(), self.inputs(), self.read_request(self.read_settings())
        passes = Passes(lambda: _cluster(self), self.id, version, self.context.store)
        with secrets_hidden(*self.settings.path):
            if request.settings.format in TEXT_FORMATS:
                return Rows(place_text(inputs, request, passes, lambda: _cluster(self)), version, passes.have_run)
            if request.settings.format != "parquet":
                hint = f"it reads {', '.join(TEXT_FORMATS)} and parquet"
                raise DmError(f"Spark cannot read {self.id}, which is {request.settings.format}.", hint=hint)
            footers = [(schema_of(schema), rows) for schema, rows in succeeded(passes(serialized_footer, inputs))]
        if odd := misfit(inputs, footers):
            raise DmError(f"{odd} does not fit the files before it: a column has another type, or no name of its own.")
        return Rows(place_parquet(inputs, footers, self._files, lambda: _cluster(self)), version, False)


@dataclass
class CatalogTable(Source):
    """It has no order of its own, so its rows come sorted by its columns."""

    _version: str | None = field(default=None, init=False)

    is_polled = True

    def origin(self) -> str:
        return self.settings.table or ""

    def version(self) -> str:
        self._version = self._version or digest(self.id, _asked(self, self.settings.table, self._state))
        return self._version

    def rows(self) -> Rows:
        from dmgen.formats.parsed import Parsed
        from dmgen.formats.spread.spread import schema_of

        store, key = self.context.store, f"shape of {self.version()}"
        if (record := store.get(key)) is None:
            with _cluster(self).job() as spark:
                table = spark.table(self.settings.table)
                shape = [table.limit(0).toArrow().schema.remove_metadata().serialize().hex().decode(), table.count()]
            store.put(key, record := json.dumps(shape).encode())
        schema, count = schema_of(bytes.fromhex(json.loads(record)[0])), json.loads(record)[1]
        return Rows(
            Parsed(schema, (), cluster_rows=_CatalogRows(count, "", self, schema)), self.version(), is_fresh=False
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
            if {key: value for key, value, _ in described}.get("Provider", "").lower() not in _PLAIN_FILES:
                return str(time.time_ns())
            table = spark.table(name)
            files = [literal(unquote(location)) for location in table.inputFiles()]
            return digest(table.schema.json(), sorted(cluster.list_files(files) if files else []), sorted(files))


@dataclass
class _CatalogRows:
    row_count: int
    location: str
    source: CatalogTable
    schema: Any

    def is_unchanged(self) -> bool:
        return True

    def open(self) -> Frame:
        from dmgen.catalog.cluster.frames import Frame, backquoted

        columns = [
            # Spark's own durations, as the numbers that stand for those of a file.
            f"CAST(CAST({backquoted(name)} AS INTERVAL SECOND) AS DECIMAL(19, 6)) * 1000000 AS s{place}"
            if str(type_).startswith("duration")
            else f"{backquoted(name)} AS s{place}"
            for place, (name, type_) in enumerate(zip(self.schema.names, self.schema.types, strict=True))
        ]
        table = _cluster(self.source).spark.table(self.source.settings.table)
        return Frame(table.selectExpr(*columns), self.schema.types, ())
