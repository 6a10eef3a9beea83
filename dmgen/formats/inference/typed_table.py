"""Builds a typed table from chunks of strings, in two passes.

The first pass collects statistics on every value, and the types are inferred from them. The second pass converts the
chunks and writes them as Parquet.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, pluralize, suggest
from dmgen.formats.arrays import IntArray, string_scalar
from dmgen.formats.blocks import BLOCK_SIZE
from dmgen.formats.inference.annotations import Publisher
from dmgen.formats.inference.chunk import ITEM, Chunk, FieldPath, ValueExample
from dmgen.formats.inference.column_stats import ColumnStats, LocatedValues, collect_stats
from dmgen.formats.inference.column_tree import ColumnTree, apply_null_setting
from dmgen.formats.inference.dates import date_pattern
from dmgen.formats.inference.infer_type import ColumnEvidence, TableConventions, infer_type
from dmgen.formats.inference.spellings import ColumnReader, spelling_conflict
from dmgen.formats.inference.spill_buffer import ColumnArrays, SpillBuffer
from dmgen.formats.parallel import map_in_order
from dmgen.formats.parsed_table import ParsedTable, write_empty_part, write_part
from dmgen.formats.request import InputFile, NoColumnsError, ReadRequest
from dmgen.plan.types import Ambiguity, matching_names

MAX_COLUMNS = 20_000
# In these formats, each row names its own columns.
_KEYED_FORMATS = ("json", "jsonl", "geojson", "xlog")
# By pattern, what happened to the cells that were not read as they are written.
_NOTES = {
    "marker": "with a marker such as n/a read as empty",
    "withheld": "with the symbol x or / read as empty",
    "flagged": "with a flag, such as p for provisional, read without it",
    "below one": "with <1 read as 0",
}

# Produces a chunk. It may run on any thread.
ChunkJob = Callable[[], Chunk]
# Reads one file, and appends a note to the list for anything that it leaves out.
ChunkReader = Callable[[InputFile, ReadRequest, list[str]], Iterable[ChunkJob]]


class _BufferedChunk(NamedTuple):
    fetch: Callable[[], ColumnArrays]
    rows: int
    size: int


@dataclass
class TableStats:
    """The statistics of all the columns in one or more chunks."""

    root: ColumnTree = field(default_factory=ColumnTree)
    delimiters: frozenset[str] = frozenset()
    unnamed: frozenset[str] = frozenset()
    # The columns that every chunk has. It is None before the first chunk.
    shared: frozenset[str] | None = None
    publishers: frozenset[Publisher] = frozenset()

    @classmethod
    def from_chunk(cls, chunk: Chunk, request: ReadRequest) -> TableStats:
        root = _collect_chunk_stats(chunk, request)
        publishers = frozenset([chunk.publisher] if chunk.publisher else [])
        return cls(root, frozenset([chunk.delimiter]), chunk.unnamed, frozenset(chunk.columns), publishers)

    def merge(self, later: TableStats, request: ReadRequest) -> None:
        """Add the statistics of later chunks."""
        self.root.merge(later.root)
        self.delimiters |= later.delimiters
        self.unnamed |= later.unnamed
        self.publishers |= later.publishers
        if later.shared is not None:
            self.shared = later.shared if self.shared is None else self.shared & later.shared
        if len(self.root.fields) > MAX_COLUMNS:
            raise DmError(f"{request.table_id} has over {MAX_COLUMNS:,} columns, which is the limit.")

    def infer_types(self, request: ReadRequest, read_column: ColumnReader | None = None) -> ParsedTable:
        """Infer the type of every column, and return the table without any rows."""
        for name in self.unnamed:
            if (stats := self.root.fields[name].stats).by_pattern.keys() <= {"blank"} and not stats.unsafe:
                del self.root.fields[name]
        ambiguities, notes = _infer_column_types(self.root, self._conventions(), request, read_column)
        has_header = request.settings.format not in _KEYED_FORMATS
        sparse = tuple(name for name in self.root.fields if not (has_header and name in (self.shared or ())))
        schema = pa.schema([column.as_field(name) for name, column in self.root.fields.items()])
        return ParsedTable(schema, (), ambiguities, notes, sparse_columns=sparse)

    def _conventions(self) -> TableConventions:
        columns = [leaf.stats for _, leaf in self.root.leaves()]
        patterns = frozenset(name for stats in columns for name in stats.by_pattern)
        # A colon for a missing figure shows a table from Eurostat, even if its header has been edited.
        has_colon = any("colon" in stats.traits and "text" not in stats.by_pattern for stats in columns)
        return TableConventions(
            patterns, self.delimiters, self.publishers | {"eurostat"} if has_colon else self.publishers
        )

    def convert(self, given: ColumnArrays, rows: int, request: ReadRequest) -> pa.RecordBatch:
        """Convert a chunk's columns to their types. `infer_types` must have run."""
        fields, nulls = self.root.fields, request.settings.null
        arrays = [column.convert(given.get(name), rows, nulls) for name, column in fields.items()]
        return pa.RecordBatch.from_arrays(arrays, names=list(fields))


