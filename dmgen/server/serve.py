"""Starting and stopping the server."""

from __future__ import annotations

import gc
import os
import secrets
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import FrameType
from urllib.parse import quote

import uvicorn
from anyio.to_thread import current_default_thread_limiter

from dmgen.errors import DmError
from dmgen.project.project import ProjectOptions
from dmgen.server.app import create_app
from dmgen.server.auth.middleware import AccessMiddleware, is_loopback
from dmgen.server.auth.sign_in import Authenticator
from dmgen.server.live.change_poller import ChangePoller
from dmgen.server.request_context import ServerState
from dmgen.settings.project import load_settings
from dmgen.state.accounts import ACCOUNTS
from dmgen.state.likes import LIKES
from dmgen.state.programs import PROGRAMS
from dmgen.state.uploads import UPLOADS

_DEFAULT_PORTS = range(8000, 8020)
_MAX_THREADS = 500


def serve_site(
    root: Path,
    options: ProjectOptions,
    host: str,
    port: int | None,
    more_hosts: Sequence[str],
    tell: Callable[[str], None],
) -> None:
    """It starts whatever is wrong with the programs, since the editor is where they get mended."""
    if not root.is_dir():
        raise DmError(f"There is no folder {root}.", hint="`dmgen init DIR` starts a project")
    root, watch = root.resolve(), options.watch
    for store in (ACCOUNTS, LIKES, PROGRAMS, UPLOADS):
        # One that a newer dmgen wrote is refused now, and not at some later request.
        store.rows(root, "select 1")
    if not watch:
        load_settings(root)
    token = os.environ.get("DMGEN_TOKEN") or secrets.token_urlsafe(24)
    # A short request gets the interpreter sooner while another user's program is being evaluated.
    sys.setswitchinterval(0.001)
    # The command line collects garbage rarely. A server needs Python's defaults, as each finished run is a reference
    # cycle that holds query results. Freezing exempts the imported modules, which makes collections quick.
    gc.set_threshold(700, 10, 10)
    gc.freeze()
    bench = ServerState(root, options._replace(serving=True), tell)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            # Requests that wait for their user's turn hold a thread each.
            current_default_thread_limiter().total_tokens = _MAX_THREADS
            await super().startup(sockets)

        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            # Open pages hold their connections for good, so they are told that it is over.
            super().handle_exit(sig, frame)
            bench.public_site.notify()

    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        stack.callback(bench.public_site.close)
        if watch:
            stack.callback(ChangePoller(bench).stop)
        bench.public_site.start()
        sign_in, on_loopback = Authenticator(root, token), is_loopback(listener.getsockname()[0])
        app = create_app(bench, sign_in, lambda: server.should_exit)
        hosts = [*more_hosts] if on_loopback else [*more_hosts, host, socket.gethostname()]
        gate = AccessMiddleware(app, app.routes, sign_in, hosts, on_loopback=on_loopback)
        config = uvicorn.Config(gate, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2)
        server: Server = Server(config)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        tell(f"Serving at {address}/?token={quote(token)}" + (", and watching for changes" if watch else ""))
        tell("  That link signs you in, to edit programs, use consoles and upload tables.")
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
