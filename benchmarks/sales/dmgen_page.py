"""Times the sales page that dmgen built, and reads its answers."""

import re
import time
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

from page import FETCHED, gzipped_size, served

FIRST_DAY = date(2023, 1, 1)
FILTERS = ["region", "segment", "channel", "category", "rep"]
VIEWS = ["revenue", "orders", "customers", "median", "months", "regions", "products", "cohorts"]
# Lets one change be painted before the next is timed.
PAUSE_SECONDS = 0.1

# Keeps the page's worker, and the queries that are posted to it.
RECORD_QUERIES = """
performance.setResourceTimingBufferSize(100000);
window.queries = [];
window.Worker = class extends Worker {
  postMessage(message) {
    window.worker = this;
    if (message.query) queries.push(message.query);
    super.postMessage(message);
  }
};
"""
CHANGE = """async (inputs) => {
  window.queries = [];
  const start = performance.now();
  await dmgen.set(inputs);
  const time = performance.now() - start;
  (window.recorded ??= []).push(structuredClone(queries));
  return time;
}"""
# Posts each state's queries again. The page ignores their results, because its own ids are positive.
# Every query depends on the dates, which differ from one state to the next, so none is answered from a cache.
REPLAY = """async (stateCount) => {
  const times = [];
  for (const queries of recorded.slice(-stateCount)) {
    if (!queries.length) throw new Error("A state asked the worker nothing");
    const start = performance.now();
    await new Promise((resolve, reject) => {
      let remaining = queries.length;
      worker.addEventListener("message", function listener({ data }) {
        if (!(data.id < 0)) return;
        if (!data.result) reject(new Error(data.error));
        if (--remaining) return;
        worker.removeEventListener("message", listener);
        resolve();
      });
      queries.forEach((query, position) => worker.postMessage({ id: -1 - position, query }));
    });
    times.push(performance.now() - start);
  }
  return times;
}"""


@contextmanager
def opened(tab, site: Path):
    """Load the page, and yield a function that gives the gzipped bytes that it has fetched since it was ready."""
    with served(site) as url:
        tab.add_init_script(RECORD_QUERIES)
        tab.goto(url)
        tab.evaluate("dmgen.ready()")
        time.sleep(0.5)
        tab.evaluate("performance.clearResourceTimings()")
        yield lambda: gzipped_size(site, [name.removeprefix(url) for name, _ in tab.evaluate(FETCHED)])


def change(tab, state: dict) -> float:
    """Set every input, and return the milliseconds until the views show the state."""
    start, end = (FIRST_DAY + timedelta(state[name]) for name in ("start", "end"))
    time.sleep(PAUSE_SECONDS)
    return tab.evaluate(CHANGE, dict.fromkeys(FILTERS, "") | state["filters"] | {"when": f"{start}..{end}"})


def measure(tab, site: Path, states: list[dict], names: dict) -> dict:
    """Return the times of two passes with drawing and of one without, the answers, and the bytes of the first pass."""
    with opened(tab, site) as fetched_bytes:
        first, second, answers = [change(tab, state) for state in states], [], []
        size = fetched_bytes()
        for state in states:
            second.append(change(tab, state))
            answers.append(read_answers(tab, names))
        time.sleep(PAUSE_SECONDS)
        undrawn = tab.evaluate(REPLAY, len(states))
    return {"passes": [first, second], "undrawn": undrawn, "answers": answers, "bytes": size}


def read_answers(tab, names: dict) -> list:
    """Return what the views show, in the form that peer.js returns: cents, and codes for names and periods.

    `dmgen.data` does not give the previous period's revenue, so in its place is the change that the page shows.
    """
    views = tab.evaluate("ids => Promise.all(ids.map((id) => dmgen.data(id)))", VIEWS)
    [revenue], [orders], [customers], [median], months, regions, products, cohorts = views
    percentage = re.search(r"[-\N{MINUS SIGN}]?[\d,.]+(?=%)", tab.inner_text("[data-viz=revenue]"))

    def cents(amount):
        return None if amount is None else round(amount * 100, 3)

    def month(text):
        day = date.fromisoformat(text)
        return (day.year - FIRST_DAY.year) * 12 + day.month - 1

    return [
        [[cents(revenue["value"]), orders["value"], customers["value"], cents(median["value"])]],
        float(percentage[0].replace("\N{MINUS SIGN}", "-").replace(",", "")) if percentage else None,
        # The chart adds a zero for each month that has no orders.
        [[month(row["month"]), cents(row["revenue"])] for row in months if row["revenue"]],
        [[names["region"].index(row["region"]), cents(row["revenue"])] for row in regions],
        [[names["product"].index(row["product"]), cents(row["revenue"])] for row in products],
        sorted([month(row["cohort"]) // 3 * 16 + month(row["quarter"]) // 3, row["customers"]] for row in cohorts),
    ]
