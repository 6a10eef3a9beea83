"""Chunks of text to a typed table: survey every value, settle the types, then convert."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, counted, suggest
from dmgen.formats.arrays import Ints, text
from dmgen.formats.blocks import BLOCK_SIZE
from dmgen.formats.cells.case import Case, Habits
from dmgen.formats.cells.chunk import ITEM, Chunk, FieldPath
from dmgen.formats.cells.column import Column, without
from dmgen.formats.cells.holding import Columns, Holding
from dmgen.formats.cells.spellings import spelling_of
from dmgen.formats.cells.survey import Survey, Values, survey_values
from dmgen.formats.cells.verdict import decide
from dmgen.formats.parallel import map_in_order
from dmgen.formats.parsed import Parsed, empty_part, write_part
from dmgen.formats.request import Input, NoColumns, Request
from dmgen.plan.types import Doubt, matching_names

MAX_COLUMNS = 20_000
# In these, each row names its own columns.
_KEYED_FORMATS = ("json", "jsonl", "xlog")

# Makes a chunk, on any thread.
Job = Callable[[], Chunk]
# Reads one file, and adds to the notes whatever it leaves out.
Reader = Callable[[Input, Request, list[str]], Iterable[Job]]


class _Held(NamedTuple):
    fetch: Callable[[], Columns]
    rows: int
    size: int


@dataclass
class Findings:
    """What some chunks hold. Those of later chunks are absorbed, and then the whole is settled."""

    root: Column = field(default_factory=Column)
    delimiters: frozenset[str] = frozenset()
    unnamed: frozenset[str] = frozenset()
    # The columns that every chunk has. It is None before the first chunk.
    shared: frozenset[str] | None = None

    @classmethod
    def from_chunk(cls, chunk: Chunk, request: Request) -> Findings:
        return cls(_survey(chunk, request), frozenset([chunk.delimiter]), chunk.unnamed, frozenset(chunk.columns))

    def merge(self, later: Findings, request: Request) -> None:
        self.root.merge(later.root)
        self.delimiters |= later.delimiters
        self.unnamed |= later.unnamed
        if later.shared is not None:
            self.shared = later.shared if self.shared is None else self.shared & later.shared
        if len(self.root.fields) > MAX_COLUMNS:
            raise DmError(f"{request.table_id} has over {MAX_COLUMNS:,} columns, which is the limit.")

    def infer_types(self, request: Request) -> Parsed:
        """The table, as yet without its rows."""
        for name in self.unnamed:
            if self.root.fields[name].stats.by_pattern.keys() <= {"blank"}:
                del self.root.fields[name]
        doubts, notes = _settle(self.root, self.delimiters, request)
        has_header = request.settings.format not in _KEYED_FORMATS
        sparse = tuple(name for name in self.root.fields if not (has_header and name in (self.shared or ())))
        return Parsed(pa.schema(self.root.type.fields), (), doubts, notes, sparse_columns=sparse)

    def convert(self, given: Columns, rows: int, request: Request) -> pa.RecordBatch:
        fields, nulls = self.root.fields, request.settings.null
        arrays = [column.convert(given.get(name), rows, nulls) for name, column in fields.items()]
        return pa.RecordBatch.from_arrays(arrays, names=list(fields))


def read_files(reader: Reader, inputs: list[Input], request: Request) -> Parsed:
    """Several files as one table, with their columns matched by name."""
    notes: list[str] = []
    jobs = (partitioned(job, source) for source in inputs for job in reader(source, request, notes))
    parsed = typed_table(jobs, request)
    return parsed._replace(notes=(*notes, *parsed.notes))


def typed_table(jobs: Iterable[Job], request: Request) -> Parsed:
    findings, held = Findings(), []
    with closing(Holding(request.store)) as holding:

        def examine(job: Job) -> tuple[Findings, _Held]:
            chunk = job()
            size = sum(array.nbytes for array in chunk.columns.values())
            kept = _Held(holding.add(chunk.columns, size), len(chunk.row_numbers), size)
            return Findings.from_chunk(chunk, request), kept

        for found, kept in map_in_order(examine, jobs):
            findings.merge(found, request)
            held.append(kept)
        parsed = findings.infer_types(request)
        request.progress.begin(f"storing {request.table_id}", sum(each.size for each in held))
        parts = tuple(map_in_order(lambda group: _write(group, findings, request), _groups(held)))
    return parsed._replace(parts=parts or (empty_part(parsed.schema, request.store),))


def partitioned(job: Job, source: Input) -> Job:
    def with_partition() -> Chunk:
        chunk = job()
        added = {name: pa.repeat(text(value), len(chunk.row_numbers)) for name, value in source.partition.items()}
        return chunk._replace(columns={**chunk.columns, **{n: a for n, a in added.items() if n not in chunk.columns}})

    return with_partition


def _survey(chunk: Chunk, request: Request) -> Column:
    def surveyor(array: pa.Array, rows: Ints, path: FieldPath) -> Survey:
        values = Values(
            without(array, request.settings.null), rows, lambda row: f"{chunk.location} {chunk.row_numbers[row]}"
        )
        declared, date_format = _declared(path, request)
        spelling = date_format and spelling_of(date_format)
        return survey_values(
            values, chunk.source_types.get(path, "cell"), declared, spelling, request.settings.earliest_year
        )

    rows = np.arange(len(chunk.row_numbers))
    return Column({name: Column.from_array(array, rows, (name,), surveyor) for name, array in chunk.columns.items()})


def _settle(table: Column, delimiters: frozenset[str], request: Request) -> tuple[dict[str, Doubt], tuple[str, ...]]:
    settings = request.settings
    if not table.fields:
        table.fields = {name: Column() for name in settings.types}
    if not table.fields:
        cure = f"to build with no rows, {request.setting_hint('types')}, with every column"
        raise NoColumns(f"{request.table_id} has no rows, and so no columns.", hint=cure)
    leaves = list(table.leaves())
    names = [_dotted(path) for path, _ in leaves]
    for key in settings.types:
        if not matching_names(key, names):
            cause = f"`types` under {request.settings_location} names `{key}`, which is not a column."
            raise DmError(cause, hint=suggest(key, names, "columns"))

    habits = Habits(frozenset(form for _, leaf in leaves for form in leaf.stats.by_pattern), delimiters)
    doubts, emptied = {}, 0
    for name, (path, leaf) in zip(names, leaves, strict=True):
        leaf.inferred = leaf.inferred or decide(Case(name, leaf.stats, habits, request, *_declared(path, request)))
        if leaf.inferred.ambiguity:
            doubts[name] = leaf.inferred.ambiguity
        if leaf.inferred.convert:
            emptied += leaf.stats.total("marker")
    return doubts, (f"{counted(emptied, 'cell')} with a marker such as n/a read as empty",) if emptied else ()


def _declared(path: FieldPath, request: Request) -> tuple[str | None, str | None]:
    """A column's type and date format, as far as the settings give them."""

    def entry(by_column: Mapping[str, str]) -> str | None:
        return next((by_column[key] for key in matching_names(_dotted(path), by_column)), None)

    formats = request.settings.date_format
    date_format = entry(formats) if isinstance(formats, Mapping) else formats
    return entry(request.settings.types), date_format


def _dotted(path: FieldPath) -> str:
    return ".".join([path[0], *(name for name in path[1:] if name != ITEM)])


def _groups(held: list[_Held]) -> Iterator[list[_Held]]:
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


def _write(group: list[_Held], findings: Findings, request: Request) -> Path:
    batches = []
    for each in group:
        batches.append(findings.convert(each.fetch(), each.rows, request))
        request.progress.advance(each.size)
    return write_part(pa.Table.from_batches(batches), request.store)
