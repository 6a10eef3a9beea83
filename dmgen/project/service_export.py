"""One of a project's services as another process gets it, with the service's own rules applied."""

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
    """Each request sees the project as it is then. The service's code keeps running until it is edited."""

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
        for fault in [] if ids else catalog.errors([self.name]):
            raise fault
        tables = []
        for table_id in ids:
            settings = catalog.source(table_id).settings
            told = {"description": settings.description, "private": list(settings.private or ())}
            ranged = {"default_range": asdict(settings.default_range)} if settings.default_range else {}
            tables.append({"name": table_id.removeprefix(f"{self.name}."), **told, **ranged})
        return {
            "protocol": protocol.VERSION,
            "tables": tables,
            "messages": MessageSender(catalog).accepted_messages(self.name),
        }

    def message(self, user: User, message: str, arguments: Mapping[str, object]) -> TableStream | dict[str, object]:
        reply = MessageSender(self._project(user).catalog).send_uncached(self.name, message, arguments)
        return _stream(reply) if isinstance(reply, pa.Table) else {"value": reply}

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
            for place, (name, type_) in enumerate(fields):
                if name in visible.private:
                    rows, fields[place] = (
                        rows.set_column(place, name, self._pseudonymize(rows[place])),
                        Field(name, TEXT),
                    )
                elif type_.kind == "duration":
                    rows = rows.set_column(place, name, _as_durations(rows[place]))
            write_arrow(rows, fields, sink := pa.BufferOutputStream())
            reader = pa.ipc.open_stream(sink.getvalue())
            return TableStream(_with_metadata(reader.schema, run.tables.load(table_id)), reader)

    def _pseudonymize(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Codes that count as the values do, so that those never leave this process."""

        def coded(values: list[object]) -> pa.Array:
            codes = [None if each is None else hmac.digest(self._key, repr(each).encode(), "sha256") for each in values]
            return pa.array([code and code[:16].hex() for code in codes], pa.string())

        if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
            return pa.chunked_array([coded(column.to_pylist())])
        distinct = pc.unique(column)
        return coded(distinct.to_pylist()).take(pc.index_in(column, distinct))


def _stream(table: pa.Table) -> TableStream:
    return TableStream(table.schema.remove_metadata(), table.to_batches())


def _with_metadata(schema: pa.Schema, table: LoadedTable) -> pa.Schema:
    """The schema may lack columns that only hidden rows have, and the remarks must not name those."""
    sent = set(_dotted_names(schema))
    doubts = {name: doubt for name, doubt in table.ambiguities.items() if name in sent}
    return schema.with_metadata({protocol.METADATA_KEY: json.dumps({"doubts": doubts, "notes": table.notes})})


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
    """The engine's own type for them cannot be stored."""
    spans = [each and timedelta(each.days, 0, each.nanoseconds // 1000) for each in intervals.to_pylist()]
    return pa.array(spans, pa.duration("us"))
