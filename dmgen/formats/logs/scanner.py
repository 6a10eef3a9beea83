"""Finds the fields of all the lines in a block at once, with NumPy. A regular expression takes three times as long."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dmgen.formats.arrays import ByteArray, IntArray, Mask, from_numpy
from dmgen.formats.logs.layouts import LayoutField, LogLayout

# Spare bytes after the last line, so that fixed-width reads stay inside the buffer.
PADDING = 64
_STRIDE = 1 << 18
_QUOTE, _BACKSLASH, _SPACE = b'"\\ '
# A 64-bit word that is read at any byte of a bitmap has at least this many usable bits after shifting.
_WORD_BITS = 56
_SHORT_FIELD = 8 * _WORD_BITS
_MAX_LIST_LENGTH = 1000


class LogBlock:
    """A block of whole log lines, with a lazily built bitmap of the positions of each separator character."""

    def __init__(self, data: bytes | bytearray, start: int = 0, end: int | None = None) -> None:
        self.start, self.end = start, len(data) if end is None else end
        self.data = data if len(data) >= self.end + PADDING else data + bytes(PADDING)
        self.array: ByteArray = np.frombuffer(self.data, np.uint8)
        self._bitmaps: dict[int, ByteArray] = {}

    def find_next(self, character: int, positions: IntArray) -> IntArray:
        """Return the next occurrence of the character from each position, or the end. Escaped quotes do not count."""
        bitmap = self._bitmap(character)
        positions = np.minimum(positions, self.end)
        found = positions + _distance_to_set_bit(bitmap, positions)
        rows = np.flatnonzero(found - positions == 64)
        for skipped in range(_WORD_BITS, _SHORT_FIELD, _WORD_BITS):
            if not len(rows):
                return found
            starts = positions[rows] + skipped
            distance = _distance_to_set_bit(bitmap, starts)
            found[rows] = starts + distance
            rows = rows[distance == 64]
        if len(rows):
            set_bits = _set_bit_positions(bitmap)
            found[rows] = set_bits[set_bits.searchsorted(positions[rows])]
        return found

    def starts_with(self, literal: bytes, positions: IntArray) -> Mask:
        """Return a mask of the positions at which the literal occurs."""
        found = np.ones(len(positions), np.bool_)
        for at in range(0, len(literal), 8):
            part = literal[at : at + 8]
            words = _windows(self.array, "<u8")[np.minimum(positions + at, self.end)]
            found &= words & np.uint64(256 ** len(part) - 1) == np.uint64(int.from_bytes(part, "little"))
        return found

    def lines(self) -> Spans:
        """Return the lines without their padding, such as the NUL bytes that a truncated log starts with."""
        ends = _set_bit_positions(self._bitmap(ord("\n")))
        ends = ends[(ends >= self.start) & (ends < self.end)]
        starts = np.concatenate([[self.start], ends[:-1] + 1])[: len(ends)]
        first, last = self.array[starts], self.array[ends - 1]
        if (ends_with_cr := (last == ord("\r")) & (ends > starts)).any():
            ends = ends - ends_with_cr
            last = self.array[ends - 1]
        for row in np.flatnonzero(((first <= _SPACE) | (first == 0xEF) | (last == _SPACE)) & (ends > starts)):
            line = self.data[starts[row] : ends[row]].removeprefix("\ufeff".encode()).lstrip(b"\0 \t")
            starts[row] = ends[row] - len(line)
            ends[row] = starts[row] + len(line.rstrip(b" "))
        return Spans(self, starts, ends)

    def _bitmap(self, character: int) -> ByteArray:
        if character not in self._bitmaps:
            bitmap = np.zeros((self.end // 64 + 2) * 8, np.uint8)
            for at in range(self.start // 8 * 8, self.end, _STRIDE):
                bits = np.packbits(self.array[at : min(at + _STRIDE, self.end)] == character, bitorder="little")
                bitmap[at // 8 : at // 8 + len(bits)] = bits
            if character == _QUOTE and self.data.find(b"\\", self.start, self.end) >= 0:
                escaped = self._escaped_quotes()
                np.bitwise_xor.at(bitmap, escaped >> 3, (1 << (escaped & 7)).astype(np.uint8))
            bitmap[self.end // 8] |= 1 << self.end % 8
            self._bitmaps[character] = bitmap
        return self._bitmaps[character]

    def _escaped_quotes(self) -> IntArray:
        """Return the positions of the quotes that follow an odd number of backslashes."""
        slashes = _set_bit_positions(self._bitmap(_BACKSLASH))[:-1]
        firsts = np.flatnonzero(np.diff(slashes, prepend=-2) > 1)
        counts = np.diff(firsts, append=len(slashes))
        after = (slashes[firsts] + counts)[counts % 2 == 1]
        return np.asarray(after[self.array[after] == _QUOTE])


def _windows(array: ByteArray, kind: str) -> NDArray[Any]:
    """Return a view of overlapping items, one of which starts at every byte."""
    return np.ndarray(len(array) - np.dtype(kind).itemsize + 1, kind, array, strides=1)


def _distance_to_set_bit(bitmap: ByteArray, positions: IntArray) -> ByteArray:
    """Return the distance from each position to the next set bit, or 64 if there is none within a word."""
    words = _windows(bitmap, "<u8")[positions >> 3] >> (positions & 7).view(np.uint64)
    return np.asarray(np.bitwise_count(~words & (words - np.uint64(1))))


def _set_bit_positions(bitmap: ByteArray) -> IntArray:
    marked = np.flatnonzero(bitmap != 0)
    bits = np.flatnonzero(np.unpackbits(bitmap[marked], bitorder="little").view(np.bool_))
    return np.asarray(marked[bits >> 3] * 8 + (bits & 7))


class Spans(NamedTuple):
    """One byte range of a block for each line, such as the lines themselves or one of their fields."""

    block: LogBlock
    starts: IntArray
    ends: IntArray

    def where(self, rows: Mask | IntArray) -> Spans:
        return Spans(self.block, self.starts[rows], self.ends[rows])

    def strings(self, present: Mask | None = None) -> pa.Array:
        # View the block as a string array in which every second value is a span, and the others are the gaps.
        offsets = np.zeros(2 * len(self.starts) + 1, np.int32)
        offsets[1::2], offsets[2::2] = self.starts, self.ends
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.block.data)]
        every = pa.Array.from_buffers(pa.string(), 2 * len(self.starts), buffers)
        return every.take(from_numpy(np.arange(1, len(every), 2, dtype=np.int32), present))

    def leading_bytes(self, width: int) -> ByteArray:
        """Return the first `width` bytes of each span, as the rows of a matrix."""
        return _windows(self.block.array, f"V{width}")[self.starts].view(np.uint8).reshape(-1, width)

    def absent(self) -> Mask:
        """Return a mask of the spans that are empty or `-`."""
        length = self.ends - self.starts
        absent: Mask = length == 0
        if (single := length == 1).any():
            absent |= single & (self.block.array[self.starts] == ord("-"))
        return absent


def scan_fields(lines: Spans, layout: LogLayout) -> tuple[IntArray, dict[str, Spans]]:
    """Return the indexes of the lines that match the layout, and the spans of their fields."""
    block, limit = lines.block, lines.ends
    fits = block.starts_with(layout.prefix.encode(), lines.starts)
    cursor, fields = lines.starts + len(layout.prefix.encode()), {}
    for part in layout.parts:
        after = part.after.encode()
        end = _field_end(block, cursor, limit, part, layout)
        fields[part.name] = Spans(block, cursor, end)
        cursor = end + len(after)
        fits &= cursor <= limit
        if len(after) > 1 or part.name == "time_local":
            fits &= block.starts_with(after, end)
    ended = cursor == limit
    if not ended.all():
        separated = block.starts_with(b" ", cursor)
        if layout.rest == "bare":
            separated &= block.find_next(_QUOTE, cursor) >= limit
        fits &= ended if layout.rest == "nothing" else ended | separated
    rows = np.flatnonzero(fits)
    return rows, fields if fits.all() else {name: spans.where(rows) for name, spans in fields.items()}


def _field_end(block: LogBlock, cursor: IntArray, limit: IntArray, part: LayoutField, layout: LogLayout) -> IntArray:
    after = part.after.encode()
    if part.name == "time_local":
        return cursor + len("04/Jul/2017:10:30:00 +0000")
    if not after:
        stop = layout.parts[0].after[:1] if layout.w3c else " " * (layout.rest != "nothing")
        return np.minimum(block.find_next(ord(stop), cursor), limit) if stop else limit
    # A field ends at the first character of what follows, or at a rarer one: a value may hold spaces before `"`.
    rarer = (b'"[' if layout.loose or layout.rest == "nothing" else b'"') if after[0] == _SPACE else b""
    at = next((index for index, character in enumerate(after[:2]) if character in rarer), 0)
    if part.name == "body_bytes_sent":
        at = 0
    found = block.find_next(after[at], cursor + at)
    for _ in range(part.inner.encode().count(after[at])):
        found = block.find_next(after[at], found + 1)
    return _list_end(block, found, limit) if part.is_list and after[at] == _SPACE else found - at


def _list_end(block: LogBlock, ends: IntArray, limit: IntArray) -> IntArray:
    """Move each end, which is at a space, past the further items of a list. They follow `, ` or ` : `."""
    rows = np.arange(len(ends))
    for _ in range(_MAX_LIST_LENGTH):
        at = ends[rows]
        is_separator = block.starts_with(b" : ", at) | block.starts_with(b" , ", at)
        continues = (is_separator | (block.array[at - 1] == ord(","))) & (at < limit[rows])
        if not len(rows := rows[continues]):
            break
        ends[rows] = block.find_next(_SPACE, (at + np.where(is_separator, 3, 1))[continues])
    return ends
