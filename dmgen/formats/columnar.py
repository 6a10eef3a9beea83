"""Reads Parquet files, Arrow files and Arrow streams, whose columns already have types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.errors import DmError
from dmgen.formats.arrays import from_numpy, matches, string_array
from dmgen.formats.arrow_types import stored_type, to_stored
from dmgen.formats.names import INT96_ZONE, WRITTEN_GRAIN, unique_column_names
from dmgen.formats.pandas_metadata import Period, RangeIndex, periods, range_index
from dmgen.formats.parallel import map_in_order
from dmgen.formats.parsed_table import ParsedTable, write_empty_part, write_part
from dmgen.formats.request import InputFile, ReadRequest

_PART_SIZE = 32 << 20
_PARTITION_TYPES = {"-?(?:0|[1-9][0-9]{0,17})": pa.int64(), "[0-9]{4}-[0-9]{2}-[0-9]{2}": pa.date32()}


class _FileRows(NamedTuple):
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]


def read_parquet(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read Parquet files as one table. They are used in place if possible, and otherwise copied to one schema."""
    footers = [*map(read_footer, inputs)]
    schemas = [schema for schema, _ in footers]
    if can_read_in_place(inputs, schemas):
        return ParsedTable(schemas[0], tuple(source.path for source in inputs))

    def batches(source: InputFile) -> Iterator[pa.RecordBatch]:
        with _reporting_errors(source, "Parquet"), source.path.open("rb") as file:
            yield from pq.ParquetFile(file, coerce_int96_timestamp_unit="us").iter_batches()

    files = [_with_index(schema, batches(source), rows) for source, (schema, rows) in zip(inputs, footers, strict=True)]
    return _concatenate(inputs, files, request)


def can_read_in_place(inputs: list[InputFile], schemas: list[pa.Schema]) -> bool:
    """Return whether the files share one schema with valid column names, and have no partition columns."""
    first = schemas[0]
    agree = all(schema == first for schema in schemas) and first.names == unique_column_names(first.names)
    is_plain = not any(source.partition for source in inputs) and not any(map(needs_decoding, schemas))
    return agree and bool(first.names) and is_plain


def needs_decoding(schema: pa.Schema) -> bool:
    """Return whether a Parquet file has a range index, periods or intervals, which only this module reads rightly."""
    return bool(range_index(schema)) or any(periods(schema)) or any(map(pa.types.is_interval, schema.types))


def read_footer(source: InputFile) -> tuple[pa.Schema, int]:
    """Return the schema and the row count of a Parquet file."""
    with _reporting_errors(source, "Parquet"), source.path.open("rb") as file:
        # Parquet has no timestamps in seconds, so that unit marks the INT96 columns.
        opened = pq.ParquetFile(file, coerce_int96_timestamp_unit="s")
        _decode_names(opened.schema_arrow)
        leaves = (opened.schema.column(index) for index in range(len(opened.schema)))
        intervals = {leaf.path for leaf in leaves if leaf.converted_type == "INTERVAL"}
        fields = (
            field.with_type(pa.month_day_nano_interval()) if field.name in intervals else _with_int96_in_utc(field)
            for field in opened.schema_arrow
        )
        return pa.schema(fields, opened.schema_arrow.metadata), opened.metadata.num_rows


