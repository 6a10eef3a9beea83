"""One conditional HTTP request, whose body goes to the store."""

from __future__ import annotations

import base64
import http.client
import io
import math
import socket
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from dmgen import __version__
from dmgen.cache.store import CacheStore
from dmgen.errors import DmError
from dmgen.formats.request import Progress

# MERGED: A deadline for HTTP replies. A socket's time-out is for one read, so a server that drips never meets it.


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


MAX_SIZE = 20 << 30


class Download(NamedTuple):
    body: Path
    media_type: str
    # The headers that ask whether it has changed since.
    conditions: dict[str, str]
    headers: Message
    # Where the body came from, after any redirects.
    url: str
    status: int


class RequestError(DmError):
    """A request that may well succeed another time: its status is 0 where no whole reply came."""

    def __init__(self, cause: str, status: int = 0, headers: Message | None = None, body: bytes = b"") -> None:
        super().__init__(cause)
        self.status = status
        self.headers = headers or Message()
        # The start of the reply to a bad request, which may say what was wrong with it.
        self.body = body


class ReadTimeoutError(RequestError):
    """The server sent nothing for too long."""


class ResponseTooLargeError(DmError):
    pass


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Credentials follow a redirect only to the server that they are for."""

    def redirect_request(
        self, req: urllib.request.Request, fp: IO[bytes], code: int, msg: str, headers: Message, newurl: str
    ) -> urllib.request.Request | None:
        if urlsplit(newurl).scheme not in ("http", "https"):
            return None
        # Its body would be read whole, past every limit.
        fp.close()
        following = super().redirect_request(req, fp, code, msg, headers, newurl)  # type: ignore[arg-type]
        if following and is_same_origin(newurl, req.full_url):
            following.unredirected_hdrs = {
                name: value for name, value in req.unredirected_hdrs.items() if name != "Host"
            }
        return following


def is_same_origin(first: str, second: str) -> bool:
    def server(url: str) -> tuple[str, str]:
        scheme, place = urlsplit(url)[:2]
        return scheme, place.rpartition("@")[2].lower().removesuffix(":443" if scheme == "https" else ":80")

    return server(first) == server(second)


def basic_auth_header(url: str) -> dict[str, str]:
    """For the user and password that a URL holds, if any."""
    login = urlsplit(url).netloc.rpartition("@")[0]
    return {"Authorization": f"Basic {base64.b64encode(unquote(login).encode()).decode()}"} if login else {}


def download(
    url: str,
    headers: Mapping[str, str],
    timeout: float,
    store: CacheStore,
    progress: Progress,
    *,
    limit: int | None = None,
    deadline: float = math.inf,
    seconds_a_megabyte: float = math.inf,
) -> Download | None:
    """None where the server says that nothing has changed. A fault's message is its cause alone."""
    replies: list[http.client.HTTPResponse] = []

    def save(path: Path) -> None:
        with path.open("wb") as file:
            for block in _received(url, headers, timeout, replies, MAX_SIZE if limit is None else limit):
                file.write(block)
                progress.advance(len(block))

    try:
        with until(Deadline(deadline, seconds_a_megabyte)):
            body = store.add_file(save)
    except _NotModified:
        return None
    last = replies[-1]
    return Download(
        body, last.headers.get_content_type(), _conditions(last.headers), last.headers, last.url, last.status
    )


class _NotModified(Exception):
    pass


def _received(
    url: str, headers: Mapping[str, str], timeout: float, replies: list[http.client.HTTPResponse], limit: int
) -> Iterator[bytes]:
    try:
        with _opener().open(_request(url, headers), timeout=timeout) as response:
            replies.append(response)
            size = 0
            while block := response.read1(1 << 20):
                if (size := size + len(block)) + (response.length or 0) > limit:
                    raise ResponseTooLargeError(f"it is over {limit >> 30} GB, which is the limit")
                yield block
            if response.length:
                raise RequestError("the reply was cut short")
    except urllib.error.HTTPError as error:
        with error:
            body = _start_of(error) if error.code == 400 else b""
        if error.code == 304:
            raise _NotModified from None
        answer = f"the server answered {error.code} {http.client.responses.get(error.code, '')}".strip()
        raise RequestError(answer, error.code, error.headers, body) from None
    except (ValueError, http.client.InvalidURL):
        raise DmError("the URL or a header is not valid") from None
    except http.client.HTTPException:
        raise RequestError("the reply was cut short, or is not HTTP") from None
    except OSError as error:
        cause = getattr(error, "reason", error)
        if isinstance(cause, TimeoutError):
            raise ReadTimeoutError(f"no answer in {math.ceil(timeout)} s") from None
        fault = DmError if isinstance(cause, ssl.SSLCertVerificationError) else RequestError
        raise fault(str(getattr(cause, "strerror", None) or cause)) from None


def _start_of(error: urllib.error.HTTPError) -> bytes:
    try:
        return error.read(1000)
    except (OSError, http.client.HTTPException):
        return b""


@cache
def _opener() -> urllib.request.OpenerDirector:
    """Making one reads every certificate, which takes longer than a small request."""
    return urllib.request.build_opener(_Redirects, *HANDLERS)


def _request(url: str, headers: Mapping[str, str]) -> urllib.request.Request:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise DmError("`url` must start with https:// or http://", hint="for a local file, use `path`")
    host = parts.netloc.rpartition("@")[2]
    path, query = (quote(each, safe="%/:=&?~+!$,;'@()*[]") for each in (parts.path, parts.query))
    target = parts._replace(netloc=host, path=path, query=query, fragment="").geturl()
    request = urllib.request.Request(target, headers={"User-Agent": f"dmgen/{__version__}"})
    for name, value in {**basic_auth_header(url), **headers}.items():
        (request.add_header if name.startswith("If-") else request.add_unredirected_header)(name, value)
    return request


def _conditions(headers: Message) -> dict[str, str]:
    if tag := headers["ETag"]:
        return {"If-None-Match": tag}
    # A time counts whole seconds, so it cannot vouch for a file that was written just before it was sent.
    try:
        age = parsedate_to_datetime(headers["Date"]) - parsedate_to_datetime(headers["Last-Modified"])
    except (TypeError, ValueError):
        return {}
    return {"If-Modified-Since": headers["Last-Modified"]} if age.total_seconds() > 60 else {}
