"""A deadline for HTTP replies. A socket's time-out is for one read, so a server that drips never meets it."""

from __future__ import annotations

import http.client
import io
import math
import socket
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from dmgen.errors import DmError

_deadline = ContextVar("deadline", default=math.inf)


class TooLate(DmError):
    pass


@contextmanager
def until(deadline: float) -> Iterator[None]:
    """No reply that an opener with HANDLERS gets in here is read past this reading of `time.monotonic`."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


class _Reader(io.RawIOBase):
    def __init__(self, stream: io.RawIOBase, sock: socket.socket) -> None:
        self._stream, self._socket = stream, sock

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := _deadline.get() - time.monotonic()) <= 0:
            raise TooLate("the reply takes too long")
        if left < (self._socket.gettimeout() or math.inf):
            self._socket.settimeout(left)
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **named: Any) -> None:
        super().__init__(sock, *arguments, **named)
        self.fp = io.BufferedReader(_Reader(self.fp.detach(), sock))


class _Timed(urllib.request.AbstractHTTPHandler):
    def do_open(self, http_class: Any, req: urllib.request.Request, **named: Any) -> http.client.HTTPResponse:
        def connect(*arguments: Any, **named: Any) -> Any:
            connection = http_class(*arguments, **named)
            connection.response_class = _Response
            return connection

        return super().do_open(connect, req, **named)


class _Http(_Timed, urllib.request.HTTPHandler):
    pass


class _Https(_Timed, urllib.request.HTTPSHandler):
    pass


HANDLERS = (_Http, _Https)
