"""Time dmgen's builds, loads, queries and watch mode on synthetic data, each beside its reference.

    python benchmarks/builds.py BENCH_DIR WORK_DIR [WORKLOAD...]

BENCH_DIR has make_data.py, floor.py and programs/. Each figure is a median, in seconds, of runs that alternate.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

RUNS = 5
# The generator's arguments, where the table goes, and the program.
WORKLOADS = {
    "small": ("games", 10_000, "Trans/stats.csv", "overview"),
    "csv": ("games", 1_000_000, "Trans/stats.csv", "overview"),
    "large": ("games", 10_000_000, "Trans/stats.parquet", "overview"),
    "pages": ("games", 1_000_000, "Trans/stats.parquet", "ships"),
    "logs": ("log", 2_000_000, "Hexarc/access.log", "logs"),
}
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
from dmgen.project.rendering import published_programs
from dmgen.project.run import Run
from dmgen.language.document import Visual, nested_blocks
run = Run(Project(Path(root)))
[program] = published_programs(run)
views = [block for page in program.pages for block in nested_blocks(page.body) if isinstance(block, Visual)]
plans = [(plan, view.span) for view in views for plan in view.tables.values()]
run.queries.engine
start = time.perf_counter()
for step in (run.answers.start, run.answers.get):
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


def elapsed(*command):
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return time.perf_counter() - start


def watch(root, data, workload):
    """From a change of the data to the new number in an open page."""
    from playwright.sync_api import sync_playwright

    with data.open("rb") as file:
        lines = [line for line, _ in zip(file, range(10_001), strict=False)]
    size = data.stat().st_size
    command = [sys.executable, "-m", "dmgen", "serve", "--watch", "--port", "0", "-C", root]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            url = next(line for line in server.stderr if "http://" in line).split()[2].partition("?")[0]
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(url)
            shown = "text => document.querySelector('[data-viz]').innerText.includes(text)"
            for change in range(1, RUNS + 1):
                time.sleep(3)
                start = time.perf_counter()
                if workload == "logs":
                    with data.open("ab") as log:
                        log.writelines(lines[:1000])
                else:
                    data.write_bytes(b"".join(lines[:-change]))
                count = 2_000_000 + 1000 * change if workload == "logs" else 10_000 - change
                page.wait_for_function(shown, arg=f"{count:,}")
                yield time.perf_counter() - start
        finally:
            server.terminate()
            with data.open("r+b") as file:
                file.writelines(lines)
                file.truncate(size)


def measure(bench, root, workload):
    kind, rows, place, program = WORKLOADS[workload]
    data = root / "sources" / place
    if not data.exists():
        data.parent.mkdir(parents=True)
        (root / "sites").mkdir()
        elapsed(bench / "make_data.py", kind, data, rows)
    shutil.copyfile(bench / "programs" / f"{program}.dm", root / "sites" / "index.dm")

    def cold(work, *arguments):
        for folder in (".dmgen", "dist"):
            shutil.rmtree(root / folder, ignore_errors=True)
        return work(*arguments)

    def timed(code):
        start = (
            "import sys, time; from pathlib import Path; sys.path += sys.argv[1:2]; root, data, workload = sys.argv[2:]"
        )
        script = f"{start}{code}print(time.perf_counter() - start)"
        return float(subprocess.check_output([sys.executable, "-B", "-c", script, bench, root, data, workload]))

    build = ("-m", "dmgen", "build", "-C", root)
    part, ours, floor = (
        ("queries", OUR_QUERIES, FLOOR_QUERIES) if data.suffix == ".parquet" else ("load", OUR_LOAD, FLOOR_LOAD)
    )
    runs = [
        {
            part: cold(timed, ours),
            f"floor's {part}": timed(floor),
            "cold build": cold(elapsed, *build),
            "unchanged build": elapsed(*build),
        }
        for _ in range(RUNS)
    ]
    figures = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    if workload in ("small", "logs"):
        figures["watch"] = statistics.median(watch(root, data, workload))
    return {name: round(seconds, 3) for name, seconds in figures.items()}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[3:] or WORKLOADS:
        print(
            name, json.dumps(measure(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve() / name, name)), flush=True
        )
