"""Reads a snapshot of an Iceberg table with pyiceberg, a file at a time and oldest first."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import pyarrow as pa
from pyarrow.fs import LocalFileSystem
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io import FileIO
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFile, _read_all_delete_files, schema_to_pyarrow
from pyiceberg.manifest import DataFile, DataFileContent, ManifestEntry
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil

from dmgen.formats.columnar import store_batches
from dmgen.formats.lakes.equality_deletes import EqualityDeletes
from dmgen.formats.lakes.snapshot import Snapshot, reporting_errors
from dmgen.formats.lakes.versions import read_metadata_file
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import ReadRequest

# Writers of one table may differ in it, as with file:/ and file:///, or s3:// and s3a://.
_SCHEME = re.compile(r"^(?:\w{2,}:)?/*")


def read_snapshot(snapshot: Snapshot, name: str, request: ReadRequest) -> ParsedTable:
    """Copy the snapshot's rows into the cache. `name` is for messages."""
    with reporting_errors(name, "iceberg"):
        (metadata_file,) = snapshot.metadata.values()
        metadata = TableMetadataUtil.parse_raw(read_metadata_file(metadata_file).decode())
        schema = schema_to_pyarrow(metadata.schema(), include_field_ids=False)

    def batches() -> Iterator[pa.RecordBatch]:
        with reporting_errors(name, "iceberg"):
            yield from _Scan(snapshot, metadata).batches()

    return store_batches(schema, batches(), request)


class _SnapshotIO(FileIO):
    """Gives pyiceberg local copies of a table's files, from where the table is now and not where it was written."""

    def __init__(self, snapshot: Snapshot, location: str) -> None:
        super().__init__()
        self._snapshot = snapshot
        self._prefix = _SCHEME.sub("", location).rstrip("/") + "/"
        self._copies: dict[str, Path] = {}

    def locate(self, uri: str) -> Path:
        path = _SCHEME.sub("", uri)
        relative = path.removeprefix(self._prefix).lstrip("/")
        if path.startswith(self._prefix) and ".." not in relative.split("/"):
            return self._snapshot.root / relative
        return self._snapshot.outside_path(uri)

    def fetch(self, uris: Iterable[str]) -> None:
        """Get several files at once, which is faster from a store."""
        missing = [uri for uri in dict.fromkeys(uris) if uri not in self._copies]
        self._copies.update(
            zip(missing, self._snapshot.storage.local_copies([*map(self.locate, missing)]), strict=True)
        )

    def new_input(self, location: str) -> PyArrowFile:
        self.fetch([location])
        return PyArrowFile(location, str(self._copies[location].absolute()), LocalFileSystem())

    def new_output(self, location: str) -> NoReturn:
        raise PermissionError("The table is read-only")

    def delete(self, location: object) -> NoReturn:
        raise PermissionError("The table is read-only")


class _Scan:
    """The rows of the current snapshot. pyiceberg's own scan refuses equality deletes, and holds all rows in memory."""

    def __init__(self, snapshot: Snapshot, metadata: TableMetadata) -> None:
        self._metadata = metadata
        self._io = _SnapshotIO(snapshot, metadata.location)
        entries = defaultdict(list)
        for entry in self._live_entries():
            entries[DataFileContent(entry.data_file.content)].append(entry)
        data = entries[DataFileContent.DATA]
        self._data = [entry for entry in data if snapshot.selects(self._io.locate(entry.data_file.file_path))]
        self._position_deletes = entries[DataFileContent.POSITION_DELETES]
        self._equality_deletes = entries[DataFileContent.EQUALITY_DELETES]

    def batches(self) -> Iterator[pa.RecordBatch]:
        if not self._data:
            return
        self._io.fetch(e.data_file.file_path for e in (*self._data, *self._position_deletes, *self._equality_deletes))
        # A position delete names its data file, so it needs no matching by partition or by age.
        delete_files = {entry.data_file for entry in self._position_deletes}
        positions = _read_all_delete_files(self._io, [FileScanTask(self._data[0].data_file, delete_files)])
        schema = self._schema_with_keys()
        equalities = self._read_equality_deletes(schema)
        names = [field.name for field in self._metadata.schema().fields]
        for entry in self._data:
            scopes = {None, self._scope(entry.data_file)}
            applicable = [deletes for scope in scopes for deletes in equalities[scope]]
            for batch in self._read_file(entry.data_file, schema, positions):
                for deletes in applicable:
                    batch = deletes.apply(batch, entry.sequence_number or 0)
                yield batch.select(names)

    def _live_entries(self) -> list[ManifestEntry]:
        """Return the entries of the current data and delete files, oldest first."""
        current = self._metadata.current_snapshot()
        manifests = current.manifests(self._io)[::-1] if current else []
        self._io.fetch(manifest.manifest_path for manifest in manifests)
        entries = [entry for manifest in manifests for entry in manifest.fetch_manifest_entry(self._io)]
        # Version 1 has no sequence numbers.
        times: dict[int | None, int] = {each.snapshot_id: each.timestamp_ms for each in self._metadata.snapshots}
        return sorted(entries, key=lambda entry: (entry.sequence_number or 0, times.get(entry.snapshot_id, 0)))

    def _read_file(self, file: DataFile, schema: Schema, positions: dict[str, Any]) -> Iterator[pa.RecordBatch]:
        scan = ArrowScan(self._metadata, self._io, schema, AlwaysTrue())
        return scan._record_batches_from_scan_tasks_and_deletes([FileScanTask(file)], positions)

    def _scope(self, file: DataFile) -> tuple[int, object] | None:
        """Return a file's partition. A delete file with none applies to all partitions."""
        return None if self._metadata.specs()[file.spec_id].is_unpartitioned() else (file.spec_id, file.partition)

    def _read_equality_deletes(self, schema: Schema) -> dict[object, list[EqualityDeletes]]:
        """Return the equality deletes of each partition, with one item for each set of key columns."""
        groups = defaultdict(list)
        for entry in self._equality_deletes:
            groups[self._scope(entry.data_file), tuple(entry.data_file.equality_ids or ())].append(entry)
        deletes: dict[object, list[EqualityDeletes]] = defaultdict(list)
        for (scope, ids), entries in groups.items():
            keys = Schema(*(field for field in schema.fields if field.field_id in ids))
            batches = [
                (batch, entry.sequence_number or 0)
                for entry in entries
                for batch in self._read_file(entry.data_file, keys, {})
            ]
            if batches:
                deletes[scope].append(EqualityDeletes(batches))
        return deletes

    def _schema_with_keys(self) -> Schema:
        """Return the table's schema, with any dropped columns that equality deletes still compare."""
        ids = {id_ for entry in self._equality_deletes for id_ in entry.data_file.equality_ids or ()}
        current = self._metadata.schema()
        known = {field.field_id: field for schema in self._metadata.schemas for field in schema.fields}
        if ids - known.keys():
            raise ValueError("it has equality deletes on a nested field, which dmgen cannot apply")
        dropped = sorted(ids - {field.field_id for field in current.fields})
        added = [known[id_].model_copy(update={"name": f"dropped {id_}", "required": False}) for id_ in dropped]
        return Schema(*current.fields, *added)
