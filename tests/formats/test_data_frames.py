"""Parquet and Arrow files as pandas, Polars and DuckDB write them, compared with what those libraries hold."""

import json
import subprocess
import sys
from datetime import date, timedelta

import duckdb
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from support.source_files import columns

from dmgen.engines.sql.column_types import fields_of

pd = pytest.importorskip("pandas")

both_formats = pytest.mark.parametrize("extension", ["parquet", "feather"])


def save(frame, sources, name):
    (frame.to_parquet if name.endswith("parquet") else frame.to_feather)(sources.path(name))


@both_formats
def test_a_named_range_index_is_a_column(sources, extension):
    frame = pd.DataFrame({"n": range(70_000)}, index=pd.RangeIndex(2020, 2020 - 140_000, -2, name="year"))
    save(frame, sources, f"t.{extension}")
    assert columns(sources.load()) == frame.reset_index().to_dict("list")


@both_formats
def test_each_file_of_a_table_has_its_own_index(sources, extension):
    for start in (1990, 2020):
        save(
            pd.DataFrame({"n": [1, 2]}, pd.RangeIndex(start, start + 2, name="year")), sources, f"_{start}.{extension}"
        )
    sources.declare(f'path = ["_1990.{extension}", "_2020.{extension}"]')
    assert columns(sources.load())["year"] == [1990, 1991, 2020, 2021]


def test_an_index_with_no_name_or_of_other_rows_is_no_column(sources):
    save(pd.DataFrame({"n": [1, 2]}), sources, "t.parquet")
    assert sources.load().data == (sources.path("t.parquet"),)
    whole = pa.Table.from_pandas(pd.DataFrame({"n": [1, 2]}, pd.RangeIndex(2, name="year")))
    pq.write_table(whole.slice(1), sources.path("t.parquet"))
    assert columns(sources.load()) == {"n": [2]}


@both_formats
@pytest.mark.filterwarnings("ignore:Period.*B.*deprecated")
def test_periods_are_their_starts(sources, extension):
    days = ["Y", "Y-JUN", "Q", "Q-MAR", "Q-JAN", "M", "2M", "W", "W-WED", "W-SAT", "D", "B"]
    frame = pd.DataFrame(
        {
            frequency: pd.PeriodIndex([*pd.period_range("1969-12-20", periods=30, freq=frequency), None, "2024-02-29"])
            for frequency in [*days, "h", "min", "s", "ms", "us", "ns"]
        }
    )
    save(frame.set_index("M"), sources, f"t.{extension}")
    table = sources.load()
    for name, found in columns(table).items():
        starts = [None if each is pd.NaT else each.start_time.floor("us").to_pydatetime() for each in frame[name]]
        assert found == [each and (each.date() if name in days else each) for each in starts], name
    grains = {field.name: field.type.written_grain for field in fields_of(table.schema, {})}
    assert [grains[name] for name in days[:6]] == ["year", "month", "quarter", "quarter", "month", "month"]


def query_without_pandas(sources, text):
    """Run a query in a new process. Arrow reads pandas's types differently once pandas is imported."""
    command = [sys.executable, "-m", "dmgen", "query", "-C", sources.root, "--format", "json", text]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.slow
@both_formats
def test_periods_in_a_process_without_pandas(sources, extension):
    save(pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")}), sources, f"t.{extension}")
    assert query_without_pandas(sources, 'Table("S.t")') == [{"month": "2024-01-01"}]


@pytest.mark.slow
def test_pandas_bins(sources):
    save(pd.DataFrame({"bin": pd.cut([5, 99], [0, 2, 10])}), sources, "t.feather")
    assert query_without_pandas(sources, 'Table("S.t")') == [{"bin": {"left": 2, "right": 10}}, {"bin": None}]


@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream", "write_parquet"])
def test_polars_categories_and_views(sources, method):
    pl = pytest.importorskip("polars")
    words = ["b", None, "a value that is too long to be inline"]
    frame = pl.DataFrame(
        {
            "category": pl.Series(words, dtype=pl.Categorical),
            "enum": pl.Series(words, dtype=pl.Enum([words[2], "b", "unused"])),
            "text": words,
            "bytes": [b"\xff", None, b""],
            "tags": pl.Series([words, None, []], dtype=pl.List(pl.Categorical)),
            "pair": pl.Series([words[:2], words[1:], ["b", "b"]], dtype=pl.Array(pl.Categorical, 2)),
            "day": [date(2024, 2, 29), None, None],
        }
    ).with_columns(row=pl.struct("category", "text"))
    getattr(frame, method)(sources.path("t.parquet" if method == "write_parquet" else "t.arrow"))
    assert columns(sources.load()) == frame.to_dict(as_series=False)


def test_a_type_that_arrow_lacks_is_named(sources):
    pl = pytest.importorskip("polars")
    pl.DataFrame({"n": pl.Series([1], dtype=pl.Int128)}).write_parquet(sources.path("t.parquet"))
    assert "uses a feature that Arrow lacks: Integers with more than 64 bits" in sources.error()


@both_formats
def test_duckdbs_intervals_are_durations(sources, extension):
    with duckdb.connect() as database:
        rows = database.sql("SELECT unnest(['90 min', '1 month 2 days 0.5 s', '3 days', NULL]::INTERVAL[]) AS took")
        path = str(sources.path(f"t.{extension}"))
        rows.to_parquet(path) if extension == "parquet" else feather.write_feather(rows.to_arrow_table(), path)
    assert columns(sources.load()) == {"took": [timedelta(minutes=90), timedelta(32, 0.5), timedelta(3), None]}
