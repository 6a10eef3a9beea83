"""Turns JSON records into columns. Objects become structs, and arrays become lists."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.arrays import IntArray, from_numpy, normalize_nfc, string_array
from dmgen.formats.inference.chunk import ITEM, Chunk, FieldPath, SourceType
from dmgen.formats.inference.typed_table import MAX_COLUMNS, ChunkJob, read_files
from dmgen.formats.json.fast_path import JsonShape, read_with_arrow
from dmgen.formats.json.geojson import feature_records
from dmgen.formats.json.records import JsonStream, NumberLiteral, json_records
from dmgen.formats.names import unique_column_names
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile, ReadRequest

# An object beyond these limits is treated as data rather than structure, and stays JSON text.
MAX_DEPTH = 16
MAX_FIELDS = 1000

_RECORDS_PER_CHUNK = 4000
# An absent key takes memory too, so a few megabytes of sparse records could take gigabytes.
_CELLS_PER_RUN = 16_000_000


class ShapeChangedError(Exception):
    """A field has a different shape than in earlier chunks, so reading must restart with that field as text."""


def read_json(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read JSON files as one table, starting again whenever a field turns out to have several shapes."""
    as_text: set[FieldPath] = set()
    while True:
        try:
            return read_files(JsonReader(as_text).read, inputs, request)
        except ShapeChangedError:
            continue


class JsonReader:
    """Reads JSON files as chunks, and tracks the shape of their fields.

    `as_text` has the fields that stay JSON text because their shape varies. The reader adds to it.
    """

    def __init__(self, as_text: set[FieldPath]) -> None:
        self._as_text = as_text
        self.shape = JsonShape({dict})
        self._source_types: dict[FieldPath, SourceType] = {}

    def read(self, source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
        """Yield a file's chunks. Python parses one batch, and Arrow continues while the shape stays the same."""
        stream, done, header = JsonStream(source, request), 0, None
        is_geojson = request.settings.format == "geojson"
        records = (
            feature_records(stream, source, request, notes) if is_geojson else json_records(stream, source, request)
        )

        def job(columns: dict[str, pa.Array], source_types: dict[FieldPath, SourceType], lines: IntArray) -> ChunkJob:
            nonlocal done
            by_line = len(lines) > 0 and lines[0] > 0 and bool(np.diff(lines).all())
            numbers = lines if by_line else np.arange(done, done + len(lines)) + 1
            done += len(lines)
            location = f"{source.display_path}, {'line' if by_line else 'record'}"
            return partial(Chunk, columns, location, numbers, source_types)

        while batch := list(islice(records, _RECORDS_PER_CHUNK)):
            if not done and isinstance(first := batch[0][1], list) and {type(cell) for cell in first} == {str}:
                header = unique_column_names(batch.pop(0)[1])
            rows = [value if type(value) is dict else _as_object(value, header) for _, value in batch]
            self._source_types = {}
            columns = self._to_columns(rows, (), self.shape, header or [])
            yield job(columns, self._source_types, np.array([line for line, _ in batch], np.int64))
            max_records = 1 + _CELLS_PER_RUN // self.shape.leaf_count
            may_use_arrow = len(batch) == _RECORDS_PER_CHUNK and not self._as_text and not is_geojson
            while may_use_arrow and (run := stream.next_run(max_records)):
                if not (parsed := read_with_arrow(run.text, self.shape, allow_floats=not request.settings.types)):
                    break
                stream.skip(run)
                count = len(next(iter(parsed[0].values()), ()))
                one_per_line = run.text.count("\n") + 1 == count
                yield job(*parsed, np.arange(count) + run.line if one_per_line else np.zeros(count, np.int64))

    def _to_columns(
        self, objects: list[Any], path: FieldPath, shape: JsonShape, known: list[str]
    ) -> dict[str, pa.Array]:
        keys = dict.fromkeys(chain(known, chain.from_iterable(objects)))
        if len(keys) > MAX_COLUMNS:
            raise DmError(f"The records have over {MAX_COLUMNS:,} different keys, which is the limit.")
        names = unique_column_names(key.encode(errors="backslashreplace").decode() or "column" for key in keys)
        return {
            name: self._to_array([each.get(key) for each in objects], (*path, name), shape.child(name))
            for name, key in zip(names, keys, strict=True)
        }

    def _to_array(self, values: list[Any], path: FieldPath, shape: JsonShape) -> pa.Array:
        kinds = {float if kind is NumberLiteral else kind for kind in set(map(type, values)) - {type(None)}}
        if not kinds:
            return pa.nulls(len(values))
        is_nested = self._stays_nested(values, kinds, path, shape)
        if is_nested and kinds == {dict}:
            if not (fields := self._to_columns([value or {} for value in values], path, shape, [])):
                return pa.nulls(len(values))
            return pa.StructArray.from_arrays(list(fields.values()), names=list(fields), mask=_null_mask(values))
        if is_nested:
            offsets = np.cumsum([0, *(len(value or ()) for value in values)], dtype=np.int32)
            items = self._to_array(list(chain.from_iterable(filter(None, values))), (*path, ITEM), shape.child(ITEM))
            return pa.ListArray.from_arrays(from_numpy(offsets), items, mask=_null_mask(values))
        self._source_types[path] = "text" if path in self._as_text else "string" if kinds == {str} else "number"
        if not kinds <= {str, float}:
            values = [value if value is None or isinstance(value, str) else _to_json_text(value) for value in values]
        array = normalize_nfc(string_array(values))
        if kinds == {float}:
            shape.add_numbers(array)
        return array

    def _stays_nested(self, values: list[Any], kinds: set[type], path: FieldPath, shape: JsonShape) -> bool:
        """Update the field's shape, and return whether the field can still be a struct or a list."""
        earlier, shape.kinds = shape.kinds, shape.kinds | kinds
        if path in self._as_text or not shape.kinds & {dict, list}:
            return False
        keys = {*shape.fields, *chain.from_iterable(filter(None, values))} if shape.kinds == {dict} else ()
        if len(shape.kinds) == 1 and len(path) < MAX_DEPTH and len(keys) <= MAX_FIELDS:
            return True
        self._as_text.add(path)
        if earlier:
            raise ShapeChangedError
        return False


def _as_object(value: Any, header: list[str] | None) -> dict[str, Any]:
    """Turn a record that is not an object into one. A list is a row of cells, and anything else is one value."""
    if not isinstance(value, list):
        return {} if value is None else {"value": value}
    names = unique_column_names([*(header or []), *[None] * (len(value) - len(header or []))])
    return dict(zip(names, value, strict=False))


def _null_mask(values: list[Any]) -> pa.Array:
    return from_numpy(np.array([value is None for value in values]))


def _to_json_text(value: Any, depth: int = 0) -> str:
    if depth > 10 * MAX_DEPTH:
        raise DmError(f"A JSON value is nested over {10 * MAX_DEPTH} levels deep, which is the limit.")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, dict):
        members = (f"{_to_json_text(key)}:{_to_json_text(each, depth + 1)}" for key, each in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_to_json_text(each, depth + 1) for each in value) + "]"
    return value if isinstance(value, NumberLiteral) else json.dumps(value, ensure_ascii=False)
