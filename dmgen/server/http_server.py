"""Runs an ASGI application on uvicorn. Both `dmgen serve` and `dmgen service` start this way."""

from __future__ import annotations

import asyncio
import os
import socket
from collections.abc import Callable, Sequence

import uvicorn
from anyio.to_thread import current_default_thread_limiter
from starlette.types import ASGIApp

from dmgen.errors import DmError

# A request holds a thread while it waits for a free run or for a job, so AnyIO's default of 40 is too few.
_MAX_THREADS = 500


def listen(host: str, ports: Sequence[int]) -> socket.socket:
    """Return a socket that listens on the first of the ports that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        else:
            # Connections inherit this. Without it, a response's second write waits 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise DmError(f"Cannot listen on {host}, port {port}: {cause}.", hint="choose another with `--port` or `--host`")


def base_url(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def run_server(
    app: ASGIApp, listener: socket.socket, on_stop: Callable[[], None], protocol: type[asyncio.Protocol] | None = None
) -> None:
    """Serve requests until SIGINT or SIGTERM. `on_stop` is then called to end the requests that are still waiting."""

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            current_default_thread_limiter().total_tokens = _MAX_THREADS
            await super().startup(sockets)

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            on_stop()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app, http=protocol or "auto", log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    Server(config).run([listener])
