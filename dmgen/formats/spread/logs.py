"""Access logs: a first pass accounts for each line, and a second gives the hits."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from dmgen.formats.logs.access_log import duplicate_file_note, skipped_line_notes, without_dictionaries
from dmgen.formats.logs.hits import extra_columns, log_schema
from dmgen.formats.logs.parser import LogParser
from dmgen.formats.logs.pieces import LogFile, LogSegment, is_plain_log, read_head
from dmgen.formats.parsed import ParsedTable
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.spread.cutting import ClusterMap, raise_first_error, split_files
from dmgen.formats.spread.spread import DistributedTable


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
