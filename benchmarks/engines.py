"""Time cold builds of the overview page from synthetic Parquet on each engine, and check that they give one site.

    python benchmarks/engines.py [--work WORK_DIR] [--rows N ...] [--engines ENGINE ...]

DuckDB runs with `memory = "2GB"`. A master's time includes starting Spark;
for a cluster that is running already, add the URL of a Connect server that shares WORK_DIR. 100M rows take 2.8 GB.
"""

import argparse
import os
from pathlib import Path

from harness import DMGEN, WORK_DIR, Workload, make_cold, timed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, default=WORK_DIR)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**6, 10**7, 10**8])
    parser.add_argument("--engines", nargs="+", default=["duckdb", "local[*]", "local-cluster[2,1,1024]"])
    arguments = parser.parse_args()
    for rows in arguments.rows:
        root, sites = arguments.work.resolve() / str(rows), []
        Workload("games", rows, "Trans/stats.parquet", "overview").prepare(root)
        (root / "dmgen.toml").write_text('title = "Games"\nmemory = "2GB"\n')
        for engine in arguments.engines:
            make_cold(root)
            cost = timed(*DMGEN, "build", "-C", root, "--engine", engine)
            files = (path for path in (root / "dist").rglob("*") if path.is_file())
            sites.append({path: path.read_bytes() for path in files})
            print(
                f"{rows:>11,} rows  {engine:<24} {cost.seconds:7.1f} s {cost.megabytes:6,.0f} MB  "
                f"load {os.getloadavg()[0]:.1f}  {'same site' if sites[-1] == sites[0] else 'ANOTHER SITE'}",
                flush=True,
            )


if __name__ == "__main__":
    main()
