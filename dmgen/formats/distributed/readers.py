"""CSV and JSON files: each piece is surveyed, the types are settled for the whole, and each piece is then converted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.distributed.results import DistributedTable
from dmgen.formats.distributed.splitting import ClusterMap, raise_first_error, split_files
from dmgen.formats.inference.chunk import Chunk, FieldPath
from dmgen.formats.inference.typed_table import ChunkReader, TableStats, with_partition_columns
from dmgen.formats.json.fast_path import JsonShape
from dmgen.formats.json.reader import MAX_FIELDS, JsonReader, ShapeChangedError
from dmgen.formats.logs.access_log import (
    LogFile,
    LogSegment,
    duplicate_file_note,
    is_plain_log,
    read_head,
    skipped_line_notes,
    without_dictionaries,
)
from dmgen.formats.logs.columns import extra_columns, log_schema
from dmgen.formats.logs.parser import LogParser
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.tabular.csv_reader import read_csv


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


# MERGED: Access logs: a first pass accounts for each line, and a second gives the hits.


def distribute_access_log(inputs: list[InputFile], request: ReadRequest, each: ClusterMap) -> DistributedTable:
    parser = LogParser(request.settings.log_format, request.timezone)
    [(fields, left_out, may_cut)] = raise_first_error(
        each(lambda _: _inspect_log_files(inputs, request, parser), [None])
    )
    schema = log_schema(fields)
    files = [
        [] if note else own for own, note in zip(split_files(inputs, may_cut, request, each), left_out, strict=True)
    ]
    pieces = list(chain.from_iterable(files))

    def blocks(piece: InputFile, keep: Callable[[pa.Table], None]) -> Iterator[LogSegment]:
        head = read_head(replace(piece, split=None), request)
        return (job() for job in LogFile(piece, request, parser, schema, head, keep).stream_segments())

    def read(number: int) -> Iterator[pa.RecordBatch]:
        hits: list[pa.Table] = []
        for _ in blocks(pieces[number], hits.append):
            yield from hits.pop().cast(without_dictionaries(schema)).to_batches() if hits else ()

    found = raise_first_error(each(lambda piece: list(blocks(piece, lambda _: None)), pieces))
    notes, remaining = list[str](), iter(found)
    for source, own, note in zip(inputs, files, left_out, strict=True):
        accounts = list(chain.from_iterable(islice(remaining, len(own))))
        notes += [note] if note else skipped_line_notes(source, accounts, request, alone=len(inputs) == 1)
    counts = [sum(block.hits for block in piece) for piece in found]
    return DistributedTable(
        ParsedTable(without_dictionaries(schema), (), {}, tuple(notes), sparse_columns=extra_columns(schema)),
        counts,
        read,
    )


def _inspect_log_files(
    inputs: list[InputFile], request: ReadRequest, parser: LogParser
) -> tuple[list[str], list[str | None], list[bool]]:
    """The log's fields, why each file is left out if it is, and whether its lines can be read apart."""
    heads = {source.display_path: read_head(source, request) for source in inputs}
    fields = [field for head in heads.values() for field in parser.fields_in(head)]
    left_out = [duplicate_file_note(source, heads, inputs, request) for source in inputs]
    return (
        fields,
        left_out,
        [is_plain_log(source, request) and b"#Fields:" not in heads[source.display_path] for source in inputs],
    )
