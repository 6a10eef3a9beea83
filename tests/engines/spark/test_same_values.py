"""Each operation gives the same result on both engines. Values are in columns, since constants never reach Spark."""

import json
import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 120
# The hours around the changes of the clocks in Berlin, and the ends of months and years.
TIMES = [
    start + timedelta(minutes=minutes)
    for start in (datetime(2017, 3, 25), datetime(2017, 3, 26), datetime(2017, 10, 29), datetime(2017, 10, 30))
    for minutes in (0, 30, 90, 150)
] + [datetime(2016, 2, 29, 10), datetime(2016, 3, 29, 10), datetime(2016, 3, 30, 9), datetime(2016, 3, 31, 23, 30)]
TIMES += [datetime(1969, 12, 31, 23, 59, 59, 500_000), datetime(2021, 1, 3, 23), datetime(1500, 3, 1)]
TEXTS = [
    "",
    " ",
    "a",
    "A,b,,c",
    "straße",
    "ΟΔΟΣ",
    "İi",
    "東京😀",
    "\u00a0x\t\n",
    "a\n",
    "it's \\ ${env:HOME}",
    "a.b",
    "\0",
]
TEXTS += ["1,234.50", "-7", "1e3", "2017-10-29 02:30", "04/07/2017", "٣"]
FLOATS = [
    0.0,
    -0.0,
    0.5,
    -2.5,
    1.005,
    0.3,
    0.49999999999999994,
    1e-7,
    123456.789,
    1e23,
    -3e19,
    1e300,
    math.nan,
    math.inf,
]
COLUMNS = {
    "i": ([0, 1, -1, 2, 7, -7, 1234, 2**31, -(2**63), 2**63 - 1], pa.int64()),
    "n": ([0, 1, -1, 2, -3, 5], pa.int8()),
    "m": ([*map(Decimal, ["0.00", "2.50", "-2.50", "-0.05", "1234567.89"])], pa.decimal128(18, 2)),
    "x": (FLOATS, pa.float64()),
    "y": ([0.1, -2.0, 3.0, 0.0, 1e5], pa.float64()),
    "s": (TEXTS, pa.string()),
    "p": (["", "a", ",", ".", "😀"], pa.string()),
    "b": ([True, False], pa.bool_()),
    "d": ([each.date() for each in TIMES], pa.date32()),
    "t": ([each.replace(tzinfo=UTC) for each in TIMES], pa.timestamp("us", "UTC")),
    "clock": (TIMES, pa.timestamp("us")),
    "l": ([[], [1], [1, None], [1, 2], [None], [2]], pa.list_(pa.int64())),
    "r": (
        [{"a b": 1, "c": "x"}, {"a b": None, "c": "y"}, {"a b": 1}],
        pa.struct({"a b": pa.int64(), "c": pa.string()}),
    ),
}
SCALARS = {
    "numbers": """:i + :i; :i * :i; -:i; :i - :m; :m * :m; :i / :n; :m / :n; :x / :y; :x * :y; :i % :n; :i % 7; :m % :n
        :y % :n; Abs(:i); Abs(:x); Floor(:m); Ceil(:m); Round(:x, 2)
        Floor(Least(:x, 1e37)); Ceil(Least(:x, 1e37)); Round(Least(:x, 1e37)); Round(Least(:x, 1e37), -2)
        Round(:m); Round(:m, 1); Round(:m, 4); Round(:i, -2); Bin(:i, 5); Bin(:m, 0.25); Bin(:y, 0.1); Bin(:y, 2)
        Bin(:y, 1 / 4); Sqrt(:x); Log(:x); Log(:y, 10); Exp(:y); Pow(:y, :n); Least(:i, :m); Greatest(:x, :y); :i < :m
        :i == :x; :m ?? :i; :x == 0; :n in [1, 2, null]; :m in 0..3; If(:b, :n, :m); ToNumber(:b); :b and :i > 0""",
    "strings": r"""Lower(:s); Upper(:s); Trim(:s); Length(:s); Substring(:s, :n); Substring(:s, :n, :n)
        Substring(:s, 1, :i)
        Replace(:s, :p, "$1\\"); Split(:s, ","); Split(:s, "."); Split(:s, :p); Split(:s, ",", :n); Contains(:s, :p)
        StartsWith(:s, :p); EndsWith(:s, :p); Matches(:s, r"^\w+$"); Matches(:s, "(?i)οδος|[[:digit:]]"); :s + :p
        Extract(:s, r"(\d+)\b"); "{:s}|{:i}|{:m}|{:x}|{:b}|{:l}|{:r}"
        ToNumber(:s, otherwise = null); :s < :p; :p in Split(:s, ",")
        :s == "it's \\ ${{env:HOME}}"; Format(:m, "usd"); Format(:x, "compact"); Format(:i, ",d")""",
    "datetimes": """Year(:t); Quarter(:d); Month(:t); Week(:t); Week(:d); Day(:t); Hour(:t); Hour(:clock); Hour(:d)
        :clock
        Part(:t, "week"); Part(:t, "weekday"); Part(:t, "dayofyear"); Part(:t, "hour"); Part(:t, "second")
        Part(:d, "minute"); Part(:d, "quarter"); :t + 1d; :t - 1mo; :t + 90min; :d + 1mo; :d - 1y; :d + 12h
        :d + :n * 1d
        :t - :clock; Day(:t) - :d; (:t - :clock) / 1h; -(:t - :clock) + 1mo; :n * 24h == :n * 1d; :t - :clock > 30d
        (:t - :clock) / 7; Diff(:t, :clock, "month"); Diff(:t, :clock, "day"); Diff(:d, :clock, "hour")
        ToTime(:s, otherwise = null); Part(:t, "iso year"); Part(:d, "iso year"); Format(:d, "%G-%V %z %s %Z")
        ToDate(:s, "%d/%m/%Y", otherwise = :d); ToTime(:n, otherwise = null)
        Format(:t, "%a %-d %B %Y %H:%M"); "{:t} {Month(:d)} {:t - :clock}"
        :t in @2017-10-29; :t == :d; :clock < @2017-10-29T02:30:00; Least(:t, :d)""",
    "nested": """:l[0]; :l[5]; Length(:l); :n in :l; :l == [1]; [:n, :m]; :l[0..1]; :r:"a b"; :r; :l ?? [:i]""",
    "windows": """Running(:y); Running(:i, per = :b); Moving(:m, 3); Rank(order = Desc(:s)); RowNumber(order = :l)
        Lag(:s, 2, order = :t - :clock); Share(:n, per = :p); CountDistinct(:x, per = :b); Median(:n, where = :b)
        First(:i, order = Desc(:s)); Last(:r, per = :b, order = Desc(:t), where = :n > 0)
        Count(where = :b, order = :d)""",
    "calendar": """Lag(:id, 1d, order = :t); Lead(:id, 1d, order = :t); Lag(:id, 1mo, order = :d)
        Lag(:id, 1h, order = :t)
        Lag(:id, 1mo, order = :t); Moving(:n, 1d, order = :t); Moving(:m, 1mo, order = :d, of = "sum", per = :b)
        Moving(:y, 1mo, order = :t, of = "max"); Moving(:y, 1mo, order = :t); Moving(:n, 2d, order = :d)""",
}
MEASURES = """Sum(:i); Sum(:m); Sum(:y); Sum(:x); Mean(:i); Mean(:m); Min(:s); Max(:x); Max(:t); Median(:m)
        Quantile(:y, 0.9)
    StdDev(:n); Corr(:n, :y); CountDistinct(:x); CountDistinct(:l); Count(:s, where = :n > 0); First(:s); Last(:l)
    Sum(:t - :clock, where = :t > @2000 and :clock > @2000); Max(:t - :clock); Sum(:n, where = :p in t:s)"""


