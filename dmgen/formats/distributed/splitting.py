"""Splits large files at record boundaries. Each boundary is a good guess, which parsing the split confirms."""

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
# How far into a byte range to search for a record boundary.
_SEARCH_SIZE = 1 << 20


class ClusterMap(Protocol):
    """Runs a function on the executors for each item. An item that fails has its error as its result."""

    def __call__(self, work: Callable[[T], R], items: Sequence[T]) -> list[R | DmError]: ...


class RangeScan(NamedTuple):
    """What a scan found in one byte range of a file."""

    is_splittable: bool
    lines: int
    quotes: int
    # The first line start after an even (0) and an odd (1) number of quotes: its offset, and the lines before it.
    starts: dict[int, tuple[int, int]]


def raise_first_error(results: Sequence[R | DmError]) -> list[R]:
    """Return the results, or raise the first error, which is the one that a sequential read would meet."""
    for result in results:
        if isinstance(result, DmError):
            raise result
    return [result for result in results if not isinstance(result, DmError)]


def split_files(
    inputs: list[InputFile], may_split: Sequence[bool], request: ReadRequest, cluster_map: ClusterMap
) -> list[list[InputFile]]:
    """Return the splits of each file. A file that is small or cannot be split is its own only split."""
    ranges = []
    for number, source in enumerate(inputs):
        size = source.content.size
        if may_split[number] and (count := round(size / SPLIT_SIZE)) > 1 and not source.display_path.endswith(".gz"):
            ranges += [(number, *ends) for ends in pairwise(size * step // count for step in range(count + 1))]
    scans = raise_first_error(cluster_map(lambda item: _scan_range(inputs[item[0]], item[1], item[2], request), ranges))
    splits = [[source] for source in inputs]
    for number, of_file in groupby(zip(ranges, scans, strict=True), lambda pair: pair[0][0]):
        splits[number] = _split_file(inputs[number], [scan for _, scan in of_file])
    return splits


def _split_file(source: InputFile, scans: list[RangeScan]) -> list[InputFile]:
    if not all(scan.is_splittable for scan in scans):
        return [source]
    starts, lines, quotes = [(0, 1)], 0, 0
    for before, scan in pairwise(scans):
        lines, quotes = lines + before.lines, quotes + before.quotes
        # After a stray quote, as in 5" pipe, no line may seem to start outside quotes.
        if start := scan.starts.get(quotes % 2) or scan.starts.get(1 - quotes % 2):
            starts.append((start[0], 1 + lines + start[1]))
    ends = [*(start for start, _ in starts[1:]), source.content.size]
    return [replace(source, split=FileSplit(start, end, line)) for (start, line), end in zip(starts, ends, strict=True)]


def _scan_range(source: InputFile, start: int, end: int, request: ReadRequest) -> RangeScan:
    format_, quote = request.settings.format, request.settings.quote
    # The splits of a log count their own lines, and may hold any bytes.
    size = min(end - start, _SEARCH_SIZE) if format_ == "access-log" else end - start
    with source.path.open("rb") as file:
        file.seek(start)
        data, after = file.read(size), file.read(4)
    # Search only the start of the range, so that the last split has the whole footer.
    array: Any = np.frombuffer(data, np.uint8)[: min(_SEARCH_SIZE, (end - start) // 4)]
    ends = np.flatnonzero(array[:-1] == ord("\n"))
    quote_byte = ('"' if quote is None else quote).encode() if format_ in ("csv", "tsv") else b""
    is_odd = np.searchsorted(np.flatnonzero(array == quote_byte[0]) if quote_byte else [], ends) % 2
    starts_record = array[ends + 1] == ord("{") if format_ == "jsonl" else True
    starts = {
        parity: (start + int(ends[lines[0]]) + 1, int(lines[0]) + 1)
        for parity in (0, 1)
        if len(lines := np.flatnonzero((is_odd == parity) & starts_record))
    }
    has_valid_start = start > 0 or _has_splittable_start(data, format_)
    is_splittable = format_ == "access-log" or (has_valid_start and _is_splittable_text(data, after))
    return RangeScan(is_splittable, data.count(b"\n"), data.count(quote_byte) if quote_byte else 0, starts)


def _is_splittable_text(data: bytes, after: bytes) -> bool:
    """Return whether the data is UTF-8, with no line that ends in a carriage return alone."""
    if b"\r" in data and data.count(b"\r") != (data + after[:1]).count(b"\r\n"):
        return False
    if data.isascii():
        return True
    # A character belongs to the range in which it starts.
    continuing = bytes(range(0x80, 0xC0))
    try:
        (data.lstrip(continuing) + after[: len(after) - len(after.lstrip(continuing))]).decode()
    except UnicodeError:
        return False
    return True


def _has_splittable_start(data: bytes, format_: str | None) -> bool:
    """Return False for UTF-16, and for JSON Lines whose first line names the columns."""
    return b"\0" not in data[:4] and (format_ != "jsonl" or data.removeprefix("\ufeff".encode()).startswith(b"{"))
