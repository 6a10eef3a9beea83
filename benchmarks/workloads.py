"""Runs the benchmark workloads with dmgen, its peers and the floor, in turns, and prints each ratio beside its target.

    python3 dev.py bench [--peer observable] [--peer goaccess] [--only small large]

README.md describes the workloads.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import page
import watch
from harness import BENCHMARKS, DMGEN, WORK_DIR, WORKLOADS, make_cold, medians, timed

PEERS = ("observable", "evidence", "goaccess")
COLD, UNCHANGED, MEMORY, WATCH = "cold build, s", "unchanged build, s", "memory, MB", "watch, s"
# How many times less than the best peer's each figure is to be.
TARGETS = {
    ("small", COLD): 2.5,
    ("large", COLD): 2,
    ("pages", COLD): 25,
    ("logs", COLD): 2,
    **{(workload, UNCHANGED): 15 for workload in WORKLOADS},
    ("small", WATCH): 2,
    ("logs", WATCH): 1,
    ("small", "visible, ms"): 3,
    ("small", "filter, ms"): 2,
    ("large", MEMORY): 1,
}
CEILINGS = {"until visible, KB": 50, "whole page, KB": 260}
# A peer whose build takes longer is run once.
SLOW_SECONDS = 15


def time_dmgen(root):
    make_cold(root)
    cold, unchanged = (timed(*DMGEN, "build", "-C", root) for _ in range(2))
    return {COLD: cold.seconds, UNCHANGED: unchanged.seconds, MEMORY: cold.megabytes}


def time_peer(peer, workload, data, work):
    """The peer's figures, or None if it has no site for this workload."""
    command = ["bash", BENCHMARKS / "peers/run_peer.sh", peer, workload, data, work]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode == 2:
        return None
    if process.returncode:
        sys.exit(process.stderr)
    figures = json.loads(process.stdout.splitlines()[-1])
    return {COLD: figures["cold_s"], UNCHANGED: figures["unchanged_s"], MEMORY: figures["peak_mb"]}


def measure(arguments, workload):
    """The figures of each tool."""
    work = arguments.work.resolve()
    root = work / workload
    WORKLOADS[workload].prepare(root)
    data = WORKLOADS[workload].data(root)
    # What an installation makes once counts as installed.
    timed(*DMGEN, "build", "-C", root)
    runs, peers = defaultdict(list), list(arguments.peer)
    for _ in range(arguments.runs):
        runs["dmgen"].append(time_dmgen(root))
        floor = timed(sys.executable, BENCHMARKS / "floor.py", workload, data, work / "floor")
        runs["floor"].append({COLD: floor.seconds})
        for peer in list(peers):
            if found := time_peer(peer, workload, data, work):
                runs[peer].append(found)
            if not found or found[COLD] > SLOW_SECONDS:
                peers.remove(peer)
    figures = {tool: medians(each) for tool, each in runs.items()}
    if arguments.no_browser:
        return figures
    if workload == "small":
        sites = {"dmgen": root / "dist"} | {tool: work / tool / "dist" for tool in figures if tool == "observable"}
        for tool, found in page.compare(sites).items():
            figures[tool] |= found
    for tool in figures if workload in ("small", "logs") else ():
        port, server = watch.free_port(), watch.PEERS.get((tool, workload))
        if live := watch.dmgen(root, port) if tool == "dmgen" else server and server(work / tool, data, port):
            figures[tool][WATCH] = statistics.median(watch.watch(live, port, workload, data))
    return figures


def report(workload, figures):
    for name, value in figures["dmgen"].items():
        others = {tool: found[name] for tool, found in figures.items() if tool != "dmgen" and name in found}
        line = f"{workload:6}{name:21}dmgen {value:<7.3g}" + "".join(f"{t} {v:<7.3g}" for t, v in others.items())
        if best := min((each for tool, each in others.items() if tool != "floor"), default=None):
            line += f"ratio {best / value:.2f}"
            if target := TARGETS.get((workload, name)):
                line += f", target {target}: {'met' if best / value >= target else 'MISSED'}"
        if ceiling := CEILINGS.get(name):
            line += f" (at most {ceiling}: {'met' if value <= ceiling else 'MISSED'})"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, default=WORK_DIR, help="the folder for data and peers")
    parser.add_argument("--peer", choices=PEERS, action="append", default=[], help="may be repeated")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-browser", action="store_true", help="leave out the page and watch mode")
    arguments = parser.parse_args()
    for workload in arguments.only:
        report(workload, measure(arguments, workload))


if __name__ == "__main__":
    main()
