"""Parses access logs that have a JSON object on each line, as nginx, Caddy, Traefik and Envoy write them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from dmgen.formats.arrays import IntArray, byte_lengths, string_array, string_bytes
from dmgen.formats.logs.columns import DURATION_NS
from dmgen.formats.logs.layouts import DURATION_MS
from dmgen.formats.logs.scanner import LogBlock, Spans

_ALIASES = {
    "time_iso8601": "time timestamp ts time_local msec datetime date start_time startutc",
    "remote_addr": "address ip client client_ip clientip remote_ip remote_host remote_address remoteip clienthost "
    "request_remote_ip request_client_ip",
    "remote_user": "user user_id username clientusername",
    "request_method": "method requestmethod verb",
    "request_uri": "url request_url requestpath",
    "uri": "path request_path",
    "args": "query query_string",
    "status": "status_code statuscode response_code response_status downstreamstatus",
    "body_bytes_sent": "bytes size response_size body_bytes downstreamcontentsize",
    "http_referer": "referer referrer http_referrer request_headers_referer request_referer",
    "http_user_agent": "agent user_agent useragent ua request_headers_user_agent request_user_agent",
    "host": "request_host requesthost",
    "request_time": "duration",
}
_FIELD_BY_ALIAS = {alias: field for field, aliases in _ALIASES.items() for alias in aliases.split()}
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
# Only these fields are read from nested objects, because headers hold cookies and credentials.
_KNOWN_FIELDS = {*_ALIASES, DURATION_NS}
# In characters. No server nests a field this deeply, and a malicious line could overflow the stack.
_MAX_PATH_LENGTH = 200
_OTHER_CADDY_LOGGER = re.compile(r"http\.(?!log\.access)")
_GROUPING_FIELDS = {"request", "request_uri", "request_method", "uri", "body_bytes_sent", "request_time", DURATION_MS}


def parse_json_line(line: bytes | bytearray, declared: Mapping[str, str]) -> dict[str, str]:
    """Return a line's fields under nginx's names, or none if it is not a hit. `declared` maps keys to fields."""
    try:
        record = _DECODER.decode(line.decode(errors="backslashreplace"))
        fields = dict(_flatten(record, "", declared)) if isinstance(record, dict) else {}
    except (ValueError, RecursionError):
        return {}
    if "response_code" in record and "request_time" in fields:
        fields[DURATION_MS] = fields.pop("request_time")
    if fields and isinstance(request := record.get("request"), dict):
        # Caddy's other loggers repeat a request that its access log has too.
        if _OTHER_CADDY_LOGGER.match(fields.get("logger", "")):
            return {}
        # Behind a trusted proxy, `remote_ip` is the proxy's.
        if (client := request.get("client_ip")) and isinstance(client, str):
            fields["remote_addr"] = client
    is_hit = "time_iso8601" in fields and fields.keys() & {"request", "request_uri", "uri", "status"}
    return fields if is_hit else {}


def declared_keys(log_format: str) -> dict[str, str]:
    """Return the field that each key holds, in a format such as `{"took": "$request_time"}`."""
    pairs = re.findall(r'"([^"]+)"\s*:\s*"?\$\{?(\w+)\}?"?\s*[,}]', log_format)
    return {key: _field_name(field) for key, field in pairs}


def scan_json(lines: Spans, declared: Mapping[str, str]) -> Iterator[tuple[IntArray, dict[str, Spans]]]:
    """Yield the indexes and fields of the lines that are hits, in groups that have the same main fields."""
    groups: dict[tuple[str, ...], tuple[list[int], list[dict[str, str]]]] = {}
    for row, (start, end) in enumerate(zip(lines.starts.tolist(), lines.ends.tolist(), strict=True)):
        if fields := parse_json_line(lines.block.data[start:end], declared):
            rows, records = groups.setdefault(tuple(sorted(fields.keys() & _GROUPING_FIELDS)), ([], []))
            rows.append(row)
            records.append(fields)
    for rows, records in groups.values():
        names = {name for record in records for name in record}
        yield np.array(rows), {name: _to_spans([record.get(name, "") for record in records]) for name in names}


def _flatten(record: dict[str, Any], prefix: str, declared: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    if len(prefix) > _MAX_PATH_LENGTH:
        return
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}_", declared)
            continue
        field = declared.get(key) or _field_name(prefix + key)
        if prefix and field not in _KNOWN_FIELDS and key not in declared:
            field = _field_name(key)
            if field not in _KNOWN_FIELDS or "headers" in prefix.lower():
                continue
        value = value[0] if isinstance(value, list) and value else value
        yield field, value if isinstance(value, str) else json.dumps(value) if isinstance(value, bool) else ""


@lru_cache(maxsize=4096)
def _field_name(key: str) -> str:
    if key == "Duration":
        return DURATION_NS
    name = "_".join(re.findall(r"[^\W_]+", key.lower())) or "field"
    return _FIELD_BY_ALIAS.get(name, name)


def _to_spans(values: list[str]) -> Spans:
    array = string_array(values)
    ends = np.cumsum(byte_lengths(array))
    return Spans(LogBlock(string_bytes(array).tobytes()), ends - byte_lengths(array), ends)
