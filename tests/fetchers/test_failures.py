"""A fetch that fails or is killed exits with 1, and leaves the store as it was."""

import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support.fetching import MockResponse, named

WHOLE = b'{"r": [{"name": "c"}, {"name": "d"}]}'
OK = b"HTTP/1.1 200 OK\r\n"
LATE = ('max_time = "1s"', "longer than the limit of 1 s")


def silent(handler):
    handler.server.done.wait(60)


def stalled(handler):
    handler.send(WHOLE[:10], headers={"Content-Length": len(WHOLE)})
    silent(handler)


def dripping(start, drop=b" "):
    def respond(handler):
        handler.wfile.write(start)
        while not handler.server.done.wait(0.05):
            handler.wfile.write(drop)

    return respond


def endless(handler):
    handler.send(b" ", headers={"Content-Length": None})
    while not handler.server.done.is_set():
        handler.wfile.write(b" " * 50_000)


FAILURES = {
    "silence": (silent, 'timeout = "1s"\nretries = 0', "no response in 1 s"),
    "a stall": (stalled, 'timeout = "1s"\nretries = 0', "no response in 1 s"),
    "a drip": (dripping(OK + b"\r\n"), *LATE),
    "a drip of headers": (dripping(OK + b"X-Slow: "), *LATE),
    "a drip of a chunk's size": (dripping(OK + b"Transfer-Encoding: chunked\r\n\r\n", b"0"), *LATE),
    "a drip of 100s": (dripping(b"", b"HTTP/1.1 100 Continue\r\n\r\n"), *LATE),
    "no end": (endless, 'max_size = "1MB"', "over the limit of 1,000,000 bytes"),
    "a body that is cut off": (
        MockResponse(WHOLE[:20], headers={"Content-Length": len(WHOLE)}),
        "",
        "cut short (5 tries)",
    ),
    "a cut with no length": (MockResponse(WHOLE[:20], headers={"Content-Length": None}), "", "(page 2) is cut short"),
    "a missing last chunk": (MockResponse(b"2\r\n{}\r\n", headers={"Transfer-Encoding": "chunked"}), "", "cut short"),
    "a closed connection": (lambda _: None, "", "(5 tries)"),
    "an empty body": (MockResponse(b""), "", "page 2 was announced, but the response is empty"),
    "a page of HTML": (MockResponse(b"<html>Sign in</html>"), "", "it starts `<html>Sign in"),
    "an error in JSON": ({"error": "no"}, "", "page 2 reports the error `no`"),
    "a 404": (MockResponse(status=404), "", "404 Not Found"),
    "endless 429s": (MockResponse(status=429), "retries = 2", "429 Too Many Requests (3 tries)"),
}


@pytest.fixture
def fetched(wiki, api):
    """`fetched(second)` fetches once. The server then changes its first page, and responds to the second with this."""

    def start(second, settings=""):
        server = api(lambda _: {"r": [{"name": "a", "n": 1}]})
        wiki.declare(f'url = "{server.url}/"\nnext = "next"\nrecords = "r"')
        wiki.fetch()
        wiki.declare(f'url = "{server.url}/"\nnext = "next"\nrecords = "r"\n{settings}')
        server.answer = lambda request: {"r": [{"name": "a", "n": 2}], "next": "/2"} if request.path == "/" else second
        return server

    return start


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAILURES)
def test_an_error_on_the_second_page_stores_nothing_of_the_first(wiki, fetched, kind):
    second, settings, message = FAILURES[kind]
    fetched(second, settings)
    assert message in wiki.error()
    assert wiki.table("ship") == [{"key": "a", "name": "a", "n": 1}]


def test_a_body_that_is_cut_off_once_is_requested_again(wiki, fetched):
    responses = [(WHOLE[:20], 200, {"Content-Length": len(WHOLE)}), (WHOLE,)]
    fetched(lambda handler: handler.send(*responses.pop(0)))
    wiki.fetch()
    assert wiki.keys() == ["a", "c", "d"]


