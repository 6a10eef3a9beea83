"""Fetching only what is new, without missing rows that come late."""

import sqlite3
from contextlib import closing

import pytest

NOON = "2020-03-10T12:00:00Z"


@pytest.mark.parametrize(
    ("first", "late", "overlap", "since"),
    [
        (NOON, "2020-03-10T09:00:00Z", "", "2020-03-09T12:00:00Z"),
        (NOON, NOON, "overlap = 0", NOON),
        ("2020-03-10T12:00:00", "2020-03-10T11:55:00", 'overlap = "10min"', "2020-03-10T11:50:00"),
        ("2020-03-10", "2020-03-09", "", "2020-03-09"),
        (5000, 4999, "", 4000),
        (5000, 4999, "overlap = 10", 4990),
        (1_583_841_600_000, 1_583_841_000_000, 'overlap = "1h"', 1_583_838_000_000),
    ],
)
def test_a_url_is_requested_from_before_the_cursor(wiki, api, first, late, overlap, since):
    rows = [{"name": "a", "at": first}]
    server = api(
        lambda asked: [row for row in rows if row["at"] >= type(first)(asked.query.get("since", type(first)()))]
    )
    wiki.declare(f'url = "{server.url}/?since={{cursor}}&n=1"\ncursor = "at"\n{overlap}')
    wiki.fetch()
    rows.append({"name": "b", "at": late})
    wiki.fetch()
    before = wiki.store()
    wiki.fetch()
    wiki.fetch("--full")
    assert [each.query.get("since") for each in server.asked] == [None, str(since), str(since), None]
    assert (wiki.keys(), wiki.store()) == (["a", "b"], before)


def test_neither_the_future_nor_one_entity_nor_a_failure_moves_the_cursor(wiki, api):
    rows = [{"name": "a", "at": NOON}, {"name": "b", "at": "2999-01-01T00:00:00Z"}]
    server = api(lambda asked: rows if asked.path == "/" else {"name": "c", "at": "2021-01-01T00:00:00Z"})
    settings = (
        f'url = "{server.url}/?since={{cursor}}"\nentity_url = "{server.url}/{{key}}"\ncursor = "at"\noverlap = 0\n'
    )
    wiki.declare(settings)
    wiki.fetch()
    wiki.fetch("--entity", "c")
    rows[:] = [{"name": None, "at": "2022-01-01T00:00:00Z"}]
    assert "empty in every record" in wiki.error()
    rows.clear()
    wiki.fetch()
    assert server.asked[-1].query == {"since": NOON}
    wiki.declare(settings + 'transform = { name = "Upper(:name)" }')
    wiki.fetch()
    assert server.asked[-1].query == {}


def test_a_few_records_take_the_shape_of_the_whole(wiki, api):
    rows = [{"name": "a", "at": 1, "code": "x", "yard": {"port": "Sol", "size": 2}}]
    server = api(lambda _: rows)
    transform = 'transform = { name = ":name", code = "Upper(:code)", port = ":yard:port" }'
    wiki.declare(f'url = "{server.url}/?since={{cursor}}"\ncursor = "at"\n{transform}')
    wiki.fetch()
    for row in ({"name": "b", "at": 2, "code": "2017-07"}, {"name": "c", "at": 3, "yard": {"size": 1}}):
        rows[:] = [row]
        wiki.fetch()
    assert [(row["code"], row["port"]) for row in wiki.table("ship")] == [("X", "Sol"), ("2017-07", None), (None, None)]


@pytest.mark.parametrize("asked", ['table = "ships"', 'sql = "select * from ships order by at desc -- all"'])
def test_a_database_gives_only_its_recent_rows_and_the_newest_version_counts(wiki, asked):
    def insert(*rows):
        with closing(sqlite3.connect(wiki.project.root / "sources/Wiki/_db.sqlite")) as database, database:
            database.execute("create table if not exists ships (name, mass, at)")
            database.executemany("insert into ships values (?, ?, ?)", rows)

    wiki.declare(f'database = "sqlite:///_db.sqlite"\n{asked}\ncursor = "at"')
    insert(("old", 1, "2019-01-01 00:00:00"), ("a", 2, "2020-03-10 12:00:00"), ("a", 1, "2020-03-01 12:00:00"))
    wiki.fetch()
    insert(("late", 3, "2020-03-09T23:00:00"), ("undated", 4, None))
    assert "3 records; 2 new" in wiki.fetch()
    assert {row["key"]: row["mass"] for row in wiki.table("ship")} == {"a": 2, "late": 3, "old": 1, "undated": 4}
