"""What a first pass over the pieces learns, and what a second then needs to give their rows."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pyarrow as pa

from dmgen.formats.columnar import footer
from dmgen.formats.parsed import Parsed
from dmgen.formats.request import Input

# All that an executor's findings are made of.
_PLAIN_DATA = {
    "builtins": ("bool", "dict", "float", "list", "str"),
    "dmgen.errors": ("DmError",),
    "dmgen.formats.cells.case": ("Verdict",),
    "dmgen.formats.cells.chunk": ("Example",),
    "dmgen.formats.cells.column": ("Column",),
    "dmgen.formats.cells.numbers": ("Size",),
    "dmgen.formats.cells.survey": ("Survey",),
    "dmgen.formats.cells.table": ("Findings",),
    "dmgen.formats.documents.bulk": ("Seen",),
    "dmgen.formats.logs.pieces": ("Piece",),
    "dmgen.formats.spread.cells": ("Surveyed",),
    "dmgen.formats.spread.cutting": ("Stretch",),
    "pyarrow.lib": ("type_for_alias",),
}


class Spread(NamedTuple):
    parsed: Parsed
    # The number of rows in each piece, and how an executor reads the piece of that number.
    row_counts: list[int]
    read: Callable[[int], Iterable[pa.RecordBatch]]


def unpickled(content: bytes) -> Any:
    """What an executor sent. It is data, and cannot make this machine run code."""
    return _Unpickler(io.BytesIO(content)).load()


def serialized_footer(source: Input) -> tuple[bytes, int]:
    schema, rows = footer(source)
    return schema.serialize().to_pybytes(), rows


def schema_of(serialized: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(serialized))


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _PLAIN_DATA.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return super().find_class(module, name)
