"""Times dmgen, DuckDB-Wasm and the floor in the same states of the sales page, and fails if their answers differ."""

import random
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from harness import medians
from page import chromium, new_tab

from sales import dmgen_page, peers

# The second quarter of 2025. A state's days count from the start of 2023, and exclude their end.
QUARTER = {"start": 821, "end": 912, "filters": {}}


def draw_states(names: dict) -> list[dict]:
    """What a viewer chooses: a range of days, and up to three other filters."""
    draw = random.Random(1)
    found = []
    for _ in range(21):
        length = draw.choice([30, 90, 365, 365, 730, 1096])
        start = draw.randrange(1097 - length)
        chosen = draw.sample(dmgen_page.FILTERS, draw.choice([0, 1, 1, 2, 2, 3]))
        filters = {name: draw.sample(names[name], 5 if name == "category" else 1) for name in chosen}
        found.append({"start": start, "end": start + length, "filters": filters})
    return found


def compare(site: Path, data: Path, peer_dir: Path, runs: int, throttle: float) -> dict:
    """Return the medians of each tool's figures."""
    peers.install(peer_dir)
    names = peers.prepare(data, peer_dir)
    states, figures = draw_states(names), defaultdict(list)
    with chromium() as browser:
        for _ in range(runs):
            with new_tab(browser, throttle) as tab:
                ours = dmgen_page.measure(tab, site, states, names)
            figures["dmgen"].append(summarize(ours))
            for tool in peers.TOOLS:
                with new_tab(browser, throttle) as tab:
                    theirs = peers.measure(tab, peer_dir, tool, states)
                check_answers(states, ours["answers"], tool, theirs["answers"])
                figures[tool].append(summarize(theirs))
    return {tool: medians(each) for tool, each in figures.items()}


def quarter_figures(site: Path, throttle: float) -> dict:
    """Return the cost of choosing one quarter in a page that has just loaded."""
    with chromium() as browser, new_tab(browser, throttle) as tab, dmgen_page.opened(tab, site) as fetched_bytes:
        return {"one quarter, ms": dmgen_page.change(tab, QUARTER), "one quarter, MB": fetched_bytes() / 1e6}


def check_answers(states: list[dict], ours: list, tool: str, theirs: list) -> None:
    for state, (totals, change, *tables), (their_totals, [[before]], *their_tables) in zip(
        states, ours, theirs, strict=True
    ):
        their_change = (their_totals[0][0] / before - 1) * 100 if before else None
        # The page rounds the change to a tenth of a percent.
        is_close = None not in (change, their_change) and abs(change - their_change) < 0.051
        pairs = [(totals, their_totals), *zip(tables, their_tables, strict=True)]
        for our_answer, their_answer in pairs if is_close else [*pairs, (change, their_change)]:
            if our_answer != their_answer:
                sys.exit(f"The answers differ in the state {state}.\ndmgen: {our_answer}\n{tool}: {their_answer}")


def summarize(result: dict) -> dict:
    # The other tools draw nothing, and download everything before their first pass.
    first, second = result["passes"]
    series = {"answers": result.get("undrawn", second), "pass 1": first, "pass 2": second}
    return {
        f"{name} {statistic}, ms": function(times)
        for name, times in series.items()
        for statistic, function in (("median", statistics.median), ("worst", max))
    } | {"first change, ms": result.get("ready", 0) + first[0], "all states, MB": result["bytes"] / 1e6}
