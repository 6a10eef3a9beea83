"""Reads CSV, JSON and access logs on a cluster, in two passes over the splits of the files.

The first pass collects statistics, from which the driver fixes the schema. The second pass produces the rows.
"""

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
)
from dmgen.formats.logs.columns import empty_log_table, log_schema
from dmgen.formats.logs.parser import LogParser
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.tabular.csv_reader import read_csv


class SplitStats(NamedTuple):
    """What the first pass found in one split of a CSV or JSON file."""

    stats: TableStats
    rows: int
    notes: list[str]
    # For JSON: the shape of the records, and the fields that stay text because their shape varies.
    shape: JsonShape
    as_text: frozenset[FieldPath]


def distribute_csv_or_json(inputs: list[InputFile], request: ReadRequest, cluster_map: ClusterMap) -> DistributedTable:
    """Infer the types of CSV or JSON files. The first pass repeats until the splits and the JSON shapes hold."""
    settings = request.settings
    may_split = settings.format != "json" and settings.encoding in (None, "utf-8") and not settings.records
    files = split_files(inputs, [may_split] * len(inputs), request, cluster_map)
    as_text: frozenset[FieldPath] = frozenset()
    while True:
        splits = list(chain.from_iterable(files))
        results = cluster_map(lambda split, as_text=as_text: _collect_split_stats(split, request, as_text), splits)  # type: ignore[misc]
        failed = [split for split, result in zip(splits, results, strict=True) if isinstance(result, DmError)]
        if failed and failed[0].split:
            # A split may have started inside a record. Only reading the whole file shows whether the error is real.
            to_read_whole = {split.display_path for split in failed}
            pairs = zip(inputs, files, strict=True)
            files = [[source] if source.display_path in to_read_whole else before for source, before in pairs]
            continue
        split_stats = raise_first_error(results)
        shapes = [each.shape for each in split_stats]
        mixed = as_text.union(*(each.as_text for each in split_stats), _mixed_shape_fields(shapes, ()))
        if mixed == as_text:
            break
        as_text = mixed
    stats = TableStats()
    for each in split_stats:
        stats.merge(each.stats, request)
    parsed = stats.infer_types(request)

    def read(number: int) -> Iterator[pa.RecordBatch]:
        for chunk in _read_chunks(splits[number], request, JsonReader(set(as_text)), []):
            yield stats.convert(chunk.columns, len(chunk.row_numbers), request)

    notes = (*(note for each in split_stats for note in each.notes), *parsed.notes)
    return DistributedTable(parsed._replace(notes=notes), [each.rows for each in split_stats], read)


def _collect_split_stats(split: InputFile, request: ReadRequest, as_text: frozenset[FieldPath]) -> SplitStats:
    text_fields = set(as_text)
    while True:
        stats, rows, notes, json_reader = TableStats(), 0, list[str](), JsonReader(text_fields)
        try:
            for chunk in _read_chunks(split, request, json_reader, notes):
                stats.merge(TableStats.from_chunk(chunk, request), request)
                rows += len(chunk.row_numbers)
        except ShapeChangedError:
            continue
        return SplitStats(stats, rows, notes, json_reader.shape, frozenset(text_fields))


def _read_chunks(source: InputFile, request: ReadRequest, json_reader: JsonReader, notes: list[str]) -> Iterator[Chunk]:
    is_json = request.settings.format in ("json", "jsonl")
    reader: ChunkReader = json_reader.read if is_json else read_csv
    lines_before = source.split.first_line - 1 if is_json and source.split else 0
    for job in reader(source, request, notes):
        chunk = with_partition_columns(job, source)
        yield chunk._replace(row_numbers=chunk.row_numbers + lines_before)


def _mixed_shape_fields(shapes: list[JsonShape], path: FieldPath) -> Iterator[FieldPath]:
    """Yield the nested fields whose shape is consistent within each split, but not across the splits."""
    kinds = set[type]().union(*(shape.kinds for shape in shapes))
    names = set[str]().union(*(shape.fields for shape in shapes))
    if path and kinds & {dict, list} and (len(kinds) > 1 or len(names) > MAX_FIELDS):
        yield path
        return
    for name in names:
        yield from _mixed_shape_fields([shape.fields[name] for shape in shapes if name in shape.fields], (*path, name))


def distribute_access_log(inputs: list[InputFile], request: ReadRequest, cluster_map: ClusterMap) -> DistributedTable:
    """Count the hits and the skipped lines of an access log, and leave out its duplicate files."""
    parser = LogParser(request.settings.log_format, request.timezone)
    results = cluster_map(lambda _: _inspect_log_files(inputs, request, parser), [None])
    [(fields, left_out, may_split)] = raise_first_error(results)
    table = empty_log_table(schema := log_schema(fields))
    files = split_files(inputs, may_split, request, cluster_map)
    files = [[] if note else file_splits for file_splits, note in zip(files, left_out, strict=True)]
    splits = list(chain.from_iterable(files))

    def segments_of(source: InputFile, store_hits: Callable[[pa.Table], None]) -> Iterator[LogSegment]:
        head = read_head(replace(source, split=None), request)
        return (job() for job in LogFile(source, request, parser, schema, head, store_hits).stream_segments())

    def read(number: int) -> Iterator[pa.RecordBatch]:
        hits: list[pa.Table] = []
        for _ in segments_of(splits[number], hits.append):
            yield from hits.pop().cast(table.schema).to_batches() if hits else ()

    by_split = raise_first_error(cluster_map(lambda split: list(segments_of(split, lambda _: None)), splits))
    notes, remaining = list[str](), iter(by_split)
    for source, file_splits, note in zip(inputs, files, left_out, strict=True):
        segments = list(chain.from_iterable(islice(remaining, len(file_splits))))
        notes += [note] if note else skipped_line_notes(source, segments, request, is_only_file=len(inputs) == 1)
    counts = [sum(segment.hits for segment in split) for split in by_split]
    return DistributedTable(table._replace(notes=tuple(notes)), counts, read)


def _inspect_log_files(
    inputs: list[InputFile], request: ReadRequest, parser: LogParser
) -> tuple[list[str], list[str | None], list[bool]]:
    """Return the log's fields, a note for each file that is left out, and whether each file can be split."""
    heads = {source.display_path: read_head(source, request) for source in inputs}
    fields = [field for head in heads.values() for field in parser.fields_in(head)]
    left_out = [duplicate_file_note(source, heads, inputs, request) for source in inputs]
    may_split = [is_plain_log(each, request) and b"#Fields:" not in heads[each.display_path] for each in inputs]
    return fields, left_out, may_split
