"""Times a table from a service in another process, and a row rule, each against its floor. The rows are synthetic.

python benchmarks/services.py [ROWS]
"""

import http.client
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa

from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun

ROWS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
ROUNDS = 15
TABLE = f"""
import numpy as np, pyarrow as pa
random = np.random.default_rng(7)
def words(stem, count):
    return pa.array([f"{{stem}} {{n}}" for n in range(count)]).take(random.integers(0, count, {ROWS}))
table = pa.table({{
    "id": np.arange({ROWS}), "user": words("user", 10), "ship": words("the ship", 1000),
    "epitaph": words("was destroyed by the enemy", 300), "score": random.integers(0, 10**6, {ROWS}),
    "minutes": random.random({ROWS}), "played": pa.array(random.integers(0, 10**15, {ROWS}), pa.timestamp("us")),
}})
"""
SERVICE = f"""{TABLE}
from dmgen import Service
service = Service()
@service.table
def games(user):
    return table
"""
BARE = f"""{TABLE}
import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
        with pa.ipc.new_stream(self.wfile, table.schema) as writer:
            writer.write_table(table)
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(f":{{server.server_port}}.", file=sys.stderr, flush=True)
server.serve_forever()
"""


@contextmanager
def serving(*arguments):
    environment = os.environ | {"DMGEN_SERVICE_TOKEN": "benchmark"}
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield int(re.search(r":(\d+)\.", process.stderr.readline())[1])
        finally:
            process.terminate()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def compare(title, **jobs):
    """In turns, so that a busy machine slows all alike. The first job is the floor."""
    times = {name: [] for name in jobs}
    for _ in range(ROUNDS + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    print(title)
    for name, seconds in medians.items():
        print(f"  {name.replace('_', ' '):<28}{seconds * 1000:7.1f} ms {seconds / next(iter(medians.values())):6.2f} x")


def transfer(root):
    write(root / "remote/sources/Remote/service.py", SERVICE)
    command = ["-m", "dmgen", "-C", root / "remote", "service", "Remote", "--port", "0"]
    with serving("-c", BARE) as bare_port, serving(*command) as port:
        write(root / "sources/Remote/service.toml", f'url = "http://127.0.0.1:{port}"\ntoken = "benchmark"')

        def bare():
            with closing(http.client.HTTPConnection("127.0.0.1", bare_port)) as connection:
                connection.request("GET", "/")
                assert pa.ipc.open_stream(connection.getresponse()).read_all().num_rows == ROWS

        def arrived():
            assert Project(root).catalog.source("Remote.games").arrow_table().num_rows == ROWS

        compare(
            f"{ROWS:,} rows from another process",
            bare_Arrow_IPC=bare,
            listed_and_arrived=arrived,
            also_stored_as_Parquet=lambda: Project(root).catalog.load("Remote.games"),
        )
        return Project(root).catalog.source("Remote.games").arrow_table()


def row_rule(root, table):
    import pyarrow.parquet as pq

    write(root / "dmgen.toml", '[users."user 3"]')
    write(root / "sources/S/service.toml", "[tables.ruled]\nrows = ':user == $User.id'")
    for name in ("open", "ruled"):
        pq.write_table(table, root / f"sources/S/{name}.parquet")

    def grouped(rows):
        with ProjectRun(Project(root, ProjectOptions(user="user 3"))) as run:
            run.steps.caches_results = False
            [printed] = run.results.run_statements(
                run.evaluate_query(f"{rows} |> Group(:ship, n = Count(), best = Max(:score))")
            )
            assert printed.rows

    compare(
        "A tenth of them, grouped",
        Where=lambda: grouped('Table("S.open") |> Where(:user == $User.id)'),
        row_rule=lambda: grouped('Table("S.ruled")'),
    )


with tempfile.TemporaryDirectory() as folder:
    row_rule(Path(folder), transfer(Path(folder)))
