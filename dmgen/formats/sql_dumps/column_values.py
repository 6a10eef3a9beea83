"""Converts the values of a dump's column to an array for type inference, as the column's declared type requires."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple, cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import (
    filter_by,
    from_numpy,
    matches,
    normalize_nfc,
    null_where,
    string_array,
    string_bytes,
    string_scalar,
)
from dmgen.formats.inference.chunk import SourceType
from dmgen.formats.sql_dumps.literals import Value
from dmgen.formats.sql_text import EARLIEST_DATE, LATEST_DATE

_TEXT_TYPE = re.compile(r"n?(?:var)?char|\w*text|clob|enum|set|uuid|json|xml|inet|array|varbit|bit|name\b")
_BINARY_TYPE = re.compile(r"(?:\w*blob|bytea|(?:var)?binary)\b")
# MySQL writes these as bytes, and PostgreSQL as text.
_SPATIAL_TYPE = re.compile(r"geom|(?:multi)?(?:point|linestring|polygon)\b")
_BOOLEAN_TYPE = re.compile(r"bool|bit(?: ?\(1\))?$")
_BOOLEANS: dict[Value, str] = {
    **dict.fromkeys(("t", "1", 1, "\1", b"\1"), "true"),
    **dict.fromkeys(("f", "0", 0, "\0", b"\0"), "false"),
}
_BYTEA_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|\\)")
_INFINITIES = {"infinity": LATEST_DATE, "-infinity": EARLIEST_DATE}
_LOCAL_TIME = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2} [0-9:.]+"
# Arrow reads neither MySQL's zero date nor an offset with seconds, which zones had before they were standardized.
_UNUSUAL_TIME = r"(?i:-?infinity)|0000-00-00[ 0:.]*|.*[-+][0-9]{2}:[0-9]{2}:[0-9]{2}"


class Conventions(NamedTuple):
    """How a dump writes its values."""

    mysql: bool = False
    # False for SQLite, which stores a decimal as a float and dumps it with twenty digits of noise.
    has_exact_decimals: bool = False
    time_zone: str | None = None
    encoding: str = "utf-8"


class UndecodableError(Exception):
    """The text at this index has bytes that are not valid in the dump's encoding."""

    def __init__(self, index: int) -> None:
        self.index = index


def is_bit_field(type_: str, mysql: bool) -> bool:
    """Return whether the type is MySQL's BIT of several bits, an integer that is written as bytes."""
    return mysql and type_.startswith("bit") and not _BOOLEAN_TYPE.match(type_)


def source_type(type_: str, dump: Conventions) -> SourceType:
    if _BOOLEAN_TYPE.match(type_) or is_bit_field(type_, dump.mysql):
        return "number"
    if _TEXT_TYPE.match(type_) or _BINARY_TYPE.match(type_):
        return "string"
    return "exact" if dump.has_exact_decimals and type_.startswith(("numeric", "dec")) else "number"


def to_array(values: Sequence[Value], type_: str, dump: Conventions, declared: str | None) -> pa.Array:
    """Return binary values as they are, and all others as strings. `declared` is the column's `types` setting."""
    if not declared and (_BINARY_TYPE.match(type_) or (dump.mysql and _SPATIAL_TYPE.match(type_))):
        return _binary_array([None if each is None else _to_bytes(each, type_, dump) for each in values])
    if _BOOLEAN_TYPE.match(type_):
        values = [_BOOLEANS.get(each, each) for each in values]
    elif is_bit_field(type_, dump.mysql):
        values = [_to_integer(each, dump) for each in values]
    if {bytes, int} & set(map(type, values)):
        values = [_to_text(each, type_, dump) for each in values]
    strings = cast("Sequence[str | None]", values)
    array = string_array(strings)
    # That is how `string_array` writes a surrogate escape.
    if b"\\udc" in string_bytes(array).tobytes():
        for index, value in enumerate(strings):
            if value and re.search("[\udc80-\udcff]", value):
                raise UndecodableError(index)
    return normalize_nfc(array)