def named(expressions):
    written = [each.strip() for line in expressions.splitlines() for each in line.split(";")]
    return written, ", ".join(f"v{place} = {each}" for place, each in enumerate(written))


def assert_same(project, connect, text, written):
    on_duckdb, on_spark = (project.query(text, "--engine", engine, exact=True) for engine in ("duckdb", connect))
    assert len(on_duckdb) == len(on_spark) > 0
    labels = {f"v{place}": each for place, each in enumerate(written)}
    differences = {
        labels.get(name, name): (mine[name], other[name], {key: mine[key] for key in mine.keys() - labels.keys()})
        for mine, other in zip(on_duckdb, on_spark, strict=True)
        for name in mine
        if repr(mine[name]) != repr(other[name])
    }
    assert not differences, json.dumps(differences, default=str, ensure_ascii=False).replace("}], ", "}]\n")


@pytest.fixture(scope="module", params=["UTC", "Europe/Berlin"])
def awkward(request, make_project):
    project, random = make_project(), Random(1)
    project.write("dmgen.toml", f'timezone = "{request.param}"')
    columns = {
        name: pa.array(random.choices([*values, None], k=ROWS), type_) for name, (values, type_) in COLUMNS.items()
    }
    pq.write_table(pa.table({"id": range(ROWS), **columns}), project.write("sources/T/t.parquet", b""))
    return project


