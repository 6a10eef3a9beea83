"""Times every route of `dmgen serve`, on a project of a usual size and on one of ten times it.

    python benchmarks/routes.py WORK_DIR [--cpu] [PART_OF_A_NAME...]

The usual project has 100,000 rows with as many distinct keys, a table of 200 columns and one of long texts, 5 programs
of its own and 1,000 pages, 100 users, 100 uploads, 50 users' programs and 10,000 entities. All of it is synthetic.
The figures are milliseconds: of the first request, and the median of the next. With --cpu they are the server's
processor time, which other work disturbs least. A route whose time grows over 12 times is marked.

Last, under --watch, the data changes: how soon is an open page current, and how soon the whole site?
"""

import argparse
import http.client
import json
import os
import re
import shutil
import statistics
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import psutil
from harness import DMGEN
from shapes import NAMED, PAGES, SHAPES, VIEWS, write_table

from dmgen.server.app import create_app
from dmgen.server.auth.passwords import hash_password
from dmgen.server.auth.sign_in import Authenticator
from dmgen.state import accounts, programs, uploads

REPEATS = 5
COLUMNS, ROWS = SHAPES["keys"]
PASSWORD = "correct horse"
FETCHER = '[fetchers.ships]\npath = "_ships.csv"\ncategory = "ship"\nkey = "key"\n'


def write_main_table(path, times, seed=1):
    write_table(path, f"{COLUMNS}, i % {1000 * times} AS bucket", ROWS * times, seed)


def program(number):
    return NAMED + VIEWS["Dropdown"].replace(":amount", f":amount + {number}")


