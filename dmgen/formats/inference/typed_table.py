"""Chunks of text to a typed table: survey every value, settle the types, then convert."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, pluralize, suggest
from dmgen.formats.arrays import IntArray, string_scalar
from dmgen.formats.blocks import BLOCK_SIZE
from dmgen.formats.inference.chunk import ITEM, Chunk, FieldPath
from dmgen.formats.inference.column_stats import ColumnStats, LocatedValues, collect_stats
from dmgen.formats.inference.column_tree import ColumnTree, apply_null_setting
from dmgen.formats.inference.dates import date_pattern
from dmgen.formats.inference.infer_type import ColumnEvidence, TableConventions, infer_type
from dmgen.formats.inference.spill_buffer import ColumnArrays, SpillBuffer
from dmgen.formats.parallel import map_in_order
from dmgen.formats.parsed_table import ParsedTable, write_empty_part, write_part
from dmgen.formats.request import InputFile, NoColumnsError, ReadRequest
from dmgen.plan.types import Ambiguity, matching_names

MAX_COLUMNS = 20_000
# In these, each row names its own columns.
_KEYED_FORMATS = ("json", "jsonl", "xlog")

# Makes a chunk, on any thread.
ChunkJob = Callable[[], Chunk]
# Reads one file, and adds to the notes whatever it leaves out.
ChunkReader = Callable[[InputFile, ReadRequest, list[str]], Iterable[ChunkJob]]


class _BufferedChunk(NamedTuple):
    fetch: Callable[[], ColumnArrays]
    rows: int
    size: int


@dataclass
class TableStats:
    """What some chunks hold. Those of later chunks are absorbed, and then the whole is settled."""

    root: ColumnTree = field(default_factory=ColumnTree)
    delimiters: frozenset[str] = frozenset()
    unnamed: frozenset[str] = frozenset()
    # The columns that every chunk has. It is None before the first chunk.
    shared: frozenset[str] | None = None

    @classmethod
    def from_chunk(cls, chunk: Chunk, request: ReadRequest) -> TableStats:
        return cls(
            _collect_chunk_stats(chunk, request), frozenset([chunk.delimiter]), chunk.unnamed, frozenset(chunk.columns)
        )

    def merge(self, later: TableStats, request: ReadRequest) -> None:
        self.root.merge(later.root)
        self.delimiters |= later.delimiters
        self.unnamed |= later.unnamed
        if later.shared is not None:
            self.shared = later.shared if self.shared is None else self.shared & later.shared
        if len(self.root.fields) > MAX_COLUMNS:
            raise DmError(f"{request.table_id} has over {MAX_COLUMNS:,} columns, which is the limit.")

    def infer_types(self, request: ReadRequest) -> ParsedTable:
        """The table, as yet without its rows."""
        for name in self.unnamed:
            if self.root.fields[name].stats.by_pattern.keys() <= {"blank"}:
                del self.root.fields[name]
        doubts, notes = _infer_column_types(self.root, self.delimiters, request)
        has_header = request.settings.format not in _KEYED_FORMATS
        sparse = tuple(name for name in self.root.fields if not (has_header and name in (self.shared or ())))
        return ParsedTable(pa.schema(self.root.type.fields), (), doubts, notes, sparse_columns=sparse)

    def convert(self, given: ColumnArrays, rows: int, request: ReadRequest) -> pa.RecordBatch:
        fields, nulls = self.root.fields, request.settings.null
        arrays = [column.convert(given.get(name), rows, nulls) for name, column in fields.items()]
        return pa.RecordBatch.from_arrays(arrays, names=list(fields))


def read_files(reader: ChunkReader, inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Several files as one table, with their columns matched by name."""
    notes: list[str] = []
    jobs = (with_partition_columns(job, source) for source in inputs for job in reader(source, request, notes))
    parsed = build_typed_table(jobs, request)
    return parsed._replace(notes=(*notes, *parsed.notes))


def build_typed_table(jobs: Iterable[ChunkJob], request: ReadRequest) -> ParsedTable:
    findings, held = TableStats(), []
    with closing(SpillBuffer(request.store)) as holding:

        def examine(job: ChunkJob) -> tuple[TableStats, _BufferedChunk]:
            chunk = job()
            size = sum(array.nbytes for array in chunk.columns.values())
            kept = _BufferedChunk(holding.add(chunk.columns, size), len(chunk.row_numbers), size)
            return TableStats.from_chunk(chunk, request), kept

        for found, kept in map_in_order(examine, jobs):
            findings.merge(found, request)
            held.append(kept)
        parsed = findings.infer_types(request)
        request.progress.begin(f"storing {request.table_id}", sum(each.size for each in held))
        parts = tuple(map_in_order(lambda group: _write_group(group, findings, request), _group_into_parts(held)))
    return parsed._replace(parts=parts or (write_empty_part(parsed.schema, request.store),))


