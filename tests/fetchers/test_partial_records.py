"""A response that holds an error or a partial record fails the fetch, and erases nothing."""

import pytest
from support.fetching import MockResponse

ECHO = {"title": "Echo", "mass": 3, "maker": "Acme", "at": 1}
WREN = {"title": "Wren", "mass": 5, "maker": "Bolt", "at": 2}
UNAVAILABLE = {"title": "Echo", "error": "unavailable"}
START = '[fetchers.ships]\ncategory = "ship"\nkey = "title"\n'


@pytest.fixture(params=['transform = { title = ":title", mass = ":mass * 2", maker = ":maker" }', ""])
def transform(request):
    return request.param


@pytest.fixture
def responses(wiki, api, transform):
    """Fetch Echo and Wren, and return the server's responses by path, for the test to change."""
    by_path = {"/": [ECHO, WREN], "/Echo": ECHO, "/Wren": WREN}
    server = api(lambda request: by_path.get(request.path, MockResponse(status=404)))
    wiki.declare(f'url = "{server.url}/"\nentity_url = "{server.url}/{{key}}"\nprune = true\n{transform}', START)
    wiki.fetch()
    return by_path


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (UNAVAILABLE, "the error `unavailable` in place of a record"),
        ({**UNAVAILABLE, "status": 503, "mass": None}, "the error `unavailable`"),
        ({"error": {"message": "down"}}, "down"),
        ({"title": "Echo", "message": "try later"}, "try later"),
        ({"title": "Echo", "retry": 30}, "lacks `mass`, `maker`"),
        ({"title": "Echo", "mass": 4, "at": 1}, "lacks `maker`, which it had before"),
    ],
)
def test_one_entity(wiki, responses, response, cause):
    responses["/Echo"] = response
    assert cause in wiki.error("--entity", "Echo")


def test_a_new_key_and_an_alias(wiki, responses):
    responses |= {"/Yak": {"title": "Yak", "error": "unavailable"}, "/Ghost": {"title": "Echo", "mass": 4}}
    assert "unavailable" in wiki.error("--entity", "Yak")
    assert "lacks `maker`" in wiki.error("--entity", "Ghost")
    responses["/Ghost"] = ECHO
    assert "the source returned `Echo` for the key `Ghost`" in wiki.fetch("--entity", "Ghost")


def test_a_null_clears_a_value_and_the_field_may_then_be_absent(wiki, responses):
    for response in ({**ECHO, "maker": None}, {"title": "Echo", "mass": 4, "at": 1, "error": None}):
        responses["/Echo"] = response
        assert "1 changed" in wiki.fetch("--entity", "Echo")
    assert [row["maker"] for row in wiki.table("ship")] == [None, "Bolt"]


@pytest.mark.parametrize(
    "stand_in", [UNAVAILABLE, {"errors": ["unavailable"]}, {"title": "Echo", "message": "unavailable"}]
)
@pytest.mark.parametrize("options", [[], ["--full"]])
def test_among_the_records_of_a_list(wiki, responses, stand_in, options):
    responses["/"] = [WREN, stand_in]
    assert "unavailable" in wiki.error(*options)


def test_an_error_field_beside_real_values_is_data(wiki, responses):
    responses["/"] = [{**ECHO, "mass": 4, "error": "leak"}, WREN]
    assert "2 records; 1 changed" in wiki.fetch()


def test_a_list_may_leave_out_empty_fields(wiki, responses):
    responses["/"] = [{"title": "Echo"}, {**WREN, "message": "hello"}]
    wiki.fetch()
    responses["/"] = [{"title": "Echo", "message": "hello"}, WREN]
    wiki.fetch()
    assert [row["maker"] for row in wiki.table("ship")] == [None, "Bolt"]


def test_after_a_cursor(wiki, api, transform):
    rows = [ECHO]
    wiki.declare(f'url = "{api(lambda _: rows).url}/?since={{cursor}}"\ncursor = "at"\n{transform}', START)
    wiki.fetch()
    rows[:] = [UNAVAILABLE]
    assert "unavailable" in wiki.error()


@pytest.mark.parametrize("as_csv", [False, True])
def test_a_fetcher_that_requests_each_entity(wiki, api, transform, as_csv):
    records = {"/Echo": ECHO, "/Wren": WREN}

    def respond(request):
        record = records[request.path]
        text = "".join(",".join(map(str, row)) + "\n" for row in (record, record.values()))
        return MockResponse(text.encode(), headers={"Content-Type": "text/csv"}) if as_csv else record

    wiki.declare(f'entity_url = "{api(respond).url}/{{key}}"\n{transform}', START)
    for key in ("Echo", "Wren"):
        wiki.fetch("--entity", key)
    records["/Wren"] = {"title": "Wren", "mass": 5, "at": 2}
    assert "`Wren` from `entity_url` lacks `maker`" in wiki.error()
    assert "2 records; 1 changed" in wiki.fetch("--full")
