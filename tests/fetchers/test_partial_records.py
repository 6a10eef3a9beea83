"""A reply that stands in for a record is an error, and erases nothing."""

import pytest
from support.fetching import Reply

ECHO = {"title": "Echo", "mass": 3, "maker": "Acme", "at": 1}
WREN = {"title": "Wren", "mass": 5, "maker": "Bolt", "at": 2}
UNAVAILABLE = {"title": "Echo", "error": "unavailable"}
START = '[fetchers.ships]\ncategory = "ship"\nkey = "title"\n'


@pytest.fixture(params=['transform = { title = ":title", mass = ":mass * 2", maker = ":maker" }', ""])
def transform(request):
    return request.param


@pytest.fixture
def replies(wiki, api, transform):
    """Fetch Echo and Wren, and return the server's replies by path, for the test to change."""
    answers = {"/": [ECHO, WREN], "/Echo": ECHO, "/Wren": WREN}
    server = api(lambda asked: answers.get(asked.path, Reply(status=404)))
    wiki.declare(f'url = "{server.url}/"\nentity_url = "{server.url}/{{key}}"\nprune = true\n{transform}', START)
    wiki.fetch()
    return answers


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (UNAVAILABLE, "the error `unavailable` in place of a record"),
        ({**UNAVAILABLE, "status": 503, "mass": None}, "the error `unavailable`"),
        ({"error": {"message": "down"}}, "down"),
        ({"title": "Echo", "message": "try later"}, "try later"),
        ({"title": "Echo", "retry": 30}, "lacks `mass`, `maker`"),
        ({"title": "Echo", "mass": 4, "at": 1}, "lacks `maker`, which it had before"),
    ],
)
def test_one_entity(wiki, replies, reply, cause):
    replies["/Echo"] = reply
    assert cause in wiki.fault("--entity", "Echo")


def test_a_new_key_and_an_alias(wiki, replies):
    replies |= {"/Yak": {"title": "Yak", "error": "unavailable"}, "/Ghost": {"title": "Echo", "mass": 4}}
    assert "unavailable" in wiki.fault("--entity", "Yak")
    assert "lacks `maker`" in wiki.fault("--entity", "Ghost")
    replies["/Ghost"] = ECHO
    assert "the source answered `Ghost` with `Echo`" in wiki.fetch("--entity", "Ghost")


def test_a_null_clears_a_value_and_the_field_may_then_be_absent(wiki, replies):
    for reply in ({**ECHO, "maker": None}, {"title": "Echo", "mass": 4, "at": 1, "error": None}):
        replies["/Echo"] = reply
        assert "1 changed" in wiki.fetch("--entity", "Echo")
    assert [row["maker"] for row in wiki.table("ship")] == [None, "Bolt"]


@pytest.mark.parametrize(
    "stand_in", [UNAVAILABLE, {"errors": ["unavailable"]}, {"title": "Echo", "message": "unavailable"}]
)
@pytest.mark.parametrize("options", [[], ["--full"]])
def test_among_the_records_of_a_list(wiki, replies, stand_in, options):
    replies["/"] = [WREN, stand_in]
    assert "unavailable" in wiki.fault(*options)


def test_an_error_field_beside_real_values_is_data(wiki, replies):
    replies["/"] = [{**ECHO, "mass": 4, "error": "leak"}, WREN]
    assert "2 records; 1 changed" in wiki.fetch()


def test_a_list_may_leave_out_empty_fields(wiki, replies):
    replies["/"] = [{"title": "Echo"}, {**WREN, "message": "hello"}]
    wiki.fetch()
    replies["/"] = [{"title": "Echo", "message": "hello"}, WREN]
    wiki.fetch()
    assert [row["maker"] for row in wiki.table("ship")] == [None, "Bolt"]


def test_after_a_cursor(wiki, api, transform):
    rows = [ECHO]
    wiki.declare(f'url = "{api(lambda _: rows).url}/?since={{cursor}}"\ncursor = "at"\n{transform}', START)
    wiki.fetch()
    rows[:] = [UNAVAILABLE]
    assert "unavailable" in wiki.fault()


@pytest.mark.parametrize("as_csv", [False, True])
def test_a_fetcher_that_asks_for_each_entity(wiki, api, transform, as_csv):
    records = {"/Echo": ECHO, "/Wren": WREN}

    def answer(asked):
        record = records[asked.path]
        text = "".join(",".join(map(str, row)) + "\n" for row in (record, record.values()))
        return Reply(text.encode(), headers={"Content-Type": "text/csv"}) if as_csv else record

    wiki.declare(f'entity_url = "{api(answer).url}/{{key}}"\n{transform}', START)
    for key in ("Echo", "Wren"):
        wiki.fetch("--entity", key)
    records["/Wren"] = {"title": "Wren", "mass": 5, "at": 2}
    assert "`Wren` from `entity_url` lacks `maker`" in wiki.fault()
    assert "2 records; 1 changed" in wiki.fetch("--full")
