"""Times dmgen's loads and queries alone, each beside the floor's: the same job in plain DuckDB.

    python benchmarks/bare_jobs.py [csv] [logs] [large] [pages]

Each figure is a median, in seconds, of runs that alternate.
"""

import subprocess
import sys

from harness import BENCHMARKS, WORK_DIR, WORKLOADS, make_cold, medians

RUNS = 5
JOBS = {"csv": WORKLOADS["small"]._replace(rows=1_000_000)} | {n: WORKLOADS[n] for n in ("logs", "large", "pages")}
START = "import sys, time; from pathlib import Path; sys.path += sys.argv[1:2]; root, data, workload = sys.argv[2:]"
# Each of these runs in a fresh process, and prints the time of its work without that of its imports.
OUR_LOAD = """
import pyarrow.compute, pyarrow.csv, pyarrow.parquet
from dmgen.project.project import Project
catalog = Project(Path(root)).catalog
start = time.perf_counter()
catalog.load(catalog.ids()[0])
"""
FLOOR_LOAD = """
import duckdb, floor
db = duckdb.connect()
start = time.perf_counter()
db.execute(floor.LOAD_LOG, [data]) if workload == "logs" else db.read_csv(data).to_table("t")
"""
OUR_QUERIES = """
from dmgen.project.project import Project
from dmgen.project.publishing import published_programs
from dmgen.project.run import ProjectRun
from dmgen.language.document import Visual, walk_blocks
run = ProjectRun(Project(Path(root)))
[program] = published_programs(run)
views = [block for page in program.pages for block in walk_blocks(page.body) if isinstance(block, Visual)]
plans = [(plan, view.span) for view in views for plan in view.tables.values()]
run.queries.engine
start = time.perf_counter()
for step in (run.results.prefetch, run.results.get):
    for plan in plans:
        step(*plan)
"""
FLOOR_QUERIES = """
import duckdb, floor
db = duckdb.connect()
db.read_parquet(data).to_view("t")
start = time.perf_counter()
for query in floor.PER_SHIP if workload == "pages" else floor.OVERVIEW:
    db.sql(query).fetchall()
"""


def measure(root, workload):
    JOBS[workload].prepare(root)
    data = JOBS[workload].data(root)

    def timed(code):
        make_cold(root)
        script = f"{START}{code}print(time.perf_counter() - start)"
        return float(subprocess.check_output([sys.executable, "-B", "-c", script, BENCHMARKS, root, data, workload]))

    ours, floor = (OUR_QUERIES, FLOOR_QUERIES) if data.suffix == ".parquet" else (OUR_LOAD, FLOOR_LOAD)
    return medians([{"dmgen": timed(ours), "floor": timed(floor)} for _ in range(RUNS)]).values()


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= JOBS.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or JOBS:
        ours, floor = measure(WORK_DIR / name, name)
        print(f"{name:6}dmgen {ours:.3f}  floor {floor:.3f}  ratio {ours / floor:.2f}", flush=True)
