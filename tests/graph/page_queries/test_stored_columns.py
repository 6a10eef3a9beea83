"""Turning Arrow batches into the columns of a stored table."""

import struct

import pyarrow as pa
import pytest

from dmgen.graph.page_tables.columns import ColumnBuilder
from dmgen.plan.types import FLOAT, Field


@pytest.mark.filterwarnings("error")
def test_the_bytes_under_a_null_float_are_not_used():
    # An engine may leave anything under a null. Arithmetic on a signalling NaN makes NumPy warn.
    signalling_nan = struct.pack("<Q", 0x7FF0_0000_0000_0001)
    floats = signalling_nan * 2 + struct.pack("<3d", -0.0, 0.0, 1.5)
    builder = ColumnBuilder(Field("x", FLOAT), "UTC")
    builder.add(pa.Array.from_buffers(pa.float64(), 5, [pa.py_buffer(bytes([0b11110])), pa.py_buffer(floats)]))
    column = builder.finish(sorts=True)
    assert (column.values.to_pylist(), list(column.codes)) == ([0.0, 1.5], [2, 2, 0, 0, 1])
