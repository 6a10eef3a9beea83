"""Describes the layout of a log's lines, from an nginx or Apache format string or from a W3C `#Fields` line."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.formats.names import unique_column_names
from dmgen.plan.date_parsing import date_pattern_error

# Fields go by nginx's variable names. These four have no name in nginx.
DURATION_MS, DURATION_US, CUSTOM_TIME, W3C_TIME = "duration_ms", "duration_us", "time_custom", "time_utc"
TIME_FIELDS = ("time_local", "time_iso8601", CUSTOM_TIME, W3C_TIME, "msec")

_APACHE = {
    "h": "remote_addr",
    "a": "remote_addr",
    "A": "server_addr",
    "l": "ident",
    "u": "remote_user",
    "r": "request",
    "m": "request_method",
    "U": "uri",
    "q": "args",
    "H": "server_protocol",
    "s": "status",
    "b": "body_bytes_sent",
    "B": "body_bytes_sent",
    "O": "bytes_sent",
    "I": "request_length",
    "S": "bytes_transferred",
    "D": DURATION_US,
    "T": "request_time",
    "v": "host",
    "V": "host",
    "p": "server_port",
    "P": "pid",
    "f": "request_filename",
    "k": "connection_requests",
    "L": "request_id",
    "R": "handler",
    "X": "connection_status",
}
_APACHE_PREFIXES = {"i": "http_", "o": "sent_http_", "C": "cookie_", "e": "", "n": "", "x": "", "c": ""}
_APACHE_UNITS = {"ms": DURATION_MS, "us": DURATION_US, "s": "request_time"}
_W3C = {
    "c-ip": "remote_addr",
    "cs-username": "remote_user",
    "cs-method": "request_method",
    "cs-uri": "request_uri",
    "cs-uri-stem": "uri",
    "cs-uri-query": "args",
    "sc-status": "status",
    "sc-bytes": "body_bytes_sent",
    "cs-bytes": "request_length",
    "cs(referer)": "http_referer",
    "cs(referrer)": "http_referer",
    "cs(user-agent)": "http_user_agent",
    "cs-host": "host",
    "s-port": "server_port",
}
# Proxies add to the first kind, and nginx has a value of the second for each server that it tried.
_LIST_FIELD = re.compile(r"\w*forwarded\w*|upstream_\w+")
_NGINX_FIELD = r"\$\{(\w+)\}|\$(\w+)"
_APACHE_FIELD = r"%[<>!\d,]*(?:\{([^}]*)\})?[<>]?([A-Za-z])"


class LayoutField(NamedTuple):
    """One field of a log line."""

    name: str
    # The text between this field and the next.
    after: str
    # Separator characters that the field itself contains, such as the space in a time.
    inner: str = ""
    # Whether it may be a list such as `a, b : c`, whose spaces do not end it.
    is_list: bool = False


class LogLayout(NamedTuple):
    """The fields of a log line, in order, and the literal text around them."""

    prefix: str
    parts: tuple[LayoutField, ...]
    # What may follow the last field: "nothing", "anything", or "bare" for anything without a quote.
    rest: str = "nothing"
    # Whether a user name may contain spaces. Other lines then match too, so the address must be an IP address.
    loose: bool = False
    # The strftime pattern of its CUSTOM_TIME field.
    date_format: str = ""
    # Whether it comes from a `#Fields` line.
    w3c: bool = False
    # Whether it is an AWS load balancer's, in which a port follows every address, even IPv6 without brackets.
    load_balancer: bool = False

    def with_lists(self, names: Container[str]) -> LogLayout:
        """Return the layout in which these fields, and no others, may be lists."""
        return self._replace(parts=tuple(part._replace(is_list=part.name in names) for part in self.parts))

    @property
    def field_names(self) -> list[str]:
        return [part.name for part in self.parts]


def parse_log_format(notation: str) -> LogLayout:
    """Parse a `log_format` setting: the format string alone, or the whole directive from the server's configuration."""
    notation = notation.strip()
    if found := re.fullmatch(r"(?s)(?:log_format\s+\w+\s+(?:escape=\w+\s+)?)?((?:'[^']*'\s*)+);?", notation):
        notation = "".join(re.findall("'([^']*)'", found[1]))
    elif found := re.fullmatch(r'(?s)LogFormat\s+"(.*)"(?:\s+\w+)?', notation):
        notation = found[1]
    notation = notation.replace('\\"', '"').replace("\\t", "\t")
    is_nginx = bool(re.search(_NGINX_FIELD, notation))
    if not is_nginx:
        notation = re.sub(r"%[<>]?t", "[%t]", notation).replace("[[%t]]", "[%t]").replace("%U%q", "%{}U")
    prefix, *pieces = re.split(_NGINX_FIELD if is_nginx else _APACHE_FIELD, notation)
    parts, date_format = [], ""
    for first, second, after in zip(pieces[0::3], pieces[1::3], pieces[2::3], strict=True):
        field = (first or second).lower() if is_nginx else _apache_field(first, second)
        if field == CUSTOM_TIME:
            date_format = "%s" if first in ("sec", "msec") else first.removeprefix("begin:").removeprefix("end:")
        inner = {"time_local": "//::: ", "time_iso8601": "--::", CUSTOM_TIME: date_format}.get(field, "")
        parts.append(LayoutField(field, after.replace("%%", "%"), inner))
    if not parts:
        raise DmError("`log_format` names no field.", hint="write it as in the server's configuration: $status or %>s")
    if joined := [part.name for part in parts[:-1] if not part.after]:
        message = f"`log_format` has nothing between `{joined[0]}` and the next field, so they cannot be separated."
        raise DmError(message)
    names = unique_column_names(part.name for part in parts)
    time_field = next((field for field in TIME_FIELDS if field in names), None)
    if time_field == CUSTOM_TIME and (problem := date_pattern_error(date_format)):
        raise DmError(f"The time format `{date_format}` in `log_format` {problem.message}.", hint=problem.hint)
    named = tuple(part._replace(name=name) for part, name in zip(parts, names, strict=True))
    return LogLayout(prefix, named, date_format=date_format).with_lists([*filter(_LIST_FIELD.fullmatch, names)])


