"""Times commands, formats and visualizations on data of other shapes, at a usual size and at ten times it.

    python benchmarks/shapes.py WORK_DIR [--seed N] [PART_OF_A_NAME...]

Each figure is one cold run on synthetic data, in seconds of processor time, which other work disturbs least. A job
whose time grows over 12 times is marked.
"""

import argparse
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import duckdb
import openpyxl
from harness import DMGEN

ROWS = 100_000
COLUMNS = """i AS id, 'key ' || i AS key, 'kind ' || pick(i, 1, 12) AS kind, 'place ' || pick(i, 2, 30) AS place,
    TIMESTAMP '2020-01-01' + to_seconds(pick(i, 3, 60000000)) AS seen, pick(i, 4, 100000) / 100 AS amount,
    pick(i, 5, 1000) AS units, pick(i, 6, 3600) / 10 - 180 AS lon, pick(i, 7, 1400) / 10 - 70 AS lat"""
WIDE = ", ".join(f"pick(i, {n}, 1000) AS n{n}, 'v' || pick(i, {n}, 50) AS t{n}" for n in range(100))
LONG = "i AS id, 'kind ' || pick(i, 1, 12) AS kind, repeat(md5(i::TEXT) || ' and, so ', 250) AS body"
NAMED = 't = Table("S.t")\n'
MEDIAN_PAGE = "input k = Dropdown(t:kind)\nBar(Where(t, :kind in k), x = :place, y = Median(:amount + {}))"
PAGES = 'page "{n}" at "n/{n}" for n in Unique(t:bucket) {\nBar(Where(t, :bucket == n), x = :kind, y = Count())\n}'
VIEWS = {
    "Value": "Value(Sum(t:amount), trend = Group(t, m = Month(:seen), v = Sum(:amount)))",
    "Grid": "Grid(t[0..Floor(Count(t) / 10)])",
    "Bar": "Bar(t, x = :place, y = Sum(:amount), color = :kind)",
    "Line": "Line(t, x = Day(:seen), y = Mean(:amount), color = :kind)",
    "Area": "Area(t, x = Week(:seen), y = Sum(:amount), color = :kind)",
    "Scatter": "Scatter(Where(t, :id % 100 == 0), x = :amount, y = :units)",
    "Histogram": "Histogram(t:amount)",
    "Heatmap": "Heatmap(t, x = :amount, y = :units)",
    "Box": "Box(t, x = :place, y = :amount)",
    "Pie": "Pie(Distinct(t:kind))",
    "Funnel": "Funnel(Distinct(t:kind))",
    "Calendar": "Calendar(t, x = :seen, color = Count())",
    "Sankey": "Sankey(t, source = :kind, target = :place, value = Count())",
    "Map": "Map(Where(t, :id % 100 == 0), lon = :lon, lat = :lat)",
    "MultiSelect": "input p = MultiSelect(t:place)\nLine(Where(t, :place in p), x = Month(:seen), y = Count())",
    "DateRange": 'input d = DateRange(t:seen, step = "day")\nBar(Where(t, :seen in d), x = :kind, y = Sum(:units))',
}
QUERIES = {
    "distinct keys": "Distinct(t:key) |> Take(5)",
    "self-join": "Count(Join(t, t, on = :key))",
    "Lookup": "Sum(Lookup(t, Select(t, :key, u = :units), on = :key):u)",
    "Top per key": "Count(Top(t, 1, by = :amount, per = :key))",
    "windows": "Max(Derive(t, r = Running(:units, per = :kind), m = Moving(:amount, 7d, order = :seen)):m)",
    "statistics": "Group(t, :kind, s = StdDev(:amount), c = Corr(:amount, :units), q = Quantile(:amount, 0.9))",
    "Format": 'Max(Derive(t, f = Length(Format(:amount, ",.1f"))):f)',
    "text": 'Count(t, where = Matches(Upper(:key), "7.*7") or Contains(Replace(:place, "1", "2"), "22"))',
    "Pivot": "Pivot(t, :place, columns = :kind, values = Sum(:amount))",
    "Complete": "Count(Complete(Group(t, :place, h = Hour(:seen), n = Count()), :h, per = :place, fill = 0))",
    "Profile": "Profile(t)",
    "Sql": 'Sql("select kind, count(distinct key) n from {t} group by 1")',
}


