#!/usr/bin/env python3
"""Time the `sales` page's queries in Chromium, undrawn: on DuckDB-Wasm (the peer) and on typed arrays (the floor).

    run.py ORDERS.parquet WORK_DIR

Needs duckdb, numpy, playwright, npm and chromium. Prints one JSON line, and fails if the two disagree.
"""

import functools
import gzip
import http.server
import json
import random
import shutil
import statistics
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import numpy as np
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
CODED = ["region", "segment", "channel", "category", "rep", "product", "customer", "amount"]


def install(work: Path) -> None:
    if not (work / "duckdb.js").exists():
        (work / "package.json").write_text('{"dependencies": {"@duckdb/duckdb-wasm": "1.32.0", "esbuild": "*"}}')
        subprocess.run(
            "npm install --ignore-scripts --no-audit --no-fund", shell=True, cwd=work, check=True, stdout=sys.stderr
        )
        dist = work / "node_modules/@duckdb/duckdb-wasm/dist"
        for name in ("duckdb-eh.wasm", "duckdb-browser-eh.worker.js"):
            shutil.copy(dist / name, work)
        bundle = [
            "npx",
            "esbuild",
            dist / "duckdb-browser.mjs",
            "--bundle",
            "--minify",
            "--format=esm",
            "--outfile=duckdb.js",
        ]
        subprocess.run(bundle, cwd=work, check=True)
    for name in ("peer.js", "floor.js"):
        shutil.copy(HERE / name, work)
    (work / "index.html").write_text("<!doctype html><title>sales</title>")


def prepare(source: str, work: Path) -> dict:
    """Write each side's data, and return the dictionaries of the coded columns."""
    db = duckdb.connect(config={"threads": 2})
    db.execute("SET enable_progress_bar = false")
    db.execute(f"""CREATE TABLE t AS SELECT (ordered - DATE '2023-01-01')::SMALLINT AS day,
        datediff('month', DATE '2023-01-01', ordered)::UTINYINT AS month, month // 3 AS quarter,
        min(month // 3) OVER (PARTITION BY customer) AS cohort, region, segment, channel, category, rep, product,
        dense_rank() OVER (ORDER BY customer)::INT AS customer, (amount * 100)::INT AS amount
        FROM '{source}' ORDER BY day, region, segment, channel, category, rep""")
    db.execute(f"COPY t TO '{work}/rows.parquet' (COMPRESSION zstd)")
    db.execute(f"COPY t TO '{work}/rows.csv'")
    names, layout, planes = {}, {}, []
    for name, column in db.sql("FROM t").fetchnumpy().items():
        if name in CODED:
            values, column = np.unique(column, return_inverse=True)
            names[name] = values.tolist()
        layout[name] = width = max(1, (int(column.max()).bit_length() + 7) // 8)
        planes += [(column.astype(np.int64) >> 8 * byte).astype(np.uint8).tobytes() for byte in range(width)]
    (work / "columns.gz").write_bytes(gzip.compress(b"".join(planes), 6))
    head = {"rows": len(column), "layout": layout, "customers": len(names.pop("customer")), "names": names}
    (work / "columns.json").write_text(json.dumps(head))
    return names


def states(names: dict) -> list[dict]:
    """What a viewer chooses: a range of days, and up to three other filters."""
    draw = random.Random(1)
    found = []
    for _ in range(21):
        length = draw.choice([30, 90, 365, 365, 730, 1096])
        start = draw.randrange(1097 - length)
        chosen = draw.sample(["region", "segment", "channel", "category", "rep"], draw.choice([0, 1, 1, 2, 2, 3]))
        filters = {name: draw.sample(names[name], 5 if name == "category" else 1) for name in chosen}
        found.append({"start": start, "end": start + length, "filters": filters})
    return found


MEASURE = """async ([module, states]) => {
  const began = performance.now();
  const answer = await (await import(module)).start();
  const ready = performance.now() - began, times = [], answers = [];
  for (const state of states) {
    const began = performance.now();
    answers.push(await answer(state));
    times.push(performance.now() - began);
  }
  return { ready, times, answers };
}"""


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def main(source: str, folder: str) -> None:
    work = Path(folder).resolve()
    work.mkdir(parents=True, exist_ok=True)
    install(work)
    asked = states(prepare(source, work))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=work))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    fetched = {
        "peer": ["duckdb.js", "duckdb-eh.wasm", "duckdb-browser-eh.worker.js", "rows.parquet"],
        "floor": ["floor.js", "columns.json", "columns.gz"],
    }
    figures, answers = {}, []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for side, files in fetched.items():
            page = chromium.new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            result = page.evaluate(MEASURE, [f"./{side}.js", asked])
            page.close()
            answers.append(result["answers"])
            figures[side] = {
                "kb": sum(len(gzip.compress((work / name).read_bytes(), 6)) for name in files) // 1000,
                "ready_ms": round(result["ready"]),
                "median_ms": round(statistics.median(result["times"]), 1),
                "worst_ms": round(max(result["times"]), 1),
            }
    if answers[0] != answers[1]:
        sys.exit("the peer and the floor disagree")
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
