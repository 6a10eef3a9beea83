"""Cuts large files into pieces between their records. A cut is a good guess, which the reader of the piece confirms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from dmgen.errors import DmError
from dmgen.formats.request import FileSplit, InputFile, ReadRequest

T = TypeVar("T")
R = TypeVar("R")

SPLIT_SIZE = 64 << 20
# A cut is looked for this far into a stretch.
_SEARCH_SIZE = 1 << 20


class ClusterMap(Protocol):
    """Does the work for each item, on the executors. Where it fails, the outcome is the fault."""

    def __call__(self, work: Callable[[T], R], items: Sequence[T]) -> list[R | DmError]: ...


class RangeScan(NamedTuple):
    """What lies between two offsets."""

    is_splittable: bool
    lines: int
    quotes: int
    # The first start of a line after an even and after an odd number of quotes, with the number of lines before it.
    starts: dict[int, tuple[int, int]]


def raise_first_error(outcomes: Sequence[R | DmError]) -> list[R]:
    """Raises the first fault, which is the one that reading from the start would meet."""
    for outcome in outcomes:
        if isinstance(outcome, DmError):
            raise outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, DmError)]


def split_files(
    inputs: list[InputFile], may_cut: Sequence[bool], request: ReadRequest, each: ClusterMap
) -> list[list[InputFile]]:
    """The pieces of each file."""
    stretches = []
    for number, source in enumerate(inputs):
        size = source.content.size
        if may_cut[number] and (count := round(size / SPLIT_SIZE)) > 1 and not source.display_path.endswith(".gz"):
            stretches += [(number, *ends) for ends in pairwise(size * step // count for step in range(count + 1))]
    found = raise_first_error(each(lambda item: _scan_range(inputs[item[0]], item[1], item[2], request), stretches))
    pieces = [[source] for source in inputs]
    for number, own in groupby(zip(stretches, found, strict=True), lambda pair: pair[0][0]):
        pieces[number] = _split_file(inputs[number], [stretch for _, stretch in own])
    return pieces


def _split_file(source: InputFile, stretches: list[RangeScan]) -> list[InputFile]:
    if not all(stretch.is_splittable for stretch in stretches):
        return [source]
    starts, lines, quotes = [(0, 1)], 0, 0
    for before, stretch in pairwise(stretches):
        lines, quotes = lines + before.lines, quotes + before.quotes
        # After a stray quote, as in 5" pipe, no line may seem to start outside quotes.
        if start := stretch.starts.get(quotes % 2) or stretch.starts.get(1 - quotes % 2):
            starts.append((start[0], 1 + lines + start[1]))
    ends = [*(start for start, _ in starts[1:]), source.content.size]
    return [replace(source, split=FileSplit(start, end, line)) for (start, line), end in zip(starts, ends, strict=True)]


def _scan_range(source: InputFile, start: int, end: int, request: ReadRequest) -> RangeScan:
    kind, quote = request.settings.format, request.settings.quote
    # The pieces of a log count their own lines, and may hold any bytes.
    size = min(end - start, _SEARCH_SIZE) if kind == "access-log" else end - start
    with source.path.open("rb") as file:
        file.seek(start)
        data, after = file.read(size), file.read(4)
    # Far from the stretch's end, so that the last piece has the whole footer.
    array: Any = np.frombuffer(data, np.uint8)[: min(_SEARCH_SIZE, (end - start) // 4)]
    ends = np.flatnonzero(array[:-1] == ord("\n"))
    mark = ('"' if quote is None else quote).encode() if kind in ("csv", "tsv") else b""
    is_odd = np.searchsorted(np.flatnonzero(array == mark[0]) if mark else [], ends) % 2
    fits = array[ends + 1] == ord("{") if kind == "jsonl" else True
    starts = {
        parity: (start + int(ends[lines[0]]) + 1, int(lines[0]) + 1)
        for parity in (0, 1)
        if len(lines := np.flatnonzero((is_odd == parity) & fits))
    }
    is_plain = kind == "access-log" or (
        _is_splittable_text(data, after) and (start > 0 or _has_splittable_start(data, kind))
    )
    return RangeScan(is_plain, data.count(b"\n"), data.count(mark) if mark else 0, starts)


def _is_splittable_text(data: bytes, after: bytes) -> bool:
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


def _has_splittable_start(data: bytes, kind: str | None) -> bool:
    """Not UTF-16, and not JSON whose first line names the columns."""
    return b"\0" not in data[:4] and (kind != "jsonl" or data.removeprefix("\ufeff".encode()).startswith(b"{"))
