"""The files of one access log as a table, with each hit once however they were rotated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.blocks import raw_blocks
from dmgen.formats.logs.hits import extra_columns, log_schema
from dmgen.formats.logs.parser import LogParser
from dmgen.formats.logs.pieces import LogFile, LogSegment, read_head
from dmgen.formats.logs.values import DICTIONARY_STRING
from dmgen.formats.parsed import ParsedTable, write_empty_part, write_part
from dmgen.formats.request import InputFile, ReadRequest, quote_value, skipped_lines_note


def read_access_log(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    parser = LogParser(request.settings.log_format, request.timezone)
    heads = {source.display_path: read_head(source, request) for source in inputs}
    schema = log_schema(field for head in heads.values() for field in parser.fields_in(head))
    keep = partial(write_part, store=request.store, uncoded=("address",))
    parts, notes = [], []
    for source in inputs:
        if note := duplicate_file_note(source, heads, inputs, request):
            notes.append(note)
            continue
        pieces = LogFile(source, request, parser, schema, heads[source.display_path], keep).read_segments()
        parts += [piece.part for piece in pieces if piece.part]
        notes += skipped_line_notes(source, pieces, request, alone=len(inputs) == 1)
    plain = without_dictionaries(schema)
    return ParsedTable(
        plain,
        tuple(parts) or (write_empty_part(plain, request.store),),
        {},
        tuple(notes),
        sparse_columns=extra_columns(plain),
    )


def without_dictionaries(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(each.name, pa.string() if each.type == DICTIONARY_STRING else each.type) for each in schema])


def duplicate_file_note(
    source: InputFile, heads: dict[str, bytes], inputs: list[InputFile], request: ReadRequest
) -> str | None:
    """Why a file is left out, if it is."""
    longer = next((each for each in inputs if _is_duplicate(source, each, heads, inputs, request)), None)
    return f"{source.name}: left out, as {longer.name} has the same lines" if longer else None


def skipped_line_notes(source: InputFile, pieces: list[LogSegment], request: ReadRequest, alone: bool) -> Iterator[str]:
    if skipped := sum(piece.skipped for piece in pieces):
        at = next(index for index, piece in enumerate(pieces) if piece.skipped)
        line = sum(piece.lines for piece in pieces[:at]) + pieces[at].first_skipped + 1
        # A rotation can leave a torn line alone in a file.
        if not any(piece.hits for piece in pieces) and (alone or skipped > 1):
            kind = "fits its `log_format`" if request.settings.log_format else "is a line of an access log"
            cure = request.setting_hint('format = "jsonl"' if pieces[at].sample.startswith("{") else "log_format")
            raise DmError(
                f"No line of {source.display_path} {kind}; line {line} is {quote_value(pieces[at].sample)}.", hint=cure
            )
        yield skipped_lines_note(source, skipped, line)
    if pieces and pieces[-1].unfinished:
        yield f"{source.name}: the last line is not whole yet, and is left out"


def _is_duplicate(
    source: InputFile, other: InputFile, heads: dict[str, bytes], inputs: list[InputFile], request: ReadRequest
) -> bool:
    """Whether `other` starts with all of `source`, as between the copying and the truncating of a rotation."""
    head, other_head = heads[source.display_path], heads[other.display_path]
    if source is other or b"\n" not in head or not other_head.startswith(head):
        return False
    quiet = replace(request, progress=request.progress.silent())
    others, same = raw_blocks(other, quiet), True
    for block in raw_blocks(source, quiet):
        if not (theirs := next(others, b"")).startswith(block):
            return False
        same = len(theirs) == len(block)
    return not same or next(others, None) is not None or inputs.index(other) < inputs.index(source)
