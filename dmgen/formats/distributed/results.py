"""The results that executors send back to the driver, and how they are safely deserialized."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pyarrow as pa

from dmgen.formats.columnar import read_footer
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile

# The only classes that an executor's result may contain.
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
    """A table whose schema is known from a first pass, and whose rows the executors produce on demand."""

    parsed: ParsedTable
    # The number of rows in each split, and the function that reads the split with a given index.
    row_counts: list[int]
    read: Callable[[int], Iterable[pa.RecordBatch]]


def safe_unpickle(content: bytes) -> Any:
    """Unpickle an executor's result. Only data classes are allowed, so it cannot run code on this machine."""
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
