"""A real `dmgen serve` on loopback, and its users."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
from contextlib import closing
from functools import cache
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from dmgen.server.auth.passwords import hash_password
from dmgen.state.accounts import set_password

TOKEN = "key"
PASSWORD = "correct horse"


class HttpResponse(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    """An HTTP client that sends the same headers, such as a cookie, with each request."""

    def __init__(self, port, **headers):
        self.port, self.headers = port, headers

    def request(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in (self.headers | headers).items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return HttpResponse(response.status, response.read().decode(errors="replace"), response.headers)

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def post(self, path, /, **fields):
        return self.request("POST", path, urlencode(fields), Accept="application/json")

    def new_program(self, text=None, *, public=False):
        name = self.post("/-/new").headers["location"].removeprefix("/-/edit/")
        if text is not None:
            assert self.save(name, text).status == 200
        if public:
            assert self.post(f"/-/privacy/{name}", private="false").status == 200
        return name

    def version(self, name):
        return re.search(r'data-version="(\w+)"', self.get(f"/-/edit/{name}").text)[1]

    def save(self, name, text, version=None):
        return self.post(f"/-/save/{name}", text=text, version=version or self.version(name))

    def console(self, text, program=""):
        return self.request("POST", "/-/console", json.dumps({"text": text, "program": program, "earlier": []})).json

    def send_file(self, original, content):
        path = f"/-/upload/file?{urlencode({'original': original})}"
        return self.request("POST", path, content, Accept="application/json")

    def upload(self, original, content, **fields):
        sent = self.send_file(original, content)
        if sent.status != 200:
            return sent
        return self.post("/-/upload/keep", **{"original": original} | sent.json | fields)


class Server(Client):
    """A running server. Used as a client, it is an anonymous viewer."""

    def __init__(self, project, *arguments, token=TOKEN):
        command, environment = project.command("serve", "--port", 0, *arguments), os.environ | {"DMGEN_TOKEN": token}
        self.root, self.token = project.root, token
        self.log = project.root.parent / f"serve-{id(self)}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=environment)
        while not (found := re.search(r"http://[\d.]+:(\d+)/", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.02)
        super().__init__(int(found[1]))
        self.url = f"http://127.0.0.1:{self.port}/"

    def user(self, name):
        """Return a signed-in client. `owner` signs in with the token, and any other user with a password."""
        if name == "owner":
            response = self.get(f"/?token={self.token}")
        else:
            set_password(self.root, name, _password_hash())
            response = self.post("/-/sign-in", username=name, password=PASSWORD)
        return Client(self.port, Cookie=response.headers["set-cookie"].partition(";")[0])

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)
        assert "Traceback" not in self.log.read_text()


def sign_in(page, name, password=PASSWORD):
    """Fill in and submit the sign-in form that a browser shows."""
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


@cache
def _password_hash():
    return hash_password(PASSWORD)


@pytest.fixture
def servers(project):
    """`servers(*arguments)` starts one on the project. A traceback in its log fails the test."""
    started = []

    def start(*arguments, **options):
        started.append(Server(project, *arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def people(chromium):
    """`people(client, path)` gives a page in a browser that is signed in as the client is."""
    contexts, errors = [], []

    def open_page(client, path="/", **options):
        address = f"http://127.0.0.1:{client.port}"
        contexts.append(
            chromium.new_context(base_url=address, **{"viewport": {"width": 1280, "height": 800}} | options)
        )
        if cookie := client.headers.get("Cookie"):
            contexts[-1].add_cookies([dict(zip(("name", "value"), cookie.split("=", 1), strict=True), url=address)])
        page = contexts[-1].new_page()
        page.set_default_timeout(45_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
