"""Writes synthetic Delta and Iceberg tables, including the kinds of delete that their Python libraries cannot write."""

import json
import struct
import zlib
from base64 import b85encode
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

_BASE85_TO_Z85 = bytes.maketrans(
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
)


def orders(*ids):
    return pa.table({"id": pa.array(ids, pa.int64()), "region": ["east" if each % 2 else "west" for each in ids]})


def append_delta(folder, rows, **options):
    from deltalake import DeltaTable, write_deltalake

    write_deltalake(folder, rows, **{"mode": "append"} | options)
    return DeltaTable(folder)


def delta_actions(folder, kind):
    lines = (line for path in sorted(folder.glob("_delta_log/*.json")) for line in path.read_text().splitlines())
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def commit_delta(folder, *actions):
    version = max((int(path.name[:20]) for path in folder.glob("_delta_log/*.json")), default=-1) + 1
    (folder / "_delta_log").mkdir(parents=True, exist_ok=True)
    (folder / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def add_deletion_vector(folder, add, positions, inline=False):
    """Delete rows from the file of an `add` action, as Spark does."""
    from pyroaring import BitMap

    bitmap, name = struct.pack("<iqi", 1681511377, 1, 0) + BitMap(positions).serialize(), uuid4()
    vector = {"sizeInBytes": len(bitmap), "cardinality": len(positions)}
    encoded = b85encode(bitmap if inline else name.bytes, pad=True).translate(_BASE85_TO_Z85).decode()
    if inline:
        vector |= {"storageType": "i", "pathOrInlineDv": encoded}
    else:
        (folder / "ab").mkdir(exist_ok=True)
        content = b"\1" + struct.pack(">i", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
        (folder / "ab" / f"deletion_vector_{name}.bin").write_bytes(content)
        vector |= {"storageType": "u", "pathOrInlineDv": f"ab{encoded}", "offset": 1}
    removal = {"path": add["path"], "dataChange": True}
    commit_delta(folder, {"remove": removal}, {"add": add | {"deletionVector": vector}})


def create_iceberg(folder, schema, partition_by=None, **properties):
    from pyiceberg.catalog.memory import InMemoryCatalog

    catalog = InMemoryCatalog("test", warehouse=folder.parent.as_uri())
    catalog.create_namespace("test")
    table = catalog.create_table("test.table", schema, location=folder.as_uri(), properties=properties)
    if partition_by:
        with table.update_spec() as spec:
            spec.add_identity(partition_by)
    return table


def iceberg_files(table):
    return sorted(task.file.file_path for task in table.scan().plan_files())


def _puffin_file(data_file, positions):
    from pyroaring import BitMap

    vector = b"\xd1\xd3\x39\x64" + struct.pack("<qi", 1, 0) + BitMap(positions).serialize()
    blob = struct.pack(">i", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    entry = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1, "offset": 4}
    entry |= {"length": len(blob), "properties": {"referenced-data-file": data_file}}
    footer = json.dumps({"blobs": [entry]}).encode()
    return b"PFA1" + blob + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1"


def delete_iceberg_rows(table, rows, partition=(), as_vector=False):
    """Commit a delete file: of positions if `rows` has `file_path` and `pos`, and of equal keys otherwise."""
    from pyiceberg.manifest import (
        DataFile,
        DataFileContent,
        ManifestContent,
        ManifestEntry,
        ManifestEntryStatus,
        ManifestWriterV2,
    )
    from pyiceberg.table.snapshots import Operation
    from pyiceberg.table.update.snapshot import _FastAppendFiles
    from pyiceberg.typedef import Record

    by_position = rows.column_names == ["file_path", "pos"]
    ids = (
        [2147483546, 2147483545] if by_position else [table.schema().find_field(n).field_id for n in rows.column_names]
    )
    fields = [each.with_metadata({"PARQUET:field_id": str(id_)}) for each, id_ in zip(rows.schema, ids, strict=True)]
    location = f"{table.location()}/data/{uuid4()}-deletes"
    with table.io.new_output(location).create() as file:
        if as_vector:
            file.write(_puffin_file(rows["file_path"][0].as_py(), rows["pos"].to_pylist()))
        else:
            pq.write_table(rows.cast(pa.schema(fields)), file)
    delete_file = DataFile.from_args(
        content=DataFileContent.POSITION_DELETES if by_position else DataFileContent.EQUALITY_DELETES,
        file_path=location,
        file_format="PUFFIN" if as_vector else "PARQUET",
        partition=Record(*partition),
        record_count=len(rows),
        file_size_in_bytes=len(table.io.new_input(location)),
        equality_ids=None if by_position else ids,
    )

    class DeletesWriter(ManifestWriterV2):
        def content(self):
            return ManifestContent.DELETES

    class AddDeletes(_FastAppendFiles):
        def _manifests(self):
            spec = table.spec() if partition else table.specs()[0]
            with DeletesWriter(spec, table.schema(), self.new_manifest_output(), self.snapshot_id, "deflate") as writer:
                writer.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=delete_file))
            return [writer.to_manifest_file(), *self._existing_manifests()]

    with table.transaction() as transaction:
        AddDeletes(Operation.APPEND, transaction, table.io).commit()
