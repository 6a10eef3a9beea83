"""Converts between Arrow arrays and Python or NumPy values.

Use these helpers in place of `pa.array` and `pa.scalar`, which import pandas and so take 0.3 s.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
Mask = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]


def string_array(values: Sequence[str | None]) -> pa.Array:
    valid = np.array([value is not None for value in values]) if None in values else None
    filled: Sequence[Any] = values if valid is None else [value or "" for value in values]
    joined = "".join(filled)
    if joined.isascii():
        data = joined.encode()
    else:
        filled = [value.encode(errors="backslashreplace") for value in filled]
        data = b"".join(filled)
    offsets = np.zeros(len(values) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, filled), np.int32, len(values)), out=offsets[1:])
    return pa.Array.from_buffers(pa.string(), len(values), [_bitmap(valid), pa.py_buffer(offsets), pa.py_buffer(data)])


def string_scalar(value: str | None) -> pa.Scalar:
    return string_array([value])[0]


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    data = _bitmap(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [_bitmap(valid), data])


def to_ints(array: pa.Array) -> IntArray:
    """Return the values as 64-bit integers, with 0 for null."""
    if not len(array):
        return np.zeros(0, np.int64)
    wide = array.cast(pa.int64())
    values = np.frombuffer(wide.buffers()[1], np.int64, len(wide), wide.offset * 8)
    return np.where(to_mask(wide.is_valid()), values, 0) if wide.null_count else values


def to_mask(array: pa.Array) -> Mask:
    """Return the values as booleans, with False for null."""
    if not len(array):
        return np.zeros(0, np.bool_)
    bits = np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")
    mask = bits[array.offset : array.offset + len(array)].view(np.bool_)
    return mask & to_mask(array.is_valid()) if array.null_count else mask


def matches(array: pa.Array, pattern: str) -> Mask:
    """Return a mask of the strings that the regular expression matches in full."""
    return to_mask(pc.match_substring_regex(array, f"^(?:{pattern})$"))


def filter_by(array: pa.Array, mask: Mask) -> pa.Array:
    return array if mask.all() else array.filter(from_numpy(mask))


def null_where(array: pa.Array, mask: Mask) -> pa.Array:
    """Replace the values with null where the mask is true."""
    return array.take(from_numpy(np.arange(len(array)), ~mask)) if mask.any() else array


def byte_lengths(array: pa.Array) -> IntArray:
    """Return the length of each string in bytes, with 0 for null."""
    return to_ints(pc.binary_length(array))


def string_bytes(array: pa.Array) -> ByteArray:
    """Return the bytes of all the strings, end to end, for checks that need not know where a value ends."""
    _, offsets, data = array.buffers()
    if not len(array) or data is None:
        return np.zeros(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int32, len(array) + 1, array.offset * 4)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]


def first_two_bytes(array: pa.Array) -> NDArray[np.uint16]:
    """Return the first two bytes of each string as a little-endian number, with 0 for a missing byte."""
    data, length = np.append(string_bytes(array), np.zeros(2, np.uint8)), byte_lengths(array)
    pairs: NDArray[np.uint16] = np.ndarray(len(data) - 1, "<u2", data, strides=1)
    present = np.array([0, 0xFF, 0xFFFF], np.uint16)[np.minimum(length, 2)]
    return np.asarray(pairs[np.cumsum(length) - length] & present)


def normalize_nfc(array: pa.Array) -> pa.Array:
    """Join accents to their letters (Unicode NFC), so that strings that look the same compare equal."""
    data = string_bytes(array)
    # No character before U+0300, whose first byte is 0xCC, ever changes.
    if not len(data) or data.max() < 0xCC or unicodedata.is_normalized("NFC", str(data.data, "utf-8")):
        return array
    return string_array([value and unicodedata.normalize("NFC", value) for value in array.to_pylist()])


def _bitmap(mask: Mask | None) -> pa.Buffer | None:
    return None if mask is None else pa.py_buffer(np.packbits(mask, bitorder="little"))
