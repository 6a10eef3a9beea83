"""A deadline for HTTP replies. A socket's time-out is for one read, so a server that drips never meets it."""

from __future__ import annotations

import http.client
import io
import math
import socket
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from dmgen.errors import DmError

_MEGABYTE = 10**6


class Deadline(NamedTuple):
    # A reading of `time.monotonic`.
    end: float = math.inf
    seconds_a_megabyte: float = math.inf


_deadline: ContextVar[Deadline] = ContextVar("deadline")


class DeadlineError(DmError):
    pass


@contextmanager
def until(deadline: Deadline) -> Iterator[None]:
    """An opener with HANDLERS is for use in here."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def hold_to(deadline: Deadline, connection: http.client.HTTPConnection) -> None:
    """Reading its replies, their headers too, then raises TooLate past the deadline."""
    connection.response_class = partial(_Response, deadline)  # type: ignore[assignment]


class _Reader(io.RawIOBase):
    def __init__(self, stream: io.RawIOBase, sock: socket.socket, deadline: Deadline) -> None:
        self._stream, self._socket, self._deadline = stream, sock, deadline
        self._silence = sock.gettimeout()
        self._size = 0
        self._due = self._next_due()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (left := self._due - time.monotonic()) > 0:
            is_last_wait = left < (self._silence or math.inf)
            self._socket.settimeout(left if is_last_wait else self._silence)
            # A server that has sent nothing is silent, and not slow.
            with suppress(TimeoutError) if is_last_wait and self._size else nullcontext():
                return self._counted(self._stream.readinto(buffer) or 0)
        raise DeadlineError("the reply takes too long")

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _counted(self, count: int) -> int:
        if (self._size + count) // _MEGABYTE > self._size // _MEGABYTE:
            self._due = self._next_due()
        self._size += count
        return count

    def _next_due(self) -> float:
        return min(self._deadline.end, time.monotonic() + self._deadline.seconds_a_megabyte)


class _Response(http.client.HTTPResponse):
    def __init__(self, deadline: Deadline, sock: socket.socket, *arguments: Any, **named: Any) -> None:
        super().__init__(sock, *arguments, **named)
        self.fp = io.BufferedReader(_Reader(self.fp.detach(), sock, deadline))


class _Timed(urllib.request.AbstractHTTPHandler):
    def do_open(self, http_class: Any, req: urllib.request.Request, **named: Any) -> http.client.HTTPResponse:
        def connect(*arguments: Any, **named: Any) -> Any:
            connection = http_class(*arguments, **named)
            hold_to(_deadline.get(), connection)
            return connection

        return super().do_open(connect, req, **named)


class _Http(_Timed, urllib.request.HTTPHandler):
    pass


class _Https(_Timed, urllib.request.HTTPSHandler):
    pass


HANDLERS = (_Http, _Https)
