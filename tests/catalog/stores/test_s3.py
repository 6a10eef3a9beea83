"""Tables in an S3 server on loopback. All data is synthetic."""

import gzip
import io
import os
import sqlite3
import threading
import time
from datetime import UTC, datetime, timedelta
from random import Random

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.lake_tables import add_deletion_vector, append_delta, create_iceberg, delta_actions, orders
from support.source_files import columns, rows

from dmgen.catalog.sources.stores import client
from dmgen.errors import DmError
from dmgen.threads import start_threads

LONG_AGO = datetime(2020, 1, 1)


def parquet(table):
    pq.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def numbers(sources, **options):
    return columns(sources.load(**options))["n"]


def denied(environ, start_response):
    start_response("403 Forbidden", [("Content-Type", "application/xml")])
    quoted = f"{os.environ['AWS_ACCESS_KEY_ID']} {os.environ['AWS_SECRET_ACCESS_KEY']}"
    return [f"<Error><Code>AccessDenied</Code><Message>Not for {quoted}</Message></Error>".encode()]


def test_each_format(sources, bucket, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "region"], [1, "east"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    script = "CREATE TABLE t (id INTEGER, region TEXT);\nINSERT INTO t VALUES (1, 'east');\n"
    sqlite3.connect(tmp_path / "a.db").executescript(script).close()
    with pa.ipc.new_file(tmp_path / "a.arrow", orders(1).schema) as writer:
        writer.write_table(orders(1))
    files = {name: (tmp_path / name).read_bytes() for name in ("a.xlsx", "a.db", "a.arrow")}
    files |= {"a.csv.gz": gzip.compress(b"id,region\n1,east\n"), "a.jsonl": '{"id": 1, "region": "east"}'}
    for name, content in (files | {"a b+é%20.parquet": parquet(orders(1)), "a.sql": script}).items():
        bucket.put(f"in/{name}", content)
        sources.declare(f'path = "{bucket.url}/in/{name}"')
        assert (rows(sources.load()), sources.load().origin) == ([(1, "east")], name)


def test_a_duckdb_file(sources, bucket, tmp_path):
    sources.declare(f'path = "{bucket.url}/mart.duckdb"')
    for number in (1, 2):
        with duckdb.connect(tmp_path / "mart.duckdb") as database:
            database.execute(f"CREATE OR REPLACE TABLE orders AS SELECT {number} AS n")
        bucket.put("mart.duckdb", (tmp_path / "mart.duckdb").read_bytes())
        assert numbers(sources, table="t.orders") == numbers(sources, table="t.orders", offline=True) == [number]


def test_patterns_match_what_they_match_on_disk(sources, bucket):
    random, folders = Random(1), ["", "a/", "k=1/", "k=10/", "k=2/", "_tmp/", ".x/", "_p=1/"]
    for number in range(40):
        name = f"d/{random.choice(folders)}{random.choice(folders)}{random.choice('ab_')}{number}.csv"
        bucket.put(name, content := f"n\n{number}\n", LONG_AGO)
        sources.write(name, content)
    bucket.put("d/a/_SUCCESS", "")
    for pattern in ("d", "d/", "d/*", "d/**", "d/*.csv", "d/**/a*.csv", "d/k=?/*", "*/k=1*", "d/_t*/[ab]*.csv"):
        sources.write("service.toml", f'[tables.t]\npath = "{bucket.url}/{pattern}"\n[tables.u]\npath = "{pattern}"')
        assert columns(sources.load("t")) == columns(sources.load("u")), pattern


def test_objects_with_the_same_content_all_count(project, bucket):
    for name in "abc":
        bucket.put(f"{name}.parquet", parquet(orders(1, 2)))
    project.write("sources/S/service.toml", f'[tables.t]\npath = "s3a://{bucket.name}/*.parquet"')
    assert [row["id"] for row in project.query('Table("S.t")')] == [1, 2] * 3


@pytest.mark.slow
def test_over_a_thousand_objects_and_only_changes_are_downloaded(sources, bucket):
    for number in range(1010):
        # A page of a listing has 1,000 keys. The server is too slow to send that many objects.
        bucket.put(f"d/{number:04}.{'txt' if 5 <= number < 995 else 'csv'}", f"n\n{number}\n", LONG_AGO)
    sources.declare(f'path = "{bucket.url}/d/*.csv"')
    assert numbers(sources) == [*range(5), *range(995, 1010)]
    bucket.take("GET")
    assert not sources.load().was_parsed and not any(key for _, key in bucket.requests)
    bucket.put("d/0001.csv", "n\n7\n")
    bucket.put("d/2000.csv", "n\n2000\n")
    bucket.delete("d/0000.csv")
    assert numbers(sources) == [7, 2, 3, 4, *range(995, 1010), 2000]
    assert bucket.take("GET") == ["d/0001.csv", "d/2000.csv"]


def test_a_rewrite_with_the_same_size_and_time(sources, bucket):
    sources.declare(f'path = "{bucket.url}/*.csv"')
    now = datetime.now(UTC).replace(tzinfo=None)
    # The store's clock may be behind this machine's.
    for modified in (now, now - timedelta(minutes=10)):
        for number in (1, 2, 3):
            bucket.put("a.csv", f"n\n{number}\n", modified)
            assert numbers(sources) == [number]
    bucket.take("GET")
    assert (numbers(sources), bucket.take("GET")) == ([3], [])


@pytest.mark.parametrize(("method", "skipped"), [("HEAD", 0), ("GET", 0), ("GET", 1)])
@pytest.mark.parametrize("count", [3, 40])
def test_an_object_that_is_replaced_after_the_listing(sources, bucket, monkeypatch, method, skipped, count):
    monkeypatch.setattr(client, "_BLOCK_SIZE", 20)
    bucket.put("a.csv", "n\n" + "1\n" * 20, LONG_AGO)

    def replace(*request):
        if request == (method, "a.csv") and bucket.requests.count(request) == skipped + 1:
            bucket.put("a.csv", "n\n" + "2\n" * count)

    bucket.intercept = replace
    sources.declare(f'path = "{bucket.url}/*.csv"')
    assert numbers(sources) == numbers(sources) == [2] * count


def test_an_object_that_is_renamed_after_the_listing(sources, bucket):
    bucket.put("a.csv", "n\n1\n")
    bucket.intercept = lambda _, key: key == "a.csv" and (bucket.delete("a.csv") or bucket.put("b.csv", "n\n2\n"))
    sources.declare(f'path = "{bucket.url}/*.csv"')
    assert numbers(sources) == [2]


@pytest.mark.slow
def test_a_cut_connection_is_an_error_and_spoils_nothing(sources, bucket):
    def cut(environ, start_response):
        yield b"".join(bucket.moto(environ, start_response))[:4]
        raise ConnectionError

    bucket.put("a.csv", "n\n1\n")
    sources.declare(f'path = "{bucket.url}/*.csv"')
    assert numbers(sources) == [1]
    bucket.put("a.csv", "n\n2\n3\n")
    bucket.intercept = lambda *request: request == ("GET", "a.csv") and cut
    assert "S.t cannot be read" in sources.error()
    assert numbers(sources, offline=True) == [1]
    bucket.intercept = lambda *_: None
    assert numbers(sources) == [2, 3]


@pytest.mark.parametrize("refused", [("HEAD", "d/b.csv"), ("GET", "d/b.csv"), ("GET", "list-type")])
def test_a_denied_key_is_an_error_without_secrets(sources, bucket, monkeypatch, refused):
    monkeypatch.setenv("LAKE", f"{bucket.url}/d")
    for name in "ab":
        bucket.put(f"d/{name}.csv", "n\n" + "1\n" * 200)
    bucket.intercept = lambda method, key: method == refused[0] and refused[1] in key and denied
    sources.declare('path = "${LAKE}/*.csv"')
    message = sources.error()
    assert "denied access to" in message and ("b.csv" in message) == ("b.csv" in refused[1])
    bucket.intercept = lambda *_: None
    written = f"{message} {sources.load()}".encode() + sources.cached_bytes()
    for secret in (bucket.name, os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]):
        assert secret.encode() not in written