def w3c_layout(fields: str, separator: str) -> LogLayout:
    """Parse a `#Fields` line. CloudFront uses tabs and seconds, and IIS uses spaces and milliseconds."""
    known = {**_W3C, "time-taken": "request_time" if separator == "\t" else DURATION_MS, "date+time": W3C_TIME}
    w3c_names = " ".join(fields.lower().split()).replace("date time", "date+time").split()
    names = unique_column_names(known.get(name) or "_".join(re.findall(r"\w+", name)) for name in w3c_names)
    parts = [LayoutField(name, separator, separator * (name == W3C_TIME)) for name in names or ["field"]]
    return LogLayout("", (*parts[:-1], parts[-1]._replace(after="")), w3c=True)


def default_layouts() -> list[LogLayout]:
    """Return the layouts to try when no format is declared, the most common first."""
    common = '$remote_addr $ident $remote_user [$time_local] "$request" $status $body_bytes_sent'
    endings = {' "$http_referer" "$http_user_agent"': "anything", "": "bare"}
    starts = (("", False), ("$host ", False), ("", True))
    # Behind a proxy, many servers log X-Forwarded-For in place of the address.
    return [
        parse_log_format(start + common + ending)
        ._replace(rest=rest, loose=loose)
        .with_lists(["remote_addr"] if loose else [])
        for start, loose in starts
        for ending, rest in endings.items()
    ]


def _apache_field(argument: str | None, letter: str) -> str:
    if letter == "t":
        return CUSTOM_TIME if argument else "time_local"
    if letter == "T" and argument in _APACHE_UNITS:
        return _APACHE_UNITS[argument]
    if letter == "U" and argument is not None:
        return "request_uri"
    if argument and letter in _APACHE_PREFIXES:
        return _APACHE_PREFIXES[letter] + re.sub(r"\W", "_", argument.lower())
    if letter not in _APACHE:
        raise DmError(f"`log_format` has `%{letter}`, which is not one of Apache's fields.")
    return _APACHE[letter]
