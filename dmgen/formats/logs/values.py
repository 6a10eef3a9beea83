"""The text of a log's fields to values."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import (
    IntArray,
    Mask,
    byte_lengths,
    from_numpy,
    matches,
    null_where,
    string_array,
    string_bytes,
    to_ints,
    to_mask,
)
from dmgen.formats.cells.dates import SECOND, parse_timestamps
from dmgen.formats.cells.spellings import date_pattern
from dmgen.formats.logs.scanner import Spans

DICTIONARY_STRING = pa.dictionary(pa.int32(), pa.string())
DURATION_TYPE = pa.decimal128(18, 6)

_ESCAPE = re.compile(rb'\\(?:x([2-6][0-9A-Fa-f]|7[0-9A-Ea-e]|[89A-Fa-f][0-9A-Fa-f])|(["\\]))')
_LOCAL_TIME = date_pattern("%d/%b/%Y:%H:%M:%S %z")
_CLOCK = slice(12, 20)


def _dictionary_column(spans: Spans, unescape: bool) -> pa.Array:
    """Text by dictionary, with null for `-`."""
    if (absent := spans.absent()).all():
        return pa.nulls(len(absent), DICTIONARY_STRING)
    column = spans.strings(~absent if absent.any() else None).dictionary_encode()
    if _needs_decoding(column.dictionary, unescape):
        return _map_dictionary(column, lambda values: _decode_escapes(values, unescape))
    return column


def _string_column(spans: Spans, unescape: bool) -> pa.Array:
    """For text that repeats too seldom to pay for a dictionary."""
    absent = spans.absent()
    values = spans.strings(~absent if absent.any() else None)
    return _decode_escapes(values, unescape) if _needs_decoding(values, unescape) else values


def _map_dictionary(column: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Change each distinct value once."""
    changed = change(column.dictionary).dictionary_encode()
    return pa.DictionaryArray.from_arrays(changed.indices.take(column.indices), changed.dictionary, safe=False)


def _parse_integers(spans: Spans) -> tuple[pa.Array, Mask]:
    """Whole numbers, with null for `-`, and which are either."""
    values, length = spans.strings(), spans.ends - spans.starts
    digits = to_mask(pc.ascii_is_decimal(values)) & (length <= 18)
    return null_where(values, ~digits).cast(pa.int64()), digits if digits.all() else digits | spans.absent()


def _parse_statuses(spans: Spans) -> tuple[pa.Array, Mask]:
    digits = np.ascontiguousarray(spans.leading_bytes(4)[:, :3].T) - np.uint8(ord("0"))
    length = spans.ends - spans.starts
    if (length == 3).all() and digits.max() <= 9:
        return from_numpy(digits[0].astype(np.int64) * 100 + digits[1] * 10 + digits[2]), length == 3
    values, valid = _parse_integers(spans)
    return values, valid & (length <= 3)


def _parse_durations(spans: Spans, per_second: int) -> tuple[pa.Array, Mask]:
    """A duration in some unit, as seconds. nginx lists one for each upstream server that it tried."""
    column = _dictionary_column(spans, unescape=False)
    listed = pc.split_pattern_regex(column.dictionary, " ?[,:] ")
    items, owners = listed.flatten(), to_ints(pc.list_parent_indices(listed))
    is_number = matches(items, r"[0-9]{1,15}(?:\.[0-9]+)?(?:e-[0-9]{1,2})?")
    scaled = pc.multiply(
        null_where(items, ~is_number).cast(pa.float64()), from_numpy(np.array([SECOND / per_second]))[0]
    )
    totals = np.bincount(owners, to_ints(pc.round(scaled, 0).cast(pa.int64(), safe=False)), len(listed))
    sound = (np.bincount(owners, ~is_number & ~matches(items, "-"), len(listed)) == 0) & (totals < 1e17)
    totals = from_numpy(np.where(sound, totals, 0).astype(np.int64)).cast(pa.string())
    values = totals.cast(pa.decimal128(DURATION_TYPE.precision, 0)).view(DURATION_TYPE).take(column.indices)
    return values, to_mask(from_numpy(sound).take(column.indices)) | to_mask(column.is_null())