def normalize_times(array: pa.Array, type_: str, dump: Conventions, project_zone: str) -> pa.Array:
    """Rewrite the strings of a column of dates or timestamps in ISO form, with their zone where they have one."""
    rewrite = partial(_usual_time, type_=type_, project_zone=project_zone)
    array = _replace_matches(array, _UNUSUAL_TIME, lambda found: _map(found, rewrite))
    if (zone := dump.time_zone) and type_.startswith("timestamp"):
        return _replace_matches(array, _LOCAL_TIME, lambda found: _with_zone(found, zone))
    return array


def _to_bytes(value: Value, type_: str, dump: Conventions) -> bytes:
    if isinstance(value, bytes):
        return value
    text = str(value)
    if type_ == "bytea" and text.startswith("\\x"):
        with suppress(ValueError):
            return bytes.fromhex(text[2:])
    data = text.encode(dump.encoding, "surrogateescape")
    if type_ == "bytea":
        return _BYTEA_ESCAPE.sub(lambda found: bytes([int(found[1], 8)]) if found[1] else b"\\", data)
    return data


def _to_integer(value: Value, dump: Conventions) -> Value:
    if not isinstance(value, str | bytes) or len(value) > 8:
        return value
    return int.from_bytes(_to_bytes(value, "", dump))


def _to_text(value: Value, type_: str, dump: Conventions) -> Value:
    if not isinstance(value, bytes):
        return str(value) if isinstance(value, int) else value
    # For MySQL, a hexadecimal literal is a way to write any string or integer.
    if dump.mysql and source_type(type_, dump) == "string":
        return value.decode(dump.encoding, "surrogateescape")
    return str(int.from_bytes(value)) if dump.mysql and "int" in type_ and len(value) <= 8 else value.hex().upper()


def _binary_array(values: list[bytes | None]) -> pa.Array:
    offsets = np.cumsum([0, *(len(each or b"") for each in values)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(filter(None, values)))]
    array = pa.Array.from_buffers(pa.binary(), len(values), buffers)
    return null_where(array, np.array([each is None for each in values], np.bool_))


def _usual_time(value: str, type_: str, project_zone: str) -> str | None:
    if day := _INFINITIES.get(value.lower()):
        has_zone = type_.startswith("timestamptz") or "with time zone" in type_
        # West of Greenwich, the first midnight of UTC is before the year 1, so the local one stands in.
        if value.startswith("-") and (ZoneInfo(project_zone).utcoffset(datetime.min) or timedelta()) < timedelta():
            has_zone = False
        return day if type_ == "date" else f"{day} 00:00:00{'Z' * has_zone}"
    with suppress(ValueError, OverflowError):
        return None if value.startswith("0000") else datetime.fromisoformat(value).astimezone(UTC).isoformat()
    return value


def _with_zone(times: pa.Array, zone: str) -> pa.Array:
    """Add MySQL's session zone, which is an offset or a name, to local times. `SYSTEM` leaves them local."""
    if offset := re.fullmatch(r"([-+])(\d\d?):(\d\d)", zone):
        suffix = f"{offset[1]}{offset[2]:0>2}:{offset[3]}".replace("+00:00", "Z")
        return pc.binary_join_element_wise(times, string_scalar(suffix), string_scalar(""))
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        rules = ZoneInfo(zone)
        return _map(times, lambda each: datetime.fromisoformat(each).replace(tzinfo=rules).isoformat())
    return times


def _replace_matches(array: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if not (mask := matches(array, pattern)).any():
        return array
    changed = change(filter_by(array, mask))
    return changed if mask.all() else pc.replace_with_mask(array, from_numpy(mask), changed)


def _map(array: pa.Array, change: Callable[[str], str | None]) -> pa.Array:
    encoded = array.dictionary_encode()
    return string_array([*map(change, encoded.dictionary.to_pylist())]).take(encoded.indices)
