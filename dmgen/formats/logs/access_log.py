"""Reads the files of an access log as one table, counting each hit once however the files were rotated.

A file is parsed in segments that are cached by their content, so only the new end of a growing log is parsed.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dmgen.cache.digests import BLOCK_SIZE, digest
from dmgen.cache.fingerprints import file_content
from dmgen.errors import DmError
from dmgen.formats.blocks import GZIP_MAGIC, decoded_blocks, raw_blocks, split_at_line_ends
from dmgen.formats.logs.columns import empty_log_table, log_schema
from dmgen.formats.logs.parser import LogParser, last_directive
from dmgen.formats.logs.scanner import PADDING, LogBlock
from dmgen.formats.parallel import map_in_order
from dmgen.formats.parsed_table import ParsedTable, write_empty_part, write_part
from dmgen.formats.request import FileChangedError, InputFile, ReadRequest, quote_value, skipped_lines_note
from dmgen.formats.version import readers_version

# Queries are fastest on a few large parts. The end of a file has smaller ones, as each new line parses the last again.
SEGMENT_SIZE = 16 * BLOCK_SIZE
_HEAD_SIZE = 1 << 16


def read_access_log(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read the files of a log in order, leaving out any whose lines another file repeats."""
    parser = LogParser(request.settings.log_format, request.timezone)
    heads = {source.display_path: read_head(source, request) for source in inputs}
    schema = log_schema(field for head in heads.values() for field in parser.fields_in(head))
    store_hits = partial(write_part, store=request.store, plain_columns=("address",))
    parts, notes = [], []
    for source in inputs:
        if note := duplicate_file_note(source, heads, inputs, request):
            notes.append(note)
            continue
        segments = LogFile(source, request, parser, schema, heads[source.display_path], store_hits).read_segments()
        parts += [segment.part for segment in segments if segment.part]
        notes += skipped_line_notes(source, segments, request, is_only_file=len(inputs) == 1)
    table = empty_log_table(schema)
    return table._replace(parts=tuple(parts) or (write_empty_part(table.schema, request.store),), notes=tuple(notes))


class LogSegment(NamedTuple):
    """The result of parsing a range of lines: the Parquet file with its hits, and counts of its lines."""

    part: Path | None
    hits: int
    lines: int
    skipped: int
    # The index and the text of the first line that was skipped.
    first_skipped: int
    sample: str
    # The `#Fields` line that applies at its end.
    directive: str
    # Whether it ends the file, with a line that is still being written.
    unfinished: bool


@dataclass(frozen=True)
class LogFile:
    """Parses one file of a log, segment by segment."""

    source: InputFile
    request: ReadRequest
    parser: LogParser
    schema: pa.Schema
    head: bytes
    # Receives the hits of each segment, and returns the file that it wrote them to, if any.
    store_hits: Callable[[pa.Table], Path | None]

    def read_segments(self) -> list[LogSegment]:
        """Parse the file, reusing the cached segments. A file that is not plain is cached only as a whole."""
        content = self.source.content
        if not is_plain_log(self.source, self.request):
            key = self._cache_key(content.fingerprint)
            return self._load_cached(key) or self._cache(key, self._read_whole_file())
        tail_start = content.size // SEGMENT_SIZE * SEGMENT_SIZE
        bounds = [*range(0, tail_start, SEGMENT_SIZE), *range(tail_start, content.size, BLOCK_SIZE), content.size]
        if b"#Fields:" not in self.head:
            return list(map_in_order(lambda span: self._read_segment(*span, directive=""), pairwise(bounds)))
        segments: list[LogSegment] = []
        for start, end in pairwise(bounds):
            segments.append(self._read_segment(start, end, segments[-1].directive if segments else ""))
        return segments

    def _read_segment(self, start: int, end: int, directive: str) -> LogSegment:
        """Parse the lines that end between these offsets, unless they are cached."""
        content = self.source.content
        is_last = end == content.size
        key = self._cache_key(content.prefix_fingerprint(end), start, is_last)
        self.request.progress.advance(end - start)
        if cached := self._load_cached(key):
            return cached[0]
        # The first line starts in the previous block. A line that is longer than a block is not a hit.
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
        segments = list(map_in_order(lambda job: job(), self.stream_segments()))
        if file_content(self.source.path, self.request.store) != self.source.content:
            raise FileChangedError
        return segments

    def stream_segments(self) -> Iterator[Callable[[], LogSegment]]:
        """Read the file from start to end, and yield a job that parses each block."""
        directive = ""
        blocks = decoded_blocks if _needs_transcoding(_first_bytes(self.source), self.request) else raw_blocks
        for block in split_at_line_ends(blocks(self.source, self.request), self.source):
            data = block if b"\n" in block else block.replace(b"\r", b"\n")
            yield partial(self._parse, data, 0, directive, True)
            directive = last_directive(data, len(data), directive)

    def _parse(self, data: bytes | bytearray, start: int, directive: str, is_last: bool) -> LogSegment:
        end = max(start, data.rfind(b"\n") + 1)
        block = LogBlock(data, start, end)
        hits, total, skipped = self.parser.parse(block, directive, self.schema)
        directive = last_directive(data, end, directive) if directive or b"#Fields:" in self.head else ""
        unfinished = is_last and bool(rest := data[end:].strip(b"\0\r \t"))
        if unfinished and self._looks_complete(rest):
            last = self.parser.parse(LogBlock(rest + b"\n"), directive, self.schema)
            hits, unfinished = pa.concat_tables([hits, last.hits]).unify_dictionaries(), bool(len(last.skipped))
        first, sample = -1, ""
        if len(skipped):
            first, lines = int(skipped[0]), block.lines()
            sample = block.data[lines.starts[first] : lines.ends[first]][:200].decode(errors="replace")
        part = self.store_hits(hits) if hits.num_rows else None
        return LogSegment(part, hits.num_rows, total, len(skipped), first, sample, directive, unfinished)

    def _looks_complete(self, line: bytes | bytearray) -> bool:
        """Return whether an unterminated line has all its fields. A truncated one could match a shorter layout."""
        others = [each.rstrip() for each in self.head.splitlines()[:-1][:20] if each.strip()]
        quotes = {each.count(b'"') - each.count(b'\\"') for each in others}
        return line.endswith((b'"', b"}")) or not others or line.count(b'"') - line.count(b'\\"') >= max(quotes)

    def _cache_key(self, *content: object) -> str:
        return digest("log", readers_version(), self.parser, self.request.settings.encoding, self.schema.names, content)

    def _cache(self, key: str, segments: list[LogSegment]) -> list[LogSegment]:
        record = [(segment.part and segment.part.name, *segment[1:]) for segment in segments]
        self.request.store.put(key, json.dumps(record).encode())
        return segments

    def _load_cached(self, key: str) -> list[LogSegment] | None:
        store, segments = self.request.store, []
        for name, *rest in json.loads(store.get(key) or "[]"):
            if name and not (part := store.file(name)):
                return None
            segments.append(LogSegment(part if name else None, *rest))
        return segments


