"""Paging, validators, waits and credentials, against real servers."""

import base64
import gzip
import json
from email.utils import formatdate
from itertools import pairwise

import pytest
from support.fetching import MockResponse, named

from dmgen.fetchers.fetch import http_reader, retrying_client

EXAMPLE = """
[fetchers.ships]
url = "https://example.org/api/ships"
records = "results"
next = "next"
entity_url = "https://example.org/api/ships/{key}"
schedule = "0 * * * *"
category = "ship"
key = "name"

[fetchers.ships.transform]
name = ":title"
mass = "ToNumber(:mass_tons)"
maker = ":builder"
about = ":body"

[fetchers.ships.process]
text = ["about"]
keywords = { engine = ["engine", "drive"], armor = ["armor"] }

[fetchers.ships.links]
maker = { category = "company", as = "builds" }
"""
LINES = b"".join(b'{"name":"%c"}\n' % letter for letter in b"abcde")
NOT_FOUND = MockResponse(status=404)
ALL = named("a", "b", "c", "d", "e")


def ship(title, mass="30", builder="Acme", body="It has a powerful engine."):
    return {"title": title, "mass_tons": mass, "builder": builder, "body": body}


@pytest.mark.slow
def test_the_example_of_the_manual(wiki, api):
    responses = {
        "/api/ships": {"results": [ship("Wren")], "next": "/api/ships/more"},
        "/api/ships/more": {"next": None, "results": [ship("Yak", "1,200.5", body="Its armor is thin. A tall mast.")]},
        "/api/ships/K%C3%B6ln%20%2F%3F%24%7BHOME%7D": {"title": "Köln /?${HOME}", "builder": "Bolt"},
    }
    server = api(lambda request: responses.get(request.path, NOT_FOUND))
    wiki.declare(EXAMPLE.replace("https://example.org", server.url), start="")
    assert wiki.fetch() == "Wiki.ships: 2 records; 2 new\n"
    assert wiki.table("ship") == [
        {"key": "Wren", "name": "Wren", "mass": 30, "maker": "Acme", "engine": "powerful", "armor": None},
        {"key": "Yak", "name": "Yak", "mass": 1200.5, "maker": "Acme", "engine": None, "armor": "thin"},
    ]
    assert wiki.table("company") == [{"key": "Acme", "builds": "Wren, Yak"}]
    assert list(wiki.table("tags")[0]) == ["category", "entity", "group", "tag", "content", "score", "source"]
    assert wiki.tags(entity="Acme", source="Wiki.ships") == [("builds", "Wren"), ("builds", "Yak")]
    assert wiki.tags(group="tentative") == [("tall mast", "tall"), ("mast", "tall")]

    wiki.fetch("Wiki.ships", "--entity", "Köln /?${HOME}")
    assert wiki.keys() == ["Köln /?${HOME}", "Wren", "Yak"]
    assert wiki.keys("company") == ["Acme", "Bolt"]
    for key in ("Nope", ".."):
        assert f"Wiki.ships has no ship `{key}`" in wiki.error("--entity", key)


def by_page(request):
    start = 2 * (int(request.query["p"]) - 1)
    return {"items": ALL[start : start + 2]}


def by_link(request):
    at = int(request.query.get("at", 0))
    link = f'</first,x>; rel="first", <?at={at + 2}>; title="a, b"; rel="next last"' if at < 4 else None
    return MockResponse(ALL[at : at + 2], headers={"Link": link})


def by_token(request):
    at = int(request.query.get("after", "t&0")[2:])
    return {"data": {"rows": ALL[at : at + 2]}, "meta": {"token": at < 4 and f"t&{at + 2}"}}


