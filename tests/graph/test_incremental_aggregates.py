"""Under `--watch`, a log that grew is aggregated from its cached groups, with the same results as a plain run."""

import random

import pytest

from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun

PROGRAM = """log = Table("S.hits")
print Count(log)
print CountDistinct(log:address, where = :status == 404)
print log |> Where(:status == 404) |> Distinct(:url) |> Take(5)
print log |> Derive(kb = :bytes * 0.001) |> Group(h = Hour(:time), s = Sum(:kb), m = Mean(:bytes), t = Max(:time))
print log |> Where(:bytes > Mean(log:bytes)) |> Group(:status, n = Count(), middle = Median(:bytes))
"""


@pytest.mark.slow
def test_cached_groups_give_the_same_results(project):
    rng = random.Random(3)
    project.write("dmgen.toml", 'timezone = "Asia/Kolkata"')
    log = project.write("sources/S/hits.log", "")

    def append(count):
        with log.open("a") as file:
            for _ in range(count):
                address, hour, url, size = (rng.randrange(limit) for limit in (250, 24, 900, 9999))
                request = f'"GET /{"x" * 100}{url} HTTP/1.1" {rng.choice([200, 404])} {size}'
                file.write(f"192.0.2.{address} - - [04/Jul/2017:{hour:02}:00:00 +0000] {request}\n")

    def printed(watch):
        with ProjectRun(Project(project.root, ProjectOptions(watch=watch))) as run:
            run.steps.caches_results = False
            values = run.results.run_statements(run.evaluate_query(PROGRAM))
            return values, sum(step.kind == "groups" and step.ran for step in run.steps.finished)

    append(150_000)
    values, grouped = printed(watch=True)
    assert (values, grouped > 0) == (printed(watch=False)[0], True)
    append(10)
    assert printed(watch=True) == (printed(watch=False)[0], 0)
    # The file keeps its size, but its first rows change.
    log.write_bytes(log.read_bytes().replace(b" 200 ", b" 404 ", 50))
    assert printed(watch=True) == (printed(watch=False)[0], grouped)