def test_row_rules_apply_and_hide_the_keys(project, bucket):
    for name in ("acme", "zenith"):
        bucket.put(f"d/client={name}/a.csv", "n\n1\n")
    project.write("sources/S/service.toml", f'[tables.t]\npath = "{bucket.url}/d"\nrows = \':client == "acme"\'')
    bucket.intercept = lambda _, key: "zenith" in key and denied
    message = project.query_error('Table("S.t")')
    assert "denied" in message and "zenith" not in message
    bucket.intercept = lambda *_: None
    assert project.query('Table("S.t")') == [{"n": 1, "client": "acme"}]


def test_credentials_for_one_prefix_are_enough(sources, bucket):
    bucket.put("team/orders/a.parquet", parquet(orders(1)))
    bucket.intercept = lambda _, key: "orders" not in key and denied
    sources.declare(f'path = "{bucket.url}/team/orders/*.parquet"')
    assert rows(sources.load()) == [(1, "east")]


@pytest.mark.slow
def test_a_silent_server_meets_the_time_limit(sources, bucket):
    done = threading.Event()
    bucket.intercept = lambda *_: done.wait(10) and None
    sources.declare(f'path = "{bucket.url}/*.csv"\ntimeout = "1s"')
    start = time.monotonic()
    assert "did not answer within 1 s" in sources.error() and time.monotonic() - start < 3
    done.set()