def read_head(source: InputFile, request: ReadRequest) -> bytes:
    """Return the start of the file, decompressed and decoded."""
    quiet = request.without_progress()
    if _needs_transcoding(_first_bytes(source), request):
        return next(decoded_blocks(source, quiet), b"")[:_HEAD_SIZE]
    return next(raw_blocks(source, quiet, _HEAD_SIZE), b"")


def _first_bytes(source: InputFile) -> bytes:
    with source.path.open("rb") as file:
        return file.read(_HEAD_SIZE)


def is_plain_log(source: InputFile, request: ReadRequest) -> bool:
    """Return whether the raw bytes are lines: not gzipped, not in another encoding, and not ended by CR alone."""
    start = _first_bytes(source)
    ends_lines_with_cr = b"\r" in start[:-1] and b"\n" not in start
    return not (start.startswith(GZIP_MAGIC) or _needs_transcoding(start, request) or ends_lines_with_cr)


def _needs_transcoding(start: bytes, request: ReadRequest) -> bool:
    """Return whether the log has a declared encoding, or is UTF-16 as PowerShell saves it.

    Other encodings are not detected, because clients can put any bytes in a log.
    """
    return bool(request.settings.encoding) or start.startswith((b"\xff\xfe", b"\xfe\xff")) or start[:4].count(0) == 2


def duplicate_file_note(
    source: InputFile, heads: dict[str, bytes], inputs: list[InputFile], request: ReadRequest
) -> str | None:
    """Return a note if the file must be left out, because another file has the same lines."""
    longer = next((each for each in inputs if _is_duplicate(source, each, heads, inputs, request)), None)
    return f"{source.name}: left out, as {longer.name} has the same lines" if longer else None


def skipped_line_notes(
    source: InputFile, segments: list[LogSegment], request: ReadRequest, is_only_file: bool
) -> Iterator[str]:
    """Yield notes about the lines that were not read. Raise an error if no line of the file is a hit."""
    if skipped := sum(segment.skipped for segment in segments):
        index, first = next((index, segment) for index, segment in enumerate(segments) if segment.skipped)
        line = sum(segment.lines for segment in segments[:index]) + first.first_skipped + 1
        # A rotation can leave a single partial line in a file of its own.
        if not any(segment.hits for segment in segments) and (is_only_file or skipped > 1):
            expected = "fits its `log_format`" if request.settings.log_format else "is a line of an access log"
            hint = request.setting_hint('format = "jsonl"' if first.sample.startswith("{") else "log_format")
            sample = quote_value(first.sample)
            raise DmError(f"No line of {source.display_path} {expected}; line {line} is {sample}.", hint=hint)
        yield skipped_lines_note(source, skipped, line)
    if segments and segments[-1].unfinished:
        yield f"{source.name}: the last line is incomplete, and is left out"


def _is_duplicate(
    source: InputFile, other: InputFile, heads: dict[str, bytes], inputs: list[InputFile], request: ReadRequest
) -> bool:
    """Return whether `other` starts with all of `source`, as happens midway through a copy-and-truncate rotation."""
    head, other_head = heads[source.display_path], heads[other.display_path]
    if source is other or b"\n" not in head or not other_head.startswith(head):
        return False
    quiet = request.without_progress()
    others, same = raw_blocks(other, quiet), True
    for block in raw_blocks(source, quiet):
        if not (theirs := next(others, b"")).startswith(block):
            return False
        same = len(theirs) == len(block)
    return not same or next(others, None) is not None or inputs.index(other) < inputs.index(source)
