"""Times commands, formats, functions and visualizations on data of other shapes, at a size and at ten times it.

    python benchmarks/shapes.py WORK_DIR [--seed N] [--scale N] [PATTERN...]

The larger size has a million distinct keys, 200 columns of 100,000 rows, 10,000 texts of 10 kB, 50 programs or 10,000
pages, each times the scale. A pattern picks jobs by name, as in "keys: read". Each figure is one cold run on synthetic
data, in seconds of processor time, which other work disturbs least. A job whose time grows over 12 times is marked.
routes.py and services.py time the two commands that serve.
"""

import argparse
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import duckdb
import openpyxl
import pyarrow as pa
from harness import DMGEN

COLUMNS = """i AS id, {key} AS key, 'kind ' || pick(i, 1, 12) AS kind, 'place ' || pick(i, 2, 30) AS place,
    TIMESTAMP '2020-01-01' + to_seconds(pick(i, 3, 60000000)) AS seen, pick(i, 4, 100000) / 100 AS amount,
    pick(i, 5, 1000) AS units, pick(i, 6, 3600) / 10 - 180 AS lon, pick(i, 7, 1400) / 10 - 70 AS lat"""
USUAL = COLUMNS.format(key="'key ' || i")
MORE = ", ".join(f"'v' || pick(i, {n}, 50) AS t{n}" if n % 2 else f"pick(i, {n}, 1000) AS n{n}" for n in range(9, 200))
# The columns, and the rows of the smaller size.
SHAPES = {
    "keys": (USUAL, 100_000),
    "columns": (f"{USUAL}, {MORE}", 10_000),
    "text": (COLUMNS.format(key="repeat(md5(i::TEXT) || ' and, so ', 250)"), 1_000),
}
FORMATS = ("csv", "csv.gz", "tsv", "json", "jsonl", "parquet", "arrow", "xlog", "log", "sqlite", "sql", "xlsx")
SOME = "Where(t, :id % 101 == 0)"
VIEWS = {
    "Value": "Value(Sum(t:amount), trend = Group(t, m = Month(:seen), v = Sum(:amount)))",
    "Grid": "Grid(Where(t, :id % 11 == 0))",
    "Markdown": '"The last is {Max(t:key)}, of {CountDistinct(t:key)}."',
    "Bar": "Bar(t, x = :place, y = Sum(:amount), color = :kind)",
    "Bar of keys": "Bar(Distinct(t:key) |> Take(20), x = :count, y = :key)",
    "Line": "Line(t, x = Day(:seen), y = Mean(:amount), color = :kind)",
    "Area": "Area(t, x = Week(:seen), y = Sum(:amount), color = :kind)",
    "Scatter": f"Scatter({SOME}, x = :amount, y = :units)",
    "Histogram": "Histogram(t:amount)",
    "Heatmap": "Heatmap(t, x = :amount, y = :units)",
    "Box": "Box(t, x = :kind, y = :amount)",
    "Pie": "Pie(Distinct(t:kind))",
    "Funnel": "Funnel(Distinct(t:kind))",
    "Calendar": "Calendar(t, x = :seen, color = Count())",
    "Sankey": "Sankey(t, source = :kind, target = :place, value = Count())",
    "Map": f"Map({SOME}, lon = :lon, lat = :lat)",
    "Layer": "Layer(Line(t, x = Month(:seen), y = Mean(:amount)), Rule(y = Mean(t:amount)))",
    "VegaLite": f'VegaLite({SOME}, r"""{{"mark": "tick", "encoding": {{"x": {{"field": "kind"}}}}}}""")',
    "layouts": 'Tabs { Tab("A") { Card("B") { Row { Count(t) } } }\nTab("C") { Details("D") { Take(t, 5) } } }',
    "Dropdown": "input k = Dropdown(t:kind)\nBar(Where(t, :kind in k), x = :place, y = Median(:amount))",
    "MultiSelect": "input p = MultiSelect(t:place)\nLine(Where(t, :place in p), x = Month(:seen), y = Count())",
    "DateRange": 'input d = DateRange(t:seen, step = "day")\nBar(Where(t, :seen in d), x = :kind, y = Sum(:units))',
    "Range": "input r = Range(t:amount)\nBar(Where(t, :amount in r), x = :kind, y = Count())",
    "Choice": 'input c = Choice(["amount", "units"])\ninput o = Toggle()\nSum(t, :"{c}", where = o or :lon > 0)',
}
QUERIES = {
    "Distinct": "Distinct(t:key) |> Take(5)",
    "Sort": "Sort(t, :kind, Desc(:key))[500..505]",
    "Join": "Count(Join(t, t, on = :key))",
    "Lookup": "Sum(Lookup(t, Select(t, :key, u = :units), on = :key):u)",
    "Union": "CountDistinct(Union(t, t):key)",
    "Top": "Count(Top(t, 1, by = :amount, per = :key))",
    "windows": "Max(Derive(t, r = Running(:units, per = :kind) + Rank(:amount) + Lag(:id, 7d, order = :seen)):r)",
    "Moving": "Max(Derive(t, m = Moving(:amount, 7d, order = :seen)):m)",
    "statistics": "Group(t, :kind, s = StdDev(:amount), c = Corr(:amount, :units), q = Quantile(:amount, 0.9))",
    "Format": 'Max(t, Format(:amount, ",.1f"))',
    "conversions": "Group(t, n = Sum(ToNumber(ToText(:amount))), d = Max(ToTime(ToText(:seen))))",
    "texts": 'Count(t, where = Matches(Upper(Trim(:key)), "7.*7") or Contains(Replace(:key, "1", "2"), "22"))',
    "Explode": 'Distinct(Explode(t, word = Split(:key, " ")):word) |> Take(5)',
    "Pivot": "Pivot(t, :place, columns = :kind, values = Sum(:amount))",
    "Unpivot": "Unpivot(t, :amount, :lon, :lat) |> Group(:name, s = Sum(:value))",
    "Complete": "Count(Complete(Group(t, :place, h = Hour(:seen), n = Count()), :h, per = :place, fill = 0))",
    "Profile": "Profile(t)",
    "Sql": 'Sql("select kind, count(distinct key) n from {t} group by 1")',
}
NAMED = 't = Table("S.t")\n'
PROGRAM = f"""{NAMED}{VIEWS["Dropdown"].replace(":amount", ":amount + NUMBER")}
print Distinct(t:key) |> Take(NUMBER + 1)
trigger "New" on new t by :key {{ Notify("ops", "New keys", $New) }}"""
# A first round only records the keys, so nothing is sent.
SETTINGS = '[notify]\nops = "json://localhost/unused"\n'
PAGES = 'all = Table("S.t")\npage "{n}" at "n/{n}" for n in Unique(all:bucket) {\nt = Where(all, :bucket == n)\nVIEW\n}'
FETCHER = '[fetchers.f]\npath = "../S/t.jsonl"\ncategory = "thing"\nkey = "id"\n'
COMMANDS = ("build", "build --single-file", "check", "explain", "tables", "run p0", "console p0", "auto --once")