def with_partition_columns(job: ChunkJob, source: InputFile) -> ChunkJob:
    def with_partition() -> Chunk:
        chunk = job()
        added = {
            name: pa.repeat(string_scalar(value), len(chunk.row_numbers)) for name, value in source.partition.items()
        }
        return chunk._replace(columns={**chunk.columns, **{n: a for n, a in added.items() if n not in chunk.columns}})

    return with_partition


def _collect_chunk_stats(chunk: Chunk, request: ReadRequest) -> ColumnTree:
    def surveyor(array: pa.Array, rows: IntArray, path: FieldPath) -> ColumnStats:
        values = LocatedValues(
            apply_null_setting(array, request.settings.null),
            rows,
            lambda row: f"{chunk.location} {chunk.row_numbers[row]}",
        )
        declared, date_format = _declared_type_and_format(path, request)
        spelling = date_format and date_pattern(date_format)
        return collect_stats(
            values, chunk.source_types.get(path, "cell"), declared, spelling, request.settings.earliest_year
        )

    rows = np.arange(len(chunk.row_numbers))
    return ColumnTree(
        {name: ColumnTree.from_array(array, rows, (name,), surveyor) for name, array in chunk.columns.items()}
    )


def _infer_column_types(
    table: ColumnTree, delimiters: frozenset[str], request: ReadRequest
) -> tuple[dict[str, Ambiguity], tuple[str, ...]]:
    settings = request.settings
    if not table.fields:
        table.fields = {name: ColumnTree() for name in settings.types}
    if not table.fields:
        cure = f"to build with no rows, {request.setting_hint('types')}, with every column"
        raise NoColumnsError(f"{request.table_id} has no rows, and so no columns.", hint=cure)
    leaves = list(table.leaves())
    names = [_dotted(path) for path, _ in leaves]
    for key in settings.types:
        if not matching_names(key, names):
            cause = f"`types` under {request.settings_location} names `{key}`, which is not a column."
            raise DmError(cause, hint=suggest(key, names, "columns"))

    habits = TableConventions(frozenset(form for _, leaf in leaves for form in leaf.stats.by_pattern), delimiters)
    doubts, emptied = {}, 0
    for name, (path, leaf) in zip(names, leaves, strict=True):
        leaf.inferred = leaf.inferred or infer_type(
            ColumnEvidence(name, leaf.stats, habits, request, *_declared_type_and_format(path, request))
        )
        if leaf.inferred.ambiguity:
            doubts[name] = leaf.inferred.ambiguity
        if leaf.inferred.convert:
            emptied += leaf.stats.total("marker")
    return doubts, (f"{pluralize(emptied, 'cell')} with a marker such as n/a read as empty",) if emptied else ()


def _declared_type_and_format(path: FieldPath, request: ReadRequest) -> tuple[str | None, str | None]:
    """A column's type and date format, as far as the settings give them."""

    def entry(by_column: Mapping[str, str]) -> str | None:
        return next((by_column[key] for key in matching_names(_dotted(path), by_column)), None)

    formats = request.settings.date_format
    date_format = entry(formats) if isinstance(formats, Mapping) else formats
    return entry(request.settings.types), date_format


def _dotted(path: FieldPath) -> str:
    return ".".join([path[0], *(name for name in path[1:] if name != ITEM)])


def _group_into_parts(held: list[_BufferedChunk]) -> Iterator[list[_BufferedChunk]]:
    """Small chunks share a part. Each is let go of once it is handed out."""
    group, size = [], 0
    held.reverse()
    while held:
        group.append(held.pop())
        size += group[-1].size
        if size >= BLOCK_SIZE or not held:
            if any(each.rows for each in group):
                yield group
            group, size = [], 0


def _write_group(group: list[_BufferedChunk], findings: TableStats, request: ReadRequest) -> Path:
    batches = []
    for each in group:
        batches.append(findings.convert(each.fetch(), each.rows, request))
        request.progress.advance(each.size)
    return write_part(pa.Table.from_batches(batches), request.store)
