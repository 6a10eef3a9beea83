"""What the benchmarks share: the workloads as projects, and the timing of a command."""

import compileall
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

DMGEN = (sys.executable, "-m", "dmgen")
BENCHMARKS = Path(__file__).resolve().parent
# Holds the generated data and the installed peers between runs.
WORK_DIR = BENCHMARKS.parent / ".benchmarks"
# Installing a package compiles it. Under PYTHONDONTWRITEBYTECODE, a checkout would be compiled at every start.
compileall.compile_dir(BENCHMARKS.parent / "dmgen", quiet=1)


class Workload(NamedTuple):
    kind: str
    rows: int
    data_path: str
    program: str

    def data(self, root):
        return root / "sources" / self.data_path

    def prepare(self, root):
        """Make `root` a project with this workload's program and its synthetic data."""
        if not self.data(root).exists():
            self.data(root).parent.mkdir(parents=True)
            (root / "sites").mkdir()
            timed(sys.executable, BENCHMARKS / "make_data.py", self.kind, self.data(root), self.rows)
        shutil.copyfile(BENCHMARKS / "programs" / f"{self.program}.dm", root / "sites" / "index.dm")


WORKLOADS = {
    "small": Workload("games", 10_000, "Trans/stats.csv", "overview"),
    "large": Workload("games", 10_000_000, "Trans/stats.parquet", "overview"),
    "pages": Workload("games", 1_000_000, "Trans/stats.parquet", "ships"),
    "logs": Workload("log", 2_000_000, "Hexarc/access.log", "logs"),
    "sales": Workload("orders", 1_000_000, "Shop/orders.parquet", "sales"),
    "sales-100k": Workload("orders", 100_000, "Shop/orders.parquet", "sales"),
    "sales-10m": Workload("orders", 10_000_000, "Shop/orders.parquet", "sales"),
}


class Cost(NamedTuple):
    seconds: float
    # The peak of the summed resident sizes of its processes.
    megabytes: float


def timed(*command):
    sizes = [0]
    start = time.perf_counter()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def sample():
        while process.returncode is None:
            with suppress(psutil.Error):
                sizes.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.05)

    threading.Thread(target=sample, daemon=True).start()
    _, messages = process.communicate()
    if process.returncode:
        sys.exit(messages)
    return Cost(time.perf_counter() - start, max(sizes) / 1e6)


def make_cold(root: Path):
    for folder in (".dmgen", "dist"):
        shutil.rmtree(root / folder, ignore_errors=True)


def medians(runs):
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}