@pytest.mark.parametrize("group", SCALARS)
def test_expressions(awkward, connect, group):
    written, arguments = named(SCALARS[group])
    assert_same(awkward, connect, f'Table("T.t") |> Derive({arguments})', written)


def test_aggregates(awkward, connect):
    written, arguments = named(MEASURES)
    assert_same(awkward, connect, f't = Table("T.t"); t |> Group(:b, {arguments})', written)


@pytest.mark.parametrize("key", [":x", ":l", ":r", "If(:b, :n * 24h, :n * 1d)"])
def test_keys_group_and_sort_alike(awkward, on_both, key):
    keyed = f'Table("T.t") |> Derive(k = {key})'
    assert not on_both(awkward, f"{keyed} |> Group(:k, n = Count()) |> Sort(Desc(:k)) |> Select(:n)").status


def test_columns_that_the_cluster_reads_itself(awkward, connect, monkeypatch):
    monkeypatch.setattr("dmgen.engines.spark.temp_views.SMALL_TABLE_ROWS", 0)
    table = pq.read_table(awkward.root / "sources/T/t.parquet").slice(0, 40)
    more = {
        "nanoseconds": pa.array([1_500, 1_509_244_200 * 10**9, -1_500, 1_400] * 10, pa.timestamp("ns")),
        "zoned": pa.array([1_500, -1_400, -1_500, None] * 10, pa.timestamp("ns", "UTC")),
        "single": pa.array([0.1, 2.0**40, math.nan, None] * 10, pa.float32()),
        "unsigned": pa.array([2**64 - 1] * 40, pa.uint64()),
        "length": pa.array([90] * 40, pa.duration("s")),
        "bytes": pa.array([b"a\xff"] * 40),
        "nothing": pa.nulls(40),
        "A.b `c`": pa.array(["x"] * 40).dictionary_encode(),
        "a.b `c`": pa.array([[{"when": date(2017, 1, 1), "none": None}]] * 40),
    }
    for name, column in more.items():
        table = table.append_column(name, column)
    pq.write_table(table, awkward.write("sources/T/odd [1] 100%.parquet", b""))
    assert_same(awkward, connect, 'Table("T.odd [1] 100%")', [])


def test_floats_add_up_exactly_in_any_order(project, connect):
    random = Random(2)
    values = [random.uniform(-1, 1) * 10 ** random.randint(-9, 18) for _ in range(30_000)]
    values += [-value for value in values if abs(value) > 1]
    pq.write_table(pa.table({"x": values}), project.write("sources/T/t.parquet", b""), row_group_size=1_000)
    assert project.query('Sum(Table("T.t"):x)', "--engine", connect) == float(f"{math.fsum(values):.12g}")


@pytest.mark.parametrize(
    "text",
    [":i * :i * :i", 'Matches("a", :p + "(")', 'Replace(:s + "{:i}", "1", :s + "{:x}") == "" or :d + :i * 1d > @2017'],
)
def test_errors_have_the_same_message(awkward, connect, text):
    query = f'Table("T.t") |> Where(:p == "a") |> Select(v = {text})'
    assert awkward.error("query", "--engine", connect, query).startswith(awkward.query_error(query)[:32])


def test_a_hidden_row_causes_no_error(project, connect):
    project.write("sources/T/t.csv", "owner,note\nALL,open\nalice,secret(\n")
    project.write("sources/T/service.toml", """[tables.t]\nrows = 'Lower(:owner) == "all"'""")
    for test in ('Matches("open", :note)', f"(Length(:note) - 4) * {10**37} * 9 == 0"):
        assert project.query(f'Count(Table("T.t") |> Where({test}))', "--engine", connect) == 1
