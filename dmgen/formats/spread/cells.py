"""CSV and JSON files: each piece is surveyed, the types are settled for the whole, and each piece is then converted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.cells.chunk import Chunk, FieldPath
from dmgen.formats.cells.table import ChunkReader, TableStats, with_partition_columns
from dmgen.formats.documents.bulk import JsonShape
from dmgen.formats.documents.json_file import MAX_FIELDS, JsonReader, ShapeChangedError
from dmgen.formats.grids.csv_file import read_csv
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.spread.cutting import ClusterMap, raise_first_error, split_files
from dmgen.formats.spread.spread import DistributedTable


class SplitStats(NamedTuple):
    stats: TableStats
    rows: int
    notes: list[str]
    # Of JSON: the shapes of its fields, and those fields that have several and so stay text.
    shape: JsonShape
    as_text: frozenset[FieldPath]


def distribute_csv_or_json(inputs: list[InputFile], request: ReadRequest, each: ClusterMap) -> DistributedTable:
    settings = request.settings
    may_cut = settings.format != "json" and settings.encoding in (None, "utf-8") and not settings.records
    files = split_files(inputs, [may_cut] * len(inputs), request, each)
    as_text: frozenset[FieldPath] = frozenset()
    while True:
        pieces = list(chain.from_iterable(files))
        outcomes = each(lambda piece, as_text=as_text: _collect_split_stats(piece, request, as_text), pieces)  # type: ignore[misc]
        failed = [piece for piece, outcome in zip(pieces, outcomes, strict=True) if isinstance(outcome, DmError)]
        if failed and failed[0].split:
            # A cut may have fallen inside a record. Only reading the file from its start can tell.
            miscut = {piece.display_path for piece in failed}
            files = [
                [source] if source.display_path in miscut else own for source, own in zip(inputs, files, strict=True)
            ]
            continue
        surveys = raise_first_error(outcomes)
        mixed = as_text.union(
            *(survey.as_text for survey in surveys), _mixed_shape_fields([each.shape for each in surveys], ())
        )
        if mixed == as_text:
            break
        as_text = mixed
    findings = TableStats()
    for survey in surveys:
        findings.merge(survey.stats, request)
    parsed = findings.infer_types(request)

    def read(number: int) -> Iterator[pa.RecordBatch]:
        for chunk in _read_chunks(pieces[number], request, JsonReader(set(as_text)), []):
            yield findings.convert(chunk.columns, len(chunk.row_numbers), request)

    notes = (*(note for survey in surveys for note in survey.notes), *parsed.notes)
    return DistributedTable(parsed._replace(notes=notes), [survey.rows for survey in surveys], read)


def _collect_split_stats(piece: InputFile, request: ReadRequest, as_text: frozenset[FieldPath]) -> SplitStats:
    grown = set(as_text)
    while True:
        findings, rows, notes, columns = TableStats(), 0, list[str](), JsonReader(grown)
        try:
            for chunk in _read_chunks(piece, request, columns, notes):
                findings.merge(TableStats.from_chunk(chunk, request), request)
                rows += len(chunk.row_numbers)
        except ShapeChangedError:
            continue
        return SplitStats(findings, rows, notes, columns.shape, frozenset(grown))


def _read_chunks(piece: InputFile, request: ReadRequest, columns: JsonReader, notes: list[str]) -> Iterator[Chunk]:
    is_json = request.settings.format in ("json", "jsonl")
    reader: ChunkReader = columns.read if is_json else read_csv
    lines_before = piece.split.first_line - 1 if is_json and piece.split else 0
    for job in reader(piece, request, notes):
        chunk = with_partition_columns(job, piece)()
        yield chunk._replace(row_numbers=chunk.row_numbers + lines_before)


def _mixed_shape_fields(pieces: list[JsonShape], path: FieldPath) -> Iterator[FieldPath]:
    """The fields that are structure in each piece, and not in the whole."""
    kinds = set[type]().union(*(seen.kinds for seen in pieces))
    names = set[str]().union(*(seen.fields for seen in pieces))
    if path and kinds & {dict, list} and (len(kinds) > 1 or len(names) > MAX_FIELDS):
        yield path
        return
    for name in names:
        yield from _mixed_shape_fields([seen.fields[name] for seen in pieces if name in seen.fields], (*path, name))
