"""The files of one access log as a table, with each hit once however they were rotated."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dmgen.cache.digests import BLOCK_SIZE, digest
from dmgen.cache.fingerprints import file_content
from dmgen.errors import DmError
from dmgen.formats.blocks import GZIP_MAGIC, decoded_blocks, raw_blocks, split_at_line_ends
from dmgen.formats.logs.columns import DICTIONARY_STRING, extra_columns, log_schema
from dmgen.formats.logs.parser import LogParser, last_directive
from dmgen.formats.logs.scanner import PADDING, LogBlock
from dmgen.formats.parallel import map_in_order
from dmgen.formats.parsed_table import ParsedTable, write_empty_part, write_part
from dmgen.formats.request import FileChangedError, InputFile, ReadRequest, quote_value, skipped_lines_note
from dmgen.formats.version import readers_version

# MERGED: Reads a log in pieces that are each kept by their content, so that one that grew is read from where it left off.


# Queries want few, large parts. What follows the last of them is cut small, as it is read again with each new line.
SEGMENT_SIZE = 16 * BLOCK_SIZE
HEAD_SIZE = 1 << 16


class LogSegment(NamedTuple):
    part: Path | None
    hits: int
    lines: int
    skipped: int
    # The index and the text of the first line that was skipped.
    first_skipped: int
    sample: str
    # The `#Fields` line in force at its end.
    directive: str
    # Whether it ends the file, with a line that is still being written.
    unfinished: bool


@dataclass(frozen=True)
class LogFile:
    source: InputFile
    request: ReadRequest
    parser: LogParser
    schema: pa.Schema
    head: bytes
    # Takes the hits of each piece, and gives the file that holds them, if it makes one.
    store_hits: Callable[[pa.Table], Path | None]

    def read_segments(self) -> list[LogSegment]:
        content = self.source.content
        if not is_plain_log(self.source, self.request):
            key = self._cache_key(content.fingerprint)
            return self._load_cached(key) or self._cache(key, self._read_whole_file())
        large = content.size // SEGMENT_SIZE * SEGMENT_SIZE
        bounds = [*range(0, large, SEGMENT_SIZE), *range(large, content.size, BLOCK_SIZE), content.size]
        if b"#Fields:" not in self.head:
            return list(map_in_order(lambda span: self._read_segment(*span, directive=""), pairwise(bounds)))
        pieces: list[LogSegment] = []
        for start, end in pairwise(bounds):
            pieces.append(self._read_segment(start, end, pieces[-1].directive if pieces else ""))
        return pieces

    def _read_segment(self, start: int, end: int, directive: str) -> LogSegment:
        """The lines that end between these offsets."""
        content = self.source.content
        is_last = end == content.size
        key = self._cache_key(content.prefix_fingerprint(end), start, is_last)
        self.request.progress.advance(end - start)
        if kept := self._load_cached(key):
            return kept[0]
        # The first line starts in the block before. One that is longer than a block is no hit.
        before = max(0, start - BLOCK_SIZE)
        with self.source.path.open("rb", buffering=0) as file:
            file.seek(before)
            data = bytearray(end - before + PADDING)
            size = file.readinto(memoryview(data)[:-PADDING])
        if size != end - before or not content.matches_blocks(before, memoryview(data)[:size]):
            raise FileChangedError
        first = data.rfind(b"\n", 0, start - before) + 1
        return self._cache(key, [self._parse(data, first, directive, is_last)])[0]

    def _read_whole_file(self) -> list[LogSegment]:
        pieces = list(map_in_order(lambda job: job(), self.stream_segments()))
        if file_content(self.source.path, self.request.store) != self.source.content:
            raise FileChangedError
        return pieces

    def stream_segments(self) -> Iterator[Callable[[], LogSegment]]:
        directive = ""
        blocks = decoded_blocks if _needs_transcoding(_first_bytes(self.source), self.request) else raw_blocks
        for block in split_at_line_ends(blocks(self.source, self.request), self.source):
            data = block if b"\n" in block else block.replace(b"\r", b"\n")
            yield partial(self._parse, data, 0, directive, True)
            directive = last_directive(data, len(data), directive)

    def _parse(self, data: bytes | bytearray, start: int, directive: str, is_last: bool) -> LogSegment:
        end = max(start, data.rfind(b"\n") + 1)
        text = LogBlock(data, start, end)
        hits, total, skipped = self.parser.parse(text, directive, self.schema)
        directive = last_directive(data, end, directive) if directive or b"#Fields:" in self.head else ""
        unfinished = is_last and bool(rest := data[end:].strip(b"\0\r \t"))
        if unfinished and self._looks_complete(rest):
            last = self.parser.parse(LogBlock(rest + b"\n"), directive, self.schema)
            hits, unfinished = pa.concat_tables([hits, last.hits]).unify_dictionaries(), bool(len(last.skipped))
        first, sample = -1, ""
        if len(skipped):
            first, lines = int(skipped[0]), text.lines()
            sample = text.data[lines.starts[first] : lines.ends[first]][:200].decode(errors="replace")
        part = self.store_hits(hits) if hits.num_rows else None
        return LogSegment(part, hits.num_rows, total, len(skipped), first, sample, directive, unfinished)

    def _looks_complete(self, line: bytes | bytearray) -> bool:
        """A line cut off after its size would pass for one in the common format, so it must end as others do."""
        others = [each.rstrip() for each in self.head.splitlines()[:-1][:20] if each.strip()]
        quotes = {each.count(b'"') - each.count(b'\\"') for each in others}
        return line.endswith((b'"', b"}")) or not others or line.count(b'"') - line.count(b'\\"') >= max(quotes)

    def _cache_key(self, *content: object) -> str:
        return digest("log", readers_version(), self.parser, self.request.settings.encoding, self.schema.names, content)

    def _cache(self, key: str, pieces: list[LogSegment]) -> list[LogSegment]:
        record = [(piece.part and piece.part.name, *piece[1:]) for piece in pieces]
        self.request.store.put(key, json.dumps(record).encode())
        return pieces

    def _load_cached(self, key: str) -> list[LogSegment] | None:
        store, pieces = self.request.store, []
        for name, *rest in json.loads(store.get(key) or "[]"):
            if name and not (part := store.file(name)):
                return None
            pieces.append(LogSegment(part if name else None, *rest))
        return pieces


def read_head(source: InputFile, request: ReadRequest) -> bytes:
    quiet = replace(request, progress=request.progress.silent())
    if _needs_transcoding(_first_bytes(source), request):
        return next(decoded_blocks(source, quiet), b"")[:HEAD_SIZE]
    return next(raw_blocks(source, quiet, HEAD_SIZE), b"")


def _first_bytes(source: InputFile) -> bytes:
    with source.path.open("rb") as file:
        return file.read(HEAD_SIZE)


def is_plain_log(source: InputFile, request: ReadRequest) -> bool:
    """Whether the file's own bytes are lines."""
    start = _first_bytes(source)
    return not (
        start.startswith(GZIP_MAGIC)
        or _needs_transcoding(start, request)
        or (b"\r" in start[:-1] and b"\n" not in start)
    )


def _needs_transcoding(start: bytes, request: ReadRequest) -> bool:
    """Clients put any bytes in a log, so these do not tell its encoding. Only UTF-16, as PowerShell saves, shows."""
    return bool(request.settings.encoding) or start.startswith((b"\xff\xfe", b"\xfe\xff")) or start[:4].count(0) == 2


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
