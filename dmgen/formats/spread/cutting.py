"""Cuts large files into pieces between their records. A cut is a good guess, which the reader of the piece confirms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from dmgen.errors import DmError
from dmgen.formats.request import Input, Request, Span

T = TypeVar("T")
R = TypeVar("R")

PIECE_SIZE = 64 << 20
# A cut is looked for this far into a stretch.
_REACH = 1 << 20


class Each(Protocol):
    """Does the work for each item, on the executors. Where it fails, the outcome is the fault."""

    def __call__(self, work: Callable[[T], R], items: Sequence[T]) -> list[R | DmError]: ...


class Stretch(NamedTuple):
    """What lies between two offsets."""

    is_splittable: bool
    lines: int
    quotes: int
    # The first start of a line after an even and after an odd number of quotes, with the number of lines before it.
    starts: dict[int, tuple[int, int]]


def succeeded(outcomes: Sequence[R | DmError]) -> list[R]:
    """Raises the first fault, which is the one that reading from the start would meet."""
    for outcome in outcomes:
        if isinstance(outcome, DmError):
            raise outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, DmError)]


def cut(inputs: list[Input], may_cut: Sequence[bool], request: Request, each: Each) -> list[list[Input]]:
    """The pieces of each file."""
    stretches = []
    for number, source in enumerate(inputs):
        size = source.content.size
        if may_cut[number] and (count := round(size / PIECE_SIZE)) > 1 and not source.display_path.endswith(".gz"):
            stretches += [(number, *ends) for ends in pairwise(size * step // count for step in range(count + 1))]
    found = succeeded(each(lambda item: _examined(inputs[item[0]], item[1], item[2], request), stretches))
    pieces = [[source] for source in inputs]
    for number, own in groupby(zip(stretches, found, strict=True), lambda pair: pair[0][0]):
        pieces[number] = _pieces(inputs[number], [stretch for _, stretch in own])
    return pieces


def _pieces(source: Input, stretches: list[Stretch]) -> list[Input]:
    if not all(stretch.is_splittable for stretch in stretches):
        return [source]
    starts, lines, quotes = [(0, 1)], 0, 0
    for before, stretch in pairwise(stretches):
        lines, quotes = lines + before.lines, quotes + before.quotes
        # After a stray quote, as in 5" pipe, no line may seem to start outside quotes.
        if start := stretch.starts.get(quotes % 2) or stretch.starts.get(1 - quotes % 2):
            starts.append((start[0], 1 + lines + start[1]))
    ends = [*(start for start, _ in starts[1:]), source.content.size]
    return [replace(source, split=Span(start, end, line)) for (start, line), end in zip(starts, ends, strict=True)]


def _examined(source: Input, start: int, end: int, request: Request) -> Stretch:
    kind, quote = request.settings.format, request.settings.quote
    # The pieces of a log count their own lines, and may hold any bytes.
    size = min(end - start, _REACH) if kind == "access-log" else end - start
    with source.path.open("rb") as file:
        file.seek(start)
        data, after = file.read(size), file.read(4)
    # Far from the stretch's end, so that the last piece has the whole footer.
    array: Any = np.frombuffer(data, np.uint8)[: min(_REACH, (end - start) // 4)]
    ends = np.flatnonzero(array[:-1] == ord("\n"))
    mark = ('"' if quote is None else quote).encode() if kind in ("csv", "tsv") else b""
    is_odd = np.searchsorted(np.flatnonzero(array == mark[0]) if mark else [], ends) % 2
    fits = array[ends + 1] == ord("{") if kind == "jsonl" else True
    starts = {
        parity: (start + int(ends[lines[0]]) + 1, int(lines[0]) + 1)
        for parity in (0, 1)
        if len(lines := np.flatnonzero((is_odd == parity) & fits))
    }
    is_plain = kind == "access-log" or (_is_plain(data, after) and (start > 0 or _starts_plainly(data, kind)))
    return Stretch(is_plain, data.count(b"\n"), data.count(mark) if mark else 0, starts)


def _is_plain(data: bytes, after: bytes) -> bool:
    """UTF-8, with no line that ends in a carriage return alone."""
    if b"\r" in data and data.count(b"\r") != (data + after[:1]).count(b"\r\n"):
        return False
    if data.isascii():
        return True
    # A character belongs to the stretch in which it starts.
    continuing = bytes(range(0x80, 0xC0))
    try:
        (data.lstrip(continuing) + after[: len(after) - len(after.lstrip(continuing))]).decode()
    except UnicodeError:
        return False
    return True


def _starts_plainly(data: bytes, kind: str | None) -> bool:
    """Not UTF-16, and not JSON whose first line names the columns."""
    return b"\0" not in data[:4] and (kind != "jsonl" or data.removeprefix("\ufeff".encode()).startswith(b"{"))
