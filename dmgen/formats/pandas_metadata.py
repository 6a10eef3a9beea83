"""Restores what pandas keeps in the metadata of a Parquet or Arrow file: a range index, and periods."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.formats.arrays import from_numpy, to_ints, to_mask
from dmgen.plan.types import Grain

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_PER = {"Y": 12, "Q": 3, "M": 1}
_NANOSECONDS_PER = {"h": 3600 * 10**9, "min": 60 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
# The names before pandas 2.2.
_OLD_UNITS = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
# A multiple, as in `2M`, makes a period longer but does not change how its start is counted.
_FREQUENCY = re.compile(rf"\d*([YAQMWDBHTSLUN]|h|min|[mun]?s)E?(?:-({'|'.join(_MONTHS + _WEEKDAYS)}))?")
_NOT_A_TIME = np.iinfo(np.int64).min


class RangeIndex(NamedTuple):
    """A named index of evenly spaced integers, for which pandas stores no column."""

    name: str
    values: range


class Period(NamedTuple):
    """The frequency of a column of periods, which pandas stores as counts of `unit` since 1970."""

    unit: str
    # The month or the weekday with which each period ends, if the frequency names one.
    end: str | None

    @property
    def type(self) -> pa.DataType:
        return pa.timestamp("us") if self.unit in _NANOSECONDS_PER else pa.date32()

    @property
    def grain(self) -> Grain | None:
        """The calendar period that each start stands for. A financial year or quarter is known by its first month."""
        if self.unit not in _MONTHS_PER:
            return None
        grains: dict[str, Grain] = {"Y": "year", "Q": "quarter", "M": "month"}
        return "month" if self._month_shift % _MONTHS_PER[self.unit] else grains[self.unit]

    def starts(self, ordinals: pa.Array) -> pa.Array:
        """Return the first day or instant of each period."""
        counts = to_ints(ordinals)
        valid = to_mask(ordinals.is_valid()) & (counts != _NOT_A_TIME)
        if length := _NANOSECONDS_PER.get(self.unit):
            return from_numpy(counts // 1000 if length == 1 else counts * (length // 1000), valid).view(self.type)
        if self.unit in _MONTHS_PER:
            months = np.where(valid, counts, 0) * _MONTHS_PER[self.unit] + self._month_shift
            counts = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        elif self.unit == "W":
            # Week 0 of `W-SUN` starts on Monday 22 December 1969.
            counts = counts * 7 - 10 + (_WEEKDAYS.index(self.end) if self.end in _WEEKDAYS else 0)
        elif self.unit == "B":
            # Business day 0 is a Thursday, three days into its week.
            counts = (counts + 3) // 5 * 7 + (counts + 3) % 5 - 3
        return from_numpy(counts.astype(np.int32), valid).view(self.type)

    @property
    def _month_shift(self) -> int:
        return _MONTHS.index(self.end) - 11 if self.end in _MONTHS else 0


def range_index(schema: pa.Schema) -> RangeIndex | None:
    """Return the named range index that the metadata describes. An index with no name only numbers the rows."""
    with suppress(LookupError, TypeError, ValueError):
        (index,) = _pandas_metadata(schema)["index_columns"]
        if index["kind"] == "range" and index["name"] is not None:
            values = range(index["start"], index["stop"], index["step"])
            if max(abs(values.start), abs(values.stop), abs(values.step)) < 2**62:
                return RangeIndex(str(index["name"]), values)
    return None


def periods(schema: pa.Schema) -> list[Period | None]:
    """Return the frequency of each column that holds periods."""
    described: dict[str, str] = {}
    # fastparquet names the type only here.
    if b"period[" in (schema.metadata or {}).get(b"pandas", b""):
        with suppress(LookupError, TypeError, ValueError):
            described = {each["field_name"]: str(each["numpy_type"]) for each in _pandas_metadata(schema)["columns"]}
    return [_period_of(field, described.get(field.name, "")) for field in schema]


def _period_of(field: pa.Field, numpy_type: str) -> Period | None:
    type_, metadata = field.type.value_type if pa.types.is_dictionary(field.type) else field.type, field.metadata or {}
    # Arrow knows the extension type only in a process that has imported pandas.
    if getattr(type_, "extension_name", None) == "pandas.period":
        frequency = type_.freq
    elif type_ != pa.int64():
        return None
    elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
        stated = re.search(rb'"freq": *"([\w-]+)"', metadata.get(b"ARROW:extension:metadata", b""))
        frequency = stated[1].decode() if stated else ""
    else:
        frequency = numpy_type.removeprefix("period[")[:-1] if numpy_type.startswith("period[") else ""
    found = _FREQUENCY.fullmatch(frequency)
    return Period(_OLD_UNITS.get(found[1], found[1]), found[2]) if found else None


def _pandas_metadata(schema: pa.Schema) -> Any:
    return json.loads((schema.metadata or {})[b"pandas"])
