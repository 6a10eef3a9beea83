"""Writes project.tar.gz. Run it with the release first on PYTHONPATH, as README.md shows."""

import http.server
import json
import os
import subprocess
import tarfile
import tempfile
import threading
from pathlib import Path

from tests.serving import Client, Server

from tests.conftest import TempProject

FILES = {
    "dmgen.toml": """\
timezone = "UTC"
[server]
sign_in_time = "36500d"
[users.carol]
groups = ["staff"]
[auto]
build = false
[notify]
ops = "${OPS_URL}"
""",
    "sources/Fleet/service.toml": """\
[fetchers.ships]
url = "${API_URL}/ships?since={cursor}"
cursor = "revision"
schedule = "@daily"
category = "ship"
key = "name"
process = { text = ["about"], keywords = { engine = ["engine"] } }
links = { maker = { category = "company", as = "builds" } }
""",
    "sources/Shop/orders.csv": "id,item\n1,tea\n",
    "sites/index.dm": 'program "Front"\nValue(Count(Table("Shop.orders")))\n',
    "sites/alerts.dm": """\
orders = Table("Shop.orders")
trigger "New orders" on new orders by :id { Notify("ops", "New", "{$New:item}.") }
trigger "Busy" when Count(orders) > 1 { Notify("ops", "Busy", "{Count(orders)} orders.") }
trigger "Daily" every "0 8 * * *" { Notify("ops", "Daily", "Good morning.") }
""",
}
SHIPS = [
    {"name": "Ark", "revision": 5000, "maker": "Orbital", "about": "It has a powerful engine."},
    {"name": "Bee", "revision": 7000, "maker": "Orbital", "about": "It has a sturdy hull."},
]


class Services(http.server.BaseHTTPRequestHandler):
    """The API of ships, a webhook that works, and one that is down."""

    def do_GET(self):
        self.reply(200, json.dumps(SHIPS).encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.reply(503 if self.path == "/second" else 200, b"")

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def run(project, *arguments, status=0, text=""):
    assert subprocess.run(project.command(*arguments), input=text, text=True).returncode == status


def post(client, path, **fields):
    reply = client.post(path, **fields)
    assert reply.status in (200, 303), reply


def program(client, name, title, *, public=False):
    post(client, f"/-/rename/{client.new_program(title, public=public)}", name=name)


def use_workbench(project, server):
    def signed_in(name):
        run(project, "user", "add", name, text=f"password of {name}\n")
        reply = server.post("/-/sign-in", username=name, password=f"password of {name}")
        return Client(server.port, Cookie=reply.headers["set-cookie"].partition(";")[0])

    alice, bob, _, _ = map(signed_in, ("alice", "bob", "carol", "dave"))
    project.write("alice-cookie.txt", alice.headers["Cookie"].partition("=")[2])

    program(alice, "notes", 'program "Private notes"\n"Only mine."\n')
    program(alice, "team/report", 'program "Team report"\n"For everyone."\n', public=True)
    program(alice, "draft", 'program "Old draft"\n"Déjà vu."\n')
    post(alice, "/-/delete/draft")
    post(bob, "/-/add", program="team/report", added="true")

    prices = "item;price;day\nthé;1.500;02/03/2024\ncake;n.d.;04/03/2024\n".encode("cp1252")
    reading = {"delimiter": ";", "decimal": ",", "date_format": "%d/%m/%Y", "encoding": "cp1252", "null": "n.d."}
    assert alice.upload("price list.csv", prices, name="prices", **reading).status == 200
    assert bob.upload("own.csv", b"n\n7\n").status == 200
    post(alice, "/-/share", table="User.alice.prices", readers="bob, staff")
    post(alice, "/-/like", table="Vega.cars", liked="true")
    post(bob, "/-/like", table="User.alice.prices", liked="true")


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main():
    archive = Path(__file__).resolve().with_name("project.tar.gz")
    os.environ["PYTHONPATH"] = str(Path(os.environ["PYTHONPATH"]).resolve())
    with tempfile.TemporaryDirectory() as folder, http.server.HTTPServer(("127.0.0.1", 0), Services) as services:
        # `python -m dmgen` would prefer the dmgen of the current folder.
        os.chdir(folder)
        threading.Thread(target=services.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{services.server_port}"
        os.environ.update(API_URL=f"http://{host}", OPS_URL=f"json://{host}/first, json://{host}/second")
        project = TempProject(Path(folder) / "project")
        for name, text in FILES.items():
            project.write(name, text)

        run(project, "auto", "--once", "--now", "2024-05-01T09:00")
        project.write("sources/Shop/orders.csv", "id,item\n1,tea\n2,cake\n")
        run(project, "auto", "--once", "--now", "2024-05-01T10:00", status=1)
        server = Server(project)
        try:
            use_workbench(project, server)
        finally:
            server.stop()

        with tarfile.open(archive, "w:gz") as packed:
            for name in ("dmgen.toml", "sites", "sources", "data", "alice-cookie.txt"):
                packed.add(project.root / name, name, filter=without_owner)


if __name__ == "__main__":
    main()
