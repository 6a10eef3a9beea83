"""Stores the rows that a database returns as Arrow batches, so that every driver gives the same types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrow_types import stored_type, to_stored
from dmgen.formats.columnar import store_batches
from dmgen.formats.inference.chunk import ITEM, Chunk, FieldPath, SourceType
from dmgen.formats.inference.typed_table import ChunkJob, build_typed_table
from dmgen.formats.names import unique_column_names
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import ReadRequest
from dmgen.plan.types import MAX_DIGITS, matching_names
from dmgen.settings.service import ReadSettings

_SOURCE_TYPE = b"dmgen.source_type"


def inferred_field(name: str, source_type: SourceType, stored: pa.DataType = None) -> pa.Field:
    """Return a field of strings, or of lists of them, whose type is to be inferred. Other strings stay text."""
    return pa.field(name, stored or pa.string(), metadata={_SOURCE_TYPE: source_type})


def source_type_of(field: pa.Field) -> SourceType:
    return cast(SourceType, (field.metadata or {}).get(_SOURCE_TYPE, b"text").decode())


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, each) for each in schema.types], schema=schema)


def is_retyped(field: pa.Field, settings: ReadSettings) -> bool:
    """Return whether the table's settings may change the type of a column."""
    formats = settings.date_format or {}
    if isinstance(formats, str):
        return field.type == pa.string() or bool(matching_names(field.name, settings.types))
    return any(matching_names(field.name, {each.partition(".")[0], each}) for each in (*settings.types, *formats))


def store_database_rows(batches: Iterable[pa.RecordBatch], request: ReadRequest) -> ParsedTable:
    """Write batches to the cache. The first has no rows, and a null type where only later batches show the type."""
    settings, normalized = request.settings, map(_with_storable_types, batches)
    first = next(normalized)
    is_untyped = any(each.type == pa.null() or source_type_of(each) != "text" for each in first.schema)
    if is_untyped or settings.types or settings.date_format or settings.null:
        return build_typed_table(database_chunks(chain([first], normalized), "row", request), request)
    return store_batches(first.schema, normalized, request)


def database_chunks(batches: Iterable[pa.RecordBatch], location: str, request: ReadRequest) -> Iterator[ChunkJob]:
    """Hand batches to type inference. `location` is what messages put before a row's number."""
    done = 0
    for batch in batches:
        columns, source_types = {}, dict[FieldPath, SourceType]()
        for name, field, array in zip(
            unique_column_names(batch.schema.names), batch.schema, batch.columns, strict=True
        ):
            source_type = source_type_of(field)
            if _is_number(field.type) and is_retyped(field.with_name(name), request.settings):
                array, source_type = array.cast(pa.string()), "exact"
            columns[name] = array
            source_types |= dict.fromkeys(_paths((name,), array.type), source_type)
        request.progress.advance(batch.nbytes)
        yield partial(Chunk, columns, location, np.arange(done, done + len(batch)) + 1, source_types)
        done += len(batch)


def _is_number(type_: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type_) or pa.types.is_decimal(type_) or pa.types.is_floating(type_))


def _paths(path: FieldPath, type_: pa.DataType) -> Iterator[FieldPath]:
    yield path
    if pa.types.is_list(type_):
        yield from _paths((*path, ITEM), type_.value_type)
    elif pa.types.is_struct(type_):
        for field in type_:
            yield from _paths((*path, field.name), field.type)


def _with_storable_types(batch: pa.RecordBatch) -> pa.RecordBatch:
    fields, arrays = zip(*map(_storable, batch.schema, batch.columns), strict=True) if batch.num_columns else ((), ())
    return pa.RecordBatch.from_arrays(list(arrays), schema=pa.schema(fields))


def _storable(field: pa.Field, array: pa.Array) -> tuple[pa.Field, pa.Array]:
    """Convert a column that Parquet cannot hold, or that the engine would round."""
    type_ = field.type
    if isinstance(type_, pa.BaseExtensionType):
        return _storable(field.with_type(type_.storage_type), array.storage)
    if pa.types.is_decimal(type_) and type_.precision > MAX_DIGITS:
        # Such a type has far more places than its values use.
        digits = pc.replace_substring_regex(array.cast(pa.string()), r"^0E.*|(\.\d*[1-9])0+$|\.0+$", r"\1")
        return inferred_field(field.name, "exact"), pc.replace_substring_regex(digits, "^$", "0")
    return field.with_type(stored := stored_type(type_)), to_stored(array, stored)
