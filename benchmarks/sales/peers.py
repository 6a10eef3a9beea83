"""Times the sales page's queries in Chromium, undrawn: on DuckDB-Wasm (the peer) and on typed arrays (the floor)."""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
from page import gzipped_size, served

HERE = Path(__file__).resolve().parent
CODED = ["region", "segment", "channel", "category", "rep", "product", "customer", "amount"]
# Each tool's module, and the files that count as its download.
TOOLS = {
    "duckdb-wasm": ("peer.js", ["duckdb.js", "duckdb-eh.wasm", "duckdb-browser-eh.worker.js", "rows.parquet"]),
    "floor": ("floor.js", ["floor.js", "columns.json", "columns.gz"]),
}
MEASURE = """async ([module, states]) => {
  const began = performance.now();
  const answer = await (await import(module)).start();
  const ready = performance.now() - began, passes = [[], []], answers = [];
  for (const times of passes) {
    for (const [position, state] of states.entries()) {
      const began = performance.now();
      answers[position] = await answer(state);
      times.push(performance.now() - began);
    }
  }
  return { ready, passes, answers };
}"""


def install(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "duckdb.js").exists():
        if not shutil.which("npm"):
            sys.exit("The sales workloads install DuckDB-Wasm with npm, which is not on PATH. --no-browser needs none.")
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


def prepare(source: Path, work: Path) -> dict:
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


def measure(tab, work: Path, tool: str, states: list[dict]) -> dict:
    """Return the time until the tool is ready, the times of two passes, the answers, and the bytes of its download."""
    module, files = TOOLS[tool]
    with served(work) as url:
        tab.goto(url)
        result = tab.evaluate(MEASURE, [f"./{module}", states])
    return result | {"bytes": gzipped_size(work, files)}
