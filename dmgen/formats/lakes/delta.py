"""Reads a snapshot of a Delta table with deltalake.

The library's scan takes no list of files, and has an order of its own. So it is given a temporary table, whose single
commit lists links to the local copies of the wanted files, oldest first.
"""

from __future__ import annotations

import json
import shutil
import sys
from base64 import b85decode
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from uuid import UUID

import pyarrow as pa
from deltalake import DeltaTable

from dmgen.formats.columnar import store_batches
from dmgen.formats.lakes.snapshot import DELTA_LOG, Snapshot, reporting_errors
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import ReadRequest

# With one partition, rows come in the order of the commit.
_SCAN_CONFIG = {"datafusion.execution.target_partitions": "1", "datafusion.execution.batch_size": "32768"}
_ACTION_COLUMNS = ("path", "modification_time", "num_records", "partition", "deletion_vector")
# The two encodings differ only in their punctuation, and in which letter case comes first.
_Z85_TO_BASE85 = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
)
_ENCODED_UUID_LENGTH = 20


def read_snapshot(snapshot: Snapshot, name: str, request: ReadRequest) -> ParsedTable:
    """Copy the snapshot's rows into the cache. `name` is for messages."""
    with TemporaryDirectory(prefix="dmgen-") as temporary:
        folder = Path(temporary)
        with reporting_errors(name, "delta", temporary):
            table = _open_log(snapshot, folder)
            schema, definition = pa.schema(table.schema().to_arrow()), _definition_actions(table)
            adds = _link_data_files(table, snapshot, folder)

        def batches() -> Iterator[pa.RecordBatch]:
            with reporting_errors(name, "delta", temporary):
                # The scan interleaves the files that have deletion vectors with those that have none.
                for _, run in groupby(adds, lambda add: add["deletionVector"] is None):
                    scan = _create_table(folder, [*definition, *({"add": add} for add in run)]).scan
                    for batch in pa.RecordBatchReader.from_stream(scan(session_config=_SCAN_CONFIG)):
                        yield batch.select(schema.names)

        return store_batches(schema, batches(), request)


def _open_log(snapshot: Snapshot, folder: Path) -> DeltaTable:
    """Open a table that has only the snapshot's log, so that later commits change nothing."""
    links = dict(snapshot.metadata)
    sidecars = snapshot.root / DELTA_LOG / "_sidecars"
    if names := [name for name in snapshot.storage.names_in(sidecars) or () if name.endswith(".parquet")]:
        copies = snapshot.storage.local_copies([sidecars / name for name in names])
        links |= {f"{sidecars.name}/{name}": copy for name, copy in zip(names, copies, strict=True)}
    _link_files(folder / DELTA_LOG, links)
    return DeltaTable(folder)


def _link_data_files(table: DeltaTable, snapshot: Snapshot, folder: Path) -> list[dict[str, Any]]:
    """Link the wanted files into the folder, and return the actions that add them, oldest first."""
    actions = pa.table(table.get_add_actions())
    files = actions.select([name for name in _ACTION_COLUMNS if name in actions.column_names]).to_pylist()
    files.sort(key=lambda file: (file["modification_time"], file["path"]))
    located = [(file, path) for file in files if snapshot.selects(path := _locate(file["path"], snapshot))]
    wanted = {f"{number}-{path.name}": path for number, (_, path) in enumerate(located)}
    physical_names = _physical_names(table)
    adds = [_add_action(file, name, physical_names) for name, (file, _) in zip(wanted, located, strict=True)]
    for vector in filter(None, (add["deletionVector"] for add in adds)):
        if vector["storageType"] != "i":
            path = _deletion_vector_path(vector, snapshot)
            wanted[path.name] = path
            vector.update(storageType="p", pathOrInlineDv=(folder / path.name).as_uri())
    links = dict(zip(wanted, snapshot.storage.local_copies(list(wanted.values())), strict=True))
    _link_files(folder, links)
    for add in adds:
        add.update(size=links[add["path"]].stat().st_size, path=quote(add["path"]))
    return adds


def _create_table(folder: Path, actions: list[dict[str, Any]]) -> DeltaTable:
    """Replace the folder's log with one commit."""
    shutil.rmtree(log := folder / DELTA_LOG)
    log.mkdir()
    (log / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return DeltaTable(folder)


def _locate(uri: str, snapshot: Snapshot) -> Path:
    """Return where a file of the log is. A shallow clone has absolute URIs."""
    if urlsplit(uri).scheme or uri.startswith("/"):
        return snapshot.outside_path(unquote(uri))
    if ".." in Path(unquote(uri)).parts:
        raise ValueError("its log has a path that leaves its folder")
    return snapshot.root / unquote(uri)


def _deletion_vector_path(vector: Mapping[str, Any], snapshot: Snapshot) -> Path:
    text = vector["pathOrInlineDv"]
    if vector["storageType"] == "p":
        return _locate(text, snapshot)
    prefix, encoded = text[:-_ENCODED_UUID_LENGTH], text[-_ENCODED_UUID_LENGTH:]
    name = f"deletion_vector_{UUID(bytes=b85decode(encoded.translate(_Z85_TO_BASE85)))}.bin"
    return _locate(quote(Path(prefix, name).as_posix()), snapshot)


def _physical_names(table: DeltaTable) -> dict[str, str]:
    """Return the names that the log has for the columns, if they are mapped."""
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") == "none":
        return {}
    return {
        each.name: each.metadata.get("delta.columnMapping.physicalName", each.name) for each in table.schema().fields
    }


def _add_action(file: Mapping[str, Any], name: str, physical_names: Mapping[str, str]) -> dict[str, Any]:
    partition = file.get("partition") or {}
    return {
        "path": name,
        "partitionValues": {physical_names.get(key, key): _partition_text(value) for key, value in partition.items()},
        "modificationTime": file["modification_time"],
        "dataChange": True,
        "stats": None if file["num_records"] is None else json.dumps({"numRecords": file["num_records"]}),
        "deletionVector": file.get("deletion_vector"),
    }


def _partition_text(value: object) -> str | None:
    """Write a partition value as the Delta protocol does."""
    match value:
        case None | str():
            return value
        case bytes():
            return value.decode()
        case datetime():
            return value.replace(tzinfo=None).isoformat(" ")
        case Decimal():
            return f"{value:f}"
    return str(value).lower()


def _definition_actions(table: DeltaTable) -> list[dict[str, Any]]:
    protocol, metadata = table.protocol(), table.metadata()
    versions = {
        "minReaderVersion": protocol.min_reader_version,
        "minWriterVersion": protocol.min_writer_version,
        "readerFeatures": protocol.reader_features or ([] if protocol.min_reader_version >= 3 else None),
        "writerFeatures": protocol.writer_features or ([] if protocol.min_writer_version >= 7 else None),
    }
    definition = {
        "id": metadata.id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": table.schema().to_json(),
        "partitionColumns": metadata.partition_columns,
        "configuration": metadata.configuration,
    }
    return [{"protocol": versions}, {"metaData": definition}]


def _link_files(folder: Path, targets: Mapping[str, Path]) -> None:
    for name, target in targets.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # On Windows, only an administrator may make links.
        if sys.platform == "win32":
            shutil.copyfile(target, folder / name)
        else:
            (folder / name).symlink_to(target.absolute())