def test_the_body_of_a_redirect_is_not_waited_for(wiki, fetched):
    moved = dripping(b"HTTP/1.1 302 Found\r\nLocation: /3\r\n\r\n")
    fetched(None, 'max_time = "30s"').answer = lambda request: MockResponse(WHOLE) if request.path == "/3" else moved
    wiki.fetch()
    assert wiki.keys() == ["a", "c", "d"]


@pytest.mark.parametrize("body", [{"r": []}, {"r": None}, MockResponse(status=204)])
def test_an_empty_response_changes_nothing(wiki, fetched, body):
    fetched(None, "prune = true").answer = lambda _: body
    before = wiki.store()
    assert "0 records; nothing changed" in wiki.fetch()
    assert wiki.store() == before


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGKILL, -9)])
def test_a_kill_between_pages(wiki, fetched, number, status):
    reached = threading.Event()
    server = fetched(lambda handler: (reached.set(), silent(handler)))
    before = wiki.store()
    with subprocess.Popen(wiki.project.command("fetch"), stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(120)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, wiki.store()) == (status, before)
    server.answer = lambda _: {"r": named("z")}
    wiki.fetch()
    assert wiki.keys() == ["a", "z"]


KILLED_WHILE_WRITING = """
import os, sys
from dmgen.cli.main import main
from dmgen.state.entities import EntityStore

def write(store, kind, name, table, original=EntityStore.write):
    original(store, kind, name, table)
    if name == "tags":
        os.kill(os.getpid(), {number})

EntityStore.write = write
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 1), (signal.SIGKILL, -9)])
def test_a_kill_within_the_transaction(wiki, number, status):
    wiki.declare('path = "_s.json"')
    wiki.file("_s.json", named("a"))
    wiki.fetch()
    before = wiki.store()
    # Enough that SQLite has begun to write to the file itself.
    wiki.file("_s.json", [{"name": f"{hash(str(n)):x}", "code": f"c{hash(f'c{n}'):x}"} for n in range(40_000)])
    script = KILLED_WHILE_WRITING.format(number=int(number))
    killed = subprocess.run([sys.executable, "-c", script, "-C", wiki.project.root, "fetch"], capture_output=True)
    assert b"Traceback" not in killed.stderr
    assert (killed.returncode, wiki.keys(), wiki.store()) == (status, ["a"], before)


def test_one_failed_source_holds_back_its_fetcher_but_not_the_next(wiki):
    wiki.file("_s.json", named("a"))
    more = '[fetchers.ports]\npath = "_s.json"\ncategory = "port"\nkey = "name"'
    wiki.declare(f'path = "_s.json"\nsources.more.path = "_gone.json"\n{more}')
    assert "nothing matches `_gone.json`" in wiki.project.error("fetch")
    assert (wiki.keys(), wiki.keys("port")) == ([], ["a"])


@pytest.mark.slow
def test_concurrent_fetches_lose_nothing(wiki, api):
    server = api(lambda request: {"name": request.path[1:], "about": "It has a fine engine."})
    wiki.declare(f'entity_url = "{server.url}/{{key}}"\nprocess = {{ text = "about", keywords = ["engine"] }}')
    processes = [subprocess.Popen(wiki.project.command("fetch", "--entity", key)) for key in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert wiki.tags("entity", "content", tag="engine") == [("a", "fine"), ("b", "fine"), ("c", "fine")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [("pragma user_version = 99", "a newer dmgen wrote it"), ("update pieces set bytes = x'00'", "is damaged")],
)
def test_a_store_that_cannot_be_read_is_an_error(wiki, damage, message):
    wiki.declare('path = "_s.json"')
    wiki.file("_s.json", named("a"))
    wiki.fetch()
    with closing(sqlite3.connect(wiki.project.root / "data/entities.sqlite")) as database, database:
        database.execute(damage)
    assert message in wiki.error()
    assert message in wiki.project.query_error('Table("Wiki.ship")')


WRONG_SETTINGS = {
    'transform = { name = ":title" }': (":5:23:", "The source has no column `title`"),
    'transform = { name = ":name", n = "ToNumbr(:n)" }': (":5:36:", "did you mean `ToNumber`?"),
    'transform = { name = ":name +" }': (":5:", "error:"),
    'transform = { name = "print 1" }': (":5:23:", "must be one expression"),
    'transform = { name = ":name", n = "Sum(:n)" }': (":5:1:", "one record at a time"),
    'transform = { name = ":name", n = "$Now" }': (":5:36:", "one record at a time"),
    """transform = { name = ":name", n = 'Count(Table("Vega.cars"))' }""": (":5:", "one record at a time"),
    'transform = { nam = ":name" }': (":3:1:", "did you mean `nam`?"),
    'transform = "_gone.toml"': (":5:1:", "no template file sources/Wiki/_gone.toml"),
    'process = { text = ["body"] }': (":5:13:", "no column `body`"),
    'process = { keywords = ["a"] }': (":5:13:", "`keywords` needs `text`"),
    'links = { n = { category = "tags" } }': (":5:17:", "cannot be `tags`"),
    'url = "https://example.org"': (":5:1:", "[fetchers.NAME.sources.OTHER]"),
    'entity_url = "https://example.org/{id}"': (":5:1:", "must hold `{key}`"),
    'schedule = "hourly-ish"': (":5:1:", "`fetchers.ships.schedule`"),
    'cursor = "name"': (":5:1:", "must hold numbers, dates or times"),
    '[categories.shp]\nkeywords = ["a"]': (":5:13:", "did you mean `ship`?"),
}


@pytest.mark.parametrize("settings", WRONG_SETTINGS)
def test_an_error_in_the_settings_has_its_location(wiki, settings):
    wiki.file("_s.json", [{"name": "a", "n": 1}])
    wiki.declare(f'path = "_s.json"\n{settings}')
    location, cause = WRONG_SETTINGS[settings]
    message = wiki.error()
    assert message.startswith(f"sources/Wiki/service.toml{location}"), message
    assert cause in message


def test_an_unknown_column_in_a_transform_is_not_blamed_on_a_select(wiki):
    """transform.py rewrites the language's message, so this fails if that message is reworded."""
    wiki.file("_s.json", named("a"))
    wiki.declare('path = "_s.json"\ntransform = { name = ":title" }')
    message = wiki.error()
    assert "error: The source has no column `title`." in message
    assert "Select" not in message