class Job(NamedTuple):
    name: str
    columns: str
    rows: int
    command: list[str]
    files: dict[str, str] = {}  # noqa: RUF012
    suffix: str = "parquet"


def jobs(times):
    for shape, (columns, rows) in SHAPES.items():
        yield from jobs_on(shape, columns, rows * times)
    for command in COMMANDS:
        files = {f"sites/p{number}.dm": PROGRAM.replace("NUMBER", str(number)) for number in range(5 * times)}
        yield Job(f"programs: {command}", USUAL, 100_000, command.split(), files)
    paged = f"{USUAL}, i % {1000 * times} AS bucket", 100_000 * times
    for name, view in VIEWS.items():
        yield Job(f"pages: view {name}", *paged, ["build"], {"sites/p0.dm": PAGES.replace("VIEW", view)})
    for command in COMMANDS[1:]:
        yield Job(f"pages: {command}", *paged, command.split(), {"sites/p0.dm": PAGES.replace("VIEW", VIEWS["Pie"])})


def jobs_on(shape, columns, rows):
    for suffix in FORMATS:
        count = f'Count(Table("{"S.t.t" if suffix.startswith("sql") else "S.t"}"))'
        size = rows // 10 if suffix == "xlsx" else rows
        yield Job(f"{shape}: read {suffix}", columns, size, ["query", count], {}, suffix)
    for name, view in VIEWS.items():
        yield Job(f"{shape}: view {name}", columns, rows, ["build"], {"sites/p0.dm": NAMED + view})
    for name, text in QUERIES.items():
        yield Job(f"{shape}: query {name}", columns, rows, ["query", NAMED + text])
    for form in ("table", "json", "csv", "arrow"):
        yield Job(f"{shape}: print {form}", columns, rows, ["query", "--format", form, f"{NAMED}t"])
    for command in COMMANDS[1:]:
        yield Job(
            f"{shape}: {command}", columns, rows, command.split(), {"sites/p0.dm": PROGRAM.replace("NUMBER", "0")}
        )
    yield Job(f"{shape}: init", columns, rows, ["init", "new", "--from", "sources/S/t.csv"], {}, "csv")
    yield Job(f"{shape}: fetch", columns, rows // 10, ["fetch"], {"sources/F/service.toml": FETCHER}, "jsonl")


def write_table(path, columns, rows, seed=1):
    db = duckdb.connect()
    db.execute(f"CREATE MACRO pick(i, k, n) AS (hash(i, k, {seed}) % n)::BIGINT")
    path.parent.mkdir(parents=True, exist_ok=True)
    save(db, db.sql(f"SELECT {columns} FROM range({rows}) AS numbers(i)"), path)


def save(db, rows, path):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [rows.columns, *rows.fetchall()]:
            sheet.append(row)
        book.save(path)
    elif path.suffix in (".sqlite", ".sql"):
        with closing(sqlite3.connect(path if path.suffix == ".sqlite" else ":memory:")) as copy, copy:
            copy.execute(f"CREATE TABLE t ({', '.join(map('{} {}'.format, rows.columns, rows.types))})")
            cells = rows.select("* REPLACE (seen::TEXT AS seen)").fetchall()
            copy.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows.columns))})", cells)
            if path.suffix == ".sql":
                path.write_text("\n".join(copy.iterdump()))
    elif path.suffix in (".xlog", ".log"):
        fields = ", ".join(f"'{name}=' || {name}" for name in rows.columns)
        hit = """printf('10.0.0.%d - - [%s +0000] "GET /%s HTTP/1.1" 200 %d "-" "%s"',
            id % 250, strftime(seen, '%d/%b/%Y:%H:%M:%S'), url_encode(key), units, place)"""
        lines = rows.select(hit if path.suffix == ".log" else f"concat_ws(chr(9), {fields})")
        path.write_text("".join(f"{line}\n" for (line,) in lines.fetchall()))
    elif path.suffix == ".arrow":
        with pa.ipc.new_file(path, (table := rows.to_arrow_table()).schema) as writer:
            writer.write_table(table)
    else:
        options = {".json": "(ARRAY true)", ".jsonl": "(FORMAT json)", ".tsv": "(DELIMITER '\t')"}.get(path.suffix, "")
        db.execute(f"COPY ({rows.sql_query()}) TO '{path}' {options}")


