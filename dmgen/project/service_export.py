"""Serves one of a project's services to another process (`dmgen service`), with its access rules applied."""

from __future__ import annotations

import hmac
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dmgen.catalog.access.users import User
from dmgen.catalog.services import protocol
from dmgen.catalog.services.messages import MessageSender
from dmgen.catalog.table import LoadedTable
from dmgen.engines.results import write_arrow
from dmgen.errors import DmError, suggest
from dmgen.plan.types import TEXT, Field
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun


class TableStream(NamedTuple):
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    version: str | None = None


class NotModified:
    """The caller's copy is current."""


class ExportedService:
    """Handles the service protocol's requests. Each one reloads the project, but Python code only when it changes."""

    def __init__(self, root: Path, service: str) -> None:
        self._root = root
        self._running: dict[str, Any] = {}
        self._key = os.urandom(32)
        services = Project(root).catalog.services
        if not (name := services.find_name(service)):
            raise DmError(f"There is no service `{service}`.", hint=suggest(service, services.names(), "services"))
        self.name = name

    def catalog(self, user: User) -> dict[str, object]:
        catalog = self._project(user).catalog
        ids = catalog.ids([self.name])
        for error in [] if ids else catalog.errors([self.name]):
            raise error
        tables = []
        for table_id in ids:
            settings = catalog.source(table_id).settings
            metadata = {"description": settings.description, "private": list(settings.private or ())}
            default_range = {"default_range": asdict(settings.default_range)} if settings.default_range else {}
            tables.append({"name": table_id.removeprefix(f"{self.name}."), **metadata, **default_range})
        messages = MessageSender(catalog).accepted_messages(self.name)
        return {"protocol": protocol.VERSION, "tables": tables, "messages": messages}

    def message(self, user: User, message: str, arguments: Mapping[str, object]) -> TableStream | dict[str, object]:
        response = MessageSender(self._project(user).catalog).send_uncached(self.name, message, arguments)
        return _stream(response) if isinstance(response, pa.Table) else {"value": response}

    def table(self, user: User, name: str, known_version: str | None) -> TableStream | NotModified:
        project = self._project(user)
        source = project.catalog.source(f"{self.name}.{name}")
        if source.settings.hides_cells:
            return self._query_visible_rows(project, source.id)
        if (version := source.cheap_version()) and version == known_version:
            return NotModified()
        if (rows := source.arrow_table()) is not None:
            return _stream(rows)._replace(version=version)
        table = project.catalog.load(source.id)
        if table.cluster_rows:
            return self._query_visible_rows(project, source.id)
        return TableStream(_with_metadata(table.schema, table), _stored_batches(project, table), version)

    def _project(self, user: User) -> Project:
        project = Project(self._root, ProjectOptions(), user)
        project.catalog = project.catalog_for(user, self._running)
        return project

    def _query_visible_rows(self, project: Project, table_id: str) -> TableStream:
        with ProjectRun(project) as run:
            visible = run.row_security.table(table_id)
            rows, fields = run.queries.arrow(visible.plan, table_id), list(visible.plan.fields)
            for index, (name, type_) in enumerate(fields):
                if name in visible.private:
                    rows = rows.set_column(index, name, self._pseudonymize(rows[index]))
                    fields[index] = Field(name, TEXT)
                elif type_.kind == "duration":
                    rows = rows.set_column(index, name, _as_durations(rows[index]))
            write_arrow(rows, fields, sink := pa.BufferOutputStream())
            reader = pa.ipc.open_stream(sink.getvalue())
            return TableStream(_with_metadata(reader.schema, run.tables.load(table_id)), reader)

    def _pseudonymize(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Replace private values by keyed hashes, which give the same counts, so that the values are never sent."""

        def hashed(values: list[object]) -> pa.Array:
            encoded = (None if each is None else repr(each).encode() for each in values)
            hashes = [each and hmac.digest(self._key, each, "sha256")[:16].hex() for each in encoded]
            return pa.array(hashes, pa.string())

        if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
            return pa.chunked_array([hashed(column.to_pylist())])
        distinct = pc.unique(column)
        return hashed(distinct.to_pylist()).take(pc.index_in(column, distinct))


def _stream(table: pa.Table) -> TableStream:
    return TableStream(table.schema.remove_metadata(), table.to_batches())


def _with_metadata(schema: pa.Schema, table: LoadedTable) -> pa.Schema:
    """Attach the table's warnings and ambiguities, except for columns that the schema lacks, which may be hidden."""
    sent = set(_dotted_names(schema))
    ambiguities = {name: ambiguity for name, ambiguity in table.ambiguities.items() if name in sent}
    # "doubts" and "notes" are the service protocol's names for them.
    return schema.with_metadata({protocol.METADATA_KEY: json.dumps({"doubts": ambiguities, "notes": table.notes})})


def _dotted_names(fields: Iterable[pa.Field]) -> Iterator[str]:
    for field in fields:
        yield field.name
        if pa.types.is_struct(field.type):
            yield from (f"{field.name}.{name}" for name in _dotted_names(field.type))


def _stored_batches(project: Project, table: LoadedTable) -> Iterator[pa.RecordBatch]:
    try:
        for path in table.data:
            with pq.ParquetFile(path) as file:
                yield from (batch.cast(table.schema) for batch in file.iter_batches())
    finally:
        project.store.trim()


def _as_durations(intervals: pa.ChunkedArray) -> pa.Array:
    """Convert DuckDB's intervals, which Parquet cannot store, to Arrow durations."""
    spans = [each and timedelta(each.days, 0, each.nanoseconds // 1000) for each in intervals.to_pylist()]
    return pa.array(spans, pa.duration("us"))
