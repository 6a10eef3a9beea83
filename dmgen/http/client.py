"""Sends one HTTP request with urllib3, within a deadline.

An error's message is only its cause, and the caller says what failed. It never quotes the URL or a header, since
either may hold a secret.
"""

from __future__ import annotations

import base64
import http.client
import logging
import math
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from email.message import Message
from functools import cache, partial
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from dmgen import __version__
from dmgen.errors import DmError

_WATCHDOG_INTERVAL = 0.05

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
            manager = _pool_manager(url, use_proxy)
            pool = stack.enter_context(manager.connection_from_url(url))
            pool.ConnectionCls = partial(watchdog.new_connection, pool.ConnectionCls)  # type: ignore[assignment]
            options: dict[str, Any] = {"redirect": False, "retries": False, "preload_content": False}
            raw = manager.urlopen(
                "POST" if body else "GET", url, body=body, headers=headers, timeout=timeout, **options
            )
            watchdog.response = stack.enter_context(raw)
        yield HttpResponse(raw, watchdog)


def is_same_origin(first: str, second: str) -> bool:
    """Return whether two URLs have the same scheme, host and port."""

    def origin(url: str) -> tuple[str, str]:
        scheme = urlsplit(url).scheme
        return scheme, _host_and_port(url).lower().removesuffix(":443" if scheme == "https" else ":80")

    return origin(first) == origin(second)


def basic_auth_header(url: str, name: str = "Authorization") -> dict[str, str]:
    """Return the header for the user and password in a URL, if it has any."""
    login = urlsplit(url).netloc.rpartition("@")[0]
    return {name: f"Basic {base64.b64encode(unquote(login).encode()).decode()}"} if login else {}


def _host_and_port(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _pool_manager(url: str, use_proxy: bool) -> urllib3.PoolManager:
    """Choose between a direct connection and a proxy. urllib3 does not read `https_proxy` or `no_proxy` itself."""
    scheme = urlsplit(url).scheme
    tls = _tls_context() if scheme == "https" else None
    if not use_proxy or not (proxy := getproxies().get(scheme)) or proxy_bypass(_host_and_port(url)):
        return urllib3.PoolManager(ssl_context=tls)
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    return urllib3.ProxyManager(proxy, proxy_headers=basic_auth_header(proxy, "Proxy-Authorization"), ssl_context=tls)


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
