"""The requests of one source in one fetch: polite to its server, and within the source's limits."""

from __future__ import annotations

import json
import re
import time
from email.message import Message
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from dmgen.cache.digests import digest
from dmgen.catalog.deadline import TooLate
from dmgen.catalog.download import Failure, Reply, Silence, TooLarge, download, is_same_server, login_header
from dmgen.catalog.secrets import expand, public_url, secrets_hidden, secrets_in
from dmgen.catalog.source import Context
from dmgen.errors import DmError
from dmgen.formats.request import Progress
from dmgen.settings.fetching import Feed

FIRST_WAIT = 0.5
_LONGEST_WAIT = 60
_PASSING = (0, 408, 425, 429, 500, 502, 503, 504)
_GONE = (404, 410)
_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*)')
_NEXT = re.compile(r'(?i);\s*rel\s*=\s*(?:next\b|"(?:[^"]*\s)?next[\s"])')
# A number of seconds past this is a Unix time.
_UNIX_TIMES = 10**9
_SHORTEST_SECRET = 6


class Page(NamedTuple):
    body: Path
    media_type: str
    # What a relative link in it starts from, if a redirect moved it.
    moved_to: str | None
    # The next page, if its Link header names one.
    link: str | None
    status: int


class Client:
    """A `template` is a URL as the settings have it. Only its server is given the credentials."""

    def __init__(self, feed: Feed, context: Context) -> None:
        self._feed = feed
        self._origin = origin = feed.origin
        self._context = context
        self._secret_texts = [*origin.url, origin.entity_url or "", *origin.headers.values()]
        self._deadline = time.monotonic() + origin.max_time
        self._not_before = 0.0
        self._size = 0

    def get(self, url: str, template: str, *, may_be_gone: bool = False) -> Page | None:
        """None if it may be gone, and is."""
        try:
            with secrets_hidden(*self._secret_texts):
                return self._revalidated(url, self._headers(url, template), may_be_gone)
        except DmError as error:
            raise self.fault(template, error.message, error.hint) from None

    def fault(self, template: str, cause: str, hint: str | None = None) -> DmError:
        return DmError(f"Cannot fetch {self._feed.id} from {public_url(template)}: {cause.rstrip('.')}.", hint=hint)

    def resolved(self, link: str, base: str, template: str) -> str:
        try:
            if (url := urljoin(base, link.strip())).lower().startswith(("http://", "https://")):
                return url.partition("#")[0]
        except ValueError:
            pass
        raise self.fault(template, "the link to the next page is not an HTTP URL")

    def _headers(self, url: str, template: str) -> dict[str, str]:
        home = str(self._feed.place)
        try:
            own = expand(template, home)
            # The key of an entity may be a part of the host's name.
            if template == self._origin.entity_url or is_same_server(url, own):
                return login_header(own) | {name: expand(value, home) for name, value in self._origin.headers.items()}
        except ValueError:
            raise DmError("the URL is not valid") from None
        if self._holds_secret(url):
            raise DmError("the link to the next page would take a secret to another server")
        return {}

    def _holds_secret(self, text: str) -> bool:
        secrets = (each for each in secrets_in(*self._secret_texts) if len(each) >= _SHORTEST_SECRET)
        return any(each in text or each in unquote(text) for each in secrets)

    def _revalidated(self, url: str, headers: dict[str, str], may_be_gone: bool) -> Page | None:
        """Each page is kept with its ETag, since one that is unchanged says nothing of the pages after it."""
        store, key = self._context.store, digest("page", url, headers)
        conditions, name, *rest = json.loads(store.get(key) or '[{}, ""]')
        kept = store.file(name) if name else None
        try:
            reply = self._retried(url, headers | (conditions if kept else {}))
        except Failure as failure:
            if may_be_gone and failure.status in _GONE:
                return None
            raise
        if not reply:
            if not kept:
                raise DmError("the server sent nothing")
            return Page(kept, *rest)
        self._size += reply.body.stat().st_size
        self._not_before = max(self._not_before, time.monotonic() + _quota_wait(reply.headers))
        moved_to = None if reply.url == url else reply.url
        page = Page(reply.body, reply.media_type, moved_to, _next_link(reply.headers), reply.status)
        if reply.conditions:
            record = json.dumps([reply.conditions, page.body.name, *page[1:]])
            store.put(key, b"" if self._holds_secret(record) else record.encode())
        return page

    def _retried(self, url: str, headers: dict[str, str]) -> Reply | None:
        origin, failures = self._origin, 0
        while True:
            self._wait()
            timeout = min(origin.timeout, max(self._deadline - time.monotonic(), 0.01))
            try:
                return download(
                    url,
                    headers,
                    timeout,
                    self._context.store,
                    Progress(self._context.tell, f"fetching {self._feed.id}"),
                    limit=origin.max_size - self._size,
                    deadline=self._deadline,
                )
            except TooLarge:
                raise self._over(f"it is over the limit of {origin.max_size:,} bytes", "max_size") from None
            except TooLate:
                raise self._out_of_time() from None
            except Failure as failure:
                failures += 1
                if time.monotonic() >= self._deadline:
                    raise self._out_of_time() from None
                self._back_off(failure, failures)

    def _back_off(self, failure: Failure, failures: int) -> None:
        asked = max(_retry_after(failure.headers), _quota_wait(failure.headers))
        # Silence has cost its time-out already. GitHub and others answer 403 once a quota is used up.
        retries = min(1, self._origin.retries) if isinstance(failure, Silence) else self._origin.retries
        if failures > retries or not (failure.status in _PASSING or (failure.status == 403 and asked)):
            failure.message += f" ({failures} tries)" if failures > 1 else ""
            raise failure
        wait = max(asked, min(FIRST_WAIT * 2 ** min(failures - 1, 20), _LONGEST_WAIT))
        self._not_before = max(self._not_before, time.monotonic() + wait)
        if self._not_before > self._deadline:
            raise self._over(f"{failure.message}, and a wait of {wait:,.0f} s would pass the time limit", "max_time")
        if self._context.tell:
            cause = failure.message if failure.status else "no whole reply came"
            self._context.tell(f"fetching {self._feed.id}: {cause}; trying again in {wait:,.1f} s")

    def _wait(self) -> None:
        if max(self._not_before, time.monotonic()) > self._deadline:
            raise self._out_of_time()
        if (wait := self._not_before - time.monotonic()) > 0:
            if self._context.tell and wait > _LONGEST_WAIT / 10:
                self._context.tell(f"fetching {self._feed.id}: waiting {wait:,.0f} s for the rate limit")
            time.sleep(wait)
        self._not_before = time.monotonic() + self._origin.rate

    def _out_of_time(self) -> DmError:
        return self._over(f"it takes longer than the limit of {self._origin.max_time:,} s", "max_time")

    def _over(self, cause: str, setting: str) -> DmError:
        return DmError(cause, hint=f"to allow more, set `{setting}` under {self._feed.place}")


