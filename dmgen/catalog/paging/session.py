"""Requests the pages of one source, with the right credentials for each server, and revalidates cached pages."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Mapping, Sequence
from email.message import Message
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from dmgen.cache.digests import digest
from dmgen.cache.store import CacheStore
from dmgen.catalog.access.secrets import expand_variables, mask_secrets, public_url, secret_values
from dmgen.catalog.paging.signals import PAGING_HEADERS
from dmgen.catalog.source import UnavailableError
from dmgen.errors import DmError
from dmgen.http.client import Download, HttpStatusError, basic_auth_header, is_same_origin
from dmgen.settings.service import PLACEHOLDER

# Sends one request with the given headers, and returns None for a 304.
SendRequest = Callable[[str, dict[str, str]], Download | None]

_GONE = (404, 410)
_OUT_OF_RANGE = (400, 416, 422)
_MIN_SECRET_LENGTH = 6
# Servers use these names for the larger Windows encodings, and browsers read them so.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "shift_jis": "cp932", "euc_kr": "cp949", "gb2312": "gb18030"}


class PageResponse(NamedTuple):
    """The parts of a successful response that are cached with its body."""

    body: Path
    media_type: str
    # The base for its relative links, if a redirect moved it.
    moved_to: str | None
    # Only the headers that describe paging.
    headers: dict[str, str]
    status: int
    # Whether the server responded with 304. That validates the body, but the headers may be out of date.
    is_cached: bool = False
    charset: str | None = None


class MissingPage(NamedTuple):
    """A response with no list of records, or an error status that may only mean that there is no such page."""

    cause: str
    # Whether it is a failure unless something else says that the listing has ended.
    is_error: bool = False
    # Whether the server says that the page number is past the last page, as WordPress does.
    is_past_end: bool = False


class HttpSession:
    """Sends the requests of one source. A `template` is a URL from its settings, and only that origin gets secrets."""

    def __init__(
        self, send: SendRequest, templates: Sequence[str], headers: Mapping[str, str], location: str, store: CacheStore
    ) -> None:
        self._send = send
        self._headers = headers
        self._settings_location = location
        self._store = store
        self._secret_texts = [*templates, *headers.values()]

    def get(self, url: str, template: str | None, *, use_cache: bool = True) -> PageResponse | MissingPage:
        """Request `url`. With no `template`, it comes from the settings and not from a response, so it is trusted."""
        try:
            with mask_secrets(*self._secret_texts):
                return self._revalidate(url, self._credentials(url, template), use_cache)
        except DmError as error:
            raise UnavailableError(error.message, hint=error.hint) from None

    def _credentials(self, url: str, template: str | None) -> dict[str, str]:
        location = self._settings_location
        trusted = url if template is None else expand_variables(template, location)
        try:
            if is_same_origin(url, trusted):
                headers = {name: expand_variables(value, location) for name, value in self._headers.items()}
                return basic_auth_header(trusted) | headers
        except ValueError:
            raise DmError("the URL is not valid") from None
        if self._holds_secret(url):
            raise DmError("the link to the next page would take a secret to another server")
        return {}

    def _holds_secret(self, text: str) -> bool:
        secrets = (each for each in secret_values(*self._secret_texts) if len(each) >= _MIN_SECRET_LENGTH)
        return any(each in text or each in unquote(text) for each in secrets)

    def _revalidate(self, url: str, headers: dict[str, str], use_cache: bool) -> PageResponse | MissingPage:
        """Request a page conditionally. Each has its own ETag, since an unchanged page says nothing of the next."""
        key = digest("response", url, headers)
        conditions, name, *rest = json.loads(self._store.get(key) or '[{}, ""]')
        cached = self._store.file(name) if name and use_cache else None
        try:
            download = self._send(url, headers | (conditions if cached else {}))
        except HttpStatusError as error:
            if error.status not in (*_GONE, *_OUT_OF_RANGE):
                raise
            return MissingPage(error.message, error.status in _OUT_OF_RANGE, b"_invalid_page_number" in error.body)
        if not download:
            if not cached:
                raise DmError("the server sent nothing")
            return PageResponse(cached, *rest)._replace(is_cached=True)
        paging = {name: ", ".join(values) for name in PAGING_HEADERS if (values := download.headers.get_all(name))}
        moved_to = None if public_url(download.url) == public_url(url) else public_url(download.url)
        media_type, charset = download.headers.get_content_type(), _charset(download.headers)
        response = PageResponse(download.body, media_type, moved_to, paging, download.status, charset=charset)
        if conditions := _conditional_headers(download.headers):
            record = json.dumps([conditions, download.body.name, *response[1:]])
            self._store.put(key, b"" if self._holds_secret(record) else record.encode())
        return response


def _conditional_headers(headers: Message) -> dict[str, str]:
    """Return the request headers that ask whether a response with these headers has changed."""
    if etag := headers["ETag"]:
        return {"If-None-Match": etag}
    # Last-Modified counts whole seconds, so it cannot validate a file that was written just before it was sent.
    try:
        age = parsedate_to_datetime(headers["Date"]) - parsedate_to_datetime(headers["Last-Modified"])
    except (TypeError, ValueError):
        return {}
    return {"If-Modified-Since": headers["Last-Modified"]} if age.total_seconds() > 60 else {}


def _charset(headers: Message) -> str | None:
    """Return Python's name for the encoding that a response states, if it is a known one."""
    try:
        "".encode(stated := headers.get_content_charset(""))
    except (LookupError, ValueError):
        return None
    name = codecs.lookup(stated).name
    return _SUPERSETS.get(name, name)


def fill_url_template(template: str, values: Mapping[str, object], settings_location: str) -> str:
    """Fill in the `{name}` placeholders and the `${VARIABLES}` of a URL from the settings.

    A query parameter whose value is None is left out, and a placeholder that `values` lacks stays as it is.
    """
    for name in [name for name, value in values.items() if value is None and f"{{{name}}}" in template]:
        template = re.sub(rf"(?<=[?&])[^?&#]*(?<!\$)\{{{name}\}}[^&#]*&?", "", template).rstrip("?&")
    texts = {name: quote("" if each is None else str(each), safe="", errors="replace") for name, each in values.items()}
    return "".join(
        texts.get(piece, f"{{{piece}}}") if index % 2 else expand_variables(piece, settings_location)
        for index, piece in enumerate(PLACEHOLDER.split(template))
    )


def fetch_error(source_id: str, template: str, error: DmError) -> DmError:
    """Turn the bare cause of a failed request into a message that names the source and its URL."""
    message = f"Cannot fetch {source_id} from {public_url(template)}: {error.message.rstrip('.')}."
    return (UnavailableError if isinstance(error, UnavailableError) else DmError)(message, error.span, error.hint)
