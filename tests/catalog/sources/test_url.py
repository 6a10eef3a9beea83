"""Tables with a `url`, against servers on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.source_files import rows


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.headers)
        tag = f'"{hash(server.body)}"'
        status = server.status or (304 if self.headers["If-None-Match"] == tag else 200)
        if status == "slow":
            server.done.wait(5)
            return
        if server.drip:
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                while not server.done.wait(0.05):
                    self.wfile.write(b"a" * server.drip)
            return
        if self.path.startswith("/moved"):
            status = 302
        server.statuses.append(status)
        self.send_response(status)
        self.send_header("Location", server.location)
        self.send_header("ETag", tag)
        self.send_header("Content-Type", f"text/csv; charset={server.charset}")
        self.send_header("Content-Length", len(server.body) + server.missing)
        self.end_headers()
        if status != 304:
            self.wfile.write(server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        vars(server).update(body=b"a\n1\n", status=None, missing=0, drip=0, location="", requests=[], statuses=[])
        server.charset = "utf-8"
        server.url, server.done = f"http://127.0.0.1:{server.server_port}", threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.done.set()
        server.shutdown()
        server.server_close()


def test_it_is_revalidated_at_each_build_and_never_stale(sources, serve):
    server = serve()
    sources.declare(f'url = "{server.url}/export"')
    catalog = sources.catalog()
    assert catalog.fingerprint("S.t") == catalog.load("S.t").fingerprint
    assert not sources.load().was_parsed
    server.body = b"a\n2\n"
    assert rows(sources.load()) == [(2,)]
    assert (server.statuses, catalog.polled_ids()) == ([200, 304, 200], ["S.t"])


@pytest.mark.parametrize(
    ("stated", "actual", "text", "settings"),
    [
        ("ISO-8859-2", "iso8859-2", "Śląsk", ""),
        ('"windows-1250"', "cp1250", "Győr", ""),
        ("windows-1250", "cp1250", "Plzeň", ""),
        ("iso-8859-1", "cp1252", "it’s", ""),
        ("iso-8859-1", "utf-8", "Köln", ""),
        ("binary", "cp1252", "Köln", ""),
        ("utf-8", "cp1250", "Győr", 'encoding = "cp1250"'),
    ],
)
def test_the_stated_charset_is_used_unless_the_text_is_unicode_or_a_setting_differs(
    sources, serve, stated, actual, text, settings
):
    server = serve()
    server.charset, server.body = stated, f"a,n\n{text},1\n".encode(actual)
    sources.declare(f'url = "{server.url}/a.csv"\n{settings}')
    assert rows(sources.load()) == rows(sources.load()) == rows(sources.load(offline=True)) == [(text, 1)]


def test_max_age_and_offline_send_no_request(sources, serve):
    server = serve()
    sources.declare(f'url = "{server.url}/a.csv"\nmax_age = "1h"')
    assert "offline" in sources.error(offline=True)
    sources.load()
    server.body = b"a\n2\n"
    assert rows(sources.load()) == [(1,)]
    sources.declare(f'url = "{server.url}/a.csv"')
    assert (rows(sources.load(offline=True)), server.statuses) == ([(1,)], [200])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("state", "part"),
    [
        ({"status": 500}, "responded with 500"),
        ({"missing": 9}, "cut short"),
        ({"status": "slow"}, "no response in 1 s"),
    ],
)
def test_a_failure_is_never_hidden_by_the_cache(sources, serve, state, part):
    server = serve()
    sources.declare(f'url = "{server.url}/a.csv"\ntimeout = "1s"')
    sources.load()
    vars(server).update(state, body=b"a\n2\n")
    assert part in sources.error()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("state", "setting", "part"),
    [
        ({"drip": 1}, 'timeout = "1s"', "less than a megabyte came in 1 s"),
        ({"drip": 10**5}, 'max_time = "1s"', "longer than the limit of 1 s"),
        ({"missing": 21 << 30}, "", "over 20 GB"),
    ],
)
def test_a_response_with_no_end_is_given_up(sources, serve, state, setting, part):
    vars(server := serve()).update(state)
    sources.declare(f'url = "{server.url}/a.csv"\n{setting}')
    assert part in sources.error()


def test_secrets_reach_their_server_and_nothing_else(sources, serve, monkeypatch):
    server, other = serve(), serve()
    monkeypatch.setenv("TOKEN", "hunter2")
    sources.declare(f'url = "{server.url}/moved/${{TOKEN}}?key=${{TOKEN}}"\nheaders = {{ X-Key = "${{TOKEN}}" }}')
    server.location, other.body = f"{other.url}/a.csv", b"Title\n\na,b\n1,2\n"
    table = sources.load()
    assert (server.requests[0]["X-Key"], other.requests[0]["X-Key"]) == ("hunter2", None)
    other.status = 403
    assert "hunter2" not in f"{table!r} {sources.error()} {sources.cached_bytes()}"
    server.location = "/a.csv"
    sources.load()
    assert server.requests[-1]["X-Key"] == "hunter2"
    monkeypatch.delenv("TOKEN")
    assert "needs the environment variable TOKEN" in sources.error()


def test_a_url_is_not_a_path(sources):
    sources.declare(f'url = "{sources.write("_a.csv", "a").as_uri()}"')
    assert "for a local file, use `path`" in sources.error()


def test_geojson_from_a_url_is_flat_only_if_its_format_is_set(sources, serve):
    server = serve()
    feature = '{"type": "Feature", "properties": {"mag": 2}, "geometry": {"type": "Point", "coordinates": [3, 4]}}'
    server.body = f'{{"type": "FeatureCollection", "features": [{feature}]}}'.encode()
    sources.declare(f'url = "{server.url}/a.geojson"')
    assert sources.load().schema.names == ["type", "properties", "geometry"]
    sources.declare(f'url = "{server.url}/a.geojson"\nformat = "geojson"')
    assert rows(sources.load()) == [(2, 3, 4)]
