"""CSV and JSON files: each piece is surveyed, the types are settled for the whole, and each piece is then converted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.cells.chunk import Chunk, FieldPath
from dmgen.formats.cells.table import Findings, Reader, partitioned
from dmgen.formats.documents.bulk import Seen
from dmgen.formats.documents.json_file import MAX_FIELDS, JsonColumns, Reshaped
from dmgen.formats.grids.csv_file import read_csv
from dmgen.formats.request import Input, Request
from dmgen.formats.spread.cutting import Each, cut, succeeded
from dmgen.formats.spread.spread import Spread


class Surveyed(NamedTuple):
    stats: Findings
    rows: int
    notes: list[str]
    # Of JSON: the shapes of its fields, and those fields that have several and so stay text.
    shape: Seen
    as_text: frozenset[FieldPath]


def spread_cells(inputs: list[Input], request: Request, each: Each) -> Spread:
    settings = request.settings
    may_cut = settings.format != "json" and settings.encoding in (None, "utf-8") and not settings.records
    files = cut(inputs, [may_cut] * len(inputs), request, each)
    as_text: frozenset[FieldPath] = frozenset()
    while True:
        pieces = list(chain.from_iterable(files))
        outcomes = each(lambda piece, as_text=as_text: _surveyed(piece, request, as_text), pieces)  # type: ignore[misc]
        failed = [piece for piece, outcome in zip(pieces, outcomes, strict=True) if isinstance(outcome, DmError)]
        if failed and failed[0].split:
            # A cut may have fallen inside a record. Only reading the file from its start can tell.
            miscut = {piece.display_path for piece in failed}
            files = [
                [source] if source.display_path in miscut else own for source, own in zip(inputs, files, strict=True)
            ]
            continue
        surveys = succeeded(outcomes)
        mixed = as_text.union(*(survey.as_text for survey in surveys), _mixed([each.shape for each in surveys], ()))
        if mixed == as_text:
            break
        as_text = mixed
    findings = Findings()
    for survey in surveys:
        findings.merge(survey.stats, request)
    parsed = findings.infer_types(request)

    def read(number: int) -> Iterator[pa.RecordBatch]:
        for chunk in _chunks(pieces[number], request, JsonColumns(set(as_text)), []):
            yield findings.convert(chunk.columns, len(chunk.row_numbers), request)

    notes = (*(note for survey in surveys for note in survey.notes), *parsed.notes)
    return Spread(parsed._replace(notes=notes), [survey.rows for survey in surveys], read)


def _surveyed(piece: Input, request: Request, as_text: frozenset[FieldPath]) -> Surveyed:
    grown = set(as_text)
    while True:
        findings, rows, notes, columns = Findings(), 0, list[str](), JsonColumns(grown)
        try:
            for chunk in _chunks(piece, request, columns, notes):
                findings.merge(Findings.from_chunk(chunk, request), request)
                rows += len(chunk.row_numbers)
        except Reshaped:
            continue
        return Surveyed(findings, rows, notes, columns.shape, frozenset(grown))


def _chunks(piece: Input, request: Request, columns: JsonColumns, notes: list[str]) -> Iterator[Chunk]:
    is_json = request.settings.format in ("json", "jsonl")
    reader: Reader = columns.read if is_json else read_csv
    lines_before = piece.split.first_line - 1 if is_json and piece.split else 0
    for job in reader(piece, request, notes):
        chunk = partitioned(job, piece)()
        yield chunk._replace(row_numbers=chunk.row_numbers + lines_before)


def _mixed(pieces: list[Seen], path: FieldPath) -> Iterator[FieldPath]:
    """The fields that are structure in each piece, and not in the whole."""
    kinds = set[type]().union(*(seen.kinds for seen in pieces))
    names = set[str]().union(*(seen.fields for seen in pieces))
    if path and kinds & {dict, list} and (len(kinds) > 1 or len(names) > MAX_FIELDS):
        yield path
        return
    for name in names:
        yield from _mixed([seen.fields[name] for seen in pieces if name in seen.fields], (*path, name))