def with_empty_pages(request):
    at = int(request.query.get("at", 0))
    return {"results": ALL[at // 2 :][: at % 2], "@odata.nextLink": f"?at={at + 1}" if at < 10 else ""}


def as_csv(request):
    names = [each["name"] for each in ALL[int(request.query["skip"]) :][:3]]
    return MockResponse("\n".join(["name", *names, ""]).encode(), headers={"Content-Type": "text/csv"})


PAGING = {
    "numbers": ('?p={page}"', by_page, 4),
    # These two ends could be failures, so the page after them is asked for too.
    "a 404 after the last": ('?p={page}"', lambda a: by_page(a) if int(a.query["p"]) < 4 else NOT_FOUND, 5),
    "the last page again": ('?p={page}"', lambda a: by_page(a._replace(query={"p": min(int(a.query["p"]), 3)})), 5),
    "from zero": ('?p={page}"\nfirst_page = 0', lambda a: ALL[3 * int(a.query["p"]) :][:3], 3),
    "offsets": ('?skip={offset}"', lambda a: ALL[int(a.query["skip"]) :][:2], 4),
    "offsets in CSV": ('?skip={offset}"', as_csv, 3),
    "Link headers": ('"', by_link, 3),
    "tokens": ('?after={next}&n=2"\nnext = "meta.token"\nrecords = "data.rows"', by_token, 3),
    "empty pages": ('"\nnext = "@odata.nextLink"', with_empty_pages, 11),
    "one gzipped dump": ('.jsonl.gz"', lambda _: MockResponse(gzip.compress(LINES)), 1),
}  # fmt: skip


@pytest.mark.parametrize("way", PAGING)
def test_paging(wiki, api, way):
    settings, respond, requests = PAGING[way]
    server = api(respond)
    wiki.declare(f'url = "{server.url}/ships{settings}')
    wiki.fetch()
    assert (wiki.keys(), len(server.asked)) == (list("abcde"), requests)


def test_pages_keep_every_digit_and_share_their_types(wiki, api):
    pages = {
        "/": b'{"r": [{"name": "a", "n": 9007199254740993}], "next": "2"}',
        "/2": b'{"r": [{"name": "b", "n": 0.10}]}',
    }
    wiki.declare(f'url = "{api(lambda request: MockResponse(pages[request.path])).url}/"\nnext = "next"')
    wiki.fetch()
    assert wiki.tags("content", tag="n") == [("9007199254740993",), ("0.1",)]


LOOPS = {
    "leads back": lambda a: {"r": named(a.path), "next": "/2" if a.path == "/" else "/"},
    "repeats an earlier one": lambda a: {"r": named("a"), "next": f"{a.path}x"},
    "pages in a row are empty": lambda a: {"r": [], "next": f"{a.path}x"},
    "over 150 pages": lambda a: {"r": named(a.path), "next": f"{a.path}x"},
    "not an HTTP URL": lambda a: {"r": named("a"), "next": "data:application/json,[]"},
}


@pytest.mark.parametrize("cause", LOOPS)
def test_paging_that_would_never_end_is_stopped(wiki, api, cause):
    wiki.declare(f'url = "{api(LOOPS[cause]).url}/"\nnext = "next"\nmax_pages = 150')
    assert cause in wiki.error()


def test_each_page_is_revalidated(wiki, api):
    pages = {"/": {"r": named("a"), "next": "/2"}, "/2": {"r": named("b")}}
    statuses = []

    def respond(request):
        tag = f'"{hash(str(pages[request.path]))}"'
        statuses.append(304 if request.headers["If-None-Match"] == tag else 200)
        return MockResponse(pages[request.path] if statuses[-1] == 200 else b"", statuses[-1], {"ETag": tag})

    wiki.declare(f'url = "{api(respond).url}/"\nnext = "next"')
    wiki.fetch()
    before = wiki.store()
    assert "nothing changed" in wiki.fetch()
    assert wiki.store() == before
    pages["/2"] = {"r": named("b", "c")}
    wiki.fetch()
    assert (statuses, wiki.keys()) == ([200, 200, 304, 304, 304, 200], ["a", "b", "c"])
    (wiki.project.root / "data/entities.sqlite").unlink()
    wiki.fetch()
    assert wiki.keys() == ["a", "b", "c"]


@pytest.fixture
def waits(monkeypatch):
    """The clock stands still but for sleeping, which takes no real time."""

    class Clock:
        now, slept = 0.0, []
        monotonic = time = classmethod(lambda clock: clock.now + 10**9)

        @classmethod
        def sleep(cls, seconds):
            cls.now += seconds
            cls.slept.append(round(seconds, 3))

    monkeypatch.setattr(retrying_client, "time", Clock)
    monkeypatch.setattr(retrying_client, "FIRST_WAIT", 0.5)
    return Clock.slept


def test_it_waits_as_long_as_the_server_asks(wiki, api, waits):
    def dated(handler):
        handler.date_time_string = lambda: formatdate(1_500_000_000, usegmt=True)
        handler.send(b"", 503, {"Retry-After": formatdate(1_500_000_020, usegmt=True)})

    responses = [
        MockResponse(status=429, headers={"Retry-After": 7}),
        dated,
        MockResponse(status=500),
        MockResponse({"r": named("a"), "next": "/2"}, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 30}),
        MockResponse(status=429, headers={"Retry-After": "soon"}),
        {"r": named("b")},
    ]
    wiki.declare(f'url = "{api(lambda _: responses.pop(0)).url}/"\nnext = "next"')
    assert "429 Too Many Requests; trying again in 7.0 s" in wiki.fetch()
    assert (waits, wiki.keys()) == ([7, 20, 2, 30, 0.5], ["a", "b"])


def test_it_backs_off_and_then_gives_up(wiki, api, waits):
    server = api(lambda _: MockResponse(status=503))
    wiki.declare(f'url = "{server.url}/"')
    assert "503 Service Unavailable (5 tries)" in wiki.error()
    assert waits == [0.5, 1, 2, 4]
    server.answer = lambda _: MockResponse(status=429, headers={"Retry-After": 86400})
    assert "would pass the time limit" in wiki.error()
    server.answer = lambda _: MockResponse(status=401)
    assert "401 Unauthorized." in wiki.error()
    assert len(server.asked) == 7


def test_requests_keep_to_the_rate(wiki, api, waits):
    wiki.declare(f'url = "{api(by_page).url}/?p={{page}}"\nrate = "30/min"')
    wiki.fetch()
    assert waits == [2, 2, 2]


@pytest.mark.slow
def test_a_real_retry_after(wiki, api):
    responses = [MockResponse(status=429, headers={"Retry-After": 1}), ALL]
    server = api(lambda _: responses.pop(0))
    wiki.declare(f'url = "{server.url}/"')
    wiki.fetch()
    assert [later.time - earlier.time >= 1 for earlier, later in pairwise(server.asked)] == [True]


@pytest.mark.parametrize("way", ["next", "Link", "redirect"])
def test_credentials_reach_no_other_server(wiki, api, monkeypatch, way):
    monkeypatch.setenv("KEY", "hunter2-secret")
    other = api(lambda request: {"r": named(request.path), "next": "/again" if request.path != "/again" else None})
    away = {
        "next": {"r": named("b"), "next": f"{other.url}/far"},
        "Link": MockResponse({"r": named("b")}, headers={"Link": f"<{other.url}/far>; rel=next"}),
        "redirect": MockResponse(status=302, headers={"Location": f"{other.url}/far"}),
    }
    own = api(lambda request: {"r": named("a"), "next": f"{own.url}/2"} if request.path == "/" else away[way])
    url = own.url.replace("//", "//ann:${KEY}@")
    wiki.declare(f'url = "{url}/?key=${{KEY}}"\nnext = "next"\nheaders = {{ X-Key = "${{KEY}}" }}')
    wiki.fetch()
    login = "Basic " + base64.b64encode(b"ann:hunter2-secret").decode()
    assert [(each.headers["X-Key"], each.headers["Authorization"]) for each in own.asked] == [
        ("hunter2-secret", login)
    ] * 2
    assert [each.path for each in other.asked] == ["/far", "/again"]
    assert not any(word in f"{each.headers}{each.query}" for each in other.asked for word in ("hunter2", "Basic"))
    assert not any(b"hunter2" in content for content in wiki.project.files(wiki.project.root).values())


def test_a_secret_is_not_echoed_to_another_server_or_into_a_message(wiki, api, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2-secret")
    other = api(lambda _: ALL)
    own = api(lambda request: {"r": named("a"), "next": f"{other.url}/?key={request.query['key']}"})
    wiki.declare(f'url = "{own.url}/?key=${{KEY}}"\nnext = "next"')
    message = wiki.error()
    assert "would take a secret to another server" in message
    assert ("hunter2" in message, other.asked) == (False, [])


def test_a_fetcher_with_only_an_entity_url_fills_in_the_known_entities(wiki, api):
    ports = {"/Acme": {"name": "Acme", "port": "Sol"}}
    server = api(lambda request: ports.get(request.path, NOT_FOUND))
    wiki.file("_s.json", [{"name": "a", "maker": "Acme"}, {"name": "b", "maker": "Bolt"}])
    makers = f'[fetchers.makers]\nentity_url = "{server.url}/{{key}}"\ncategory = "company"\nkey = "name"'
    wiki.declare(f'path = "_s.json"\nlinks = {{ maker = "company" }}\n{makers}')
    assert "the server does not know 1 key" in wiki.fetch()
    assert wiki.table("company") == [
        {"key": "Acme", "name": "Acme", "port": "Sol", "ship": "a"},
        {"key": "Bolt", "name": None, "port": None, "ship": "b"},
    ]


def test_a_long_fetch_shows_progress(wiki, api, monkeypatch):
    monkeypatch.setattr(http_reader, "_PROGRESS_INTERVAL_SECONDS", 0)
    wiki.declare(f'url = "{api(by_page).url}/?p={{page}}"')
    assert "fetching Wiki.ships: 2 pages, 4 records\n" in wiki.fetch()


@pytest.mark.slow
@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"separators": (",", ":")}])
@pytest.mark.parametrize("size", [9000, 700])
def test_many_records_among_lists_of_the_same_shape(wiki, api, style, size):
    rows = [{"name": n, "parts": [{"name": n + 1}] * (n % 3 * (n > 8000)), "note": ', {"name"]}'} for n in range(9000)]

    def respond(request):
        at, decoys = int(request.query.get("at", 0)), [{**rows[0], "name": -1}] * 3
        document = {"before": decoys, "data": {"r": rows[at : at + size], "after": decoys}}
        link = f"<?at={at + size}>; rel=next" if at + size < len(rows) else None
        return MockResponse(json.dumps(document, **style).encode(), headers={"Link": link})

    wiki.declare(f'url = "{api(respond).url}/"\nrecords = "data.r"')
    wiki.fetch()
    assert wiki.table("ship") == [{"key": str(row["name"]), **row} for row in rows]
