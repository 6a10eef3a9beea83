"""A project with fetchers, and real HTTP servers on loopback for them to call."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest

from dmgen.fetchers.fetch import retrying_client

SHIPS = '[fetchers.ships]\ncategory = "ship"\nkey = "name"\n'


class ReceivedRequest(NamedTuple):
    path: str
    query: dict
    headers: object
    time: float


class MockResponse(NamedTuple):
    body: object = b""
    status: int = 200
    headers: dict = {}  # noqa: RUF012


class Handler(BaseHTTPRequestHandler):
    """`server.answer(asked)` gives a MockResponse, a value to send as JSON, or a function that writes the response."""

    def do_GET(self):
        parts = urlsplit(self.path)
        asked = ReceivedRequest(parts.path, dict(parse_qsl(parts.query, True)), self.headers, time.monotonic())
        self.server.asked.append(asked)
        answer = self.server.answer(asked)
        with suppress(ConnectionError):
            answer(self) if callable(answer) else self.send(
                *(answer if isinstance(answer, MockResponse) else MockResponse(answer))
            )

    def send(self, body, status=200, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **dict(headers),
        }.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    """`api(answer)` starts a server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(retrying_client, "FIRST_WAIT", 0.01)
    servers = []

    def start(answer):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.asked, server.done = answer, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.done.set()
        server.shutdown()
        server.server_close()


class Wiki:
    """The service `Wiki` of a project."""

    def __init__(self, project):
        self.project = project

    def declare(self, settings, start=SHIPS):
        self.project.write("sources/Wiki/service.toml", start + settings)

    def file(self, name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        return self.project.write(f"sources/Wiki/{name}", text)

    def fetch(self, *arguments):
        result = self.project.run("fetch", *arguments)
        assert result.status == 0, result.err
        return result.err

    def error(self, *arguments):
        """Return the error of a fetch that must fail. It must leave the store as it was."""
        before = self.store()
        message = self.project.error("fetch", *arguments)
        assert self.store() == before
        return message

    def store(self):
        return self.project.files(self.project.root / "data")

    def table(self, name, *arguments):
        return self.project.query(f'Table("Wiki.{name}")', *arguments)

    def keys(self, name="ship"):
        return [row["key"] for row in self.table(name)]

    def tags(self, *columns, **wanted):
        rows = [row for row in self.table("tags") if all(row[name] == value for name, value in wanted.items())]
        return [tuple(row[name] for name in columns or ("tag", "content")) for row in rows]


@pytest.fixture
def wiki(project):
    return Wiki(project)


def named(*names):
    return [{"name": name} for name in names]