def test_a_slow_table_does_not_hold_up_another(sources, bucket):
    for name in ("t", "slow"):
        bucket.put(f"{name}.csv", "n\n1\n")
    sources.write("service.toml", "".join(f'[tables.{n}]\npath = "{bucket.url}/{n}.csv"\n' for n in ("t", "slow")))
    asked, done, released = threading.Event(), threading.Event(), []
    bucket.intercept = lambda _, key: key == "slow.csv" and (asked.set() or released.append(done.wait(5)))
    (slow,) = start_threads(sources.load, ["slow"])
    assert asked.wait(10) and numbers(sources) == [1]
    done.set()
    assert columns(slow.result())["n"] == [1] and all(released)


def test_offline_and_max_age(sources, bucket):
    bucket.put("a.csv", "n\n1\n")
    sources.declare(f'path = "{bucket.url}/*.csv"\nmax_age = "1h"')
    assert "the build is offline" in sources.error(offline=True)
    assert numbers(sources) == [1]
    bucket.put("a.csv", "n\n2\n")
    bucket.requests.clear()
    assert numbers(sources) == [1]
    sources.declare(f'path = "{bucket.url}/*.csv"')
    assert (numbers(sources, offline=True), bucket.requests) == ([1], [])
    assert numbers(sources) == [2]


def test_paths_that_lead_nowhere(sources, bucket):
    for path in (f"{bucket.url}/none/*.csv", f"{bucket.url}/none.csv"):
        sources.declare(f'path = "{path}"')
        assert "nothing matches" in sources.error()
    sources.declare('path = "s3://key:hunter2@bucket"')
    assert "credentials come from the environment" in sources.error()
    assert "hunter2" not in sources.error() + sources.catalog().source("S.t").origin()


