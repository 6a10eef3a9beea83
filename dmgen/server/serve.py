"""The entry point of `dmgen serve`, which puts the server's parts together and runs it."""

from __future__ import annotations

import gc
import os
import secrets
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from dmgen.errors import DmError
from dmgen.project.project import ProjectOptions
from dmgen.server.app import create_app
from dmgen.server.auth.middleware import AccessMiddleware, is_loopback
from dmgen.server.auth.sign_in import Authenticator
from dmgen.server.http_server import base_url, listen, run_server
from dmgen.server.live.change_poller import ChangePoller
from dmgen.server.request_context import ServerState
from dmgen.settings.project import load_settings
from dmgen.state.accounts import ACCOUNTS
from dmgen.state.likes import LIKES
from dmgen.state.programs import PROGRAMS
from dmgen.state.uploads import UPLOADS

_DEFAULT_PORTS = range(8000, 8020)


def serve_site(
    root: Path,
    options: ProjectOptions,
    host: str,
    port: int | None,
    allowed_hosts: Sequence[str],
    log: Callable[[str], None],
) -> None:
    """Serve the project until interrupted. Broken programs do not stop it, since they can be fixed in its editor."""
    if not root.is_dir():
        raise DmError(f"There is no folder {root}.", hint="`dmgen init DIR` starts a project")
    root = root.resolve()
    for store in (ACCOUNTS, LIKES, PROGRAMS, UPLOADS):
        # A store that a newer dmgen wrote should fail at start-up rather than in some later request.
        store.rows(root, "select 1")
    if not options.watch:
        load_settings(root)
    token = os.environ.get("DMGEN_TOKEN") or secrets.token_urlsafe(24)
    # A short request gets the GIL sooner while another user's program is being evaluated.
    sys.setswitchinterval(0.001)
    # The command line collects garbage rarely. A server needs Python's defaults, as each finished run is a reference
    # cycle that holds query results. Freezing exempts the imported modules, which makes collections quick.
    gc.set_threshold(700, 10, 10)
    gc.freeze()
    server = ServerState(root, options._replace(serving=True), log)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, _DEFAULT_PORTS if port is None else [port]))
        stack.callback(server.public_site.close)
        if options.watch:
            stack.callback(ChangePoller(server).stop)
        server.public_site.start()
        authenticator, on_loopback = Authenticator(root, token), is_loopback(listener.getsockname()[0])
        app = create_app(server, authenticator)
        hosts = allowed_hosts if on_loopback else [*allowed_hosts, host, socket.gethostname()]
        guarded_app = AccessMiddleware(app, app.routes, authenticator, hosts, on_loopback=on_loopback)
        watching = ", and watching for changes" if options.watch else ""
        log(f"Serving at {base_url(host, listener)}/?token={quote(token)}{watching}")
        log("  That link signs you in, to edit programs, use consoles and upload tables.")
        run_server(guarded_app, listener, server.end_event_streams)
