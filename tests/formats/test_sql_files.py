import random
import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal as D

import pytest
from support.source_files import columns, rows

from dmgen.formats import blocks


def dump(sources, content, table):
    sources.write("t.sql", content)
    return sources.load(f"t.{table}")


def test_mysql(sources):
    content = r"""-- MySQL dump 10.13
/*!40101 SET NAMES utf8 */;
DROP TABLE IF EXISTS `it's`;
CREATE TABLE `it's` (
  `id` int NOT NULL AUTO_INCREMENT, -- a comment, with a comma
  `key` varchar(9) DEFAULT 'a,b' COMMENT 'it\'s (odd',
  `price` decimal(10,2), `at` datetime,
  PRIMARY KEY (`id`), KEY `by_key` (`key`)
) ENGINE=InnoDB;
LOCK TABLES `it's` WRITE;
INSERT INTO `it's` VALUES (1,'007',1.50,'2017-07-04 10:30:00'),(2,'a\'b\\; \n),(''',NULL,'0000-00-00 00:00:00');
DELIMITER ;;
CREATE TRIGGER x AFTER INSERT ON y FOR EACH ROW BEGIN SET @a = 1; DELETE FROM `it's`; END ;;
DELIMITER ;
insert ignore into `it's` (`price`, `id`) values (-2, 3);
"""
    assert columns(dump(sources, content, "it's")) == {
        "id": [1, 2, 3],
        "key": ["007", "a'b\\; \n),('", "a,b"],
        "price": [D("1.5"), None, -2],
        "at": [datetime(2017, 7, 4, 10, 30), None, None],
    }


def test_postgresql(sources):
    content = r"""\restrict abc
CREATE FUNCTION f() RETURNS void AS $$ BEGIN x; DELETE FROM ships; END $$ LANGUAGE plpgsql;
CREATE TABLE public.ships (id serial, "Name" text, ok boolean, day date, CONSTRAINT c CHECK ((id > 0)));
ALTER TABLE public.ships OWNER TO postgres;
COPY public.ships (id, "Name", ok, day) FROM stdin;
1	a\tb\\N; it's	t	2017-07-04
2		f	\N
\.
INSERT INTO public.ships VALUES (3, E'x\ny', true, '2017-07-05'::date), (4, 'C:\', NULL, NULL) ON CONFLICT DO NOTHING;
ALTER TABLE ONLY public.ships ADD CONSTRAINT k PRIMARY KEY (id);
CREATE TABLE sales.ships (id serial, n int);
INSERT INTO sales.ships (n) VALUES (7), (8);
CREATE TABLE empty (a int);
"""
    assert rows(dump(sources, content, "ships")) == [
        (1, "a\tb\\N; it's", True, date(2017, 7, 4)),
        (2, "", False, None),
        (3, "x\ny", True, date(2017, 7, 5)),
        (4, "C:\\", None, None),
    ]
    assert rows(sources.load("t.sales.ships")) == [(1, 7), (2, 8)]
    assert columns(sources.load("t.empty")) == {"a": []}


def test_sqlites_line_breaks_and_triggers(sources):
    content = r"""PRAGMA foreign_keys=OFF;
CREATE TABLE IF NOT EXISTS "a" ([x y] TEXT);
INSERT INTO a VALUES(replace('1\n2','\n',char(10)));
INSERT INTO a VALUES(unistr('3\u000a4'));
CREATE TRIGGER t AFTER DELETE ON a BEGIN SELECT 1; INSERT INTO a VALUES('never'); END;
INSERT INTO a VALUES('5');
"""
    assert columns(dump(sources, content, "a")) == {"x y": ["1\n2", "3\n4", "5"]}


@pytest.mark.parametrize(
    ("ending", "part"),
    [
        ("UPDATE a SET n = 2;", "line 3 needs a database"),
        ("DELETE FROM a WHERE n = 1;", "line 3 needs a database"),
        ("ALTER TABLE a ADD COLUMN m int;", "line 3 needs a database"),
        ("INSERT INTO a SELECT 1;", "never run"),
        ("INSERT INTO a VALUES (1),\n(1 + 1);", "line 4 needs a database"),
        ("INSERT INTO a VALUES (1, 2);", "line 3 has 2 values for 1 column"),
        ("INSERT INTO a VALUES (1),", "cut short"),
        ("INSERT INTO a VALUES ('x", "cut short"),
        ("COPY a (n) FROM stdin;\n1\n", "cut short"),
        ("stray INSERT INTO a VALUES (2);", "line 3 is not a statement of a dump"),
        ("SET x = 1\nINSERT INTO a VALUES (2);", "missing semicolon"),
        ("COPY a FROM '/some/file';", "never run"),
    ],
)
def test_what_only_a_database_could_compute_is_an_error(sources, ending, part):
    sources.write("t.sql", f"CREATE TABLE a (n int);\nINSERT INTO a VALUES (1);\n{ending}")
    assert part in sources.error(table="t.a")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("name", "block_size", "plain"), [("odd name", 300, 0), ("t", 300, 0), ("t", 20_000, 20)])
