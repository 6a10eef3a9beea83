"""A damaged file gives a table or an error message, never a traceback."""

import gzip
import io
import re
import sqlite3
import zipfile
from datetime import date, datetime
from decimal import Decimal
from random import Random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.seeds import seeds

from dmgen.language import limits

FILES_PER_SEED = 40
TEXTS = {
    "csv": 'Title\n\nid,day,price,note\n1,23/04/2017 10:30,"$1,234.50",x\n'
    '2,13 Apr 2017,5%,"a ""b"""\n007,2017-07-04T10:30Z,1e3,\nTotal,,3,\n',
    "tsv": "a\tb\tc\td\n-1.234,5\t2017-07-04 10:30:00+02:00\t12%\t1e5\n(2,5)\t2017-07-05\t0.5%\t9223372036854775807\n",
    "json": '[{"a": 1.50, "b": {"c": [1, "2017-07-04", null]}}, {"a": 1e5, "b": {"d": true}, "e": [[1], []]}]',
    "jsonl": '{"a": 1, "b": ["x"]}\n{"a": "2", "c": {"d": 12345678901234567890}}\n[1, 2]\n',
    "log": '::1 - u [04/Jul/2017:14:30:00 +0200] "GET /a?b HTTP/1.1" 200 5 "-" "a \\"b\\" \\xC3"\n' * 2
    + '{"ts": 1499171400.5, "status": 200, "duration": 0.1, "uri": "/"}\n'
    + "#Fields: date time cs-uri-stem cs-uri-query time-taken\n2017-07-04 12:30:00 /b c 4\n",
    "xlog": "a=1:deathdate=20191206:starttime=1575647272\nname=x\ta=2.5\tendtime=5\n",
    "sql": "CREATE TABLE a (n serial, s text DEFAULT 'x', b bool);\nINSERT INTO a (s) VALUES (E'a\\n'), (char(10));\n"
    "COPY a (n, s, b) FROM stdin;\n1\t\\N\tt\n\\.\n",
}
PIECES = [*(bytes([byte]) for byte in b"\"'\\,;:=\t\n\r -.09e[]{}()#%$<>\0\xff"), "é".encode(), b"9" * 40, b"\xff\xfe"]
PIECES += [b"\\u0000", b"\\ud800", b"NaN", b"1e999", b"9999", b"0000", b"{}", b'""']
ROWS = [[1, "é", date(2017, 7, 4), datetime(2017, 7, 4, 10, 30), Decimal("1.5")], [None, "b", None, None, Decimal(2)]]


def damaged(random, content, *, in_place=False):
    """Return the content with random damage. `in_place` keeps the offsets of a binary format valid for longer."""
    data = bytearray(content)
    for _ in range(random.randint(1, 4)):
        start, other = (random.randrange(len(data) + 1) for _ in "12")
        if in_place:
            data[random.choice([at for at, byte in enumerate(data) if byte])] = random.choice([0, 255, other % 256])
        else:
            new = random.choice([b"", data[other : other + 9], *random.choices(PIECES, k=2)])
            data[start : start + random.choice([0, 1, 1, 5, 40])] = new
    return bytes(data)


def written(write):
    write(sink := io.BytesIO())
    return sink.getvalue()


def binary_samples():
    table = pa.table({**dict(zip("abcde", zip(*ROWS, strict=True), strict=True)), "f": [[{"g": 1}], None]})

    def arrow(sink):
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_table(table)

    book, database = openpyxl.Workbook(), sqlite3.connect(":memory:")
    for row in [list("abcde"), *ROWS]:
        book.active.append(row)
    database.executescript("PRAGMA page_size = 512; CREATE TABLE a (n, s); INSERT INTO a VALUES (1.5, 'é'), (2, x'ff')")
    return {
        "parquet": written(lambda sink: pq.write_table(table, sink, compression="none")),
        "arrow": written(arrow),
        "xlsx": written(book.save),
        "sqlite": database.serialize(),
        "csv.gz": gzip.compress(TEXTS["csv"].encode(), mtime=0),
    }


def with_a_damaged_part(random, workbook):
    old, sink = zipfile.ZipFile(io.BytesIO(workbook)), io.BytesIO()
    chosen = random.choice(["xl/workbook.xml", "xl/styles.xml", *["xl/worksheets/sheet1.xml"] * 4])
    with zipfile.ZipFile(sink, "w") as new:
        for name in old.namelist():
            new.writestr(name, damaged(random, old.read(name)) if name == chosen else old.read(name))
    return sink.getvalue()


SAMPLES = {extension: text.encode() for extension, text in TEXTS.items()} | binary_samples()


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("extension", SAMPLES)
def test_no_damage_gives_a_traceback(project, extension, seed):
    random, sample, failures = Random(f"{extension} {seed}"), SAMPLES[extension], []
    query = 'Table("S.t.a")' if extension in ("sql", "sqlite") else 'Table("S.t")'
    project.write(f"sources/S/t.{extension}", sample)
    assert len(project.query(query)) > 1
    for _ in range(FILES_PER_SEED):
        is_binary = extension not in TEXTS
        data = (
            with_a_damaged_part(random, sample) if extension == "xlsx" else damaged(random, sample, in_place=is_binary)
        )
        project.write(f"sources/S/t.{extension}", data)
        try:
            status, _, message = project.run("query", "--format", "json", query)
        except Exception as error:
            status, message = None, repr(error)
        if status != 0 and not re.search("(?m)^<query>:", message):
            failures.append(f"{data[:300]} -> {message[:200]}")
    assert not failures, "\n".join(failures)


def test_a_log_line_that_nests_very_deep(project):
    hit = '{"ts": 1499171400, "status": 200}\n'
    project.write("sources/S/t.log", hit + '{"a":' * 40_000 + "1" + "}" * 40_000 + "\n")
    assert project.query('Count(Table("S.t"))') == 1


def test_a_dump_with_dollar_quotes_that_never_end(project):
    project.write("sources/S/t.sql", "SELECT " + "".join(f"$a{number}$ " for number in range(100_000)) + ";")
    assert "cut short inside a quote" in project.query_error('Table("S.t.a")')


@pytest.mark.slow
def test_recursive_views(project, monkeypatch):
    monkeypatch.setattr(limits, "RECURSIVE_SQL_SECONDS", 0.5)
    database = sqlite3.connect(":memory:")
    for name, condition in (("few", "i < 3"), ("endless", "1")):
        counting = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE {condition}) SELECT i FROM n"
        database.execute(f"CREATE VIEW {name} AS {counting}")
    project.write("sources/S/t.sqlite", database.serialize())
    assert project.query('Sum(Table("S.t.few"):i)') == 6
    assert "runs past the limit" in project.query_error('Table("S.t.endless")')


def test_the_hour_that_repeats_is_read_alike_beside_times_with_a_zone(project):
    project.write("dmgen.toml", 'timezone = "Europe/Berlin"')
    project.write("sources/S/t.csv", "a,b\n2023-10-29 02:30,2023-10-29 02:30\n2023-10-29 05:30Z,2023-10-29 05:30\n")
    assert project.query('Table("S.t")[0]') == dict.fromkeys("ab", "2023-10-29T02:30:00+01:00")
