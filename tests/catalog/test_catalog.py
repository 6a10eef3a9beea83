"""Listing, finding and loading tables in local files."""

import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from support.source_files import Sources, columns, rows

from dmgen.catalog.sources import files
from dmgen.errors import DmError
from dmgen.formats import request


def project_ids(sources):
    return [each for each in sources.catalog().ids() if not each.startswith("Vega.")]


def test_ids_follow_the_folders(sources):
    for name in [
        "a.csv",
        "old/2016.CSV",
        "z.tsv.gz",
        "Ko\u0308ln.jsonl",
        "_b.csv",
        ".c.csv",
        "~$d.xlsx",
        "README.md",
        "_e/f.csv",
    ]:
        sources.write(name, "a\n1\n")
    assert project_ids(sources) == ["S.Köln", "S.a", "S.old.2016", "S.z"]


def test_two_files_with_one_id_are_an_error(sources):
    sources.write("t.csv", "a\n1\n")
    sources.write("t.json", "[]")
    with pytest.raises(DmError, match=r"sources/S/t\.csv and sources/S/t\.json are both the table S\.t"):
        sources.catalog().ids()
    assert "are both" in sources.error()


def test_what_is_broken_fails_only_its_users(sources):
    sources.write("t.csv", "a\n1\n")
    sources.write("bad.sqlite", "no database")
    sources.declare('path = "nowhere/*.csv"', "gone")
    sources.write("../Other/service.toml", "[tables.typo]")
    sources.write("../Other/t.csv", "a\n1\n")
    sources.write("../Code/service.py", "1 / 0")
    assert project_ids(sources) == ["Other.t", "Other.typo", "S.bad", "S.gone", "S.t"]
    assert rows(sources.load()) == [(1,)]
    assert "nothing matches `nowhere/*.csv`" in sources.error(table="gone")
    assert "SQLite" in sources.error(table="bad.anything")
    assert len(sources.catalog().errors()) == 3


def test_a_misspelt_access_rule_is_never_ignored(sources):
    sources.write("other.csv", "a\n1\n")
    assert "`tables.t.alow` is not" in sources.error("a\n1\n", 'alow = ["ops"]')
    assert "service.toml:2:1" in sources.error(table="other")


def test_settings_for_a_misspelt_table_are_not_ignored(sources):
    sources.write("stats.csv", "a\n1\n")
    sources.declare('null = "1"', "stast")
    sources.write("other.csv", "a\n1\n")
    assert "did you mean `stats`" in sources.error(table="stats")
    assert rows(sources.load("other")) == [(1,)]


def test_a_setting_that_would_do_nothing_is_an_error(sources):
    assert "`delimiter` under [tables.t] in sources/S/service.toml does not apply" in sources.error(
        "[1]", 'delimiter = ";"', "json"
    )


def test_a_file_outside_any_service_gets_a_hint(sources):
    sources.write("../sales.csv", "a\n1\n")
    with pytest.raises(DmError, match=r"sources/Data/sales\.csv is `Data\.sales`"):
        sources.catalog().load("sales")


def test_a_glob_is_one_table_in_natural_order_with_types_from_all_its_files(tmp_path):
    sources, outside = Sources(tmp_path / "project [copy]"), tmp_path / "elsewhere"
    outside.mkdir()
    (outside / "part10.csv.gz").write_bytes(gzip.compress(b"n;day;late\n3;13/04/2017;x\n"))
    (outside / "part2.csv").write_text("day,n\n03/04/2017,1\n")
    sources.declare('path = "../../../elsewhere/part*"')
    table = sources.load()
    assert rows(table) == [(date(2017, 4, 3), 1, None), (date(2017, 4, 13), 3, "x")]
    assert (table.origin, sources.catalog().watched_paths()) == ("part*", [sources.root / "sources", outside])


def test_folders_give_columns_to_text_files(sources):
    sources.write("t/year=2016/a.csv", "n\n1\n")
    sources.write("t/year=2017/a.csv", "n\n2\n")
    assert (project_ids(sources), columns(sources.load())) == (["S.t"], {"n": [1, 2], "year": [2016, 2017]})


def test_default_range(sources):
    setting = 'default_range = { column = "DAY", last = "90d" }'
    table = sources.read("day\n2017-07-04\n", setting)
    assert (table.range_column, table.range_last) == ("day", "90d")
    assert "did you mean `days`" in sources.error("days\n2017-07-04\n", setting)
    assert "ambiguous" in sources.error("day\n03/04/2017\n", setting)


def test_vega(sources):
    catalog = sources.catalog()
    tables = {each: catalog.load(each) for each in catalog.ids()}
    assert len(tables) == 17
    assert [each for each, table in tables.items() if table.ambiguities or table.notes] == []
    assert catalog.load("Vega.seattle_weather") is tables["Vega.seattle-weather"]
    assert rows(tables["Vega.stocks"])[0][1] == date(2000, 1, 1)
    assert len(rows(tables["Vega.cars"])) == 406


