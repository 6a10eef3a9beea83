"""The requests of one source: each gets the credentials that its server may see, and is revalidated from the cache."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from dmgen.cache.digests import digest
from dmgen.cache.store import Store
from dmgen.catalog.download import Failure, Reply, is_same_server, login_header
from dmgen.catalog.paging.signals import PAGING_HEADERS
from dmgen.catalog.secrets import expand, public_url, secrets_hidden, secrets_in
from dmgen.catalog.source import Unavailable
from dmgen.errors import DmError

# Sends one request with the given headers, and returns None for a 304.
Send = Callable[[str, dict[str, str]], Reply | None]

_GONE = (404, 410)
_OUT_OF_RANGE = (400, 416, 422)
_SHORTEST_SECRET = 6
# Servers use these names for the larger Windows encodings, and browsers read them so.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "shift_jis": "cp932", "euc_kr": "cp949", "gb2312": "gb18030"}


class Response(NamedTuple):
    body: Path
    media_type: str
    # What a relative link in it starts from, if a redirect moved it.
    moved_to: str | None
    # Only the headers that describe paging.
    headers: dict[str, str]
    status: int
    # Whether the server answered 304. That vouches for the body, but the headers may be out of date.
    is_cached: bool = False
    charset: str | None = None


class Rejection(NamedTuple):
    """An error status that may mean no more than that there is no such page or record."""

    cause: str
    is_gone: bool
    # Whether the server says that the page number is past the last page, as WordPress does.
    is_past_end: bool


class Session:
    """A `template` is a URL as the settings have it. Only its server is given the credentials."""

    def __init__(
        self, send: Send, templates: Sequence[str], headers: Mapping[str, str], home: str, store: Store
    ) -> None:
        self._send = send
        self._headers = headers
        self._settings_location = home
        self._store = store
        self._secret_texts = [*templates, *headers.values()]

    def get(self, url: str, template: str | None, *, use_cache: bool = True) -> Response | Rejection:
        """Request `url`. With no `template`, it comes from the settings and not from a reply, so it is trusted."""
        try:
            with secrets_hidden(*self._secret_texts):
                return self._get(url, self._credentials(url, template), use_cache)
        except DmError as error:
            raise Unavailable(error.message, hint=error.hint) from None

    def _get(self, url: str, headers: dict[str, str], use_cache: bool) -> Response | Rejection:
        try:
            return self._revalidate(url, headers, use_cache)
        except Failure as failure:
            if failure.status not in (*_GONE, *_OUT_OF_RANGE):
                raise
            return Rejection(failure.message, failure.status in _GONE, b"_invalid_page_number" in failure.body)

    def _credentials(self, url: str, template: str | None) -> dict[str, str]:
        own = url if template is None else expand(template, self._settings_location)
        try:
            if is_same_server(url, own):
                return login_header(own) | {
                    name: expand(value, self._settings_location) for name, value in self._headers.items()
                }
        except ValueError:
            raise DmError("the URL is not valid") from None
        if self._holds_secret(url):
            raise DmError("the link to the next page would take a secret to another server")
        return {}

    def _holds_secret(self, text: str) -> bool:
        secrets = (each for each in secrets_in(*self._secret_texts) if len(each) >= _SHORTEST_SECRET)
        return any(each in text or each in unquote(text) for each in secrets)

    def _revalidate(self, url: str, headers: dict[str, str], use_cache: bool) -> Response:
        """Each page is cached with its own ETag, since one that is unchanged says nothing of the pages after it."""
        key = digest("response", url, headers)
        conditions, name, *rest = json.loads(self._store.get(key) or '[{}, ""]')
        cached = self._store.file(name) if name and use_cache else None
        if not (reply := self._send(url, headers | (conditions if cached else {}))):
            if not cached:
                raise DmError("the server sent nothing")
            return Response(cached, *rest)._replace(is_cached=True)
        paging = {name: ", ".join(map(str, found)) for name in PAGING_HEADERS if (found := reply.headers.get_all(name))}
        moved_to = None if public_url(reply.url) == public_url(url) else public_url(reply.url)
        response = Response(reply.body, reply.media_type, moved_to, paging, reply.status, charset=_charset(reply))
        if reply.conditions:
            record = json.dumps([reply.conditions, reply.body.name, *response[1:]])
            self._store.put(key, b"" if self._holds_secret(record) else record.encode())
        return response


def _charset(reply: Reply) -> str | None:
    """Return Python's name for the encoding that a reply states, if it is a known one."""
    try:
        "".encode(stated := reply.headers.get_content_charset(""))
    except (LookupError, ValueError):
        return None
    name = codecs.lookup(stated).name
    return _SUPERSETS.get(name, name)


def fetch_error(source_id: str, template: str, error: DmError) -> DmError:
    """Turn the bare cause of a failed request into a message that names the source and its URL."""
    message = f"Cannot fetch {source_id} from {public_url(template)}: {error.message.rstrip('.')}."
    return (Unavailable if isinstance(error, Unavailable) else DmError)(message, error.span, error.hint)
