"""JSON records to columns. Objects become structs, and arrays become lists."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.arrays import from_numpy, texts
from dmgen.formats.cells.chunk import ITEM, Chunk, FieldPath, Stored
from dmgen.formats.cells.table import MAX_COLUMNS, Job, read_files
from dmgen.formats.json_records import Literal, json_records
from dmgen.formats.names import column_names
from dmgen.formats.parsed import Parsed
from dmgen.formats.request import Input, Request

# Past these, an object is data and no longer structure, and stays JSON text.
MAX_DEPTH = 16
MAX_FIELDS = 1000

_RECORDS_PER_CHUNK = 20_000


class _Reshaped(Exception):
    """A field that earlier chunks gave one shape has turned out to have several."""


def read_json(inputs: list[Input], request: Request) -> Parsed:
    as_text: set[FieldPath] = set()
    while True:
        try:
            return read_files(_Columns(as_text).read, inputs, request)
        except _Reshaped:
            continue


class _Columns:
    def __init__(self, as_text: set[FieldPath]) -> None:
        self._as_text = as_text
        self._shapes: dict[FieldPath, type] = {}
        self._keys: dict[FieldPath, dict[str, None]] = {}
        self._stored: dict[FieldPath, Stored] = {}

    def read(self, source: Input, request: Request, notes: list[str]) -> Iterator[Job]:
        records, done = json_records(source, request), 0
        header = None
        while batch := list(islice(records, _RECORDS_PER_CHUNK)):
            if not done and isinstance(first := batch[0][1], list) and {type(cell) for cell in first} == {str}:
                header = column_names(batch.pop(0)[1])
            lines = np.array([line for line, _ in batch], np.int64)
            by_line = len(lines) > 0 and lines[0] > 0 and bool(np.diff(lines).all())
            numbers = lines if by_line else np.arange(done + 1, done + 1 + len(batch))
            rows = [value if type(value) is dict else _as_object(value, header) for _, value in batch]
            self._stored = {}
            columns = self._fields(rows, (), header or [])
            place = f"{source.shown}, {'line' if by_line else 'record'}"
            yield _ready(Chunk(columns, place, numbers, self._stored))
            done += len(batch)

    def _fields(self, objects: list[Any], path: FieldPath, known: list[str]) -> dict[str, pa.Array]:
        keys = dict.fromkeys(chain(known, chain.from_iterable(objects)))
        if len(keys) > MAX_COLUMNS:
            raise DmError(f"The records have over {MAX_COLUMNS:,} different keys, which is the limit.")
        names = {key: key.encode(errors="backslashreplace").decode() or "column" for key in keys}
        return {name: self._array([each.get(key) for each in objects], (*path, name)) for key, name in names.items()}

    def _array(self, values: list[Any], path: FieldPath) -> pa.Array:
        kinds = set(map(type, values)) - {type(None)}
        if not kinds:
            return pa.nulls(len(values))
        shape = self._shape(values, kinds, path)
        if shape is dict:
            fields = self._fields([value or {} for value in values], path, [])
            if not fields:
                return pa.nulls(len(values))
            return pa.StructArray.from_arrays(list(fields.values()), names=list(fields), mask=_nulls(values))
        if shape is list:
            offsets = np.cumsum([0, *(len(value or ()) for value in values)], dtype=np.int32)
            items = self._array(list(chain.from_iterable(filter(None, values))), (*path, ITEM))
            return pa.ListArray.from_arrays(from_numpy(offsets), items, mask=_nulls(values))
        self._stored[path] = "text" if path in self._as_text else "string" if kinds == {str} else "number"
        if not kinds <= {str, Literal}:
            values = [value if value is None or isinstance(value, str) else _json(value) for value in values]
        if not all(map(str.isascii, filter(None, values))):
            values = [value and unicodedata.normalize("NFC", value) for value in values]
        return texts(values)

    def _shape(self, values: list[Any], kinds: set[type], path: FieldPath) -> type:
        if path in self._as_text:
            return str
        shapes = {kind if kind in (dict, list) else str for kind in kinds}
        if shapes == {dict}:
            self._keys.setdefault(path, {}).update(dict.fromkeys(chain.from_iterable(filter(None, values))))
        earlier, shape = self._shapes.get(path), shapes.pop()
        too_large = shape is not str and (len(path) >= MAX_DEPTH or len(self._keys.get(path, ())) > MAX_FIELDS)
        if shapes or too_large or earlier not in (None, shape):
            self._as_text.add(path)
            if earlier:
                raise _Reshaped
            return str
        self._shapes[path] = shape
        return shape


def _ready(chunk: Chunk) -> Job:
    return lambda: chunk


def _as_object(value: Any, header: list[str] | None) -> dict[str, Any]:
    if not isinstance(value, list):
        return {} if value is None else {"value": value}
    names = column_names([*(header or []), *[None] * (len(value) - len(header or []))])
    return dict(zip(names, value, strict=False))


def _nulls(values: list[Any]) -> pa.Array:
    return from_numpy(np.array([value is None for value in values]))


def _json(value: Any, depth: int = 0) -> str:
    if depth > 10 * MAX_DEPTH:
        raise DmError(f"A JSON value is nested over {10 * MAX_DEPTH} levels deep, which is the limit.")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(each, depth + 1)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_json(each, depth + 1) for each in value) + "]"
    return value if isinstance(value, Literal) else json.dumps(value, ensure_ascii=False)
