"""The less usual types of Parquet columns."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAN = float("nan")
CASES = [
    (pa.uint64(), [2**64 - 1], ":x * 2", [2**65 - 2]),
    (pa.uint8(), [255], "[:x + :x, -:x, :x % 7]", [[510, -255, 3]]),
    (pa.int8(), [-128], "[Abs(:x), :x % 100, Bin(:x, 100)]", [[128, 72, -200]]),
    (pa.float32(), [0.1, NAN], ":x == 0.1", [True, False]),
    (pa.float64(), [1.5, NAN, 2.5], "[Count(:x), Mean(:x), Max(:x), If(:x > 9, 1, 0)]", [[2, 2, 2.5, 0]] * 3),
    (pa.decimal128(38, 18), [Decimal("1.5")], "Round(:x * 2, 1)", [3]),
    (pa.decimal128(30, 0), [10**29], ":x + 1", [10**29 + 1]),
    (pa.decimal256(50, 2), [Decimal("1.5")], ":x", [1.5]),
    (pa.timestamp("ns", "Asia/Tokyo"), [1_499_164_200_000_001_000], ":x", ["2017-07-04T10:30:00.000001Z"]),
    (pa.timestamp("ns"), [datetime(2017, 7, 4)], ":x in @2017-07", [True]),
    (pa.date64(), [date(9999, 12, 31)], ":x", ["9999-12-31"]),
    (pa.time64("us"), [time(1, 2, 3)], ":x", ["01:02:03"]),
    (pa.duration("s"), [timedelta(hours=30)], ":x / 1h", [30]),
    (pa.binary(), [b"\xffa"], ":x", ["\\xFFa"]),
    (pa.dictionary(pa.int8(), pa.string()), ["b", "a"], "Rank(:x)", [2, 1]),
    (pa.list_(pa.int8(), 2), [[1, 2]], ":x[1]", [2]),
    (pa.struct([("a", pa.int8()), ("A", pa.string())]), [{"a": 1, "A": "b"}, None], ":x:A", ["b", None]),
]


@pytest.mark.parametrize(("type_", "values", "expression", "expected"), CASES, ids=[str(case[0]) for case in CASES])
def test_column(project, type_, values, expression, expected):
    pq.write_table(pa.table({"x": pa.array(values, type_)}), project.write("sources/T/t.parquet", b""))
    assert [row["y"] for row in project.query(f'Select(Table("T.t"), y = {expression})')] == expected