def seconds(work, job, seed):
    root, data = work / "shapes/project", work / f"shapes/{job.name.partition(':')[0]}-{job.rows}.{job.suffix}"
    if not data.exists():
        write_table(data, job.columns, job.rows, seed)
    shutil.rmtree(root, ignore_errors=True)
    (root / "sources/S").mkdir(parents=True)
    (root / f"sources/S/t.{job.suffix}").hardlink_to(data)
    for name, text in (job.files | {"dmgen.toml": SETTINGS}).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    before = os.times()
    streams = {"input": 'Table("S.t")', "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    done = subprocess.run([*DMGEN, *job.command], cwd=root, text=True, **streams)
    after = os.times()
    if done.returncode:
        print(f"{job.name} fails on {job.rows:,} rows: {done.stderr[-500:]}")
    if job.suffix != "parquet":
        data.unlink()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", metavar="WORK_DIR", type=Path)
    parser.add_argument("patterns", metavar="PATTERN", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=int, default=1)
    arguments = parser.parse_intermixed_args()
    shutil.rmtree(arguments.work / "shapes", ignore_errors=True)
    (arguments.work / "shapes").mkdir(parents=True)
    for pair in zip(jobs(arguments.scale), jobs(10 * arguments.scale), strict=True):
        if re.search("|".join(arguments.patterns), name := pair[0].name):
            small, large = (seconds(arguments.work, job, arguments.seed) for job in pair)
            print(f"{name:32}{small:6.2f}{large:7.2f}{'  GROWS' * (large > 12 * small)}", flush=True)


if __name__ == "__main__":
    main()
