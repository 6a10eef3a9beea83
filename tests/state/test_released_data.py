"""All that users stored with the first release is found again. released/make.py shows what the project holds."""

import http.server
import json
import re
import tarfile
import threading
from pathlib import Path

import pytest
from support.serving import Client

from dmgen.state.database import STORES

pytestmark = pytest.mark.slow

ARCHIVE = Path(__file__).with_name("released") / "project.tar.gz"
PRICES = [{"item": "thé", "price": 1500, "day": "2024-03-02"}, {"item": "cake", "price": None, "day": "2024-03-04"}]


@pytest.fixture(autouse=True)
def unpacked(project):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(project.root, filter="data")


@pytest.fixture(autouse=True)
def requests(monkeypatch):
    """What the project's API and its two webhooks are asked: a path, or a path and a message."""
    received = []

    class Services(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            ship = {"name": "Cog", "revision": 9000, "maker": "Orbital", "about": "It has a quiet engine."}
            self.respond(self.path, json.dumps([ship]).encode())

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))["message"]
            self.respond((self.path, message), b"")

        def respond(self, request, body):
            received.append(request)
            self.send_response(200)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Services) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        monkeypatch.setenv("API_URL", f"http://{host}")
        monkeypatch.setenv("OPS_URL", f"json://{host}/first, json://{host}/second")
        yield received
        server.shutdown()


def signed_in(server, name):
    response = server.post("/-/sign-in", username=name, password=f"password of {name}")
    return Client(server.port, Cookie=response.headers["set-cookie"].partition(";")[0])


def test_commands_that_read_find_everything_and_change_no_file(project):
    before = project.files(project.root / "data")
    assert {f"{name}.sqlite" for name in STORES} <= before.keys()
    assert re.findall(r"^\w+", project.run("user", "list").out, re.MULTILINE)[:4] == ["alice", "bob", "carol", "dave"]

    for user in ("alice", "bob", "carol"):
        assert project.query('Table("User.alice.prices")', "--as", user) == PRICES
    assert "User.alice.prices" in project.error("query", "--as", "dave", 'Table("User.alice.prices")')
    assert project.query('Table("User.bob.own")', "--as", "bob") == [{"n": 7}]
    assert "User.bob.own" in project.error("query", "--as", "alice", 'Table("User.bob.own")')

    for user, liked in (("alice", "Vega.cars"), ("bob", "User.alice.prices"), ("dave", "Fleet.company")):
        assert re.search(r"\w+\.[\w.]+", project.run("tables", "--as", user).out)[0] == liked

    ships = project.query('Table("Fleet.ship") |> Select(:key, :engine)')
    assert ships == [{"key": "Ark", "engine": "powerful"}, {"key": "Bee", "engine": None}]
    assert project.query('Table("Fleet.company") |> Select(:key, :builds)') == [
        {"key": "Orbital", "builds": "Ark, Bee"}
    ]
    assert project.query('Count(Table("Fleet.tags"), where = :tag == "sturdy hull")') == 1

    assert project.run("auto", "--dry-run", "--now", "2024-05-01T11:00").out.count("Would") == 2
    project.build()
    assert {"team/report/index.html", "notes/index.html"} & project.files().keys() == {"team/report/index.html"}
    assert project.files(project.root / "data") == before


def test_the_workbench_has_sign_ins_programs_home_pages_and_the_trash(project, servers):
    server = servers()
    alice = Client(server.port, Cookie=f"dmgen-{server.port}={(project.root / 'alice-cookie.txt').read_text()}")
    assert all(title in alice.get("/").text for title in ("Private notes", "Team report"))
    bob, dave = signed_in(server, "bob"), signed_in(server, "dave")
    assert server.post("/-/sign-in", username="carol", password="password of bob").status == 403

    assert "Team report" in bob.get("/").text
    assert "Team report" not in dave.get("/").text
    assert "Only mine." in alice.get("/notes/").text
    assert "Only mine." not in bob.get("/notes/").text
    assert alice.get("/-/edit/team/report").status == 200
    assert bob.get("/-/edit/team/report").status != 200

    assert "draft.dm" not in bob.get("/-/trash").text
    entry = re.search(r'name="id" value="(\w+)"', alice.get("/-/trash").text)[1]
    assert alice.post("/-/restore", id=entry).status < 400
    assert "Déjà vu." in alice.get("/draft/").text
    assert "Déjà vu." not in bob.get("/draft/").text

    assert "bob, staff" in alice.get("/-/catalog?table=User.alice.prices").text
    # A write migrates a store on disk, and must keep the rest of it.
    assert alice.upload("more.csv", b"n\n1\n").status == 200
    assert dave.post("/-/like", table="Shop.orders", liked="true").status < 400
    assert "Private notes" in alice.get("/").text
    assert "Team report" in bob.get("/").text
    assert project.query('Table("User.alice.prices")', "--as", "carol") == PRICES
    assert re.search(r"\w+\.[\w.]+", project.run("tables", "--as", "bob").out)[0] == "User.alice.prices"


def test_a_fetch_goes_on_from_the_cursor(project, requests):
    assert project.run("fetch").status == 0
    assert requests == ["/ships?since=6000"]
    assert [ship["engine"] for ship in project.query('Table("Fleet.ship")')] == ["powerful", None, "quiet"]


def test_automation_goes_on_where_it_stopped(project, requests):
    def round_at(time):
        requests.clear()
        result = project.run("auto", "--once", "--now", time)
        assert result.status == 0, result.err
        return requests

    project.write("sources/Shop/orders.csv", "id,item\n1,tea\n2,cake\n3,jam\n")
    waiting = [("/second", "cake."), ("/second", "2 orders.")]
    assert round_at("2024-05-01T11:00") == [("/first", "jam."), *waiting, ("/second", "jam.")]
    assert round_at("2024-05-02T09:30") == [
        "/ships?since=6000",
        ("/first", "Good morning."),
        ("/second", "Good morning."),
    ]