def _parse_local_times(spans: Spans) -> tuple[IntArray, Mask]:
    """Times such as `04/Jul/2017:10:30:00 +0200`. The day and the zone are read only where they change."""
    rows = spans.leading_bytes(32)
    clock = (np.ascontiguousarray(rows[:, _CLOCK].T) - np.frombuffer(b"00:00:00", np.uint8)[:, None]).astype(np.int32)
    hour, minute, second = (clock[at] * 10 + clock[at + 1] for at in (0, 3, 6))
    valid = (clock.max(axis=0) <= 9) & (clock[2] + clock[5] == 0) & (hour < 24) & (minute < 60) & (second <= 60)

    rows[:, _CLOCK], rows[:, 26:] = np.frombuffer(b"00:00:00", np.uint8), 0
    words = rows.view(np.uint64)
    differs = words[1:] != words[:-1]
    changes = np.concatenate([[True], differs.view(np.uint32)[:, 0] != 0])
    days = np.minimum(rows[changes, :26], 127)
    buffers = [None, pa.py_buffer(np.arange(len(days) + 1, dtype=np.int32) * 26), pa.py_buffer(days.ravel())]
    midnights = parse_timestamps(pa.Array.from_buffers(pa.string(), len(days), buffers), _LOCAL_TIME)
    run = np.cumsum(changes) - 1
    offsets = ((hour * 60 + minute) * 60 + second).astype(np.int64) * SECOND
    return midnights.microseconds[run] + offsets, valid & midnights.valid[run] & (spans.ends - spans.starts == 26)


def _split_request_line(request: Spans) -> tuple[Spans, Spans]:
    """The method and the URL. What does not start with a method, such as a scanner's bytes, is all URL."""
    text, starts, ends = request
    space = text.find_next(ord(" "), starts)
    first = text.array[starts]
    has_method = (space < ends) & (space - starts <= 20) & (first >= ord("A")) & (first <= ord("Z"))
    url_starts = np.where(has_method, space + 1, starts)
    url_ends = ends
    for protocol in (" HTTP/1.1", " HTTP/2"):
        found = (
            (ends - len(protocol) >= url_starts - 1) & has_method & text.starts_with(b" HTTP/", ends - len(protocol))
        )
        url_ends = np.where(found, np.maximum(ends - len(protocol), url_starts), url_ends)
        if found.all():
            break
    return Spans(text, starts, np.where(has_method, space, starts)), Spans(text, url_starts, url_ends)


def _url_paths(urls: pa.Array) -> pa.Array:
    """Without the query, and without the host that a request to a proxy names."""
    data = string_bytes(urls.dictionary)
    if not ((data == ord("?")) | (data == ord(":"))).any():
        return urls

    def cut(values: pa.Array) -> pa.Array:
        values = pc.list_element(pc.split_pattern(values, "?", max_splits=1), from_numpy(np.zeros(1, np.int64))[0])
        absolute = to_mask(pc.starts_with(values, "http"))
        return pc.replace_substring_regex(values, "^https?://[^/]*/?", "/") if absolute.any() else values

    return _map_dictionary(urls, cut)


def _needs_decoding(values: pa.Array, unescape: bool) -> bool:
    data = string_bytes(values)
    return bool(len(data) and (data.max() > 127 or (unescape and (data == ord("\\")).any())))


def _decode_escapes(values: pa.Array, unescape: bool) -> pa.Array:
    """Servers write `\\"` or `\\x22` for a quote, and `\\xC3` for a byte past ASCII. Control codes stay escaped."""
    raw = values.view(pa.binary())
    odd = to_mask(pc.match_substring_regex(raw, r"[\x80-\xff\\]")) & (byte_lengths(values) > 0)
    changed = raw.filter(from_numpy(odd)).to_pylist()
    if unescape:
        changed = [_ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 16)]), each) for each in changed]
    return pc.replace_with_mask(
        values, from_numpy(odd), string_array([each.decode(errors="backslashreplace") for each in changed])
    )