def save(db, rows, path):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [rows.columns, *rows.fetchall()]:
            sheet.append(row)
        book.save(path)
    elif path.suffix in (".sqlite", ".sql"):
        with closing(sqlite3.connect(path if path.suffix == ".sqlite" else ":memory:")) as copy, copy:
            copy.execute("CREATE TABLE t (id INTEGER, key TEXT, seen TIMESTAMP, amount REAL)")
            copy.executemany(
                "INSERT INTO t VALUES (?, ?, ?, ?)", rows.select("id, key, seen::TEXT, amount::DOUBLE").fetchall()
            )
            if path.suffix == ".sql":
                path.write_text("\n".join(copy.iterdump()))
    elif path.suffix == ".xlog":
        lines = rows.select(" || chr(9) || ".join(f"'{name}=' || {name}" for name in ("id", "key", "kind", "units")))
        path.write_text("".join(f"{line}\n" for (line,) in lines.fetchall()))
    else:
        options = {".json": "(ARRAY true)", ".jsonl": "(FORMAT json)", ".tsv": "(DELIMITER '\t')"}.get(path.suffix, "")
        db.execute(f"COPY ({rows.sql_query()}) TO '{path}' {options}")


def jobs(times):
    """For each name: the columns, the number of rows, the file, the programs and the command."""
    rows, one = ROWS * times, ("t.parquet",)
    for suffix in ("csv", "csv.gz", "tsv", "json", "jsonl", "parquet", "xlog", "sqlite", "sql", "xlsx"):
        table = "S.t.t" if suffix.startswith("sql") else "S.t"
        size = rows // 10 if suffix == "xlsx" else rows
        yield f"read {suffix}", COLUMNS, size, f"t.{suffix}", [], ["query", f'Count(Table("{table}"))']
    for shape, columns, size in (("200 columns", WIDE, rows // 10), ("long text", LONG, rows // 100)):
        yield f"{shape}: read", columns, size, "t.csv", [], ["query", f"{NAMED}Count(t)"]
        yield f"{shape}: Profile", columns, size, *one, [], ["query", f"{NAMED}Profile(t)"]
        yield f"{shape}: Grid", columns, size // 10, *one, ["t"], ["build"]
        yield f"{shape}: init", columns, size, "t.csv", [], ["init", "new", "--from", "sources/S/t.csv"]
    for name, view in VIEWS.items():
        yield f"view {name}", COLUMNS, rows, *one, [view], ["build"]
    for name, text in QUERIES.items():
        yield f"query {name}", COLUMNS, rows, *one, [], ["query", NAMED + text]
    for form in ("json", "csv", "arrow"):
        yield f"print {form}", COLUMNS, rows, *one, [], ["query", "--format", form, f"{NAMED}t"]
    for command in ("build", "check", "explain", "tables"):
        programs = [MEDIAN_PAGE.format(number) for number in range(5 * times)]
        yield f"5 programs: {command}", COLUMNS, ROWS, *one, programs, [command]
    yield "1,000 pages", f"{COLUMNS}, i % {1000 * times} AS bucket", rows, *one, [PAGES], ["build"]


def cost(db, root, columns, rows, file, programs, command):
    shutil.rmtree(root, ignore_errors=True)
    (root / "sources/S").mkdir(parents=True)
    (root / "sites").mkdir()
    save(db, db.sql(f"SELECT {columns} FROM range({rows}) AS numbers(i)"), root / "sources/S" / file)
    for number, text in enumerate(programs):
        (root / f"sites/p{number}.dm").write_text(NAMED + text)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([*DMGEN, *command], cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        print(done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", metavar="WORK_DIR", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    db = duckdb.connect()
    db.execute(f"CREATE MACRO pick(i, k, n) AS (hash(i, k, {arguments.seed}) % n)::BIGINT")
    for (name, *usual), (_, *tenfold) in zip(jobs(1), jobs(10), strict=True):
        if not arguments.names or any(part in name for part in arguments.names):
            small, large = (cost(db, arguments.work / "shape", *job) for job in (usual, tenfold))
            print(f"{name:24}{small:6.2f}{large:7.2f}{'  GROWS' * (large > 12 * small)}", flush=True)


if __name__ == "__main__":
    main()
