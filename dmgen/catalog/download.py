"""One conditional HTTP request, whose body goes to the store."""

from __future__ import annotations

import base64
import http.client
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from email.message import Message
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from dmgen import __version__
from dmgen.cache.store import Store
from dmgen.errors import DmError
from dmgen.formats.request import Progress

MAX_SIZE = 20 << 30


class Reply(NamedTuple):
    body: Path
    media_type: str
    # The headers that ask whether it has changed since.
    conditions: dict[str, str]


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Credentials follow a redirect only to the server that they are for."""

    def redirect_request(
        self, req: urllib.request.Request, fp: IO[bytes], code: int, msg: str, headers: Message, newurl: str
    ) -> urllib.request.Request | None:
        if urlsplit(newurl).scheme not in ("http", "https"):
            return None
        following = super().redirect_request(req, fp, code, msg, headers, newurl)  # type: ignore[arg-type]
        if following and urlsplit(newurl)[:2] == urlsplit(req.full_url)[:2]:
            following.unredirected_hdrs = {
                name: value for name, value in req.unredirected_hdrs.items() if name != "Host"
            }
        return following


def download(url: str, headers: Mapping[str, str], timeout: int, store: Store, progress: Progress) -> Reply | None:
    """None where the server says that nothing has changed. A fault's message is its cause alone."""
    replies: list[Message] = []

    def save(path: Path) -> None:
        with path.open("wb") as file:
            for block in _received(url, headers, timeout, replies):
                file.write(block)
                progress.advance(len(block))

    try:
        body = store.add_file(save)
    except _NotModified:
        return None
    return Reply(body, replies[-1].get_content_type(), _conditions(replies[-1]))


class _NotModified(Exception):
    pass


def _received(url: str, headers: Mapping[str, str], timeout: int, replies: list[Message]) -> Iterator[bytes]:
    try:
        with urllib.request.build_opener(_Redirects).open(_request(url, headers), timeout=timeout) as response:
            replies.append(response.headers)
            size = 0
            while block := response.read(1 << 20):
                if (size := size + len(block)) > MAX_SIZE:
                    raise DmError(f"it is over {MAX_SIZE >> 30} GB, which is the limit")
                yield block
            if response.length:
                raise DmError("the reply was cut short")
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == 304:
            raise _NotModified from None
        raise DmError(f"the server answered {error.code} {http.client.responses.get(error.code, '')}".strip()) from None
    except (ValueError, http.client.InvalidURL):
        raise DmError("the URL or a header is not valid") from None
    except http.client.HTTPException:
        raise DmError("the reply was cut short, or is not HTTP") from None
    except OSError as error:
        cause = getattr(error, "reason", error)
        late = isinstance(cause, TimeoutError)
        raise DmError(f"no answer in {timeout} s" if late else str(getattr(cause, "strerror", None) or cause)) from None


def _request(url: str, headers: Mapping[str, str]) -> urllib.request.Request:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise DmError("`url` must start with https:// or http://", hint="for a local file, use `path`")
    login, _, host = parts.netloc.rpartition("@")
    path, query = (quote(each, safe="%/:=&?~+!$,;'@()*[]") for each in (parts.path, parts.query))
    target = parts._replace(netloc=host, path=path, query=query, fragment="").geturl()
    request = urllib.request.Request(target, headers={"User-Agent": f"dmgen/{__version__}"})
    if login:
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(unquote(login).encode()).decode()}")
    for name, value in headers.items():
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
