"""`Profile`, approximate quantiles and histograms, which come from cached t-digests."""

import bisect
import random
import statistics

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fastdigest import TDigest

from dmgen.graph.sketches import histogram

PERCENTILES = {"p01": 0.01, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p99": 0.99}
# As docs/caching.md states it.
RANK_ERROR = 0.005


def assert_ranks(values, estimates):
    ordered = sorted(values)
    for fraction, estimate in estimates.items():
        # An estimate may fall between two neighbouring values, as an exact quantile does.
        low, high = (
            ordered[min(len(ordered) - 1, int(len(ordered) * (fraction + side * RANK_ERROR)))] for side in (-1, 1)
        )
        assert low <= estimate <= high, (fraction, bisect.bisect(ordered, estimate) / len(ordered))


def test_a_small_table_is_profiled_exactly(project):
    project.write("sources/S/t.csv", "n,word,day\n1,b,2017-07-04\n2,a,\n2,a,2016-01-01\n,,\n9,c,2017-01-01\n")
    number, word, day = project.query('Profile(Table("S.t"))')
    p25, p50, p75 = statistics.quantiles([1, 2, 2, 9], method="inclusive")
    assert number == {
        **{"column": "n", "type": "int", "count": 4, "nulls": number["nulls"], "distinct": 3, "min": "1", "max": "9"},
        **{"mean": 3.5, "p01": 1.03, "p25": p25, "p50": p50, "p75": p75, "p99": 8.79},
    }
    assert (word["distinct"], word["min"], word["mean"]) == (3, "a", None)
    assert (day["type"], day["count"], day["max"]) == ("date", 3, "2017-07-04")
    assert day["nulls"] == number["nulls"] + 1


@pytest.mark.slow
def test_a_wide_table_is_profiled_in_order_and_within_the_memory(project):
    columns = {f"c{n}": [f"v{row % n}" if n % 2 else row % n for row in range(20_000)] for n in range(1, 201)}
    pq.write_table(pa.table(columns), project.write("sources/S/t.parquet", ""), row_group_size=5_000)
    project.write("dmgen.toml", 'memory = "800MB"')
    profiled = project.query('Profile(Table("S.t"))')
    assert [(row["column"], row["distinct"]) for row in profiled] == [(f"c{n}", n) for n in range(1, 201)]


def test_the_error_of_percentiles_is_as_stated(project):
    rng = random.Random(5)
    draws = {
        "uniform": rng.random,
        "skewed": lambda: rng.lognormvariate(0, 3),
        "two_humps": lambda: rng.gauss(rng.choice([0, 0, 1000]), 1),
        "ties": lambda: float(int(rng.random() ** 2 * 25)),
    }
    columns = {name: [draw() for _ in range(60_000)] for name, draw in draws.items()}
    columns["sorted"] = sorted(columns["skewed"])
    with_gaps = {name: [*values, None, float("nan")] for name, values in columns.items()}
    pq.write_table(pa.table(with_gaps), project.write("sources/S/t.parquet", ""))
    for row in project.query('Profile(Table("S.t"))'):
        assert (row["count"], row["nulls"]) == (60_000, 2)
        assert_ranks(columns[row["column"]], {fraction: row[name] for name, fraction in PERCENTILES.items()})


@pytest.mark.slow
def test_digests_are_cached_and_merged_when_rows_are_appended(project):
    rng = random.Random(1)
    sizes = []

    def append(count, scale):
        new = [int(rng.random() * scale) for _ in range(count)]
        sizes.extend(new)
        line = '192.0.2.1 - - [04/Jul/2017:10:00:00 +0000] "GET /{} HTTP/1.1" 200 {}\n'
        with log.open("a") as file:
            file.writelines(line.format("x" * 150, size) for size in new)

    def rows_read(fraction):
        project.write("sites/index.dm", f'ApproxQuantile(Table("S.hits"):bytes, {fraction})')
        report = project.build()
        assert report["queries"] == 0
        assert_ranks(sizes, {fraction: project.query(f'ApproxQuantile(Table("S.hits"):bytes, {fraction})')})
        return sum(step["rows"] for step in report["steps"] if step["kind"] == "profile")

    log = project.write("sources/S/hits.log", "")
    append(120_000, 1e4)
    assert rows_read(0.5) == 120_000
    assert rows_read(0.9) == 0
    append(10_000, 1e6)
    assert 10_000 <= rows_read(0.95) < 65_000


@pytest.mark.parametrize("text", ["n\n", "n,m\n,1\n"])
def test_a_column_with_no_values(project, text):
    project.write("sources/S/t.csv", text)
    row = project.query('Profile(Table("S.t"))[0]')
    assert (row["count"], row["distinct"], row["p50"]) == (0, 0, None)


@pytest.mark.parametrize("repeats", [1, 25_000])
def test_a_histogram_leaves_the_gaps_between_values_empty(repeats):
    shares = histogram(TDigest.from_values([0, 1, 1, 1] * repeats))
    assert shares == pytest.approx([0.25, *[0] * 22, 0.75], abs=0.005)
