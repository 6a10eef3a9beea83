"""Arrow streams for other programs hold only the values of a result."""

import pyarrow as pa
import pytest

from dmgen.engines.results import write_arrow
from dmgen.plan.types import TEXT, Field

MARKER = b"LEFT" * 8


@pytest.mark.parametrize("nest", [None, "list", "row"])
@pytest.mark.parametrize(
    "type_", [pa.int64(), pa.date32(), pa.decimal128(38, 2), pa.month_day_nano_interval()], ids=str
)
def test_the_memory_under_a_null_is_not_written(type_, nest):
    data = bytes(type_.byte_width) + MARKER[: type_.byte_width]
    column = pa.Array.from_buffers(type_, 2, [pa.py_buffer(b"\x01"), pa.py_buffer(data)])
    if nest:
        column = (
            pa.ListArray.from_arrays([0, 2], column) if nest == "list" else pa.StructArray.from_arrays([column], "a")
        )
    # The plan's type only matters for integers and times, which are narrowed.
    write_arrow(pa.table({"a": column}), [Field("a", TEXT)], sink := pa.BufferOutputStream())
    written = sink.getvalue()
    assert MARKER[:4] not in written.to_pybytes()
    assert pa.ipc.open_stream(written).read_all()["a"].to_pylist() == column.to_pylist()
