"""The HTTP client: `request` sends one request within a deadline, and `download` saves a URL in the cache.

An error's message is only its cause, and the caller says what failed. It never quotes the URL or a header, since
either may hold a secret.
"""

from __future__ import annotations

import base64
import http.client
import logging
import math
import re
import socket
import ssl
import string
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from email.message import Message
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from dmgen import __version__
from dmgen.cache.store import CacheStore
from dmgen.errors import DmError
from dmgen.formats.request import Progress

_WATCHDOG_INTERVAL = 0.05
_MAX_REDIRECTS = 10
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_SCHEMES = ("http://", "https://")
_MEGABYTE = 10**6

# urllib3's log messages quote whole URLs.
logging.getLogger("urllib3").propagate = False


class HttpError(DmError):
    """A request failed."""


class TransientError(HttpError):
    """The connection failed in a way that a retry may fix."""


class IncompleteResponseError(TransientError):
    def __init__(self) -> None:
        super().__init__("the response was cut short")


class ReadTimeoutError(TransientError):
    """The server sent nothing for too long."""


class DeadlineError(HttpError):
    """The response took too long as a whole, though the server may have kept sending."""


class HttpStatusError(HttpError):
    """The response has a status other than 2xx."""

    def __init__(self, response: HttpResponse) -> None:
        super().__init__(f"the server responded with {response.status_text}")
        self.status = response.status
        self.headers = response.headers
        # The start of a 400 response, which may say what was wrong with the request.
        self.body = b""
        with suppress(HttpError):
            self.body = response.read(1000) if self.status == 400 else b""


class ResponseTooLargeError(HttpError):
    """The body is over the size limit."""


class Download(NamedTuple):
    """A successful response, with its body in a file of the cache."""

    body: Path
    # The URL after any redirects.
    url: str
    status: int
    headers: Message


class HttpResponse:
    """A response whose body has not been read yet. The body is never decompressed here."""

    def __init__(self, raw: urllib3.BaseHTTPResponse, watchdog: _Watchdog) -> None:
        self.status = raw.status
        self.status_text = f"{raw.status} {http.client.responses.get(raw.status, '')}".strip()
        self.content_length = raw.length_remaining
        self.headers = Message()
        for name, value in raw.headers.items():
            self.headers[name] = value
        self._raw = raw
        self._watchdog = watchdog

    def set_deadline(self, deadline: float) -> None:
        self._watchdog.deadline = deadline

    def read(self, size: int) -> bytes:
        """Read `size` bytes, or fewer at the end. Reading on past the end of a truncated body raises an error."""
        with self._watchdog.guard():
            return self._raw.read(size, decode_content=False)


@contextmanager
def request(
    url: str,
    headers: Mapping[str, str],
    *,
    timeout: float,
    deadline: float,
    body: bytes | None = None,
    use_proxy: bool = True,
) -> Iterator[HttpResponse]:
    """Send a GET, or a POST if there is a `body`, and yield the response. Redirects are not followed.

    `timeout` limits the server's silence, in seconds. `deadline` is a `time.monotonic` value that limits everything.
    """
    with ExitStack() as stack:
        watchdog = _Watchdog(timeout, deadline)
        stack.callback(watchdog.finished.set)
        watchdog.start()
        with watchdog.guard():
            headers = {"User-Agent": f"dmgen/{__version__}", **basic_auth_header(url), **headers}
            headers = {name.title(): value for name, value in headers.items()}
            # Without the user info, urllib3 and `is_same_origin` cannot disagree on the host.
            url = urlsplit(url)._replace(netloc=_host_and_port(url)).geturl()
            # One stray percent sign would make urllib3 escape all the others again.
            url = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", url)
            manager = _pool_manager(url, use_proxy)
            pool = stack.enter_context(manager.connection_from_url(url))
            pool.ConnectionCls = partial(watchdog.new_connection, pool.ConnectionCls)  # type: ignore[assignment]
            options: dict[str, Any] = {"redirect": False, "retries": False, "preload_content": False}
            method = "POST" if body else "GET"
            raw = manager.urlopen(method, url, body=body, headers=headers, timeout=timeout, **options)
            watchdog.response = stack.enter_context(raw)
        yield HttpResponse(raw, watchdog)


def download(
    url: str,
    headers: Mapping[str, str],
    store: CacheStore,
    progress: Progress,
    timeout: float,
    deadline: float,
    *,
    seconds_per_megabyte: float = math.inf,
    max_size: int = 20 << 30,
) -> Download | None:
    """Download a URL, or return None for 304 Not Modified. `timeout` and `deadline` are those of `request`."""
    responses: list[tuple[str, int, Message]] = []

    def next_deadline() -> float:
        return min(deadline, time.monotonic() + seconds_per_megabyte)

    # The request is in here because the store calls this again if the cache's disk is full.
    def save(path: Path) -> None:
        with path.open("wb") as file, _follow_redirects(url, headers, timeout, next_deadline) as (final_url, response):
            if not 200 <= response.status < 300:
                raise HttpStatusError(response)
            responses.append((final_url, response.status, response.headers))
            while max(file.tell(), response.content_length or 0) <= max_size:
                if not (block := response.read(_MEGABYTE)):
                    return
                response.set_deadline(next_deadline())
                progress.advance(file.write(block))
            raise ResponseTooLargeError(f"it is over {max_size >> 30} GB, which is the limit")

    try:
        return Download(store.add_file(save), *responses[-1])
    except HttpStatusError as error:
        if error.status == 304:
            return None
        raise


