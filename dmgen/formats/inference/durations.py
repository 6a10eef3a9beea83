"""Parses and writes lengths of time as a spreadsheet shows them, such as `32:15` or `-1:30:00`."""

from __future__ import annotations

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import byte_lengths, from_numpy, null_where, to_ints, to_mask
from dmgen.formats.inference.dates import SECOND

DURATION_PATTERN = (
    r"(?P<sign>-?)(?P<hours>[0-9]{1,9}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9])(?:\.(?P<fraction>[0-9]{1,6}))?)?"
)
DURATION = pa.duration("us")


def duration_text(value: timedelta) -> str:
    """Write a duration to the millisecond, which is a spreadsheet's precision."""
    seconds, milliseconds = divmod(round(abs(value) / timedelta(milliseconds=1)), 1000)
    sign, fraction = "-" if value < timedelta() else "", f".{milliseconds:03}" if milliseconds else ""
    return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def convert_durations(values: pa.Array) -> pa.Array:
    """Convert strings to durations, with null for any that is not one."""
    groups = pc.extract_regex(values, f"^{DURATION_PATTERN}$")
    sign, *clock, fraction = groups.flatten()
    hours, minutes, seconds = (to_ints(null_where(part, byte_lengths(part) == 0)) for part in clock)
    length = ((hours * 60 + minutes) * 60 + seconds) * SECOND + to_ints(pc.utf8_rpad(fraction, 6, "0"))
    return from_numpy(np.where(byte_lengths(sign) > 0, -length, length), to_mask(groups.is_valid())).view(DURATION)
