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