@contextmanager
def _follow_redirects(
    url: str, headers: Mapping[str, str], timeout: float, next_deadline: Callable[[], float]
) -> Iterator[tuple[str, HttpResponse]]:
    """Yield the final URL and its response.

    urllib3's own redirects would read each redirect's body with no limit, and pass custom headers to other origins.
    """
    if not url.lower().startswith(_SCHEMES):
        raise HttpError("`url` must start with https:// or http://", hint="for a local file, use `path`")
    for _ in range(_MAX_REDIRECTS + 1):
        with request(url, headers, timeout=timeout, deadline=next_deadline()) as response:
            if not (target := _redirect_target(url, response)):
                yield url, response
                return
        if not is_same_origin(url, target):
            # Any header but a conditional one may be a credential.
            headers = {name: value for name, value in headers.items() if name.startswith("If-")}
        url = target
    raise HttpError(f"the server redirects more than {_MAX_REDIRECTS} times")


def _redirect_target(url: str, response: HttpResponse) -> str | None:
    if response.status not in _REDIRECT_STATUSES or not (location := response.headers["Location"]):
        return None
    with suppress(ValueError):
        # Headers are decoded as Latin-1, so this escapes the bytes that the server sent.
        target = urljoin(url, quote(location, safe=string.punctuation, encoding="latin-1"))
        if target.lower().startswith(_SCHEMES):
            return target
    raise HttpError("the server redirects to something that is not an HTTP URL")


def is_same_origin(first: str, second: str) -> bool:
    """Return whether two URLs have the same scheme, host and port."""

    def origin(url: str) -> tuple[str, str]:
        scheme = urlsplit(url).scheme
        return scheme, _host_and_port(url).lower().removesuffix(":443" if scheme == "https" else ":80")

    return origin(first) == origin(second)


def basic_auth_header(url: str) -> dict[str, str]:
    """Return the header for the user and password in a URL, if it has any."""
    return _basic_auth("Authorization", urlsplit(url).netloc.rpartition("@")[0])


def _basic_auth(name: str, login: str) -> dict[str, str]:
    return {name: f"Basic {base64.b64encode(unquote(login).encode()).decode()}"} if login else {}


def _host_and_port(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _pool_manager(url: str, use_proxy: bool) -> urllib3.PoolManager:
    """Choose between a direct connection and a proxy. urllib3 does not read `https_proxy` or `no_proxy` itself."""
    scheme = urlsplit(url).scheme
    tls = _tls_context() if scheme == "https" else None
    if not use_proxy or not (proxy := getproxies().get(scheme)) or proxy_bypass(_host_and_port(url)):
        return urllib3.PoolManager(ssl_context=tls)
    # People leave characters such as / and # unescaped in a proxy's password, so the address follows the last @.
    proxy_scheme, _, rest = proxy.partition("://") if "://" in proxy else ("http", "", proxy)
    login, _, address = rest.rpartition("@")
    headers = _basic_auth("Proxy-Authorization", login)
    return urllib3.ProxyManager(f"{proxy_scheme}://{address}", proxy_headers=headers, ssl_context=tls)


# Loading the system's certificates takes longer than a small request.
_tls_context = cache(ssl.create_default_context)


class _Watchdog(threading.Thread):
    """Shuts down a request's socket at its deadline, which wakes a blocked read.

    urllib3's timeouts apply to each read of the socket, so a server that sends a byte at a time never meets them.
    """

    def __init__(self, timeout: float, deadline: float) -> None:
        super().__init__(daemon=True)
        self.deadline = deadline
        self.finished = threading.Event()
        self.response: urllib3.BaseHTTPResponse | None = None
        self._connection: Any = None
        self._timeout = timeout
        self._start_time = time.monotonic()
        self._has_expired = False

    def new_connection(self, connection_class: Callable[..., Any], **options: Any) -> Any:
        self._connection = connection_class(**options)
        return self._connection

    def run(self) -> None:
        while not self.finished.wait(_WATCHDOG_INTERVAL):
            if time.monotonic() >= self.deadline:
                self._has_expired = True
                # The socket may not be open yet, or may be closed already.
                with suppress(AttributeError, OSError, RuntimeError, ValueError):
                    if self.response is None:
                        self._connection.sock.shutdown(socket.SHUT_RDWR)
                    else:
                        self.response.shutdown()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Turn every failure of a call to urllib3 into an `HttpError`."""
        failure = None
        try:
            yield
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            failure = _translate_error(error, self._timeout)
        # A socket that was shut down can look like the normal end of the headers or of the body.
        if self._has_expired:
            is_silent = self.response is None and time.monotonic() - self._start_time >= self._timeout
            raise _translate_error(TimeoutError(), self._timeout) if is_silent else DeadlineError("it takes too long")
        if failure:
            raise failure


def _translate_error(error: BaseException, timeout: float) -> HttpError:
    if isinstance(error, urllib3.exceptions.ProxyError) and isinstance(
        error.original_error, urllib3.exceptions.SSLError
    ):
        return HttpError(
            "no TLS connection to the proxy", hint="if it speaks plain HTTP, start its address with http://"
        )
    # urllib3's own messages quote the URL, so use the exception that it wraps.
    while isinstance(error, urllib3.exceptions.HTTPError) and not isinstance(error, ValueError):
        if not (cause := error.__cause__ or next((arg for arg in error.args if isinstance(arg, Exception)), None)):
            break
        error = cause
    match error:
        case ssl.SSLCertVerificationError():
            return HttpError(f"the server's certificate is not trusted: {error.verify_message}")
        case ValueError() | http.client.InvalidURL():
            return HttpError("the URL, a header or the proxy's address is not valid")
        case TimeoutError():
            return ReadTimeoutError(f"no response in {math.ceil(timeout)} s")
        case http.client.IncompleteRead() | ConnectionResetError() | BrokenPipeError():
            return IncompleteResponseError()
        case OSError():
            return TransientError(error.strerror or str(error))
    return TransientError("the response is not valid HTTP")
