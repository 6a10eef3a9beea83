"""The executors read large tables in place, with the same results as one machine. These tests lower the size limits."""

import gzip
import json
import re
from datetime import datetime
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun


@pytest.fixture(autouse=True)
def all_is_large(monkeypatch):
    monkeypatch.setattr("dmgen.catalog.spark.placement.LARGE_BYTES", 0)
    monkeypatch.setattr("dmgen.formats.distributed.splitting.SPLIT_SIZE", 100_000)
    monkeypatch.setattr("dmgen.engines.spark.temp_views.SMALL_TABLE_ROWS", 0)


@pytest.fixture
def same_table(project, connect, on_both):
    def check(table_id="T.t"):
        local, on_cluster = (
            Project(project.root, ProjectOptions(engine=each)).catalog.load(table_id) for each in (None, connect)
        )
        assert on_cluster.cluster_rows and not on_cluster.data
        assert (on_cluster.schema, on_cluster.ambiguities, on_cluster.notes) == (
            local.schema,
            local.ambiguities,
            local.notes,
        )
        assert not on_both(project, f'Table("{table_id}")').status
        return on_cluster

    return check


def physical_plan(project, connect, text):
    with ProjectRun(Project(project.root, ProjectOptions(engine=connect))) as run:
        sql = run.queries.engine.sql(run.evaluate_query(text).statements[0].table)
    return session(project, connect).sql(f"EXPLAIN FORMATTED {sql}").first()[0]


def session(project, connect):
    from dmgen.catalog.spark.cluster import get_cluster

    opened = Project(project.root, ProjectOptions(engine=connect))
    return get_cluster(opened.settings, opened.store).spark


def games(count=4_000):
    return pa.table(
        {"n": range(count), "at": [datetime(2017, 1 + n % 12, 1) for n in range(count)], "s": ["x"] * count}
    )


def log_line(n):
    return f'198.51.100.{n % 9} - - [04/Jul/2017:10:{n % 60:02}:00 +0200] "GET /{n} HTTP/1.1" 200 {n} "-" "curl"\n'


def test_csv(project, same_table):
    random = Random(3)
    notes = ["plain", '"two\nlines, and ""quotes"""', "é東京", ""]
    rows = [f"{n},{n % 12 + 1}/1/2017,{n}.5,{n},{random.choice(notes)}\r\n" for n in range(8_000)]
    # Only the last split shows that days come first, that there are two decimals, and that a number is mistyped.
    rows[-5] = "7995,31/1/2017,1.25,12o,\r\n"
    project.write(
        "sources/T/t.csv", "Sales\r\n\r\nid,day,price,units,note\r\n" + "".join(rows) + "\r\nSource: none\r\n"
    )
    table = same_table()
    assert len(table.cluster_rows._table.row_counts) == 3
    assert table.notes and "line 9949" in table.ambiguities["units"].message


def test_csv_that_cannot_be_split(project, same_table):
    project.write("sources/T/t.csv/1.csv", 'a,b\n0,5" pipe\n' + '1,"x\n2,y\n3,z\n4,z"\n' * 15_000)
    project.write("sources/T/t.csv/2.csv", ("b,c\n" + "Köln,1\n" * 30_000).encode("cp1252"))
    project.write("sources/T/t.csv/10.csv.gz", gzip.compress(b"a,c\n5,\n"))
    same_table()


def test_an_error_in_a_later_split_names_its_line(project, on_both):
    project.write("sources/T/t.csv", "a,b\n" + "1,2\n" * 70_000 + "1,2,3\n" + "1,2\n" * 9_000)
    assert "line 70002" in on_both(project, 'Count(Table("T.t"))').err