@pytest.mark.parametrize(("path", "expected"), [("t", [2, 3, 4]), ("**/*.parquet", [2, 3, 4]), ("t/*=east/*", [3])])
def test_a_delta_table(sources, bucket, tmp_path, path, expected):
    options = {"partition_by": ["region"], "configuration": {"delta.enableDeletionVectors": "true"}}
    append_delta(lake := tmp_path / "lake", orders(0, 2), **options)
    add_deletion_vector(lake, delta_actions(lake, "add")[0], [0])
    append_delta(lake, orders(1, 3)).delete("id = 1")
    append_delta(lake, orders(4)).create_checkpoint()
    bucket.upload(lake, "t")
    sources.declare(f'path = "{bucket.url}/{path}"')
    assert columns(sources.load())["id"] == expected

    append_delta(lake, orders(5))
    bucket.upload(lake, "t")
    bucket.intercept = lambda _, key: key.endswith("snappy.parquet") and denied
    with pytest.raises(DmError, match="denied"):
        sources.load()
    assert columns(sources.load(offline=True))["id"] == expected
    bucket.intercept, bucket.requests = lambda *_: None, []
    assert columns(sources.load())["id"] == [*expected, 5]
    assert bucket.take("GET") == [f"t/{delta_actions(lake, 'add')[-1]['path']}"]


@pytest.mark.slow
@pytest.mark.parametrize("path", ["db/t", "db/t/data/*.parquet"])
def test_an_iceberg_table(sources, bucket, tmp_path, path):
    table = create_iceberg(tmp_path / "lake", orders(1).schema)
    table.append(orders(1, 2))
    table.delete("id == 1")
    bucket.upload(tmp_path / "lake", "db/t")
    sources.declare(f'path = "{bucket.url}/{path}"')
    assert columns(sources.load())["id"] == columns(sources.load(offline=True))["id"] == [2]
    pq.write_table(orders(3), tmp_path / "local.parquet")
    table.add_files([str(tmp_path / "local.parquet")])
    bucket.upload(tmp_path / "lake", "db/t")
    assert "another kind of storage" in sources.error()


@pytest.mark.parametrize(
    ("key", "path", "expected"),
    [
        ("t/20250101_bucket-00000", "{}/t/", "set `format`"),
        ("t//a.csv", "{}/t", "two slashes"),
        ("t/x//a.csv", "{}/t", "two slashes"),
        ("t/a.csv", "{}-missing/t/*.csv", "does not exist"),
        ("t/a.csv", "{}/other/*.csv", "nothing matches"),
    ],
)
def test_a_path_that_gives_no_table_names_the_cause(sources, bucket, key, path, expected):
    bucket.put(key, "n\n1\n")
    sources.declare(f'path = "{path.format(bucket.url)}"')
    with pytest.raises(DmError) as raised:
        sources.load()
    assert expected in str(raised.value)


def test_init_from_a_folder_of_mixed_formats(project, bucket):
    bucket.put("x/a.csv", "n\n1\n")
    bucket.put("x/b.json", '[{"n": 1}]')
    assert "give --from one object, or a pattern" in project.error("init", "--from", f"{bucket.url}/x/")


def test_a_fetcher(project, bucket):
    settings = f'[fetchers.f]\ncategory = "order"\nkey = "id"\npath = "{bucket.url}/*.csv"'
    project.write("sources/S/service.toml", settings)
    for content in ("id,n\n1.10,1\n", "id,n\n1.10,2\n"):
        bucket.put("a.csv", content)
        assert project.run("fetch").status == 0
    assert [(row["key"], row["n"]) for row in project.query('Table("S.order")')] == [("1.10", 2)]


@pytest.mark.slow
def test_a_watching_server_follows_the_store(project, bucket, servers):
    bucket.put("a.csv", "n\n4001\n")
    project.write("sources/S/service.toml", f'[tables.t]\npath = "{bucket.url}/*.csv"')
    project.write("sites/index.dm", '"Total {Sum(Table("S.t"):n) - 4000}."')
    server, deadline = servers("--watch"), time.monotonic() + 30
    assert "Total 1." in server.get("/").text
    bucket.put("b.csv", "n\n2\n")
    while "Total 3." not in server.get("/").text:
        assert time.monotonic() < deadline
        time.sleep(0.1)
