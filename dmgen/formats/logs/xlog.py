"""Reads game logs in NetHack's xlogfile format: one line a game, of `key=value` fields separated by tabs or colons."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.errors import DmError
from dmgen.formats.arrays import (
    IntArray,
    byte_lengths,
    filter_by,
    from_numpy,
    matches,
    normalize_nfc,
    null_where,
    string_array,
    to_ints,
    to_mask,
)
from dmgen.formats.blocks import text_blocks
from dmgen.formats.inference.chunk import Chunk, FieldPath, SourceType
from dmgen.formats.inference.typed_table import MAX_COLUMNS, ChunkJob, read_files
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile, ReadRequest, quote_value, skipped_lines_note

_MAX_KEYS = MAX_COLUMNS // 10
_KEY = r"[A-Za-z_][\w.-]*"
_DATE_FORMATS = {"birthdate": "%Y%m%d", "deathdate": "%Y%m%d", "starttime": "%s", "endtime": "%s"}
# A version such as 3.6 is not a number, and a player may be called 123.
_SOURCE_TYPES: dict[FieldPath, SourceType] = {("version",): "text", ("name",): "text"}


def read_xlog(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    formats = request.settings.date_format
    if not isinstance(formats, str):
        merged: Mapping[str, str] = {**_DATE_FORMATS, **(formats or {})}
        request = replace(request, settings=replace(request.settings, date_format=merged))
    return read_files(_read_file, inputs, request)


def _read_file(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    line, games, skipped, previous = 1, 0, 0, ""
    first_skipped = (0, "")
    for block in text_blocks(source, request):
        lines = re.split(r"\r\n?|\n", block.decode()) if b"\r" in block else block.decode().split("\n")
        last = lines.pop()
        previous = next(filter(None, reversed(lines)), previous)
        if last.strip() and _is_proper_prefix(_keys(last), _keys(previous)):
            notes.append(f"{source.name}: the last line is incomplete, and is left out")
        elif last:
            lines.append(last)
        chunk, bad = _parse_lines(normalize_nfc(string_array(lines)), f"{source.display_path}, line", line)
        if len(bad) and not skipped:
            first_skipped = (int(bad[0]), lines[bad[0] - line])
        line, games, skipped = line + len(lines), games + len(chunk.row_numbers), skipped + len(bad)
        yield partial(Chunk, *chunk)
    if skipped and not games:
        number, text = first_skipped
        location = f"{source.display_path}, line {number}"
        raise DmError(f"{location} is not `key=value` fields, nor is any other: {quote_value(text)}.")
    if skipped:
        notes.append(skipped_lines_note(source, skipped, first_skipped[0]))


def _is_proper_prefix(keys: list[str], complete: list[str]) -> bool:
    return len(keys) < len(complete) and keys == complete[: len(keys)]


def _keys(line: str) -> list[str]:
    return re.findall(f"(?:^|[\t:])({_KEY})=", line)


def _parse_lines(lines: pa.Array, location: str, first: int) -> tuple[Chunk, IntArray]:
    """Return a chunk of the games on these lines, and the numbers of the lines that are malformed."""
    lines = pc.utf8_trim_whitespace(lines)
    tabbed = pc.match_substring_regex(lines, f"\t{_KEY}=")
    if not to_mask(tabbed).all():
        lines = pc.if_else(tabbed, lines, pc.replace_substring_regex(lines, f":({_KEY}=)", "\t\\1"))
    fields = pc.split_pattern(lines, "\t")
    line_indexes, fields = to_ints(pc.list_parent_indices(fields)), fields.flatten()
    is_pair = matches(fields, f" *{_KEY}=.*")
    bad = np.zeros(len(lines), np.bool_)
    bad[line_indexes[~is_pair & (byte_lengths(fields) > 0)]] = True

    pairs = pc.split_pattern(filter_by(fields, is_pair), "=", max_splits=1).flatten()
    line_indexes = line_indexes[is_pair]
    keys = pc.utf8_trim_whitespace(pairs.take(from_numpy(np.arange(0, len(pairs), 2)))).dictionary_encode()
    codes, names = to_ints(keys.indices), keys.dictionary.to_pylist()
    if len(names) > _MAX_KEYS:
        raise DmError(f"{location} {first} and those after it have over {_MAX_KEYS:,} keys, which is the limit.")
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    by_key = np.split(order, np.searchsorted(codes[order], np.arange(1, len(names))))
    # A repeated key means that a line was cut off and the next one was appended to it.
    for found in by_key:
        bad[line_indexes[found][1:][np.diff(line_indexes[found]) == 0]] = True
    good = ~bad & (byte_lengths(lines) > 0)

    columns = {}
    for name, found in zip(names, by_key, strict=False):
        index = np.zeros(len(lines), np.int64)
        index[line_indexes[found]] = 2 * found + 1
        if index[good].any():
            values = pc.utf8_trim_whitespace(pairs.take(from_numpy(index[good], index[good] > 0)))
            columns[name] = null_where(values, byte_lengths(values) == 0)
    return Chunk(columns, location, first + np.flatnonzero(good), _SOURCE_TYPES), first + np.flatnonzero(bad)
