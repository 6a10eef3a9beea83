"""Converts the fields of access-log lines to typed columns.

Each `_parse_...` function returns the values and a mask of the lines on which the field is valid.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import (
    IntArray,
    Mask,
    byte_lengths,
    filter_by,
    from_numpy,
    matches,
    null_where,
    string_array,
    string_bytes,
    string_scalar,
    to_ints,
    to_mask,
)
from dmgen.formats.inference.dates import (
    DATE_PATTERNS,
    INSTANT,
    SECOND,
    convert_timestamps,
    date_pattern,
    parse_timestamps,
)
from dmgen.formats.logs.layouts import CUSTOM_TIME, DURATION_MS, DURATION_US, TIME_FIELDS, W3C_TIME, LogLayout
from dmgen.formats.logs.load_balancers import PROCESSING_TIMES
from dmgen.formats.logs.scanner import Spans
from dmgen.formats.names import LOG_COLUMNS
from dmgen.formats.parsed_table import ParsedTable

_DICTIONARY_STRING = pa.dictionary(pa.int32(), pa.string())
_DURATION_TYPE = pa.decimal128(18, 6)
DURATION_NS = "duration_ns"

_NON_DICTIONARY_TYPES = {"time": INSTANT, "address": pa.string(), "status": pa.int64(), "bytes": pa.int64()}
_STANDARD_COLUMNS = {name: _NON_DICTIONARY_TYPES.get(name, _DICTIONARY_STRING) for name in LOG_COLUMNS}
_TEXT_FIELDS = {"user": "remote_user", "referrer": "http_referer", "agent": "http_user_agent"}
_UNITS_PER_SECOND = {"request_time": 1, DURATION_MS: 10**3, DURATION_US: 10**6, DURATION_NS: 10**9}
_REQUEST_FIELDS = ("request", "request_method", "request_uri", "uri", "args")
_OTHER_FIELDS = ("remote_addr", "ident", "body_bytes_sent", "duration")
# The fields that get no column of their own name, because they fill a standard column or would clash with one.
_CONSUMED_FIELDS = {*_TEXT_FIELDS.values(), *TIME_FIELDS, *_REQUEST_FIELDS, *_OTHER_FIELDS, *_STANDARD_COLUMNS}
_INTEGER_FIELD = re.compile(
    "bytes_sent|bytes_transferred|request_length|(server|remote)_port|pid|connection(_requests)?|sc_(sub|win32_)status"
    "|received_bytes|target_status_code"
)
_DURATION_FIELD = re.compile(
    "request_time|upstream_(response|connect|header)_time|time_to_first_byte|" + "|".join(PROCESSING_TIMES)
)
_IP_ADDRESS = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+"
# An address with a port, in brackets, or at the start of a list. One of the three groups has the address.
_DECORATED_ADDRESS = r"(?:\[([^]]+)\](?::[0-9]+)?|([0-9]+(?:\.[0-9]+){3}):[0-9]+)(?: ?,.*)?|([^ ,]+) ?,.*"

_ESCAPE = re.compile(rb'\\(?:x([2-6][0-9A-Fa-f]|7[0-9A-Ea-e]|[89A-Fa-f][0-9A-Fa-f])|(["\\]))')
_LOCAL_TIME = date_pattern("%d/%b/%Y:%H:%M:%S %z")
_CLOCK = slice(12, 20)


def log_schema(fields: Iterable[str]) -> pa.Schema:
    """Return the standard columns, followed by one column for each other field."""
    columns = dict(_STANDARD_COLUMNS)
    for field in fields:
        if field in _UNITS_PER_SECOND or field == PROCESSING_TIMES[0]:
            columns["duration"] = _DURATION_TYPE
        if field not in _CONSUMED_FIELDS and _UNITS_PER_SECOND.get(field, 1) == 1:
            other_type = _DURATION_TYPE if _DURATION_FIELD.fullmatch(field) else _DICTIONARY_STRING
            columns[field] = pa.int64() if _INTEGER_FIELD.fullmatch(field) else other_type
    return pa.schema(columns.items())


def empty_log_table(schema: pa.Schema) -> ParsedTable:
    """Return a log's table without rows or dictionaries. Only some lines or files may have its non-standard columns."""
    fields = [(each.name, pa.string() if each.type == _DICTIONARY_STRING else each.type) for each in schema]
    sparse = tuple(name for name in schema.names if name not in _STANDARD_COLUMNS)
    return ParsedTable(pa.schema(fields), (), sparse_columns=sparse)


