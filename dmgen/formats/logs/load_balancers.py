"""The layouts of the access logs of AWS's Application Load Balancer and Classic Load Balancer."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dmgen.formats.logs.layouts import LogLayout, parse_log_format

# The phases of a request, which add up to its duration. Each is -1 if the request did not get that far.
PROCESSING_TIMES = ("request_processing_time", "target_processing_time", "response_processing_time")

_REQUEST = (
    f"$time_iso8601 $elb $remote_addr $target ${' $'.join(PROCESSING_TIMES)} "
    '$status $target_status_code $received_bytes $body_bytes_sent "$request"'
)
_CLASSIC = f'{_REQUEST} "$http_user_agent" $ssl_cipher $ssl_protocol'
_APPLICATION = f'$type {_CLASSIC} $target_group_arn "$trace_id"'
_RULES = '"$domain_name" "$chosen_cert_arn" $matched_rule_priority $request_creation_time "$actions_executed"'
# AWS keeps adding fields at the end of the line, so the longest layout is tried first.
_APPLICATION_FORMATS = (
    f'{_APPLICATION} {_RULES} "$redirect_url" "$error_reason"',
    f"{_APPLICATION} {_RULES}",
    _APPLICATION,
)
_LINE_START = re.compile(rb"([a-z0-9]+ )?\d{4}-\d\d-\d\dT\S+Z \S+ \S+:\d+ \S+ (?:-?[\d.]+ ){3}")


def load_balancer_fields(lines: Iterable[bytes]) -> list[str]:
    """Return the fields of the first line that a load balancer wrote, if there is one."""
    if found := next(filter(None, map(_LINE_START.match, lines)), None):
        return parse_log_format(_APPLICATION_FORMATS[0] if found[1] else _CLASSIC).field_names
    return []


def load_balancer_layouts(columns: list[str]) -> list[LogLayout]:
    """Return the layouts to try for a log with these columns."""
    if not set(PROCESSING_TIMES) <= set(columns):
        return []
    formats = (*(_APPLICATION_FORMATS if "target_group_arn" in columns else ()), _CLASSIC, _REQUEST)
    return [parse_log_format(each)._replace(rest="anything", load_balancer=True) for each in formats]
