"""Which requests the server accepts, and from whom."""

import asyncio
import re
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from starlette.datastructures import Headers
from starlette.responses import Response
from support.serving import PASSWORD, TOKEN, Client

from dmgen.project.project import ProjectOptions
from dmgen.server.app import create_app
from dmgen.server.auth.login_throttle import LoginThrottle, TooManyAttempts
from dmgen.server.auth.middleware import AccessMiddleware
from dmgen.server.auth.sign_in import Authenticator
from dmgen.server.request_context import ServerState
from dmgen.state.accounts import ACCOUNTS

pytestmark = pytest.mark.slow

PUBLIC_PATHS = {"/-/sign-in", "/-/sign-out", "/-/theme.js"}


@pytest.fixture
def serve(project, servers):
    project.write("sites/index.dm", '"Open to all"')
    project.write("sites/a.dm", "print 1")
    return servers


def every_route(project):
    app = create_app(ServerState(project.root, ProjectOptions(), print), Authenticator(project.root, TOKEN))
    return [(method, re.sub("{.*?}", "a", route.path)) for route in app.routes for method in route.methods - {"HEAD"}]


def test_routes_are_closed_unless_marked_and_writes_need_our_origin(project, serve):
    server = serve()
    owner, routes = server.user("owner"), every_route(project)
    opened = {path for method, path in routes if server.request(method, path).status != 403}
    assert opened - PUBLIC_PATHS == {"/", "/a", "/-/events", "/-/live.js"}
    assert server.get("/-/unknown").status == 403
    for method, path in routes:
        assert owner.request(method, path, Host="elsewhere.example").status == 403
        for origin in ("http://elsewhere.example", "null", "http://127.0.0.1:1", f"{server.url[:-1]}0"):
            assert owner.request(method, path, Origin=origin).status == 403
        assert method == "GET" or owner.request(method, path, Sec_Fetch_Site="same-site").status == 403
    assert owner.request("POST", "/-/new", Origin=server.url[:-1]).status == 303
    assert server.request("POST", "/-/new", Authorization=f"Bearer {TOKEN}").status == 303
    assert server.get(f"//elsewhere.example/?token={TOKEN}").headers["location"] == "/elsewhere.example/"
    for after in ("//elsewhere.example", "/\\elsewhere.example", "https://elsewhere.example", "/\n"):
        assert server.post("/-/sign-in", token=TOKEN, next=after).headers["location"] == "/"


def test_no_malformed_request_causes_a_server_error(project, serve):
    owner = serve().user("owner")
    bodies = [b"", b"\xff", b"text=%ff", b"text=%00&name=%00&table=%00&key=%00&id=x&program=%00&liked=true&added=true"]
    for method, path in every_route(project):
        for body in bodies if method == "POST" and "delete" not in path else ():
            assert owner.request(method, path, body).status < 500, (path, body)
    for path in ("/%00", "/%00/", "/-/edit/%00", "/-/preview/a/%00/", "/-/catalog?table=%00", "/" + "a/" * 2000):
        assert owner.get(path).status < 500, path


def test_behind_a_proxy_everything_needs_a_sign_in(serve):
    server = serve("--allow-host", "dash.example")
    for headers in ({"Host": "dash.example"}, {"X_Forwarded_For": "127.0.0.2"}):
        assert server.get("/", **headers).status == 403
        assert "Open to all" in server.user("owner").get("/index.html", **headers).text


def test_on_another_address_everything_needs_a_sign_in(project):
    """The middleware is called directly, so that no test listens beyond loopback."""
    project.write("sites/a.dm", "1")
    authenticator = Authenticator(project.root, TOKEN)
    routes = create_app(ServerState(project.root, ProjectOptions(), print), authenticator).routes

    def passes(method, path, **headers):
        sent, middleware = [], AccessMiddleware(Response(), routes, authenticator, ["machine"], on_loopback=False)
        scope = {"type": "http", "method": method, "path": path, "raw_path": path.encode(), "query_string": b""}

        async def send(message):
            sent.append(message)

        # The browser's driver may have a loop running on this thread.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, middleware(scope | {"headers": Headers(headers).raw}, None, send)).result()
        return sent[0]["status"] == 200

    for host in ("localhost", "machine:8000", "192.0.2.1", "elsewhere.example"):
        opened = {path for method, path in every_route(project) if passes(method, path, host=host)}
        assert opened == (set() if host == "elsewhere.example" else PUBLIC_PATHS)
        assert passes("GET", "/a", host=host, authorization=f"Bearer {TOKEN}") == bool(opened)


