"""Reads Parquet files, Arrow files and Arrow streams, whose columns already have types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.errors import DmError
from dmgen.formats.arrays import matches, string_array
from dmgen.formats.names import INT96_ZONE, unique_column_names
from dmgen.formats.parallel import map_in_order
from dmgen.formats.parsed_table import ParsedTable, write_empty_part, write_part
from dmgen.formats.request import InputFile, ReadRequest

_PART_SIZE = 32 << 20
_PARTITION_TYPES = {"-?(?:0|[1-9][0-9]{0,17})": pa.int64(), "[0-9]{4}-[0-9]{2}-[0-9]{2}": pa.date32()}


def read_parquet(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read Parquet files as one table. They are used in place if possible, and otherwise copied to one schema."""
    schemas = [read_footer(source)[0] for source in inputs]
    if can_read_in_place(inputs, schemas):
        return ParsedTable(schemas[0], tuple(source.path for source in inputs))

    def batches(source: InputFile) -> Iterator[pa.RecordBatch]:
        with _reporting_errors(source, "Parquet"), source.path.open("rb") as file:
            yield from pq.ParquetFile(file, coerce_int96_timestamp_unit="us").iter_batches()

    return _concatenate(inputs, schemas, map(batches, inputs), request)


def can_read_in_place(inputs: list[InputFile], schemas: list[pa.Schema]) -> bool:
    """Return whether the files share one schema with valid column names, and have no partition columns."""
    first = schemas[0]
    agree = all(schema == first for schema in schemas) and first.names == unique_column_names(first.names)
    return agree and bool(first.names) and not any(source.partition for source in inputs)


def read_footer(source: InputFile) -> tuple[pa.Schema, int]:
    """Return the schema and the row count of a Parquet file."""
    with _reporting_errors(source, "Parquet"), source.path.open("rb") as file:
        # Parquet has no timestamps in seconds, so that unit marks the INT96 columns.
        opened = pq.ParquetFile(file, coerce_int96_timestamp_unit="s")
        _decode_names(opened.schema_arrow)
        return pa.schema(map(_with_int96_in_utc, opened.schema_arrow)), opened.metadata.num_rows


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

    schemas = [next(schema_then_batches(source)) for source in inputs]
    streams = (islice(schema_then_batches(source), 1, None) for source in inputs)
    return _concatenate(inputs, schemas, streams, request)


def store_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], request: ReadRequest) -> ParsedTable:
    """Write record batches to the cache as Parquet. Their columns must be those of `schema`, in its order."""
    if not schema.names:
        raise DmError(f"{request.table_id} has no columns.")
    target = normalize_schema(schema)

    def write(group: list[pa.RecordBatch]) -> Path:
        renamed = [batch.rename_columns(target.names).cast(target) for batch in group]
        return write_part(pa.Table.from_batches(renamed), request.store)

    try:
        parts = tuple(map_in_order(write, _group_into_parts(batches, request)))
        return ParsedTable(target, parts or (write_empty_part(target, request.store),))
    except pa.ArrowException as error:
        raise DmError(f"{request.table_id} has values that cannot be stored: {error}.") from None


def normalize_schema(schema: pa.Schema) -> pa.Schema:
    """Return the schema with unique column names, and with the types that dmgen stores."""
    return pa.schema(zip(unique_column_names(schema.names), map(_normalize_type, schema.types), strict=True))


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


def _concatenate(
    inputs: list[InputFile], schemas: list[pa.Schema], streams: Iterable[Iterable[pa.RecordBatch]], request: ReadRequest
) -> ParsedTable:
    normalized = [*map(normalize_schema, schemas)]
    table, partitions = unify_schemas(inputs, normalized)
    stored = [field for field in table.schema if field.name not in partitions]

    def batches() -> Iterator[pa.RecordBatch]:
        for index, stream in enumerate(streams):
            for batch in stream:
                given = dict(zip(normalized[index].names, batch.columns, strict=True))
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


def _normalize_type(given: pa.DataType) -> pa.DataType:
    """Drop the encodings that can differ between batches. Parquet encodes the values again anyway."""
    if pa.types.is_dictionary(given):
        return _normalize_type(given.value_type)
    if pa.types.is_timestamp(given) and given.tz:
        return pa.timestamp(given.unit, "UTC")
    return pa.string() if pa.types.is_string_view(given) or pa.types.is_large_string(given) else given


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
        raise DmError(f"{source.display_path} is not a valid {kind} file: {cause}.") from None