def to_hits(
    fields: Mapping[str, Spans], layout: LogLayout, schema: pa.Schema, timezone: str, unescape: bool = True
) -> tuple[pa.RecordBatch, Mask]:
    """Return a row for each line, and a mask of the rows whose fields are all valid."""
    count = len(next(iter(fields.values())).starts)
    unescape = unescape and not layout.w3c
    columns = {name: _dictionary_column(fields[key], unescape) for name, key in _TEXT_FIELDS.items() if key in fields}
    if "remote_addr" in fields:
        columns["address"] = _client_addresses(_string_column(fields["remote_addr"], unescape), layout)
    if layout.load_balancer:
        # A TCP listener's request is `- - - `.
        block, starts, ends = fields["request"]
        fields = {
            **fields,
            "request": Spans(block, starts, np.where(block.starts_with(b"- - -", starts), starts, ends)),
        }
    columns |= _request_columns(fields, unescape)
    all_valid = np.ones(count, np.bool_)

    def add(name: str, converted: tuple[pa.Array, Mask]) -> None:
        columns[name] = converted[0]
        np.logical_and(all_valid, converted[1], out=all_valid)

    if time_field := next((field for field in TIME_FIELDS if field in fields), None):
        add("time", _parse_times(time_field, fields[time_field], layout, timezone))
    if "status" in fields:
        add("status", _parse_statuses(fields["status"]))
    if size := fields.get("body_bytes_sent") or fields.get("bytes_sent"):
        # Apache writes `-` where it sent no body.
        values, valid = _parse_integers(size)
        add("bytes", (values.fill_null(string_scalar("0").cast(pa.int64())) if values.null_count else values, valid))
    duration_field = next((each for each in _UNITS_PER_SECOND if each in fields), None)
    if duration_field and "duration" in schema.names:
        add("duration", _parse_durations(fields[duration_field], _UNITS_PER_SECOND[duration_field]))
    for extra in schema:
        if extra.name in fields and extra.name not in _CONSUMED_FIELDS:
            spans = fields[extra.name]
            if extra.type == _DICTIONARY_STRING:
                columns[extra.name] = _dictionary_column(spans, unescape)
            else:
                add(extra.name, _parse_durations(spans, 1) if extra.type == _DURATION_TYPE else _parse_integers(spans))
    if not duration_field and all(phase in columns for phase in PROCESSING_TIMES):
        columns["duration"] = reduce(pc.add, (columns[phase] for phase in PROCESSING_TIMES)).cast(
            _DURATION_TYPE, safe=False
        )
    if layout.w3c and "agent" in columns:
        columns["agent"] = _map_dictionary(columns["agent"], lambda ua: pc.replace_substring_regex(ua, r"\+|%20", " "))
    if layout.rest != "nothing":
        all_valid &= _is_plausible(columns, fields, layout)
    arrays = [columns.get(each.name) or pa.nulls(count, each.type) for each in schema]
    return pa.RecordBatch.from_arrays(arrays, schema=schema), all_valid


def _client_addresses(addresses: pa.Array, layout: LogLayout) -> pa.Array:
    """Remove the port, which differs for each connection of one visitor, and the proxies that follow in a list."""
    if layout.load_balancer:
        return pc.replace_substring_regex(addresses, r"^\[?(.*?)\]?:[0-9]+$", r"\1")
    data = string_bytes(addresses)
    if not ((data == ord(":")) | (data == ord(","))).any():
        return addresses
    if not (is_decorated := matches(addresses, _DECORATED_ADDRESS)).any():
        return addresses
    bare = pc.replace_substring_regex(filter_by(addresses, is_decorated), f"^(?:{_DECORATED_ADDRESS})$", r"\1\2\3")
    return pc.replace_with_mask(addresses, from_numpy(is_decorated), bare)


def _request_columns(fields: Mapping[str, Spans], unescape: bool) -> dict[str, pa.Array]:
    method, url = _split_request_line(fields["request"]) if "request" in fields else (None, None)
    method, url = fields.get("request_method", method), fields.get("request_uri", url)
    columns = {name: _dictionary_column(spans, unescape) for name, spans in (("method", method), ("url", url)) if spans}
    if not url and "uri" in fields:
        columns["url"] = _dictionary_column(fields["uri"], unescape)
        if "args" in fields:
            query = _map_dictionary(_dictionary_column(fields["args"], unescape), lambda args: pc.utf8_ltrim(args, "?"))
            stem = columns["url"].dictionary_decode()
            joined = pc.binary_join_element_wise(stem, query.dictionary_decode(), string_scalar("?"))
            columns["url"] = pc.coalesce(joined, stem).dictionary_encode()
    return columns | ({"path": _url_paths(columns["url"])} if "url" in columns else {})


def _parse_times(field: str, spans: Spans, layout: LogLayout, timezone: str) -> tuple[pa.Array, Mask]:
    if field == "time_local":
        microseconds, valid = _parse_local_times(spans)
        return from_numpy(microseconds).view(INSTANT), valid
    defaults = [DATE_PATTERNS["iso"], date_pattern("%s"), DATE_PATTERNS["day and name"], date_pattern("%F\t%T")]
    patterns = [date_pattern(layout.date_format)] if field == CUSTOM_TIME else defaults
    zone = "UTC" if field == W3C_TIME else timezone
    values = _dictionary_column(spans, unescape=False)
    distinct = convert_timestamps(values.dictionary, [(each, False) for each in patterns], INSTANT, zone)
    times = distinct.take(values.indices)
    return times, to_mask(times.is_valid())


