"""Times watch mode: from a change of the data to the new number in an open page."""

import os
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from shutil import which
from typing import NamedTuple

import psutil
from harness import DMGEN, WORKLOADS
from playwright.sync_api import sync_playwright

CHANGES = 7
APPENDED = 1000
SHOWS = "count => document.body.innerText.includes(count.toLocaleString('en-US'))"


class Live(NamedTuple):
    """A tool's live server."""

    command: list
    url: str
    folder: object = None
    environment: dict | None = None
    # For a tool that does not notice a change of the data by itself.
    nudge: Callable[[], None] = lambda: None
    is_ready: Callable[[], bool] = lambda: True


def dmgen(root, port):
    return Live([*DMGEN, "serve", "--watch", "--port", port, "-C", root], f"http://127.0.0.1:{port}/")


def observable(home, data, port):
    """`home` is where the peer's script has just built the workload."""
    environment = os.environ | {
        "DATA_FILE": str(data),
        "OBSERVABLE_TELEMETRY_DISABLE": "true",
        "PATH": f"{home / 'venv/bin'}{os.pathsep}{os.environ['PATH']}",
    }
    command = ["node_modules/.bin/observable", "preview", "--no-open", "--host", "127.0.0.1", "--port", port]
    return Live(command, f"http://127.0.0.1:{port}/", home, environment, next(home.glob("src/data/*.py")).touch)


def goaccess(home, data, port):
    command = ["goaccess", data, "--no-global-config", "--config-file=goaccess.conf", "--output=dist/live.html"]
    live = ["--real-time-html", "--addr=127.0.0.1", f"--port={port}", f"--ws-url=ws://127.0.0.1:{port}"]
    page = home / "dist/live.html"
    return Live([*command, *live], page.as_uri(), home, is_ready=lambda: page.exists() and page.stat().st_size > 0)


PEERS = {("observable", "small"): observable, ("goaccess", "logs"): goaccess}


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        return listener.getsockname()[1]


def watch(live, port, workload, data):
    """The seconds that each change took to show. The data is left as it was."""
    rows, size = WORKLOADS[workload].rows, data.stat().st_size
    with data.open("rb") as file:
        lines = list(islice(file, 10_001))
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = psutil.Popen(list(map(str, live.command)), cwd=live.folder, env=live.environment, **quiet)
    try:
        while not (live.is_ready() and any(each.laddr.port == port for each in server.net_connections())):
            if server.poll() is not None:
                raise SystemExit(f"The server ended with status {server.returncode}.")
            time.sleep(0.2)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=which("chromium")).new_page()
            page.goto(live.url)
            page.wait_for_function(SHOWS, arg=rows)
            for change in range(1, CHANGES + 1):
                # Uneven pauses, so that a tool that polls is not always met at the same point.
                time.sleep(2.5 + change * 0.137)
                start = time.perf_counter()
                if workload == "logs":
                    with data.open("ab") as log:
                        log.writelines(lines[:APPENDED])
                else:
                    data.write_bytes(b"".join(lines[:-change]))
                live.nudge()
                page.wait_for_function(SHOWS, arg=rows + APPENDED * change if workload == "logs" else rows - change)
                yield time.perf_counter() - start
    finally:
        for process in (*server.children(recursive=True), server) if server.poll() is None else ():
            process.kill()
        with data.open("r+b") as file:
            file.writelines(lines)
            file.truncate(size)
