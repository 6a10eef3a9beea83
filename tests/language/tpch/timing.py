"""The TPC-H programs and their plain SQL. `python tests/language/tpch/timing.py DIR` times both at scale 1."""

import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import duckdb

from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun

HERE = Path(__file__).parent
PLAIN = dict(enumerate((HERE / "plain.sql").read_text(encoding="utf-8").split(";")[:-1], 1))
GENERATOR = shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts"))


def lay_out(root, scale):
    """Make a project of the programs and the generated data, and give a database with the same tables."""
    data = root / "sources" / "Tpch"
    if not data.exists():
        subprocess.run([GENERATOR, "parquet", "-s", str(scale), "-o", data], check=True, capture_output=True)
    shutil.copytree(HERE, root / "sites", dirs_exist_ok=True)
    database = duckdb.connect()
    for path in data.glob("*.parquet"):
        database.read_parquet(str(path)).create_view(path.stem)
    return database


def seconds(job, *arguments):
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def main(root, numbers):
    database, totals = lay_out(root, 1), [0, 0]
    with ProjectRun(Project(root, ProjectOptions())) as run:
        for number in numbers or PLAIN:
            [program] = run.programs([root / "sites" / f"q{number:02}.dm"])
            jobs = [
                (run.queries.engine.run, program.statements[0].table),
                (lambda sql: database.sql(sql).to_arrow_table(), PLAIN[number]),
            ]
            ours, plain = map(min, zip(*([seconds(*job) for job in jobs] for _ in range(3)), strict=True))
            totals = [totals[0] + ours, totals[1] + plain]
            print(f"Q{number:<3} dmgen {ours:.3f} s   plain SQL {plain:.3f} s   {ours / plain:.2f}")
    print(f"all  dmgen {totals[0]:.3f} s   plain SQL {totals[1]:.3f} s   {totals[0] / totals[1]:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(int, sys.argv[2:])])
