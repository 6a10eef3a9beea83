"""Finds the fields of all the lines of a block at once. A pattern for each line would take three times as long."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.formats.arrays import Bytes, Ints, Mask, from_numpy
from dmgen.formats.logs.layouts import Layout, Step

# Room to look a little past the last line.
_PADDING = bytes(64)
_STRIDE = 1 << 18
_QUOTE, _BACKSLASH, _SPACE = b'"\\ '


class Text:
    """Bytes, with the places of the characters that part fields."""

    def __init__(self, *pieces: bytes | memoryview) -> None:
        self.data = b"".join((*pieces, _PADDING))
        self.array: Bytes = np.frombuffer(self.data, np.uint8)
        self._places: dict[int, Ints] = {}

    def places(self, character: int) -> Ints:
        """In order, and then the end of the text. A quote after a backslash does not count."""
        if character not in self._places:
            starts = range(0, len(self.array), _STRIDE)
            found = [(self.array[at : at + _STRIDE] == character).nonzero()[0] + at for at in starts]
            places = np.concatenate([*found, [len(self.data) - len(_PADDING)]])
            self._places[character] = self._unescaped(places) if character == _QUOTE else places
        return self._places[character]

    def following(self, character: int, positions: Ints, skip: int = 0) -> Ints:
        """The next place of the character from each position on."""
        places = self.places(character)
        return places.take(places.searchsorted(positions) + skip, mode="clip")

    def has(self, literal: bytes, positions: Ints) -> Mask:
        found = np.ones(len(positions), np.bool_)
        for offset, character in enumerate(literal):
            found &= self.array.take(positions + offset, mode="clip") == character
        return found

    def lines(self) -> Spans:
        """Trimmed of padding, such as the hole that a truncated log starts with."""
        ends = self.places(ord("\n"))[:-1]
        starts = np.concatenate([[0], ends[:-1] + 1])[: len(ends)]
        ends = ends - ((self.array[ends - 1] == ord("\r")) & (ends > starts))
        odd = (self.array[starts] <= _SPACE) | (self.array[starts] == 0xEF) | (self.array[ends - 1] == _SPACE)
        for row in np.flatnonzero(odd & (ends > starts)):
            line = self.data[starts[row] : ends[row]].removeprefix("\ufeff".encode()).lstrip(b"\0 \t")
            starts[row] = ends[row] - len(line)
            ends[row] = starts[row] + len(line.rstrip(b" "))
        return Spans(self, starts, ends)

    def _unescaped(self, quotes: Ints) -> Ints:
        if b"\\" not in self.data:
            return quotes
        escaped, rows, back = np.zeros(len(quotes), np.bool_), np.arange(len(quotes) - 1), 1
        while len(rows := rows[self.array[quotes[rows] - back] == _BACKSLASH]):
            escaped[rows] ^= True
            back += 1
        return quotes[~escaped]


class Spans(NamedTuple):
    """A stretch of the text on each line."""

    text: Text
    starts: Ints
    ends: Ints

    def where(self, rows: Mask | Ints) -> Spans:
        return Spans(self.text, self.starts[rows], self.ends[rows])

    def strings(self) -> pa.Array:
        # The text is seen as an array whose every other value is wanted.
        offsets = np.zeros(2 * len(self.starts) + 1, np.int32)
        offsets[1::2], offsets[2::2] = self.starts, self.ends
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.text.data)]
        every = pa.Array.from_buffers(pa.string(), 2 * len(self.starts), buffers)
        return every.take(from_numpy(np.arange(1, len(every), 2, dtype=np.int32)))

    def windows(self, width: int) -> Bytes:
        """The first bytes of each, as the rows of a matrix."""
        array = self.text.array
        every: np.ndarray = np.ndarray(len(array) - width + 1, f"V{width}", array, strides=1)
        return every[self.starts].view(np.uint8).reshape(-1, width)


def scan(lines: Spans, layout: Layout) -> tuple[Ints, dict[str, Spans]]:
    """Which lines have this layout, and their fields."""
    text, limit = lines.text, lines.ends
    fits = text.has(layout.prefix.encode(), lines.starts)
    cursor, fields = lines.starts + len(layout.prefix.encode()), {}
    for step in layout.steps:
        after = step.after.encode()
        end = _field_end(text, cursor, limit, step, layout)
        fields[step.field] = Spans(text, cursor, end)
        cursor = end + len(after)
        fits &= (cursor <= limit) & text.has(after, end)
    ended = cursor == limit
    if not ended.all():
        parted = text.has(b" ", cursor)
        if layout.rest == "bare":
            parted &= text.following(_QUOTE, cursor) >= limit
        fits &= ended if layout.rest == "nothing" else ended | parted
    rows = np.flatnonzero(fits)
    return rows, fields if fits.all() else {name: spans.where(rows) for name, spans in fields.items()}


def _field_end(text: Text, cursor: Ints, limit: Ints, step: Step, layout: Layout) -> Ints:
    after = step.after.encode()
    if step.field == "time_local":
        return cursor + len("04/Jul/2017:10:30:00 +0000")
    if step.field == "ident" and text.has(b"-" + after, cursor).all():
        return cursor + 1
    if not after:
        stop = layout.steps[0].after[:1] if layout.w3c else " " * (layout.rest != "nothing")
        return np.minimum(text.following(ord(stop), cursor), limit) if stop else limit
    # A field ends at the first character of what follows, or at a rarer one: a value may hold spaces before `"`.
    rarer = (b'"[' if layout.loose or layout.rest == "nothing" else b'"') if after[0] == _SPACE else b""
    at = next((index for index, character in enumerate(after[:2]) if character in rarer), 0)
    if step.field == "body_bytes_sent":
        at = 0
    return text.following(after[at], cursor + at, step.inner.encode().count(after[at])) - at
