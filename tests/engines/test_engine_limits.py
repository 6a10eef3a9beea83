"""Cancelling a query, and the limits on the memory and disk space that it may use."""

from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dmgen.errors import DmError
from dmgen.graph.queries import QueryCancelled
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun

ENDLESS = 't = Table("T.t"); Sql("select sum(a.n * b.n * c.n) from {t} a, {t} b, {t} c")'


@pytest.fixture
def numbers(project):
    pq.write_table(pa.table({"n": range(100_000)}), project.write("sources/T/t.parquet", b""))
    return project


def rows(run, text):
    return run.queries.rows(run.evaluate_query(text).statements[0].table, "test")


def test_cancel_stops_one_run_and_leaves_it_usable(numbers):
    with (
        ProjectRun(Project(numbers.root)) as first,
        ProjectRun(Project(numbers.root)) as second,
        ThreadPoolExecutor() as pool,
    ):
        cancelled, unaffected = (pool.submit(rows, run, ENDLESS) for run in (first, second))
        while not wait([cancelled], timeout=0.2).done:
            first.queries.cancel()
        assert isinstance(cancelled.exception(), QueryCancelled)
        assert rows(first, 'Table("T.t") |> Take(1)') == [(0,)]
        assert not unaffected.done()
        second.queries.close()
        assert "stopped" in unaffected.exception().message


def test_a_query_that_cannot_spill_fails_at_the_memory_limit(numbers):
    with ProjectRun(Project(numbers.root)) as run:
        run.queries.max_memory = 50_000_000
        with pytest.raises(DmError, match="more memory"):
            rows(run, 't = Table("T.t"); Sql("select length(list(a.n * b.n)) from {t} a, {t} b")')


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('t = Table("T.t"); Sql("select a.n from {t} a, {t} b")', "more memory"),
        (f'Table("T.t") |> Select(x = If(:n > 99_000, :n, 0) * {10**36})', "38 digits"),
    ],
)
def test_a_result_is_read_within_the_memory_limit(numbers, text, message):
    with ProjectRun(Project(numbers.root)) as run:
        run.queries.max_memory = 50_000_000
        assert len(rows(run, 'Table("T.t")')) == 100_000
        with pytest.raises(DmError, match=message):
            rows(run, text)


@pytest.mark.slow
def test_a_sort_spills_under_the_memory_setting(project):
    count = 3_000_000
    pq.write_table(pa.table({"n": pa.array(range(count))}), project.write("sources/T/t.parquet", b""))
    project.write("dmgen.toml", 'memory = "100MB"')
    text = 'Sum((Table("T.t") |> Derive(r = RowNumber(order = ToText(:n) + " is a long enough text"))):r)'
    assert project.query(text) == count * (count + 1) // 2
    with ProjectRun(Project(project.root)) as run, pytest.raises(DmError, match="more memory"):
        run.queries.max_spill = 0
        rows(run, f'Select(Take(Table("T.t"), 1), total = {text})')