def _is_plausible(columns: Mapping[str, pa.Array], fields: Mapping[str, Spans], layout: LogLayout) -> Mask:
    """Check the lines of a guessed layout, which other text can match too, such as two lines that ran together."""

    def column_matches(column: pa.Array, pattern: str) -> Mask:
        return to_mask(from_numpy(matches(column.dictionary, pattern)).take(column.indices))

    address = fields["remote_addr"]
    plausible: Mask = address.ends > address.starts
    if layout.loose or "host" in fields:
        plausible &= matches(columns["address"], _IP_ADDRESS) & ~column_matches(columns["user"], "- .*|.* -(?: .*)?")
    if "host" in fields:
        hosts = _dictionary_column(fields["host"], unescape=False)
        plausible &= column_matches(hosts, r"[\w.-]*[A-Za-z_][\w.-]*(?::[0-9]+)?|[0-9.]+:[0-9]+")
    return plausible


def _dictionary_column(spans: Spans, unescape: bool) -> pa.Array:
    """Return the spans as dictionary-encoded strings, with null for `-`."""
    if (absent := spans.absent()).all():
        return pa.nulls(len(absent), _DICTIONARY_STRING)
    column = spans.strings(~absent if absent.any() else None).dictionary_encode()
    if _needs_decoding(column.dictionary, unescape):
        return _map_dictionary(column, lambda values: _decode_escapes(values, unescape))
    return column


def _string_column(spans: Spans, unescape: bool) -> pa.Array:
    """Return the spans as plain strings, for values that repeat too rarely to benefit from a dictionary."""
    absent = spans.absent()
    values = spans.strings(~absent if absent.any() else None)
    return _decode_escapes(values, unescape) if _needs_decoding(values, unescape) else values


def _map_dictionary(column: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Transform a dictionary-encoded column, by transforming each distinct value once."""
    changed = change(column.dictionary).dictionary_encode()
    return pa.DictionaryArray.from_arrays(changed.indices.take(column.indices), changed.dictionary, safe=False)


def _parse_integers(spans: Spans) -> tuple[pa.Array, Mask]:
    """Parse integers. A `-` is valid, and becomes null."""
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
    """Parse durations as seconds. nginx lists one for each upstream server that it tried, and these are summed.

    A `-` or a `-1` says that there is none.
    """
    column = _dictionary_column(spans, unescape=False)
    listed = pc.split_pattern_regex(column.dictionary, " ?[,:] ")
    items, list_indexes = listed.flatten(), to_ints(pc.list_parent_indices(listed))
    is_number = matches(items, r"[0-9]{1,15}(?:\.[0-9]+)?(?:e-[0-9]{1,2})?")
    to_microseconds = from_numpy(np.array([SECOND / per_second]))[0]
    scaled = pc.multiply(null_where(items, ~is_number).cast(pa.float64()), to_microseconds)
    totals = np.bincount(list_indexes, to_ints(pc.round(scaled, 0).cast(pa.int64(), safe=False)), len(listed))
    valid = (np.bincount(list_indexes, ~is_number & ~matches(items, "-1?"), len(listed)) == 0) & (totals < 1e17)
    has_number = np.bincount(list_indexes, is_number, len(listed)) > 0
    totals = from_numpy(np.where(valid, totals, 0).astype(np.int64), has_number).cast(pa.string())
    values = totals.cast(pa.decimal128(_DURATION_TYPE.precision, 0)).view(_DURATION_TYPE).take(column.indices)
    return values, to_mask(from_numpy(valid).take(column.indices)) | to_mask(column.is_null())


def _parse_local_times(spans: Spans) -> tuple[IntArray, Mask]:
    """Parse times such as `04/Jul/2017:10:30:00 +0200`. The date and the zone are parsed only where they change."""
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
    """Return the method and the URL. A request with no method, such as a port scanner's bytes, is all URL."""
    block, starts, ends = request
    space = block.find_next(ord(" "), starts)
    first = block.array[starts]
    has_method = (space < ends) & (space - starts <= 20) & (first >= ord("A")) & (first <= ord("Z"))
    url_starts = np.where(has_method, space + 1, starts)
    url_ends = ends
    for protocol in (" HTTP/1.1", " HTTP/2"):
        start = ends - len(protocol)
        found = (start >= url_starts - 1) & has_method & block.starts_with(b" HTTP/", start)
        url_ends = np.where(found, np.maximum(start, url_starts), url_ends)
        if found.all():
            break
    return Spans(block, starts, np.where(has_method, space, starts)), Spans(block, url_starts, url_ends)


def _url_paths(urls: pa.Array) -> pa.Array:
    """Remove the query string from each URL, and the host that a request to a proxy includes."""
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
    r"""Decode `\"` and `\x22` for a quote, and escapes such as `\xC3` for other bytes. Control codes stay escaped."""
    raw = values.view(pa.binary())
    needs_decoding = to_mask(pc.match_substring_regex(raw, r"[\x80-\xff\\]")) & (byte_lengths(values) > 0)
    changed = raw.filter(from_numpy(needs_decoding)).to_pylist()
    if unescape:
        changed = [_ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 16)]), each) for each in changed]
    decoded = string_array([each.decode(errors="backslashreplace") for each in changed])
    return pc.replace_with_mask(values, from_numpy(needs_decoding), decoded)
