from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.source_files import columns, rows

TABLE = pa.table({"n": [1, None], "s": pa.array(["x", "y"]).dictionary_encode(), "took": [timedelta(seconds=1), None]})


def test_parquet_is_read_in_place(sources):
    pq.write_table(TABLE, sources.path("t.parquet"))
    assert sources.load().data == (sources.path("t.parquet"),)


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams(sources, new):
    with new(sources.path("t.arrow"), TABLE.schema) as writer:
        writer.write_table(TABLE)
    assert columns(sources.load()) == TABLE.to_pydict()


def test_names_are_made_distinct(sources):
    pq.write_table(pa.table([[1], [2], [3]], names=["a", "a", ""]), sources.path("t.parquet"))
    assert columns(sources.load()) == {"a": [1], "a_2": [2], "column_3": [3]}


def test_a_partitioned_folder_is_one_table_whose_files_may_differ(sources):
    pq.write_table(pa.table({"n": pa.array([1], pa.int32())}), sources.path("t/day=2017-07-04/to=a%2Fb/part-0.parquet"))
    pq.write_table(pa.table({"s": ["x"], "n": [2**40]}), sources.path("t/day=2017-07-05/to=c/part-0.parquet"))
    sources.write("t/_SUCCESS", "")
    assert rows(sources.load()) == [(1, None, date(2017, 7, 4), "a/b"), (2**40, "x", date(2017, 7, 5), "c")]


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
@pytest.mark.parametrize("content", [b"", b"PAR1 half written", b"ARROW1\0\0 half written"])
def test_a_file_that_is_cut_short(sources, extension, content):
    assert f"t.{extension} is not a valid" in sources.error(content, extension=extension)