def prepare(root, times):
    shutil.rmtree(root, ignore_errors=True)
    write_main_table(root / "sources/S/t.parquet", times)
    for name, (columns, rows) in {"wide": SHAPES["columns"], "long": SHAPES["text"]}.items():
        write_table(root / f"sources/S/{name}.parquet", columns, rows * times)
    write_table(root / "sources/W/_ships.csv", COLUMNS, ROWS * times // 10)
    write_table(root / "upload.csv", COLUMNS, ROWS * times // 10)
    (root / "sources/W/service.toml").write_text(FETCHER)
    (root / "sites").mkdir()
    (root / "sites/many.dm").write_text(PAGES.replace("VIEW", VIEWS["Value"]))
    for number in range(5 * times):
        (root / f"sites/p{number}.dm").write_text(program(number))
    hashed = hash_password(PASSWORD)
    for number in range(100 * times):
        accounts.set_password(root, user := f"u{number}", hashed)
        (file := uploads.uploads_folder(root) / f"{number}.csv").write_text(f"a,b\n{number},x\n")
        uploads.save_upload(root, upload := uploads.Upload(user, "t", file, "t.csv", {}))
        uploads.share_upload(root, upload, ["u0"], [])
        if number % 2 == 0:
            (root / f"sites/of-{user}.dm").write_text(f"{NAMED}Value(Count(t) + {number})\n# dmgen: shared by {user}\n")
            programs.put_in_trash(root, "u0", f"old-{number}", b"print 1")


class Server:
    def __init__(self, process, port):
        self.process, self.port, self.asked = process, port, set()
        self.signing_in = {"username": "u0", "password": PASSWORD}
        cookie = self.ask("/-/sign-in", self.signing_in, {}).headers["set-cookie"]
        self.user = {"Cookie": cookie.partition(";")[0]}

    def open(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        body = urlencode(body) if isinstance(body, dict) else body
        headers = (self.user if headers is None else headers) | {"Connection": "close"}
        method = "GET" if body is None else "POST"
        self.asked.add((method, path.partition("?")[0]))
        connection.request(method, path, body, headers)
        return connection.getresponse()

    def ask(self, path, body=None, headers=None):
        with self.open(path, body, headers) as response:
            response.text = response.read().decode()
        if (response.status >= 400) != ("nowhere" in path) or re.search(
            '^{"error"|<pre class="error-text"', response.text
        ):
            raise SystemExit(f"{path}: {response.status} {response.text[-2000:]}")
        return response

    def cpu(self):
        return sum(self.process.cpu_times()[:2])

    def wait_until_idle(self):
        """A change rebuilds the site in the background, after a rest."""
        before = -1
        while self.cpu() - before > 0.02:
            before = self.cpu()
            time.sleep(0.6)


@contextmanager
def serving(root, *options):
    command = [*DMGEN, "serve", "--port", "0", "-C", str(root), *options]
    with (root / "log").open("w") as log:
        process = psutil.Popen(command, stderr=log, env=os.environ | {"DMGEN_TOKEN": "key"})
    try:
        while not (found := re.search(r"http://[\d.]+:(\d+)", (root / "log").read_text())):
            time.sleep(0.1)
        yield Server(process, int(found[1]))
    finally:
        process.terminate()
        process.wait()


def requests(server, root):
    """For each name, a function that gives the next request. What it needs first is not timed."""
    owner, file = {"Authorization": "Bearer key"}, (root / "upload.csv").read_bytes()
    sending = ("/-/upload/file?original=up.csv", file)
    text = program(0)

    def entry(text, **more):
        return json.dumps({"text": text, "earlier": [], **more})

    def new():
        return server.ask("/-/new", {}).headers["location"].removeprefix("/-/edit/")

    def saving():
        version = re.search(r'data-version="(\w+)"', server.ask("/-/edit/of-u0").text)[1]
        return "/-/save/of-u0", {"text": f"{text}\n# {version}", "version": version, "check": ""}

    def staged():
        return json.loads(server.ask(*sending).text) | {"original": "up.csv", "replace": "true"}

    def kept():
        server.ask("/-/upload/keep", staged())
        return {"table": "User.u0.up"}

    def trashed_upload():
        server.ask("/-/upload/remove", kept())
        return {"id": uploads.trashed_uploads(root, "u0")[0].id}

    fixed = {
        "front page, anonymous": ("/", None, {}),
        "page, anonymous": ("/p0/", None, {}),
        "one of many pages, anonymous": ("/many/n/7/", None, {}),
        "user's page, anonymous": ("/of-u2/", None, {}),
        "missing page, anonymous": ("/nowhere", None, {}),
        "front page, signed in": ("/index.html",),
        "page, signed in": ("/p0/",),
        "one of many pages, signed in": ("/many/n/7/",),
        "list of many pages, signed in": ("/many/",),
        "missing page, signed in": ("/nowhere",),
        "page without its slash": ("/p0",),
        "page's script": (re.search(r'/assets/[^"]+\.js', server.ask("/p0/", None, {}).text)[0],),
        "script": ("/-/editor.js",),
        "events, not watched": ("/-/events",),
        "sign-in page": ("/-/sign-in",),
        "sign-in": ("/-/sign-in", server.signing_in, {}),
        "sign-out": ("/-/sign-out", {}, {}),
        "home": ("/",),
        "find": ("/-/find?q=of",),
        "trash": ("/-/trash",),
        "add": ("/-/add", {"program": "p0", "added": "true"}),
        "graph": ("/-/graph", None, owner),
        "editor": ("/-/edit/of-u0",),
        "check": ("/-/check/of-u0", {"text": text, "draft": "d"}),
        "preview": ("/-/preview/d/of-u0/",),
        "check before publishing": ("/-/check-public/of-u0", {"text": text}),
        "discard": ("/-/discard/of-u0", {"text": text}),
        "save a copy": ("/-/save-copy/of-u0", {"text": text}),
        "console page": ("/-/console",),
        "highlight": ("/-/highlight", entry(text)),
        "complete a table": ("/-/complete", entry('Table("')),
        "complete a column": ("/-/complete", entry('Table("S.wide"):')),
        "console, distinct keys": ("/-/console", entry('Distinct(Table("S.t"):key)')),
        "console, 200 columns": ("/-/console", entry('Table("S.wide")')),
        "console, long text": ("/-/console", entry('Table("S.long")')),
        "console, $User.tables": ("/-/console", entry("$User.tables")),
        "catalog, distinct keys": ("/-/catalog?table=S.t",),
        "catalog, 200 columns": ("/-/catalog?table=S.wide",),
        "catalog, long text": ("/-/catalog?table=S.long",),
        "like": ("/-/like", {"table": "S.t", "liked": "true"}),
        "upload page": ("/-/upload",),
        "upload a file": sending,
        "entities": ("/-/entities",),
        "entities, fetch": ("/-/entities/fetch", {"fetcher": "W.ships"}),
        "entities, create": ("/-/entities/create", {"category": "W.ship", "key": "key 7"}),
        "new": ("/-/new", {}),
        "share": ("/-/share", {"table": "User.u0.t", "readers": "u1, u2"}),
        "privacy": ("/-/privacy/of-u0", {"private": "false"}),
    }
    return {name: lambda each=each: each for name, each in fixed.items()} | {
        "save": saving,
        "compare": lambda: ("/-/compare/of-u0", saving()[1]),
        "rename": lambda: (f"/-/rename/{new()}", {"name": f"named {time.time_ns()}"}),
        "delete": lambda: (f"/-/delete/{new()}", {}),
        "restore": lambda: ("/-/restore", {"id": programs.trashed_programs(root, "u0")[0].id}),
        "erase": lambda: ("/-/erase", {"id": programs.trashed_programs(root, "u0")[0].id}),
        "upload preview": lambda: ("/-/upload/preview", staged()),
        "upload keep": lambda: ("/-/upload/keep", staged()),
        "upload remove": lambda: ("/-/upload/remove", kept()),
        "upload restore": lambda: ("/-/upload/restore", trashed_upload()),
        "upload erase": lambda: ("/-/upload/erase", trashed_upload()),
    }


def route_times(root, names, cpu):
    with serving(root) as server:
        clock = server.cpu if cpu else time.perf_counter
        for name, next_request in requests(server, root).items():
            if not names or any(part in name for part in names):
                server.wait_until_idle()
                times = []
                for _ in range(1 + REPEATS):
                    request, start = next_request(), clock()
                    server.ask(*request)
                    times.append((clock() - start) * 1000)
                yield name, (times[0], statistics.median(times[1:]))
        if not names and (missed := untimed_routes(root, server.asked)):
            raise SystemExit(f"No request times {', '.join(missed)}.")


def untimed_routes(root, asked):
    """One script stands for all the files that are sent as they are."""
    return [
        route.path
        for route in create_app(None, Authenticator(root, "")).routes
        if not route.path.endswith((".js", ".css"))
        and not any(method in route.methods and route.path_regex.match(path) for method, path in asked)
    ]


def watch_times(root, times):
    """A page hears of each revision as soon as it could load it. The one that is no program's is made with the rest."""

    def hear_of_a_change(stream, revision=None):
        while True:
            if (found := re.search(rb'"revision": (-?\d+)', stream.readline())) and found[1] != revision:
                return found[1]

    with serving(root, "--watch") as server:
        for seed in range(2, 2 + REPEATS):
            write_main_table(root / "next.parquet", times, seed)
            server.wait_until_idle()
            addresses = (f"/-/events?page={page}" for page in ("many/n/7/index.html", "nowhere.html"))
            page, site = (server.open(address, None, {}) for address in addresses)
            with closing(page), closing(site):
                revisions, start = [hear_of_a_change(page), hear_of_a_change(site)], time.perf_counter()
                (root / "next.parquet").replace(root / "sources/S/t.parquet")
                hear_of_a_change(page, revisions[0])
                server.ask("/many/n/7/", None, {})
                current = time.perf_counter() - start
                hear_of_a_change(site, revisions[1])
                yield current * 1000, (time.perf_counter() - start) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", metavar="WORK_DIR", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_intermixed_args()
    roots = {times: arguments.work / f"routes-{times}" for times in (1, 10)}
    for times, root in roots.items():
        prepare(root, times)
    usual = dict(route_times(roots[1], arguments.names, arguments.cpu))
    print(f"{'':32}{'first':>8}{'next':>8}{'10x: first':>14}{'next':>8}")
    for name, large in route_times(roots[10], arguments.names, arguments.cpu):
        grows = any(more > 12 * max(less, 10) for less, more in zip(usual[name], large, strict=True))
        print("{:32}{:8.0f}{:8.0f}{:14.0f}{:8.0f}".format(name, *usual[name], *large) + "  GROWS" * grows, flush=True)
    for times, root in roots.items() if not arguments.names or "watch" in arguments.names else ():
        page, site = map(statistics.median, zip(*watch_times(root, times), strict=True))
        print(f"watch, {1000 * times:,} pages: the open page after {page:.0f} ms, the whole site after {site:.0f} ms")


if __name__ == "__main__":
    main()
