"""Starting and stopping the server."""

from __future__ import annotations

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import FrameType

import uvicorn

from dmgen.errors import DmError
from dmgen.project.project import Options
from dmgen.server.access import Gate, is_loopback
from dmgen.server.app import application
from dmgen.server.following import Follower
from dmgen.server.live_site import LiveSite

_DEFAULT_PORTS = range(8000, 8020)


def serve_site(root: Path, options: Options, host: str, port: int | None, tell: Callable[[str], None]) -> None:
    if not root.is_dir():
        raise DmError(f"There is no folder {root}.", hint="`dmgen init DIR` starts a project")
    root, watch = root.resolve(), options.watch
    token = os.environ.get("DMGEN_TOKEN") or secrets.token_urlsafe(24)
    live = LiveSite(root, options, tell)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            # Open pages hold their connections for good, so they are told that it is over.
            super().handle_exit(sig, frame)
            live.notify()

    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        stack.callback(live.close)
        if watch:
            stack.callback(Follower(live, root, options).stop)
        if not live.build_whole() and not watch:
            raise DmError("There is no site to serve.", hint="`dmgen serve --watch` waits for the cure")
        app = application(live, watch=watch, is_stopping=lambda: server.should_exit)
        gate = Gate(app, token, on_loopback=is_loopback(listener.getsockname()[0]))
        config = uvicorn.Config(gate, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2)
        server: Server = Server(config)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        tell(f"Serving at {address}/?token={token}" + (", and watching for changes" if watch else ""))
        tell("  With that token, /-/catalog shows the tables and /-/graph the build.")
        server.run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in _DEFAULT_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        else:
            # Connections inherit it. Without it, a reply's second write waits 40 ms for the first to be acknowledged.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise DmError(f"Cannot listen on {host}, port {candidate}: {cause}.", hint="choose another with `--port`")