def test_a_wrong_name(wiki):
    wiki.declare('path = "_s.json"')
    assert "did you mean `Wiki.ships`?" in wiki.error("Wiki.ship")
    assert "holds nothing from" in wiki.error("--forget", "Wiki.ships")
    assert wiki.project.run("fetch", "--forget").status == 2


@pytest.mark.parametrize(("written", "hint"), [("Uper(:name)", "did you mean `Upper`?"), ("name", "a colon")])
def test_check_finds_an_unknown_name_in_a_transformation(wiki, written, hint):
    wiki.declare(f'path = "_ships.json"\ntransform = {{ name = "{written}" }}')
    error = wiki.project.error("check")
    assert (error.startswith("sources/Wiki/service.toml:"), hint in error) == (True, True), error


def test_urls_of_two_formats_are_not_read_as_one(wiki, api):
    server = api(lambda request: MockResponse(b"name\na\n") if request.path == "/a.csv" else named("b"))
    wiki.declare(f'url = ["{server.url}/a.csv", "{server.url}/b.json"]')
    assert "it is json, and the first URL gave csv" in wiki.error()


def test_text_that_a_transformation_cannot_convert(wiki):
    wiki.file("_s.json", [{"name": "a", "n": "1,200"}, {"name": "b", "n": "heavy"}, {"name": "c", "n": ""}])
    wiki.declare('path = "_s.json"\ntransform = { name = ":name", n = "ToNumber(:n)" }')
    message = wiki.error()
    assert (message.startswith("sources/Wiki/service.toml:5:"), "heavy" in message) == (True, True), message
    wiki.declare('path = "_s.json"\ntransform = { name = ":name", n = "ToNumber(:n, otherwise = null)" }')
    wiki.fetch()
    assert [row["n"] for row in wiki.table("ship")] == [1200, None, None]