def test_only_its_owner_edits_a_program_and_no_path_leaves_sites(project, serve, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret.dm").write_text("SECRET(")
    (project.root / "sites/link.dm").symlink_to(outside / "secret.dm")
    (project.root / "sites/folder").symlink_to(outside)
    server = serve("--watch")
    alice, bob, owner = map(server.user, ("alice", "bob", "owner"))
    name = alice.new_program("print 1", public=True)
    fields = {"text": "print 2", "version": alice.version(name), "name": "taken", "private": "true"}
    away = ["link", "folder/secret", "../../outside/secret", "%2e%2e/%2e%2e/outside/secret", f"{outside}/secret"]
    for client, program, status in [(bob, name, 403), (owner, name, 403), (bob, "a", 403)] + [
        (owner, each, 404) for each in away
    ]:
        assert client.get(f"/-/edit/{program}").status == status
        for action in ("save", "check", "rename", "privacy", "delete"):
            assert client.post(f"/-/{action}/{program}", **fields).status == status
    for program in away:
        assert "SECRET" not in owner.get(f"/{program}/").text + server.get(f"/{program}/").text
        assert "SECRET" not in str(owner.console("1", program)) + str(owner.console(f'import "{program}.dm"'))
    assert alice.post(f"/-/rename/{name}", name="folder/mine").status == 409
    assert [path.name for path in outside.iterdir()] == ["secret.dm"]
    assert server.get("/a/").status == 200
    assert "html" in owner.console("1", "a")


def test_passwords_are_hashed_and_sign_ins_end(project, serve):
    def add(password):
        return subprocess.run(project.command("user", "add", "alice"), input=password, capture_output=True, text=True)

    def signed_in(password):
        response = server.post("/-/sign-in", username="alice", password=password)
        return Client(server.port, Cookie=response.headers["set-cookie"].partition(";")[0])

    assert "empty" in add("").stderr
    assert add(f"{PASSWORD}\n").returncode == 0
    assert "cannot be a user's name" in project.error("user", "add", "a.b")
    server = serve()
    alice = signed_in(PASSWORD)
    stored = b"".join(project.files(project.root / "data").values())
    assert b"$argon2id$" in stored
    assert PASSWORD.encode() not in stored and alice.headers["Cookie"].partition("=")[2].encode() not in stored
    assert alice.get("/-/find").status == 200
    assert alice.get("/-/graph").status == 403
    add("another")
    assert alice.get("/-/find").status == 403
    alice = signed_in("another")
    with ACCOUNTS.writing(project.root) as store:
        store.execute("update sign_ins set expires = expires - 7 * 86400")
    assert alice.get("/-/find").status == 403
    alice = signed_in("another")
    assert project.run("user", "list").out == "alice\n"
    assert project.run("user", "remove", "alice").status == 0
    assert alice.get("/-/find").status == 403
    statuses = [server.post("/-/sign-in", username="alice", password="guess").status for _ in range(12)]
    assert statuses[:3] == [403] * 3 and 429 in statuses


def test_each_failed_attempt_doubles_the_wait():
    now = 0
    throttle, waits = LoginThrottle(lambda: now), []

    def wait_for(name, address, is_right=False):
        try:
            assert throttle.attempt(name, address, lambda: is_right) == is_right
        except TooManyAttempts as wait:
            return wait.seconds
        return 0

    for _ in range(11):
        waits.append(wait := wait_for("alice", "here"))
        now += wait
        assert not wait or wait_for("alice", "here") == 0
    assert waits == [0, 0, 0, 1, 2, 4, 8, 16, 32, 60, 60]
    assert wait_for("bob", "here") == 0
    assert [wait_for(str(name), "there") for name in range(21)] == [0] * 20 + [1]
    now += 1
    assert [wait_for("carol", "there", is_right=True) for _ in range(3)] == [0] * 3


def test_a_store_of_a_newer_format_is_rejected_and_not_modified(project, serve):
    serve().user("alice")
    with closing(sqlite3.connect(path := ACCOUNTS.path(project.root))) as store:
        store.execute("pragma user_version = 99")
    content = path.read_bytes()
    for command in (("serve", "--port", 0), ("user", "remove", "alice")):
        assert "has format 99" in project.error(*command)
    assert path.read_bytes() == content
