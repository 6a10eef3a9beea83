"""The columns of an access log, from the fields that its lines have."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import Mask, from_numpy, matches, string_scalar, to_mask
from dmgen.formats.cells.dates import INSTANT, convert_timestamps
from dmgen.formats.cells.spellings import DATE_PATTERNS, date_pattern
from dmgen.formats.logs.layouts import CUSTOM_TIME, DURATION_MS, DURATION_US, TIME_FIELDS, W3C_TIME, LogLayout
from dmgen.formats.logs.scanner import Spans
from dmgen.formats.logs.values import (
    DICTIONARY_STRING,
    DURATION_TYPE,
    _dictionary_column,
    _map_dictionary,
    _parse_durations,
    _parse_integers,
    _parse_local_times,
    _parse_statuses,
    _split_request_line,
    _string_column,
    _url_paths,
)
from dmgen.formats.names import LOG_COLUMNS

DURATION_NS = "duration_ns"

_NON_DICTIONARY_TYPES = {"time": INSTANT, "address": pa.string(), "status": pa.int64(), "bytes": pa.int64()}
_STANDARD_COLUMNS = {name: _NON_DICTIONARY_TYPES.get(name, DICTIONARY_STRING) for name in LOG_COLUMNS}
_TEXT_FIELDS = {"user": "remote_user", "referrer": "http_referer", "agent": "http_user_agent"}
_UNITS_PER_SECOND = {"request_time": 1, DURATION_MS: 10**3, DURATION_US: 10**6, DURATION_NS: 10**9}
_REQUEST_FIELDS = ("request", "request_method", "request_uri", "uri", "args")
_CONSUMED_FIELDS = {
    *_TEXT_FIELDS.values(),
    *TIME_FIELDS,
    *_REQUEST_FIELDS,
    *_STANDARD_COLUMNS,
    "remote_addr",
    "ident",
    "body_bytes_sent",
    "duration",
}
_INTEGER_FIELD = re.compile(
    "bytes_sent|bytes_transferred|request_length|(server|remote)_port|pid|connection(_requests)?|sc_(sub|win32_)status"
)
_DURATION_FIELD = re.compile("request_time|upstream_(response|connect|header)_time|time_to_first_byte")
_IP_ADDRESS = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+"


def log_schema(fields: Iterable[str]) -> pa.Schema:
    """The standard columns, then one for each other field."""
    columns = dict(_STANDARD_COLUMNS)
    for field in fields:
        if field in _UNITS_PER_SECOND:
            columns["duration"] = DURATION_TYPE
        if field not in _CONSUMED_FIELDS and _UNITS_PER_SECOND.get(field, 1) == 1:
            columns[field] = (
                pa.int64()
                if _INTEGER_FIELD.fullmatch(field)
                else DURATION_TYPE
                if _DURATION_FIELD.fullmatch(field)
                else DICTIONARY_STRING
            )
    return pa.schema(columns.items())


def extra_columns(schema: pa.Schema) -> tuple[str, ...]:
    """Name the columns that a log has only because some of its lines or files have those fields."""
    return tuple(name for name in schema.names if name not in _STANDARD_COLUMNS)


def to_hits(
    fields: Mapping[str, Spans], layout: LogLayout, schema: pa.Schema, timezone: str, unescape: bool = True
) -> tuple[pa.RecordBatch, Mask]:
    """A row for each line, and which of them are sound."""
    count = len(next(iter(fields.values())).starts)
    unescape = unescape and not layout.w3c
    columns = {
        name: _dictionary_column(fields[field], unescape) for name, field in _TEXT_FIELDS.items() if field in fields
    }
    if "remote_addr" in fields:
        columns["address"] = _string_column(fields["remote_addr"], unescape)
    columns |= _request_columns(fields, unescape)
    sound = np.ones(count, np.bool_)

    def add(name: str, converted: tuple[pa.Array, Mask]) -> None:
        columns[name] = converted[0]
        np.logical_and(sound, converted[1], out=sound)

    if clock := next((field for field in TIME_FIELDS if field in fields), None):
        add("time", _parse_times(clock, fields[clock], layout, timezone))
    if "status" in fields:
        add("status", _parse_statuses(fields["status"]))
    if size := fields.get("body_bytes_sent") or fields.get("bytes_sent"):
        # Apache writes `-` where it sent no body.
        values, valid = _parse_integers(size)
        add("bytes", (values.fill_null(string_scalar("0").cast(pa.int64())) if values.null_count else values, valid))
    if "duration" in schema.names and (timed := next((each for each in _UNITS_PER_SECOND if each in fields), None)):
        add("duration", _parse_durations(fields[timed], _UNITS_PER_SECOND[timed]))
    for extra in schema:
        if extra.name in fields and extra.name not in _CONSUMED_FIELDS:
            spans = fields[extra.name]
            if extra.type == DICTIONARY_STRING:
                columns[extra.name] = _dictionary_column(spans, unescape)
            else:
                add(extra.name, _parse_durations(spans, 1) if extra.type == DURATION_TYPE else _parse_integers(spans))
    if layout.w3c and "agent" in columns:
        columns["agent"] = _map_dictionary(
            columns["agent"], lambda agents: pc.replace_substring_regex(agents, r"\+|%20", " ")
        )
    if layout.rest != "nothing":
        sound &= _is_plausible(columns, fields, layout)
    arrays = [columns.get(each.name) or pa.nulls(count, each.type) for each in schema]
    return pa.RecordBatch.from_arrays(arrays, schema=schema), sound


def _request_columns(fields: Mapping[str, Spans], unescape: bool) -> dict[str, pa.Array]:
    method, url = _split_request_line(fields["request"]) if "request" in fields else (None, None)
    method, url = fields.get("request_method", method), fields.get("request_uri", url)
    columns = {name: _dictionary_column(spans, unescape) for name, spans in (("method", method), ("url", url)) if spans}
    if not url and "uri" in fields:
        columns["url"] = _dictionary_column(fields["uri"], unescape)
        if "args" in fields:
            query = _map_dictionary(
                _dictionary_column(fields["args"], unescape), lambda queries: pc.utf8_ltrim(queries, "?")
            )
            stem = columns["url"].dictionary_decode()
            joined = pc.binary_join_element_wise(stem, query.dictionary_decode(), string_scalar("?"))
            columns["url"] = pc.coalesce(joined, stem).dictionary_encode()
    return columns | ({"path": _url_paths(columns["url"])} if "url" in columns else {})


def _parse_times(field: str, spans: Spans, layout: LogLayout, timezone: str) -> tuple[pa.Array, Mask]:
    if field == "time_local":
        microseconds, valid = _parse_local_times(spans)
        return from_numpy(microseconds).view(INSTANT), valid
    usual = [DATE_PATTERNS["iso"], date_pattern("%s"), DATE_PATTERNS["day and name"], date_pattern("%F\t%T")]
    spellings = [date_pattern(layout.date_format)] if field == CUSTOM_TIME else usual
    zone = "UTC" if field == W3C_TIME else timezone
    values = _dictionary_column(spans, unescape=False)
    times = convert_timestamps(values.dictionary, [(each, False) for each in spellings], INSTANT, zone).take(
        values.indices
    )
    return times, to_mask(times.is_valid())


def _is_plausible(columns: Mapping[str, pa.Array], fields: Mapping[str, Spans], layout: LogLayout) -> Mask:
    """Where the layout is a guess, other things fit it too, such as a torn line with the next written onto it."""

    def holds(column: pa.Array, pattern: str) -> Mask:
        return to_mask(from_numpy(matches(column.dictionary, pattern)).take(column.indices))

    address = fields["remote_addr"]
    plausible: Mask = address.ends > address.starts
    if layout.loose or "host" in fields:
        plausible &= matches(columns["address"], _IP_ADDRESS) & ~holds(columns["user"], "- .*|.* -(?: .*)?")
    if "host" in fields:
        plausible &= holds(
            _dictionary_column(fields["host"], unescape=False), r"[\w.-]*[A-Za-z_][\w.-]*(?::[0-9]+)?|[0-9.]+:[0-9]+"
        )
    return plausible