def _next_link(headers: Message) -> str | None:
    links = (link for header in headers.get_all("Link", []) for link in _LINK.findall(str(header)))
    return next((url for url, parameters in links if _NEXT.search(parameters)), None)


def _retry_after(headers: Message) -> float:
    if (seconds := _seconds(headers["Retry-After"])) is not None:
        return seconds
    try:
        return parsedate_to_datetime(headers["Retry-After"]).timestamp() - _server_clock(headers)
    except (TypeError, ValueError, OverflowError):
        return 0


def _quota_wait(headers: Message) -> float:
    """The time until a quota that is used up is renewed."""
    for prefix in ("RateLimit", "X-RateLimit"):
        if _seconds(headers[f"{prefix}-Remaining"]) == 0 and (reset := _seconds(headers[f"{prefix}-Reset"])):
            return reset - _server_clock(headers) if reset > _UNIX_TIMES else reset
    return 0


def _seconds(header: object) -> float | None:
    return float(found[1]) if (found := re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?)\s*", str(header))) else None


def _server_clock(headers: Message) -> float:
    """The times in a reply go by its server's clock, which may differ from ours."""
    try:
        return parsedate_to_datetime(headers["Date"]).timestamp()
    except (TypeError, ValueError, OverflowError):
        return time.time()