def read_arrow(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read Arrow IPC files or streams as one table."""

    def schema_then_batches(source: InputFile) -> Iterator[pa.Schema | pa.RecordBatch]:
        with _reporting_errors(source, "Arrow"), source.path.open("rb") as file:
            if file.peek(6).startswith(b"ARROW1"):
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = reader = pa.ipc.open_stream(file)
            _decode_names(reader.schema)
            yield reader.schema
            for batch in batches:
                batch.validate(full=True)
                yield batch

    def read(source: InputFile) -> _FileRows:
        schema = next(schema_then_batches(source))
        rows = sum(map(len, islice(schema_then_batches(source), 1, None))) if range_index(schema) else 0
        return _with_index(schema, islice(schema_then_batches(source), 1, None), rows)

    return _concatenate(inputs, [*map(read, inputs)], request)


def store_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], request: ReadRequest) -> ParsedTable:
    """Write record batches to the cache as Parquet. Their columns must be those of `schema`, in its order."""
    if not schema.names:
        raise DmError(f"{request.table_id} has no columns.")
    target, frequencies = normalize_schema(schema), periods(schema)

    def write(group: list[pa.RecordBatch]) -> Path:
        converted = [_normalize_batch(batch, target, frequencies) for batch in group]
        return write_part(pa.Table.from_batches(converted), request.store)

    try:
        parts = tuple(map_in_order(write, _group_into_parts(batches, request)))
        return ParsedTable(target, parts or (write_empty_part(target, request.store),))
    except pa.ArrowException as error:
        raise DmError(f"{request.table_id} has values that cannot be stored: {error}.") from None


def normalize_schema(schema: pa.Schema) -> pa.Schema:
    """Return the schema with unique column names, and with the types that dmgen stores."""
    fields = []
    for name, field, period in zip(unique_column_names(schema.names), schema, periods(schema), strict=True):
        grain = period.grain if period else (field.metadata or {}).get(WRITTEN_GRAIN)
        type_ = period.type if period else stored_type(field.type)
        fields.append(pa.field(name, type_, metadata={WRITTEN_GRAIN: grain} if grain else None))
    return pa.schema(fields)


def unify_schemas(inputs: list[InputFile], normalized: list[pa.Schema]) -> tuple[ParsedTable, dict[str, pa.Array]]:
    """Return a table without rows that fits all the files, and each file's value for its trailing partition columns."""
    schema = normalized[0]
    for source, other in zip(inputs, normalized, strict=True):
        try:
            schema = pa.unify_schemas([schema, other], promote_options="permissive")
        except pa.ArrowException as error:
            raise DmError(f"{source.display_path} does not fit the files before it: {error}.") from None
    keys = dict.fromkeys(key for source in inputs for key in source.partition if key not in schema.names)
    partitions = {key: _partition_values([source.partition.get(key) for source in inputs]) for key in keys}
    whole = pa.schema([*schema, *((key, values.type) for key, values in partitions.items())])
    return ParsedTable(whole, (), sparse_columns=_sparse_columns(whole, inputs, normalized)), partitions


def _sparse_columns(whole: pa.Schema, inputs: list[InputFile], normalized: list[pa.Schema]) -> tuple[str, ...]:
    """Return the columns that some of the files lack, or have with different nested fields."""
    files = [(file, {each.name: each.type for each in schema}) for file, schema in zip(inputs, normalized, strict=True)]

    def is_shared(field: pa.Field) -> bool:
        if field.type.num_fields:
            return all(field.name in types and types[field.name] == field.type for _, types in files)
        return all(field.name in types or field.name in file.partition for file, types in files)

    return tuple(field.name for field in whole if not is_shared(field))


def _with_index(schema: pa.Schema, batches: Iterable[pa.RecordBatch], row_count: int) -> _FileRows:
    """Add a file's range index as its last column, which is where pandas puts any other index."""

    def indexed(index: RangeIndex) -> Iterator[pa.RecordBatch]:
        rest = index.values
        for batch in batches:
            values = rest.start + rest.step * np.arange(len(batch), dtype=np.int64)
            yield batch.append_column(index.name, from_numpy(values))
            rest = rest[len(batch) :]

    # A file that holds only some of a data frame's rows may still have the metadata of them all.
    if (index := range_index(schema)) and len(index.values) == row_count:
        return _FileRows(schema.append(pa.field(index.name, pa.int64())), indexed(index))
    return _FileRows(schema, batches)


def _normalize_batch(batch: pa.RecordBatch, target: pa.Schema, frequencies: list[Period | None]) -> pa.RecordBatch:
    columns = [
        period.starts(to_stored(column, pa.int64())) if period else to_stored(column, type_)
        for column, type_, period in zip(batch.columns, target.types, frequencies, strict=True)
    ]
    return pa.RecordBatch.from_arrays(columns, schema=target)


def _concatenate(inputs: list[InputFile], files: list[_FileRows], request: ReadRequest) -> ParsedTable:
    normalized = [normalize_schema(file.schema) for file in files]
    table, partitions = unify_schemas(inputs, normalized)
    stored = [field for field in table.schema if field.name not in partitions]

    def batches() -> Iterator[pa.RecordBatch]:
        for index, file in enumerate(files):
            target, frequencies = normalized[index], periods(file.schema)
            is_encoded = needs_decoding(file.schema)
            for batch in file.batches:
                converted = _normalize_batch(batch, target, frequencies) if is_encoded else batch
                given = dict(zip(target.names, converted.columns, strict=True))
                columns = [given.get(each.name) or pa.nulls(len(batch), each.type) for each in stored]
                added = [pa.repeat(values[index], len(batch)) for values in partitions.values()]
                yield pa.RecordBatch.from_arrays([*columns, *added], names=table.schema.names)

    return store_batches(table.schema, batches(), request)._replace(sparse_columns=table.sparse_columns)


def _partition_values(values: list[str | None]) -> pa.Array:
    array = string_array(values)
    for pattern, target in _PARTITION_TYPES.items():
        if matches(array.drop_null(), pattern).all():
            try:
                return array.cast(target)
            except pa.ArrowInvalid:
                break
    return array


def _with_int96_in_utc(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_with_int96_in_utc, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_with_int96_in_utc(field.type.value_field)))
    return field.with_type(pa.timestamp("us", INT96_ZONE)) if field.type == pa.timestamp("s") else field


def _group_into_parts(batches: Iterable[pa.RecordBatch], request: ReadRequest) -> Iterator[list[pa.RecordBatch]]:
    """Slice and group the batches, so that each group makes a Parquet file of a reasonable size."""
    group, size = [], 0
    for batch in batches:
        step = max(1, len(batch) * _PART_SIZE // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            group.append(batch.slice(start, step))
            size += group[-1].nbytes
            if size >= _PART_SIZE // 2:
                request.progress.advance(size)
                yield group
                group, size = [], 0
    if group:
        yield group


def _decode_names(fields: Iterable[pa.Field]) -> list[object]:
    """Decode all field names up front. Arrow does so lazily, so a damaged name would otherwise fail later."""
    return [
        (each.name, getattr(each.type, "tz", None), _decode_names(map(each.type.field, range(each.type.num_fields))))
        for each in fields
    ]


@contextmanager
def _reporting_errors(source: InputFile, kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, pa.ArrowNotImplementedError):
            hint = "write the file again with a more common type for that column"
            raise DmError(f"{source.display_path} uses a feature that Arrow lacks: {cause}.", hint=hint) from None
        raise DmError(f"{source.display_path} is not a valid {kind} file: {cause}.") from None
