"""Whole builds: on a Connect server, on a cluster of two executors, and when things go wrong."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from graph.inputs.test_states import CONTROLS, FROM_GROUPS, FROM_ROWS, IN_SQL, definitions, write_tables
from support.paths import REPOSITORY

from dmgen.graph.queries import QueryCancelled
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun

CLUSTER = "local-cluster[2,1,1024]"
KINDS = {"player": 5000, "genome": 4, "difficulty": 5, "ship": 30, "system": 40, "epitaph": 500}
ENDLESS = 't = Table("Trans.stats") |> Select(:genome, :player)\nt |> Join(t, on = :genome)'
ENDLESS += ' |> Group(n = Count(where = Matches(:player + :player_right, "x")))'


@pytest.fixture(scope="module")
def games(make_project):
    """The overview and ship sites over synthetic games, and the files that DuckDB builds of them."""
    project, random, count = make_project(), Random(4), 15_000
    for part in range(2):
        columns = {
            "played": [datetime(2015, 1, 1) + timedelta(seconds=random.randrange(10**8)) for _ in range(count)],
            **{
                name: [f"{name} {int(random.random() ** 2 * kinds)}" for _ in range(count)]
                for name, kinds in KINDS.items()
            },
            "score": random.choices(range(300), k=count),
            "level": random.choices(range(1, 26), k=count),
            "minutes": [round(random.uniform(1, 600), 1) for _ in range(count)],
        }
        pq.write_table(pa.table(columns), project.write(f"sources/Trans/stats.parquet/{part}.parquet", b""))
    shutil.copytree(Path(__file__).with_name("sites"), project.root / "sites")
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    conf = f'driver.extraJavaOptions = "{quick}"\nexecutor.extraJavaOptions = "{quick}"'
    conf += f'\neventLog = {{ enabled = true, dir = "{project.root}", compress = false, rolling.enabled = false }}'
    project.write("dmgen.toml", f"[spark]\n{conf}")
    project.build()
    return project, project.files()


@contextmanager
def started(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def executors_of(parent):
    """The process IDs of the executors that descend from this process."""
    listed = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
    processes = [line.split(None, 2) for line in listed.splitlines()]
    family = {str(parent)}
    while children := {pid for pid, owner, _ in processes if owner in family} - family:
        family |= children
    return [int(pid) for pid, _, command in processes if pid in family and "CoarseGrainedExecutorBackend" in command]


def test_sites_are_the_same_bytes_and_are_cached(games, connect, tmp_path):
    project, expected = games
    assert project.build("--engine", connect, "--out", tmp_path)["queries"] > 0
    assert project.files(tmp_path) == expected
    shutil.rmtree(tmp_path)
    assert project.build("--engine", connect, "--out", tmp_path)["queries"] == 0


# A stored table has every digit of each group's spread, and the engines differ in the last one.
EXACT_FROM_GROUPS = [view for view in FROM_GROUPS if "StdDev" not in view]


@pytest.mark.parametrize(
    ("names", "views"),
    [(["shop", "sizes"], [*FROM_GROUPS, *FROM_ROWS, IN_SQL]), (["days", "items", "recent"], EXACT_FROM_GROUPS)],
    ids=["every state", "stored tables"],
)
def test_inputs_give_the_same_site(project, connect, tmp_path, names, views):
    write_tables(project, Random(5))
    inputs = "".join(f'input {name} = {CONTROLS[name].declaration}\n"{{{name}}}"\n' for name in names)
    conditions = (CONTROLS[name].condition for name in names)
    project.write("sites/index.dm", inputs + definitions(conditions) + "".join(f"{view})\n" for view in views))
    project.build()
    project.build("--engine", connect, "--out", tmp_path / "spark")
    assert project.files(tmp_path / "spark") == project.files()


def test_the_example_sites_are_the_same_bytes(project, connect, tmp_path):
    for folder in ("sites", "sources"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    project.build("--now", "2020-01-01")
    project.build("--now", "2020-01-01", "--engine", connect, "--out", tmp_path / "spark")
    from_spark = project.files(tmp_path / "spark")
    assert [name for name, content in project.files().items() if from_spark.pop(name, None) != content] == []
    assert not from_spark


def test_a_build_on_two_executors_survives_the_loss_of_one(games, tmp_path):
    project, expected = games

    def events():
        return "".join(path.read_text() for path in project.root.glob("app-*"))

    with started(project.command("build", "--engine", CLUSTER, "--out", tmp_path)) as build:
        while events().count("SparkListenerExecutorAdded") < 2 or "ShuffleMapTask" not in events():
            assert build.poll() is None, build.stderr.read()
            time.sleep(0.1)
        executors = executors_of(build.pid)
        assert len(executors) == 2
        os.kill(executors[0], signal.SIGKILL)
        out, err = build.communicate()
    assert (build.returncode, out) == (0, ""), err
    assert "Command exited with code 137" in events() and "WARN" not in err
    assert project.files(tmp_path) == expected


def test_a_master_with_no_executor_to_offer_is_an_error(project):
    project.write("dmgen.toml", 'engine_timeout = "2s"\n[spark]\nexecutor.cores = 2')
    with started(project.command("query", "--engine", CLUSTER, 'Count(Table("Vega.cars"))')) as query:
        assert "has offered no executor in 2 s" in query.communicate(timeout=240)[1]


def test_a_failure_leaves_the_last_site(project, connect, free_port):
    project.write("sources/T/t.csv", f"n\n{10**18}\n")
    project.write("sites/index.dm", 'program "P"\nValue(Sum(Table("T.t"):n))')
    project.build()
    before, port = project.files(), free_port()
    project.write("sites/index.dm", 'program "P"\nGrid(Table("T.t") |> Select(cube = :n * :n * :n))')
    for engine, message in {
        f"sc://127.0.0.1:{port}/;token=hunter2": f"sc://127.0.0.1:{port} cannot be reached: connection refused",
        f"spark://127.0.0.1:{port}": "cannot be reached",
        "sparc": "`--engine` is not a known engine",
        connect: "sites/index.dm:2:1: error: A number here grows past the limit",
    }.items():
        error = project.error("build", "--engine", engine)
        assert message in error and "hunter2" not in error
        assert project.files() == before


def test_the_setting_names_the_engine_and_the_flag_comes_first(project, free_port):
    project.write("dmgen.toml", f'engine = "sc://127.0.0.1:{free_port()}"')
    assert "cannot be reached" in project.query_error('Count(Table("Vega.cars"))')
    assert project.query('Count(Table("Vega.cars"))', "--engine", "duckdb") == 406


def test_executors_without_python_are_explained(project, connect):
    project.write("dmgen.toml", '[spark]\nsql.execution.pyspark.python = "/nowhere/python"')
    error = project.error("query", "--engine", connect, 'Upper(Table("Vega.cars"):Name)')
    assert "cannot run dmgen's Python" in error and "at org.apache" not in error


def test_ctrl_c_and_cancel_free_the_cluster(games, connect):
    project, _ = games
    with ProjectRun(Project(project.root, ProjectOptions(engine=connect))) as run, ThreadPoolExecutor() as pool:
        endless = run.evaluate_query(ENDLESS).statements[0].table
        small = run.evaluate_query('Table("Vega.cars") |> Group(:Origin, n = Count())').statements[0].table

        def blocked_query():
            """Return a query that is waiting, because both of the server's cores are busy."""
            while wait([waiting := pool.submit(run.queries.engine.run, small)], timeout=3).done:
                waiting.result()
            return waiting

        run.queries.engine.run(small)
        with started(project.command("query", "--engine", connect, ENDLESS)) as query:
            waiting = blocked_query()
            query.send_signal(signal.SIGINT)
            assert (query.communicate(), query.returncode) == (("", ""), 130)
        assert waiting.result().num_rows == 3

        cancelled = pool.submit(run.queries.rows, endless, "test")
        waiting = blocked_query()
        run.queries.cancel()
        assert isinstance(cancelled.exception(), QueryCancelled)
        wait([waiting])
        assert run.queries.engine.run(small).num_rows == 3
