"""Downloads a URL into the cache, with redirects and with limits on size and speed."""

from __future__ import annotations

import math
import string
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.message import Message
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urljoin

from dmgen.cache.store import CacheStore
from dmgen.formats.request import Progress
from dmgen.http.client import HttpError, HttpResponse, is_same_origin, request

_MAX_REDIRECTS = 10
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_SCHEMES = ("http://", "https://")
_MEGABYTE = 10**6


class Download(NamedTuple):
    """A successful response, with its body in a file of the cache."""

    body: Path
    # The URL after any redirects.
    url: str
    status: int
    headers: Message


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
    pass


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
