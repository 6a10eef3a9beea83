"""Times a console's responses on a loaded table of 1M synthetic rows, against the same queries in bare DuckDB.

python benchmarks/console.py
"""

import http.client
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
from harness import DMGEN

ROUNDS = 21
DATA = """copy (select 'ship ' || hash(n) % 1000 as ship, 'genome ' || hash(n, 1) % 5 as genome,
    (hash(n, 2) % 100000)::bigint as score, (hash(n, 3) % 25)::bigint as level
    from range(1000000) as rows(n)) to '{}'"""
PROGRAM = 'games = Table("Trans.stats")\nprint Count(games)\n'
# `{n}` differs in each round, so that no result comes from the cache.
QUERIES = {
    "a count": ("Count(games |> Where(:score > {n}))", "select count(*) from games where score > {n}"),
    "groups": (
        "games |> Where(:score > {n}) |> Group(:genome, :level, mean = Mean(:score))",
        "select genome, level, avg(score) from games where score > {n} group by all order by all",
    ),
    "the commonest": (
        "Distinct(Where(games, :score > {n}):ship) |> Take(10)",
        "select ship, count(*) as n from games where score > {n} group by all order by n desc, ship limit 10",
    ),
    "the top ten": (
        "games |> Where(:score > {n}) |> Sort(Desc(:score)) |> Take(10)",
        "select * from games where score > {n} order by score desc limit 10",
    ),
    "the first rows": ("games |> Where(:score > {n})", "select * from games where score > {n} limit 1001"),
}


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def measure(port, data):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/?token=benchmark")
    with connection.getresponse() as response:
        headers = {"cookie": response.headers["set-cookie"].partition(";")[0]}
        response.read()
    bare = duckdb.connect().execute(f"create view games as from '{data}'")

    def evaluate(text):
        connection.request("POST", "/-/console", json.dumps({"text": text, "program": "games", "earlier": []}), headers)
        response = json.load(connection.getresponse())
        assert "html" in response, response

    print(f"{'':16}{'console':>10}{'bare':>10}{'target':>10}   (medians of {ROUNDS}, in ms)")
    for name, (text, sql) in QUERIES.items():
        times = []
        for n in range(ROUNDS + 1):
            # Someone types in between.
            time.sleep(0.1)
            own = milliseconds(evaluate, text.format(n=n))
            time.sleep(0.1)
            times.append((own, milliseconds(lambda query: bare.sql(query).fetchall(), sql.format(n=n))))
        own, floor = map(statistics.median, zip(*times[1:], strict=True))
        print(f"{name:16}{own:10.1f}{floor:10.1f}{2 * floor + 30:10.1f}   {own / (2 * floor + 30):.2f} of the target")


def main():
    with tempfile.TemporaryDirectory() as folder:
        data, program = Path(folder, "sources/Trans/stats.parquet"), Path(folder, "sites/games.dm")
        for path in (data, program):
            path.parent.mkdir(parents=True)
        duckdb.sql(DATA.format(data))
        program.write_text(PROGRAM)
        command, environment = [*DMGEN, "serve", "--port", "0", "-C", folder], os.environ | {"DMGEN_TOKEN": "benchmark"}
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
            try:
                found = next(filter(None, (re.search(r":(\d+)/\?token", line) for line in server.stderr)))
                measure(int(found[1]), data)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