def test_a_table_is_parsed_once_for_each_content_even_in_a_fresh_checkout(sources, tmp_path_factory):
    first = sources.read("a\n1\n")
    copy = tmp_path_factory.mktemp("copy") / "project"
    shutil.copytree(sources.root, copy, copy_function=shutil.copy)
    second = Sources(copy).load()
    assert (first.was_parsed, second.was_parsed, second.fingerprint) == (True, False, first.fingerprint)
    assert sources.catalog().fingerprint("S.t") == first.fingerprint

    described = sources.read("a\n1\n", 'description = "New"')
    assert (described.was_parsed, described.fingerprint != first.fingerprint) == (False, True)
    assert columns(sources.read("a\n1\n", 'types = { a = "text" }')) == {"a": ["1"]}


def test_a_corrupt_copy_is_made_again(sources):
    (part,) = sources.read("a\n12345\n").data
    status = part.stat()
    part.write_bytes(bytes(status.st_size))
    os.utime(part, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert rows(sources.load()) == [(12345,)]


def test_a_cache_that_cannot_be_written_changes_nothing(sources):
    (sources.root / ".dmgen").write_text("a file in the folder's place")
    assert rows(sources.read("a\n1\n")) == [(1,)]


def test_a_file_that_changes_while_it_is_read_does_not_poison_the_cache(sources, monkeypatch):
    sources.write("t.csv", "a\n1\n")
    read = files.read_table

    def read_after_an_edit(*given):
        sources.write("t.csv", "a\n2\n")
        return read(*given)

    with monkeypatch.context() as patch:
        patch.setattr(files, "read_table", read_after_an_edit)
        assert rows(sources.load()) == [(2,)]
    assert rows(sources.read("a\n1\n")) == [(1,)]


def test_threads_share_one_load(sources):
    sources.write("t.csv", "a\n1\n")
    with ThreadPoolExecutor(8) as pool:
        assert len({id(table) for table in pool.map(sources.catalog().load, ["S.t"] * 8)}) == 1


def test_only_a_slow_load_shows_progress(sources, monkeypatch):
    messages = []
    sources.write("t.csv", "a\n1\n")
    monkeypatch.setattr(request, "_PROGRESS_INTERVAL", 3600)
    sources.load(progress=messages.append)
    assert messages == []
    monkeypatch.setattr(request, "_PROGRESS_INTERVAL", 0)
    sources.load(progress=messages.append, cache="other")
    assert messages[0] == "reading S.t: 100%"


PROBE = """
import sys
from pathlib import Path
from dmgen.cache.store import CacheStore
from dmgen.catalog.catalog import Catalog
from dmgen.settings.project import ProjectSettings

catalog = Catalog(Path(), ProjectSettings(), CacheStore(Path(".dmgen"), 10**9))
heavy = lambda: sorted({"duckdb", "numpy", "pandas", "pyarrow", "urllib3"} & sys.modules.keys())
for each in catalog.ids():
    catalog.fingerprint(each)
print(heavy())
for each in catalog.ids():
    catalog.load(each)
print(heavy())
"""


@pytest.mark.slow
def test_listing_and_fingerprints_import_nothing_heavy_and_no_reader_imports_pandas(sources):
    import sqlite3

    import openpyxl
    import pyarrow as pa
    import pyarrow.parquet as pq

    book = openpyxl.Workbook()
    book.active.append(["a"])
    book.save(sources.path("book.xlsx"))
    sqlite3.connect(sources.path("file.sqlite")).execute("CREATE TABLE a AS SELECT 1 AS n").connection.close()
    pq.write_table(pa.table({"a": [1]}), sources.path("parts/k=1/a.parquet"))
    sources.write("dump.sql", "INSERT INTO a (n) VALUES (1);")
    sources.write("grid.csv", "Title\n\na;b;c;d\nx;5%;13 Apr 2017 1:00 PM;1\nTotal;5%;;1\n")
    sources.write("nested.json", '[{"a": {"b": [1, null]}, "c": true}]')
    sources.write("game.xlog", "a=1:starttime=5\n")
    sources.write("web.log", '::1 - - [04/Jul/2017:12:30:00 +0000] "GET /?\\x22 HTTP/1.1" 200 - "-" "x"\n::1\n')
    sources.write("web2.log", '{"ts": 1499171400.5, "status": 200, "duration": 0.1}\n')
    printed = subprocess.run([sys.executable, "-c", PROBE], cwd=sources.root, capture_output=True, text=True)
    assert (printed.stdout.splitlines(), printed.stderr) == (["[]", "['numpy', 'pyarrow']"], "")


@pytest.mark.parametrize(
    ("file", "table"), [("a.avro", "a"), ("old/b.2016.orc.gz", "old.b.2016"), ("c.mdb", "c.orders")]
)
def test_a_file_of_an_unknown_format_is_named(sources, file, table):
    sources.write(file, "")
    assert f"sources/S/{file} is not a table, because its name shows no format" in sources.error(table=table)
    sources.write("service.toml", 'allow = ["hr"]')
    assert file not in sources.error(table=table)
