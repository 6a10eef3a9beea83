"""Runs the benchmark workloads with dmgen, its peers and the floor, in turns, and prints each ratio beside its target.

    python3 dev.py bench [--peer observable] [--peer goaccess] [--only sales sales-100k] [--throttle 4]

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
from sales import comparison

PEERS = ("observable", "evidence", "goaccess")
COLD, UNCHANGED, MEMORY, WATCH = "cold build, s", "unchanged build, s", "memory, MB", "watch, s"
LARGEST_FILE, VISIBLE, UNTIL_VISIBLE = "largest file, MB", "visible, ms", "until visible, KB"
# It runs only when it is named, and has no peer.
SCALE_WORKLOAD = "sales-10m"
# How many times less than the best peer's each figure is to be.
TARGETS = {
    ("small", COLD): 2.5,
    ("large", COLD): 2,
    ("pages", COLD): 25,
    ("logs", COLD): 2,
    **{(workload, UNCHANGED): 15 for workload in WORKLOADS},
    ("small", WATCH): 2,
    ("logs", WATCH): 1,
    ("small", VISIBLE): 3,
    ("small", "filter, ms"): 2,
    ("large", MEMORY): 1,
    ("sales", COLD): 1,
    ("sales", VISIBLE): 3,
    ("sales", "answers median, ms"): 4,
    **{("sales", f"pass {number} median, ms"): 1 for number in (1, 2)},
    **{("sales", f"pass {number} worst, ms"): 2 for number in (1, 2)},
    ("sales", "first change, ms"): 4,
    ("sales", "all states, MB"): 3,
    ("sales-100k", "all states, MB"): 8,
}
CEILINGS = {
    **{(workload, UNTIL_VISIBLE): 50 for workload in WORKLOADS},
    **{(workload, LARGEST_FILE): 20 for workload in WORKLOADS},
    ("small", "whole page, KB"): 260,
    (SCALE_WORKLOAD, MEMORY): 2000,
}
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
        for tool, found in page.compare(sites, throttle=arguments.throttle).items():
            figures[tool] |= found
    for tool in figures if workload in ("small", "logs") else ():
        port, server = watch.free_port(), watch.PEERS.get((tool, workload))
        if live := watch.dmgen(root, port) if tool == "dmgen" else server and server(work / tool, data, port):
            figures[tool][WATCH] = statistics.median(watch.watch(live, port, workload, data))
    return figures


def measure_sales(arguments, workload):
    """The figures of each tool. Observable Framework has no sales page, so its figures are those of `small`."""
    work = arguments.work.resolve()
    root, small = work / workload, work / "small"
    WORKLOADS[workload].prepare(root)
    sites = {"dmgen": root / "dist"}
    if "observable" in arguments.peer and workload != SCALE_WORKLOAD:
        WORKLOADS["small"].prepare(small)
        sites["observable"] = work / "observable" / "dist"
    timed(*DMGEN, "build", "-C", root)
    runs = defaultdict(list)
    for _ in range(arguments.runs):
        runs["dmgen"].append(time_dmgen(root))
        if "observable" in sites:
            found = time_peer("observable", "small", WORKLOADS["small"].data(small), work)
            runs["observable"].append({COLD: found[COLD]})
    figures = defaultdict(dict, {tool: medians(each) for tool, each in runs.items()})
    figures["dmgen"][LARGEST_FILE] = max(path.stat().st_size for path in sites["dmgen"].rglob("*")) / 1e6
    if arguments.no_browser:
        return figures
    figures["dmgen"] |= comparison.quarter_figures(sites["dmgen"], arguments.throttle)
    if workload == SCALE_WORKLOAD:
        return figures
    for tool, found in page.compare(sites, arguments.runs, arguments.throttle).items():
        figures[tool] |= {name: found[name] for name in (VISIBLE, UNTIL_VISIBLE)}
    data, peer_dir = WORKLOADS[workload].data(root), work / "duckdb-wasm"
    for tool, found in comparison.compare(sites["dmgen"], data, peer_dir, arguments.runs, arguments.throttle).items():
        figures[tool] |= found
    return figures


def rounded(value):
    return f"{value:<7.0f}" if value >= 100 else f"{value:<7.3g}"


def report(workload, figures):
    for name, value in figures["dmgen"].items():
        others = {tool: found[name] for tool, found in figures.items() if tool != "dmgen" and name in found}
        line = f"{workload:11}{name:21}dmgen {rounded(value)}" + "".join(f"{t} {rounded(v)}" for t, v in others.items())
        if best := min((each for tool, each in others.items() if tool != "floor"), default=None):
            line += f"ratio {best / value:.2f}"
            if target := TARGETS.get((workload, name)):
                line += f", target {target}: {'met' if best / value >= target else 'MISSED'}"
        if ceiling := CEILINGS.get((workload, name)):
            line += f" (at most {ceiling}: {'met' if value <= ceiling else 'MISSED'})"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, default=WORK_DIR, help="the folder for data and peers")
    parser.add_argument("--peer", choices=PEERS, action="append", default=[], help="may be repeated")
    usual = [workload for workload in WORKLOADS if workload != SCALE_WORKLOAD]
    parser.add_argument(
        "--only", nargs="+", choices=WORKLOADS, default=usual, help=f"{SCALE_WORKLOAD} runs only if named"
    )
    parser.add_argument("--throttle", type=float, default=1, help="how many times Chromium slows down the page's CPU")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-browser", action="store_true", help="leave out the page and watch mode")
    arguments = parser.parse_args()
    if arguments.throttle > 1 and not arguments.no_browser:
        main_thread, worker = page.slowdowns(arguments.throttle)
        print(f"Throttling slows the main thread {main_thread:.1f} times, and a worker {worker:.1f} times.", flush=True)
    for workload in arguments.only:
        is_sales = WORKLOADS[workload].program == "sales"
        report(workload, (measure_sales if is_sales else measure)(arguments, workload))


if __name__ == "__main__":
    main()
