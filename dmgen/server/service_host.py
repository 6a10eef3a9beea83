"""`dmgen service`: one service over HTTP. docs/services.md has the protocol.

The standard library's server lets Arrow write a table's buffers straight to the socket.
"""

from __future__ import annotations

import hmac
import re
import secrets
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Generic, TypeVar
from urllib.parse import unquote

import pyarrow as pa

from dmgen.catalog.access.users import User
from dmgen.catalog.services import protocol
from dmgen.errors import DmError
from dmgen.project.service_export import ExportedService, NotModified, TableStream

# MERGED: Jobs that may outlast the request that started them.


T = TypeVar("T")

MAX_JOBS = 256
# A caller polls without a pause, so one that has been silent for this long has gone.
_TICKET_EXPIRY_SECONDS = 300


@dataclass
class _Job(Generic[T]):
    user: User
    asked: float
    outcome: Future[T] = field(default_factory=Future)


class Tickets(Generic[T]):
    """Threads may share it."""

    def __init__(self) -> None:
        self._jobs: dict[str, _Job[T]] = {}
        self._lock = threading.Lock()

    def start(self, user: User, work: Callable[[], T]) -> str | None:
        """The job's ticket, or None if there are too many."""
        ticket, job = secrets.token_urlsafe(16), _Job[T](user, time.monotonic())
        with self._lock:
            self._jobs = {
                key: each for key, each in self._jobs.items() if job.asked - each.asked < _TICKET_EXPIRY_SECONDS
            }
            if len(self._jobs) >= MAX_JOBS:
                return None
            self._jobs[ticket] = job

        def run() -> None:
            try:
                job.outcome.set_result(work())
            except Exception as error:
                job.outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return ticket

    def has(self, ticket: str, user: User) -> bool:
        """A result is for the user whose rights made it."""
        return (job := self._jobs.get(ticket)) is not None and job.user == user

    def collect(self, ticket: str, seconds: float) -> T | None:
        """The job's result or its fault, once. None if it is still running after this long."""
        job = self._jobs[ticket]
        job.asked = time.monotonic()
        if not wait([job.outcome], seconds).done:
            return None
        with self._lock:
            self._jobs.pop(ticket, None)
        return job.outcome.result()


_LONGEST_WAIT_SECONDS = 5
_SHORTEST_WAIT_SECONDS = 0.2


class ServiceHost(ThreadingHTTPServer):
    """Whoever holds the token is trusted to say which user they ask for."""

    request_queue_size = 128

    def __init__(self, offering: ExportedService, host: str, port: int, token: str) -> None:
        self.offering = offering
        self.token = token
        self.tickets: Tickets[object] = Tickets()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            hint = "choose another with --port or --host"
            raise DmError(f"Cannot listen on port {port} of {host}: {error.strerror}.", hint=hint) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            traceback.print_exc()


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        self.status = status
        self.message = message


class _Handler(BaseHTTPRequestHandler):
    server: ServiceHost
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            result = self._result()
        except _Refusal as refusal:
            self._json(refusal.status, {"error": refusal.message})
        except DmError as error:
            print(error, file=sys.stderr)
            self._json(HTTPStatus.UNPROCESSABLE_ENTITY, {"error": error.message, "hint": error.hint})
        except Exception:
            self._json(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": "dmgen failed there; see what it printed."})
            raise
        else:
            self._reply(result)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Faults are printed, and requests are not."""

    def _result(self) -> object:
        given = self.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {self.server.token}".encode()):
            raise _Refusal(HTTPStatus.UNAUTHORIZED, "This needs the service's token.")
        user, tickets = self._user(), self.server.tickets
        kind, _, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        if kind == "tickets" and not tickets.has(name, user):
            raise _Refusal(HTTPStatus.NOT_FOUND, "There is no such ticket. The service may have been restarted.")
        if not (ticket := name if kind == "tickets" else tickets.start(user, self._job(user, kind, unquote(name)))):
            raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, f"It is at its limit of {MAX_JOBS} jobs at once.")
        wanted = re.search(r"\bwait=(\d{1,6})", self.headers.get("Prefer", ""))
        seconds = min(int(wanted[1]), _LONGEST_WAIT_SECONDS) if wanted else _LONGEST_WAIT_SECONDS
        return tickets.collect(ticket, max(seconds, _SHORTEST_WAIT_SECONDS)) or ticket

    def _job(self, user: User, kind: str, name: str) -> Callable[[], object]:
        offering, known = self.server.offering, self.headers.get("If-None-Match", "").strip('"')
        match self.command, kind:
            case "GET", "catalog":
                return lambda: offering.catalog(user)
            case "GET", "tables":
                return lambda: offering.table(user, name, known)
            case "POST", "messages":
                arguments = self._arguments()
                return lambda: offering.message(user, name, arguments)
        routes = "GET /catalog, GET /tables/NAME, POST /messages/NAME and GET /tickets/TICKET"
        raise _Refusal(HTTPStatus.NOT_FOUND, f"The routes are {routes}.")

    def _user(self) -> User:
        with suppress(ValueError, AttributeError):
            told = protocol.loads(self.headers.get(protocol.USER_HEADER, "{}").encode())
            name, groups = told.get("id"), told.get("groups", [])
            if isinstance(name, str | None) and isinstance(groups, list) and all(type(each) is str for each in groups):
                return User(name, tuple(groups))
        raise _Refusal(HTTPStatus.BAD_REQUEST, f'{protocol.USER_HEADER} must be like {{"id": "a", "groups": ["ops"]}}.')

    def _arguments(self) -> dict[str, object]:
        with suppress(ValueError):
            if not 0 <= (size := int(self.headers.get("Content-Length", 0))) <= protocol.MAX_JSON_SIZE:
                raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The arguments are {protocol.OVER_THE_LIMIT}.")
            if isinstance(arguments := protocol.loads(self.rfile.read(size) or b"{}"), dict):
                return arguments
        raise _Refusal(HTTPStatus.BAD_REQUEST, "The body must be a JSON object of arguments.")

    def _reply(self, result: object) -> None:
        if isinstance(result, TableStream):
            self._start(
                HTTPStatus.OK,
                {"Content-Type": protocol.ARROW_MEDIA_TYPE, "ETag": result.version and f'"{result.version}"'},
            )
            writer = pa.ipc.new_stream(self.wfile, result.schema)
            for batch in result.batches:
                writer.write_batch(batch)
            # Not in a `with`, which would write the mark of a whole stream after a fault too.
            writer.close()
        elif isinstance(result, NotModified):
            self._start(HTTPStatus.NOT_MODIFIED, {})
        elif isinstance(result, str):
            self._json(HTTPStatus.ACCEPTED, {"ticket": result})
        else:
            self._json(HTTPStatus.OK, result)

    def _json(self, status: HTTPStatus, value: object) -> None:
        body = protocol.dumps(value)
        challenge = "Bearer" if status == HTTPStatus.UNAUTHORIZED else None
        self._start(
            status,
            {"Content-Type": protocol.JSON_MEDIA_TYPE, "Content-Length": str(len(body)), "WWW-Authenticate": challenge},
        )
        self.wfile.write(body)

    def _start(self, status: HTTPStatus, headers: dict[str, str | None]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Cache-Control": "no-store"}.items():
            if value:
                self.send_header(name, value)
        self.end_headers()