def test_json_lines(project, same_table):
    rows = [{"n": n, "tags": ["a"], "who": {"id": n, "none": None}, "odd": {"a": 1}} for n in range(5_000)]
    rows[-1] |= {"late": 1.5, "odd": "text", "n": "many"}
    project.write("sources/T/t.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    table = same_table()
    assert len(table.cluster_rows._table.row_counts) > 2
    assert table.schema.field("odd").type == pa.string()


def test_rotated_access_logs(project, same_table):
    project.write("sources/T/service.toml", '[tables.t]\npath = "_logs/access.log*"')
    lines = [log_line(n) for n in range(4_000)]
    project.write("sources/T/_logs/access.log.2.gz", gzip.compress("".join(lines[:10]).encode()))
    project.write("sources/T/_logs/access.log.1", "".join(lines[10:1000]))
    project.write("sources/T/_logs/access.log", "".join([*lines[10:3000], "torn\n", *lines[3000:], "198.51"]))
    assert len(same_table().notes) == 3


def test_a_file_that_changes_between_the_passes_is_an_error(project, connect):
    path = project.write("sources/T/t.csv", "a\n1\n2\n")
    with ProjectRun(Project(project.root, ProjectOptions(engine=connect))) as run:
        plan = run.evaluate_query('Table("T.t")').statements[0].table
        path.write_text("a\n3\n4\n")
        with pytest.raises(Exception, match="changed while it was being read"):
            run.queries.rows(plan, "test")


@pytest.mark.parametrize(
    "ships", [("2", "10", "NULL", "__HIVE_DEFAULT_PARTITION__"), ("10%3A30", "é"), ("a b", "%C3%A9", "")]
)
def test_partitioned_folders(project, same_table, ships):
    for number, ship in enumerate(ships):
        rows = games(5).drop_columns(["s"] if number else [])
        pq.write_table(rows, project.write(f"sources/T/t/year={2017 - number}/ship={ship}/part.parquet", b""))
    same_table()


def test_typed_copies_and_sparks_own_times(project, on_both):
    table = games(5).append_column("took", pa.array([90] * 5, pa.duration("s")))
    with pa.ipc.new_file(project.write("sources/T/copied.arrow", b""), table.schema) as writer:
        writer.write_table(table)
    pq.write_table(table, project.write("sources/T/old.parquet", b""), use_deprecated_int96_timestamps=True)
    project.write("dmgen.toml", 'timezone = "America/New_York"')
    assert "PT1M30S" in on_both(project, 'Union(Table("T.copied"), Table("T.old"))').out


def test_columns_ranges_rules_and_folders_are_pushed_down(project, connect, on_both):
    for year in (2016, 2017):
        pq.write_table(games(), project.write(f"sources/T/t/year={year}/part.parquet", b""))
    project.write("sources/T/service.toml", '[tables.t]\nrows = ":n == 6"')
    text = 'Table("T.t") |> Where(:year == 2017 and :at in @2017-07) |> Group(rows = Count())'
    assert json.loads(on_both(project, text).out) == [{"rows": 1}]
    plan = physical_plan(project, connect, text)
    assert re.search(r"PartitionFilters: \[.*year", plan)
    assert re.search(r"PushedFilters: \[.*EqualTo\(n,6\)", plan) and "GreaterThanOrEqual(at" in plan
    assert re.findall(r"[<,]([a-z]\w*):", re.search("ReadSchema: .*", plan)[0]) == ["n", "at"]
    assert "Join" not in plan


def test_files_that_only_the_cluster_names(project, connect, tmp_path):
    for name, n in (("day=2017-07-10", 2), ("day=2017-07-09", 1)):
        (tmp_path / "remote" / name).mkdir(parents=True)
        pq.write_table(pa.table({"n": [n]}), tmp_path / "remote" / name / "part.parquet")
        (tmp_path / "remote" / name / "hits.log").write_text(log_line(n))
    remote_url = f"file://{tmp_path}/remote"
    project.write(
        "sources/T/service.toml",
        f'[tables.t]\npath = "{remote_url}/*/*.parquet"\n[tables.log]\npath = "{remote_url}/*/*.log"',
    )
    rows = [{"n": 1, "day": "2017-07-09"}, {"n": 2, "day": "2017-07-10"}]
    assert project.query('Table("T.t")', "--engine", connect) == rows
    assert project.query('Sum(Table("T.log"):bytes)', "--engine", connect) == 3
    with (tmp_path / "remote/day=2017-07-10/hits.log").open("a") as log:
        log.write(log_line(4))
    assert project.query('Sum(Table("T.log"):bytes)', "--engine", connect) == 7
    assert "Only Spark can read T.t" in project.query_error('Table("T.t")')


def test_a_table_of_the_clusters_catalog(project, connect, tmp_path):
    spark, name = session(project, connect), f"orders_{Random().getrandbits(32)}"
    columns = "n INT, price DECIMAL(9, 2), took INTERVAL DAY TO SECOND"
    spark.sql(f"CREATE TABLE {name} ({columns}) USING parquet LOCATION '{tmp_path}/t'")
    spark.sql(f"INSERT INTO {name} VALUES (2, 1.50, INTERVAL '0 01:30:00' DAY TO SECOND), (1, NULL, NULL)")
    project.write("sources/T/service.toml", f'[tables.t]\ndatabase = "spark"\ntable = "{name}"')
    project.write("sites/index.dm", 'program "P"\nValue(Sum(Table("T.t"):n))')
    rows = [{"n": 1, "price": None, "took": None}, {"n": 2, "price": 1.5, "took": "PT1H30M"}]
    assert project.query('Table("T.t")', "--engine", connect) == rows
    assert [project.build("--engine", connect)["queries"] for _ in range(2)] == [1, 0]
    spark.sql(f"INSERT INTO {name} VALUES (4, 0, NULL)")
    assert project.query('Sum(Table("T.t"):n)', "--engine", connect) == 7
    spark.sql(f"DROP TABLE {name}")
    assert f"has no table `{name}`" in project.error("query", "--engine", connect, 'Table("T.t")')


def test_sql_is_given_the_rows_of_the_cluster(project, connect, on_both, monkeypatch):
    project.write("sources/T/t.csv", "k,n\n" + "".join(f"{n % 60},{n}\n" for n in range(200)))
    text = 't = Table("T.t"); Sql("select k, max(n) // 7 as top from {t} group by k order by k") |> Join(t, on = :k)'
    assert not on_both(project, text).status
    monkeypatch.setattr("dmgen.engines.spark.temp_views.MAX_CELLS_SENT", 100)
    message = project.error("query", "--engine", connect, text.replace("7", "8"))
    assert message.startswith("<query>:1:") and "`Sql` runs on this machine" in message


def test_a_cluster_with_a_disk_of_its_own_is_sent_the_tables(project, connect, on_both, monkeypatch):
    from dmgen.catalog.spark.cluster import Cluster

    listing = Cluster.list_files
    # As if the cluster had other files at the same paths.
    monkeypatch.setattr(Cluster, "list_files", lambda *given: [file._replace(size=1) for file in listing(*given)])
    project.write("sources/T/t.csv", "n\n1\n2\n")
    pq.write_table(games(), project.write("sources/T/games.parquet", b""))
    assert not Project(project.root, ProjectOptions(engine=connect)).catalog.load("T.t").cluster_rows
    assert on_both(project, 'Sum(Table("T.t"):n)').out == "3\n"
    monkeypatch.setattr("dmgen.engines.spark.temp_views.MAX_CELLS_SENT", 100)
    assert "cannot see the files of T.games" in project.error("query", "--engine", connect, 'Count(Table("T.games"))')
