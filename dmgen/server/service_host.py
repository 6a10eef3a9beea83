"""The HTTP server of `dmgen service`, which offers one service to other projects. docs/services.md has the protocol."""

from __future__ import annotations

import asyncio
import hmac
import re
import secrets
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import h11
import pyarrow as pa
from starlette.applications import Starlette
from starlette.concurrency import iterate_in_threadpool, run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from dmgen.catalog.access.users import User
from dmgen.catalog.services import protocol
from dmgen.errors import DmError
from dmgen.project.service_export import ExportedService, NotModified, TableStream
from dmgen.server.http_server import base_url, listen, run_server

_MAX_JOBS = 256
# How long a request waits for its job before it gets a ticket. The `Prefer` header chooses within this range.
_MIN_WAIT_SECONDS, _MAX_WAIT_SECONDS = 0.2, 5
# A client polls without pausing, so one that has been silent for this long has gone.
_TICKET_EXPIRY_SECONDS = 300
_STALL_TIMEOUT_SECONDS = 60
# uvicorn copies what it sends, so Arrow's buffers go out in slices.
_CHUNK_BYTES = 2**20
_NO_STORE = {"cache-control": "no-store"}


@dataclass
class _Job:
    """Work that may outlast the request that started it. Its ticket is honoured only for the same user."""

    user: User
    response: Future[Response] = field(default_factory=Future)
    last_polled: float = field(default_factory=time.monotonic)

    def run(self, work: Callable[[], object]) -> None:
        try:
            self.response.set_result(_result_response(work()))
        except Exception as error:
            self.response.set_exception(error)


class ServiceHost:
    """A listening server for one service. A client that has the token is trusted to say which user it acts for."""

    def __init__(self, service: ExportedService, host: str, port: int, token: str) -> None:
        self._service = service
        self._listener = listen(host, [port])
        # By ticket. Only the event loop uses this, so it needs no lock.
        self._jobs: dict[str, _Job] = {}
        self._stopped: Future[Any] = Future()
        self.token = token
        self.url = base_url(host, self._listener)

    def serve_forever(self) -> None:
        # One route takes every path, so that the token is checked in one place.
        routes = [Route("/{path:path}", self._handle, methods=["GET", "POST"])]
        handlers = dict.fromkeys([HTTPException, DmError, Exception], _error_response)
        app = Starlette(routes=routes, exception_handlers=handlers)
        run_server(app, self._listener, partial(self._stopped.set_result, None), _Connection)

    async def _handle(self, request: Request) -> Response:
        """Start a job or find one by its ticket, and respond with its result, or with the ticket if that is slow."""
        authorization = request.headers.get("authorization", "").encode(errors="replace")
        if not hmac.compare_digest(authorization, f"Bearer {self.token}".encode()):
            raise HTTPException(401, "This needs the service's token.", {"www-authenticate": "Bearer"})
        user = _parse_user(request)
        kind, _, name = request.path_params["path"].partition("/")
        is_poll = (request.method, kind) == ("GET", "tickets")
        ticket = name if is_poll else self._start_job(user, await self._work_for(request, user, kind, name))
        if (job := self._jobs.get(ticket)) is None or job.user != user:
            raise HTTPException(404, "There is no such ticket. The service may have been restarted.")
        job.last_polled = time.monotonic()
        await run_in_threadpool(wait, [job.response, self._stopped], _wait_seconds(request), FIRST_COMPLETED)
        # A result is sent only once, even if two requests are waiting for it.
        if job.response.done() and self._jobs.pop(ticket, None) is job:
            return job.response.result()
        return _json_response({"ticket": ticket}, 202)

    async def _work_for(self, request: Request, user: User, kind: str, name: str) -> Callable[[], object]:
        match request.method, kind:
            case "GET", "catalog":
                return partial(self._service.catalog, user)
            case "GET", "tables":
                return partial(self._service.table, user, name, request.headers.get("if-none-match", "").strip('"'))
            case "POST", "messages":
                return partial(self._service.message, user, name, await _parse_arguments(request))
        routes = "GET /catalog, GET /tables/NAME, POST /messages/NAME and GET /tickets/TICKET"
        raise HTTPException(404, f"The routes are {routes}.")

    def _start_job(self, user: User, work: Callable[[], object]) -> str:
        """Run the work on a thread, and return its ticket."""
        cutoff = time.monotonic() - _TICKET_EXPIRY_SECONDS
        self._jobs = {ticket: job for ticket, job in self._jobs.items() if job.last_polled > cutoff}
        if len(self._jobs) >= _MAX_JOBS:
            raise HTTPException(503, f"The service is at its limit of {_MAX_JOBS} jobs at once.")
        ticket = secrets.token_urlsafe(16)
        self._jobs[ticket] = job = _Job(user)
        threading.Thread(target=job.run, args=[work], daemon=True).start()
        return ticket