def test_a_database_and_its_dump_give_its_rows(sources, monkeypatch, seed, name, block_size, plain):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_SIZE", block_size)
    pieces = ["'", '"', ";", "\n", "--", "/*", "\\", "é", "),(", "$$", "`"]
    # Rows with nothing to decode are read in runs, between the others.
    pieces += ["NULL", ",", "-1", " ", "''", ";\nINSERT INTO t VALUES(1)", *"ab" * plain]
    expected = [
        (
            rng.randint(-(2**63), 2**63 - 1),
            rng.choice([None, "NULL", *["k" + "".join(rng.choices(pieces, k=4))] * 8]),
            rng.choice([None, rng.random()]),
        )
        for _ in range(300)
    ]
    with closing(sqlite3.connect(sources.path("file.sqlite"))) as database:
        database.execute(f'CREATE TABLE "{name}" (n INTEGER, s TEXT, x REAL)')
        database.executemany(f'INSERT INTO "{name}" VALUES (?, ?, ?)', expected)
        database.commit()
        sources.write("dump.sql", "\n".join(database.iterdump()))
    assert rows(sources.load(f"file.{name}")) == rows(sources.load(f"dump.{name}")) == expected


def test_sqlite_values_of_any_type_and_rows_that_are_only_in_its_log(sources):
    with closing(sqlite3.connect(sources.path("t.sqlite"), isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = wal; CREATE TABLE a (n, zip TEXT, day, data)")
        database.execute("INSERT INTO a VALUES (1, '10001', '2017-07-04', x'00ff')")
        assert rows(sources.load("t.a")) == [(1, "10001", date(2017, 7, 4), "00FF")]
        database.execute("INSERT INTO a VALUES (2.5, NULL, NULL, NULL)")
        assert columns(sources.load("t.a"))["n"] == [1, D("2.5")]


@pytest.mark.parametrize("columns", ["id INT PRIMARY KEY, n INT", "id INT, n INT, UNIQUE KEY `k` (`id`)"])
@pytest.mark.parametrize("verb", ["REPLACE", "INSERT IGNORE", "INSERT OR REPLACE"])
def test_a_row_that_would_replace_another_is_never_counted_twice(project, columns, verb):
    def dump(first, last_id):
        rows = f"{first} INTO t VALUES (1, 10), (2, 20);\n{verb} INTO t VALUES ({last_id}, 5);\n"
        project.write("sources/S/d.sql", f"CREATE TABLE t ({columns});\n{rows}")
        return 'Sum(Table("S.d.t"):n)'

    for first in (verb, "INSERT"):
        assert project.query(dump(first, 3)) == 35
        assert "line 3 needs a database" in project.query_error(dump(first, 2))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_merged_inserts_keep_their_rows_and_their_lines(project, line_end):
    values = ["(1, 'a;\nINSERT INTO t VALUES(9)')", "(2, 'b') RETURNING abs(n)", "(3, 'c')", "(4, 'd')"]
    text = "CREATE TABLE t (n int, s text);\n" + "".join(f"INSERT INTO t VALUES{each};\n" for each in values)
    project.write("sources/S/d.sql", text.replace("\n", line_end))
    assert [row["n"] for row in project.query('Table("S.d.t")')] == [1, 2, 3, 4]
    project.write("sources/S/d.sql", f"{text}INSERT INTO t VALUES(5);\n".replace("\n", line_end))
    assert "line 7 has 1 value for 2 columns" in project.query_error('Table("S.d.t")')


@pytest.mark.parametrize(
    ("setting", "time"),
    [
        ("/*!40103 SET TIME_ZONE='+00:00' */;", "07-01T01"),
        ('SET time_zone = "-1:00";', "07-01T02"),
        ("SET time_zone = 'Europe/London';", "07-01T00"),
        ("/*!40103 SET TIME_ZONE='+00:00' */;\n/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;", "06-30T23"),
        ("-- SET TIME_ZONE='+00:00'", "06-30T23"),
    ],
)
def test_mysqls_timestamps_are_in_the_zone_that_the_dump_sets(project, setting, time):
    project.write("dmgen.toml", 'timezone = "Europe/Berlin"')
    rows = "('2024-06-30 23:00:00', '2024-06-30 23:00:00')"
    content = f"{setting}\nCREATE TABLE `t` (a timestamp, b datetime);\nINSERT INTO `t` VALUES {rows};"
    project.write("sources/S/d.sql", content)
    assert project.query('Table("S.d.t")') == [{"a": f"2024-{time}:00:00+02:00", "b": "2024-06-30T23:00:00+02:00"}]


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/New_York"])
def test_infinite_times_are_later_and_earlier_than_all_others(project, zone):
    project.write("dmgen.toml", f'timezone = "{zone}"')
    rows = "(1, 'infinity'), (2, '-infinity'), (3, '2024-07-01 10:00:00+00')"
    project.write("sources/S/d.sql", f"CREATE TABLE t (n int, at timestamptz);\nINSERT INTO t VALUES {rows};")
    assert [row["n"] for row in project.query('Table("S.d.t") |> Sort(:at)')] == [2, 3, 1]


def test_the_ways_to_write_bits_and_bytes_in_mysql(sources):
    content = rb"""/*!40101 SET NAMES utf8mb4 */;
CREATE TABLE `t` (flag bit(1) DEFAULT b'1', mask bit(8), data varbinary(9), name varchar(9));
INSERT INTO `t` VALUES (_binary '\0','1',_binary '?\0','0x41'),(b'1',b'11',0xFF,0xC3A9),
(0,1,x'',NULL),(DEFAULT,0x10,'0x41','');
""".replace(b"?", b"\xff")
    assert columns(dump(sources, content, "t")) == {
        "flag": [False, True, False, True],
        "mask": [ord("1"), 3, 1, 16],
        "data": [b"\xff\0", b"\xff", b"", b"0x41"],
        "name": ["0x41", "é", None, ""],
    }


def test_a_binary_column_that_holds_text(sources):
    content = "CREATE TABLE `t` (title varbinary(9));\nINSERT INTO `t` VALUES ('Köln'), (0xC3A9);"
    sources.declare('types = { title = "text" }', '"t.t"')
    assert columns(dump(sources, content, "t")) == {"title": ["Köln", "é"]}


def test_text_that_is_not_in_the_stated_encoding_fails_only_its_table(sources):
    content = "SET NAMES utf8;\nINSERT INTO a VALUES ('é');\nINSERT INTO b VALUES (1);".encode("cp1252")
    assert rows(dump(sources, content, "b")) == [(1,)]
    assert "line 2 is not utf8 text" in sources.error(table="t.a")
    sources.declare('encoding = "cp1252"')
    assert rows(sources.load("t.a")) == [("é",)]


def test_sqlites_generated_columns_and_blobs(sources):
    content = """PRAGMA foreign_keys=OFF;
CREATE TABLE a (n INT, twice INT AS (n * 2), data BLOB, other);
INSERT INTO a VALUES(1,X'00ff',X'00ff');
"""
    assert rows(dump(sources, content, "a")) == [(1, None, b"\0\xff", "00FF")]


@pytest.mark.parametrize("switch", ["USE `{}`;", "\\connect {}", "SET search_path = {}, pg_catalog;"])
def test_tables_of_one_name_in_two_databases_stay_apart(sources, switch):
    table = "\nDROP TABLE IF EXISTS users;\nCREATE TABLE users (n int);\nINSERT INTO users VALUES ({});\n"
    content = switch.format("shop") + table.format(1) + switch.format("blog") + table.format(2)
    assert rows(dump(sources, f"{content}INSERT INTO posts VALUES (3);", "posts")) == [(3,)]
    assert (rows(sources.load("t.shop.users")), rows(sources.load("t.blog.users"))) == ([(1,)], [(2,)])


def test_the_case_of_a_name_matters_only_between_two_tables(sources):
    content = 'CREATE TABLE "Ships" (N int);\nINSERT INTO ships (n) VALUES (1);\ninsert into SHIPS values (2);'
    assert columns(sources.read(content, 'path = "t.sql"\ntable = "sHips"', "sql")) == {"N": [1, 2]}


def test_partitions_that_are_declared_attached_and_detached_by_hand(sources):
    content = """CREATE TABLE whole (n int) PARTITION BY LIST (n);
CREATE TABLE a PARTITION OF whole FOR VALUES IN (1);
CREATE TABLE b PARTITION OF whole FOR VALUES IN (2);
CREATE TABLE c (n int);
INSERT INTO a VALUES (1); INSERT INTO b VALUES (2); INSERT INTO c VALUES (3);
ALTER TABLE whole DETACH PARTITION b;
ALTER TABLE whole ATTACH PARTITION c DEFAULT;
"""
    assert columns(dump(sources, content, "whole")) == {"n": [1, 3]}
    assert rows(dump(sources, f"{content}DELETE FROM c;", "a")) == [(1,)]
    assert "line 8 needs a database" in sources.error(table="t.whole")
    sources.write("t.sql", f"{content}ALTER TABLE whole ATTACH PARTITION foreign_table FOR VALUES IN (4);")
    assert "line 8 needs a database" in sources.error(table="t.whole")


@pytest.mark.parametrize("start", ["RULE r AS ON DELETE TO a DO (", "TRIGGER t AFTER DELETE ON a BEGIN"])
def test_a_routine_that_never_ends_is_an_error(sources, start):
    sources.write("t.sql", f"CREATE TABLE a (n int);\nCREATE {start} SELECT 1;\nINSERT INTO a VALUES (1);")
    assert "cut short" in sources.error(table="t.a")


def test_raw_bytes_in_a_dump_that_states_no_encoding(sources):
    content = "CREATE TABLE `t` (`data` blob, `name` text);\nINSERT INTO `t` VALUES ('?','Łódź');".encode()
    assert rows(dump(sources, content.replace(b"?", b"\xff\xd8\x81"), "t")) == [(b"\xff\xd8\x81", "Łódź")]


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_comments_end_with_any_line_end(sources, line_end):
    content = "INSERT INTO a VALUES (1);\n-- more\nINSERT INTO a VALUES (2);\n"
    assert rows(dump(sources, content.replace("\n", line_end), "a")) == [(1,), (2,)]
