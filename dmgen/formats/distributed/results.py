"""What a first pass over the pieces learns, and what a second then needs to give their rows."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pyarrow as pa

from dmgen.formats.columnar import read_footer
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile

# All that an executor's findings are made of.
_ALLOWED_CLASSES = {
    "builtins": ("bool", "dict", "float", "list", "str"),
    "dmgen.errors": ("DmError",),
    "dmgen.formats.inference.infer_type": ("InferredType",),
    "dmgen.formats.inference.chunk": ("ValueExample",),
    "dmgen.formats.inference.column_tree": ("ColumnTree",),
    "dmgen.formats.inference.numbers": ("NumberSize",),
    "dmgen.formats.inference.column_stats": ("ColumnStats",),
    "dmgen.formats.inference.typed_table": ("TableStats",),
    "dmgen.formats.json.fast_path": ("JsonShape",),
    "dmgen.formats.logs.access_log": ("LogSegment",),
    "dmgen.formats.distributed.readers": ("SplitStats",),
    "dmgen.formats.distributed.splitting": ("RangeScan",),
    "pyarrow.lib": ("type_for_alias",),
}


class DistributedTable(NamedTuple):
    parsed: ParsedTable
    # The number of rows in each piece, and how an executor reads the piece of that number.
    row_counts: list[int]
    read: Callable[[int], Iterable[pa.RecordBatch]]


def safe_unpickle(content: bytes) -> Any:
    """What an executor sent. It is data, and cannot make this machine run code."""
    return _RestrictedUnpickler(io.BytesIO(content)).load()


def serialized_footer(source: InputFile) -> tuple[bytes, int]:
    schema, rows = read_footer(source)
    return schema.serialize().to_pybytes(), rows


def deserialize_schema(serialized: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(serialized))


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED_CLASSES.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return super().find_class(module, name)