def read_files(reader: ChunkReader, inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read several files as one table, matching their columns by name."""
    notes: list[str] = []
    jobs = (partial(with_partition_columns, job, source) for source in inputs for job in reader(source, request, notes))
    parsed = build_typed_table(jobs, request)
    return parsed._replace(notes=(*notes, *parsed.notes))


def build_typed_table(jobs: Iterable[ChunkJob], request: ReadRequest) -> ParsedTable:
    """Run the jobs in parallel, infer the column types, and write the converted rows to the cache."""
    stats, buffered = TableStats(), []
    with closing(SpillBuffer(request.store)) as buffer:

        def collect_and_buffer(job: ChunkJob) -> tuple[TableStats, _BufferedChunk]:
            chunk = job()
            size = sum(array.nbytes for array in chunk.columns.values())
            entry = _BufferedChunk(buffer.add(chunk.columns, size), len(chunk.row_numbers), size)
            return TableStats.from_chunk(chunk, request), entry

        for found, entry in map_in_order(collect_and_buffer, jobs):
            stats.merge(found, request)
            buffered.append(entry)

        def read_column(name: str) -> Iterator[pa.Array]:
            arrays = (each.fetch().get(name) for each in buffered)
            return (apply_null_setting(array, request.settings.null) for array in arrays if array is not None)

        parsed = stats.infer_types(request, read_column)
        request.progress.begin(f"storing {request.table_id}", sum(each.size for each in buffered))
        parts = tuple(map_in_order(lambda group: _write_group(group, stats, request), _group_into_parts(buffered)))
    return parsed._replace(parts=parts or (write_empty_part(parsed.schema, request.store),))


def with_partition_columns(job: ChunkJob, source: InputFile) -> Chunk:
    """Run a job, and add the columns that come from the file's folder names to its chunk."""
    chunk = job()
    columns = dict(chunk.columns)
    for name, value in source.partition.items():
        columns.setdefault(name, pa.repeat(string_scalar(value), len(chunk.row_numbers)))
    return chunk._replace(columns=columns)


def _collect_chunk_stats(chunk: Chunk, request: ReadRequest) -> ColumnTree:
    def collect(array: pa.Array, rows: IntArray, path: FieldPath) -> ColumnStats:
        strings = apply_null_setting(array, request.settings.null)
        values = LocatedValues(strings, rows, lambda row: f"{chunk.location} {chunk.row_numbers[row]}")
        declared, date_format = _declared_type_and_format(path, request)
        date_regex = date_format and date_pattern(date_format)
        source_type = chunk.source_types.get(path, "cell")
        return collect_stats(values, source_type, declared, date_regex, request.settings.earliest_year)

    rows = np.arange(len(chunk.row_numbers))
    columns = {name: ColumnTree.from_array(array, rows, (name,), collect) for name, array in chunk.columns.items()}
    for name, location in chunk.unsaved_formulas.items():
        columns[name].stats.unsafe["formula"] = ValueExample(location, "", 1)
    return ColumnTree(columns)


def _infer_column_types(
    table: ColumnTree, conventions: TableConventions, request: ReadRequest, read_column: ColumnReader | None
) -> tuple[dict[str, Ambiguity], tuple[str, ...]]:
    """Set the type of every leaf, and return the ambiguities by column and the notes for the user."""
    settings = request.settings
    if not table.fields:
        table.fields = {name: ColumnTree() for name in settings.types}
    if not table.fields:
        hint = f"to build with no rows, {request.setting_hint('types')}, with every column"
        raise NoColumnsError(f"{request.table_id} has no rows, and so no columns.", hint=hint)
    leaves = list(table.leaves())
    names = [_dotted(path) for path, _ in leaves]
    for key in settings.types:
        if not matching_names(key, names):
            cause = f"`types` under {request.settings_location} names `{key}`, which is not a column."
            raise DmError(cause, hint=suggest(key, names, "columns"))

    ambiguities, counts = {}, Counter[str]()
    for name, (path, leaf) in zip(names, leaves, strict=True):
        evidence = ColumnEvidence(name, leaf.stats, conventions, request, *_declared_type_and_format(path, request))
        leaf.inferred = leaf.inferred or infer_type(evidence)
        if leaf.inferred.ambiguity:
            ambiguities[name] = leaf.inferred.ambiguity
        if leaf.inferred.convert:
            counts["marker"] += leaf.stats.total("marker")
            counts.update({pattern: leaf.stats.total(pattern) for pattern in evidence.annotations})
        if leaf.inferred.convert and leaf.stats.sizes and len(path) == 1:
            leaf.inferred = leaf.inferred._replace(key_error=spelling_conflict(evidence, read_column))
    return ambiguities, tuple(
        f"{pluralize(counts[kind], 'cell')} {note}" for kind, note in _NOTES.items() if counts[kind]
    )


def _declared_type_and_format(path: FieldPath, request: ReadRequest) -> tuple[str | None, str | None]:
    """Return the type and the date format that the settings give a column, if any."""

    def entry(by_column: Mapping[str, str]) -> str | None:
        return next((by_column[key] for key in matching_names(_dotted(path), by_column)), None)

    formats = request.settings.date_format
    date_format = entry(formats) if isinstance(formats, Mapping) else formats
    return entry(request.settings.types), date_format


def _dotted(path: FieldPath) -> str:
    return ".".join([path[0], *(name for name in path[1:] if name != ITEM)])


def _group_into_parts(buffered: list[_BufferedChunk]) -> Iterator[list[_BufferedChunk]]:
    """Group small chunks into one Parquet file each. This empties the list as it goes, to free memory early."""
    group, size = [], 0
    buffered.reverse()
    while buffered:
        group.append(buffered.pop())
        size += group[-1].size
        if size >= BLOCK_SIZE or not buffered:
            if any(each.rows for each in group):
                yield group
            group, size = [], 0


def _write_group(group: list[_BufferedChunk], stats: TableStats, request: ReadRequest) -> Path:
    batches = [stats.convert(each.fetch(), each.rows, request) for each in group]
    request.progress.advance(sum(each.size for each in group))
    return write_part(pa.Table.from_batches(batches), request.store)
