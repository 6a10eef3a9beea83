"""Runs the benchmark workloads with dmgen, its peers and the floor, in turns, and prints each ratio beside its target.

    python benchmarks/workloads.py BENCH_DIR WORK_DIR \\
        --peer "BENCH_DIR/peers/run_peer.sh observable" --floor "python BENCH_DIR/floor.py"

BENCH_DIR has make_data.py and programs/. A peer's command is given WORKLOAD DATA_FILE WORK_DIR, and prints a line of
JSON with `peer`, `cold_s`, `unchanged_s` and `peak_mb`; it exits with 2 for a workload that it lacks. The floor's is
given WORKLOAD DATA_FILE OUT_DIR.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import page
import watch
from harness import DMGEN, WORKLOADS, make_cold, medians, timed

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


def ours(root):
    make_cold(root)
    cold, unchanged = (timed(*DMGEN, "build", "-C", root) for _ in range(2))
    return {COLD: cold.seconds, UNCHANGED: unchanged.seconds, MEMORY: cold.megabytes}


def peers(command, workload, data, work):
    done = subprocess.run([*shlex.split(command), workload, data, work], capture_output=True, text=True)
    if done.returncode not in (0, 2):
        sys.exit(done.stderr)
    found = json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else None
    return found and (found["peer"], {COLD: found["cold_s"], UNCHANGED: found["unchanged_s"], MEMORY: found["peak_mb"]})


def measure(arguments, workload):
    """The figures of each tool."""
    work = arguments.work.resolve()
    root = work / workload
    WORKLOADS[workload].prepare(arguments.bench, root)
    data = WORKLOADS[workload].data(root)
    # What an installation makes once counts as installed.
    timed(*DMGEN, "build", "-C", root)
    runs, commands = defaultdict(list), list(arguments.peer)
    for _ in range(arguments.runs):
        runs["dmgen"].append(ours(root))
        if arguments.floor:
            runs["floor"].append({COLD: timed(*shlex.split(arguments.floor), workload, data, work / "floor").seconds})
        for command in list(commands):
            if found := peers(command, workload, data, work):
                runs[found[0]].append(found[1])
            if not found or found[1][COLD] > SLOW_SECONDS:
                commands.remove(command)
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
    parser.add_argument("bench", metavar="BENCH_DIR", type=Path)
    parser.add_argument("work", metavar="WORK_DIR", type=Path)
    parser.add_argument("--peer", metavar="COMMAND", action="append", default=[], help="may be repeated")
    parser.add_argument("--floor", metavar="COMMAND")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-browser", action="store_true", help="leave out the page and watch mode")
    arguments = parser.parse_args()
    for workload in arguments.only:
        report(workload, measure(arguments, workload))


if __name__ == "__main__":
    main()
