"""Tables at a URL, revalidated at each build."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dmgen.cache.digests import digest
from dmgen.cache.fingerprints import file_content
from dmgen.catalog.access.secrets import expand_variables, public_url
from dmgen.catalog.paging.listing import Paginator
from dmgen.catalog.paging.pages import PageReader
from dmgen.catalog.paging.session import HttpSession, fetch_error
from dmgen.catalog.sources.files import InputSource
from dmgen.catalog.sources.polled import is_within_max_age, offline_error
from dmgen.errors import DmError
from dmgen.formats.request import InputFile, Progress
from dmgen.http.client import DeadlineError
from dmgen.http.download import Download, download

# The file of a page, and the charset that its server stated.
_Body = tuple[Path, str | None]

_UNCERTAIN_END_HINT = (
    "a fetcher can store such a source's rows as they come, and `next = false` reads only the first page"
)


@dataclass
class UrlSource(InputSource):
    """A table of all the pages at a URL."""

    _bodies: list[_Body] = field(default_factory=list, init=False)

    is_polled = True
    # Following the pages parses them.
    version_reads_rows = True

    def cheap_version(self) -> str | None:
        return self.version()

    def origin(self) -> str:
        # The rest of a URL can be a secret in itself, as the link to a shared sheet is.
        host = public_url(self.settings.url or "").partition("://")[2].partition("/")[0]
        return host if host and "$" not in host else "a URL"

    def find_inputs(self) -> list[InputFile]:
        self._bodies = self._bodies or self._cached_or_fetched()
        shown, store = public_url(self.settings.url or ""), self.context.store
        names = [shown, *(f"{shown} (part {number + 1})" for number in range(1, len(self._bodies)))]
        return [
            InputFile(body, name, file_content(body, store), public_name=self.origin(), charset=charset)
            for (body, charset), name in zip(self._bodies, names, strict=True)
        ]

    def _cached_or_fetched(self) -> list[_Body]:
        settings, store = self.settings, self.context.store
        url = expand_variables(settings.url or "", self.settings_location)
        headers = {name: expand_variables(value, self.settings_location) for name, value in settings.headers.items()}
        key = digest("bodies", url, headers, settings.next, settings.first_page, settings.format, settings.log_format)
        names, kind, asked = json.loads(store.get(key) or "[[], null, 0]")
        bodies = [(body, charset) for name, charset in names if (body := store.file(name))]
        is_cached = 0 < len(bodies) == len(names)
        if self.context.offline and not is_cached:
            raise offline_error(self)
        if not is_cached or not (self.context.offline or is_within_max_age(asked, settings.max_age)):
            asked = time.time()
            bodies, kind = self._fetch_pages("--offline builds with the copy in the cache" if is_cached else None)
            store.put(key, json.dumps([[(body.name, charset) for body, charset in bodies], kind, asked]).encode())
        if not settings.format and not settings.log_format:
            self.settings = replace(settings, format=kind)
        return bodies

    def _fetch_pages(self, hint: str | None) -> tuple[list[_Body], str | None]:
        """Return the pages that hold records, and their format. `hint` is for errors that have none of their own."""
        settings, template = self.settings, self.settings.url or ""
        send = partial(self._download, end=time.monotonic() + settings.max_time)
        reader = PageReader(self.id, settings, self.settings_location, self.context)
        listing = Paginator(
            template,
            reader,
            HttpSession(send, [template], settings.headers, self.settings_location, self.context.store),
        )
        try:
            pages = [((page.file.path, page.file.charset), page.size) for page in listing.pages()]
            if listing.uncertainty:
                cause = f"rows may be missing, as {listing.uncertainty}" if pages else listing.uncertainty
                raise DmError(cause, hint=_UNCERTAIN_END_HINT if pages else None)
        except DmError as error:
            error.hint = error.hint or hint
            raise fetch_error(self.id, template, error) from None
        return [body for body, size in pages if size != 0] or [pages[0][0]], reader.format

    def _download(self, url: str, headers: dict[str, str], end: float) -> Download | None:
        timeout = self.settings.timeout
        store, progress = self.context.store, Progress(self.context.report_progress, f"downloading {self.id}")
        try:
            return download(url, headers, store, progress, timeout=timeout, deadline=end, seconds_per_megabyte=timeout)
        except DeadlineError:
            cause, key = f"less than a megabyte came in {timeout:,} s", "timeout"
            if time.monotonic() >= end:
                cause, key = f"it takes longer than the limit of {self.settings.max_time:,} s", "max_time"
            raise DmError(cause, hint=f"to wait longer, set `{key}` under {self.settings_location}") from None