class _Connection(H11Protocol):
    """uvicorn's HTTP connection, with the timeout that it lacks for a client that stops sending or receiving."""

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(_STALL_TIMEOUT_SECONDS, self._drop_if_stalled)

    def data_received(self, data: bytes) -> None:
        self._restart_timer()
        super().data_received(data)

    def pause_writing(self) -> None:
        self._restart_timer()
        super().pause_writing()

    def shutdown(self) -> None:
        """Drop the connection when the server stops, rather than wait for a long stream to end."""
        self.transport.abort()

    def _restart_timer(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(_STALL_TIMEOUT_SECONDS, self._drop_if_stalled)

    def _drop_if_stalled(self) -> None:
        if self.flow.write_paused or self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self.transport.abort()


def _parse_user(request: Request) -> User:
    with suppress(ValueError, AttributeError):
        fields = protocol.loads(request.headers.get(protocol.USER_HEADER, "{}").encode())
        name, groups = fields.get("id"), fields.get("groups", [])
        if isinstance(name, str | None) and isinstance(groups, list) and all(type(each) is str for each in groups):
            return User(name, tuple(groups))
    raise HTTPException(400, f'{protocol.USER_HEADER} must be like {{"id": "a", "groups": ["ops"]}}.')


async def _parse_arguments(request: Request) -> dict[str, object]:
    too_large = HTTPException(413, f"The arguments are {protocol.OVER_THE_LIMIT}.")
    body = bytearray()
    with suppress(ValueError, ClientDisconnect):
        if int(request.headers.get("content-length", 0)) > protocol.MAX_JSON_SIZE:
            raise too_large
        async for chunk in request.stream():
            body += chunk
            if len(body) > protocol.MAX_JSON_SIZE:
                raise too_large
        if isinstance(arguments := await run_in_threadpool(protocol.loads, bytes(body) or b"{}"), dict):
            return arguments
    raise HTTPException(400, "The body must be a JSON object of arguments.")


def _wait_seconds(request: Request) -> float:
    preferred = re.search(r"\bwait=(\d{1,6})", request.headers.get("prefer", ""))
    return max(_MIN_WAIT_SECONDS, min(int(preferred[1]), _MAX_WAIT_SECONDS)) if preferred else _MAX_WAIT_SECONDS


def _result_response(result: object) -> Response:
    if isinstance(result, TableStream):
        headers = _NO_STORE | ({"etag": f'"{result.version}"'} if result.version else {})
        if isinstance(result.batches, list):
            # A table in memory is cheap to measure, and clients read a sized body faster than a chunked one.
            with pa.ipc.new_stream(counter := pa.MockOutputStream(), result.schema) as writer:
                for batch in result.batches:
                    writer.write_batch(batch)
            headers["content-length"] = str(counter.size())
        return StreamingResponse(_arrow_chunks(result), 200, headers, protocol.ARROW_MEDIA_TYPE)
    return Response(None, 304, _NO_STORE) if isinstance(result, NotModified) else _json_response(result, 200)


def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json_response({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, DmError):
        print(error, file=sys.stderr)
        return _json_response({"error": error.message, "hint": error.hint}, 422)
    # Starlette raises the exception again, and uvicorn logs it.
    return _json_response({"error": "dmgen failed in the service's process. Its log has the details."}, 500)


def _json_response(value: object, status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(protocol.dumps(value), status, {**_NO_STORE, **(headers or {})}, protocol.JSON_MEDIA_TYPE)


class _BufferSink:
    """A file that collects the buffers that Arrow writes to it, without copying them."""

    closed = False

    def __init__(self) -> None:
        self._buffers: list[memoryview] = []

    def write(self, data: Any) -> int:
        self._buffers.append(memoryview(data))
        return len(data)

    def take_chunks(self) -> list[memoryview]:
        buffers, self._buffers = self._buffers, []
        return [each[start : start + _CHUNK_BYTES] for each in buffers for start in range(0, len(each), _CHUNK_BYTES)]


async def _arrow_chunks(table: TableStream) -> AsyncIterator[memoryview]:
    """Yield a table as an Arrow IPC stream."""
    writer = pa.ipc.new_stream(sink := _BufferSink(), table.schema)
    async for _ in iterate_in_threadpool(map(writer.write_batch, table.batches)):
        for chunk in sink.take_chunks():
            yield chunk
    # Not in a `with` block: after an error, that would also write the end marker of a complete stream.
    writer.close()
    for chunk in sink.take_chunks():
        yield chunk
