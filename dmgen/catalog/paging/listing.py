"""Follows a URL from page to page, and decides whether the end of the listing was really reached."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl, urljoin, urlsplit

from dmgen.catalog.paging.pages import PageReader, ResultPage
from dmgen.catalog.paging.session import HttpSession, MissingPage, fetch_error, fill_url_template
from dmgen.catalog.source import Source, UnavailableError
from dmgen.catalog.sources.discovery import format_of
from dmgen.errors import DmError, pluralize
from dmgen.formats.request import InputFile, Progress, toml_string
from dmgen.http.client import DeadlineError, Download, download, is_same_origin
from dmgen.settings.service import PLACEHOLDER

_MAX_EMPTY_PAGES = 100
_USUAL_PAGE_SIZES = (10, 15, 20, 25, 30, 40, 50, 100, 200, 250, 500, 1000)


def fetch_table_pages(source: Source, default_hint: str | None) -> tuple[list[InputFile], str | None]:
    """Download every page of a `url` table, and return those that hold records, with their format.

    Unlike a fetcher, a table does not retry, and treats an uncertain end as an error.
    """
    settings, location, context = source.settings, source.settings_location, source.context
    template, timeout, deadline = settings.url or "", settings.timeout, time.monotonic() + settings.max_time

    def send(url: str, headers: dict[str, str]) -> Download | None:
        store, progress = context.store, Progress(context.report_progress, f"downloading {source.id}")
        try:
            return download(url, headers, store, progress, timeout, deadline, seconds_per_megabyte=timeout)
        except DeadlineError:
            cause, setting = f"less than a megabyte came in {timeout:,} s", "timeout"
            if time.monotonic() >= deadline:
                cause, setting = f"it takes longer than the limit of {settings.max_time:,} s", "max_time"
            raise DmError(cause, hint=f"to wait longer, set `{setting}` under {location}") from None

    reader = PageReader(source.id, settings, location, context)
    paginator = Paginator(template, reader, HttpSession(send, [template], settings.headers, location, context.store))
    try:
        pages = [(page.file, page.size) for page in paginator.pages()]
        if cause := paginator.uncertainty:
            hint = "a fetcher can store such a source's rows as they come, and `next = false` reads only the first page"
            raise DmError(f"rows may be missing, as {cause}", hint=hint) if pages else DmError(cause)
    except DmError as error:
        error.hint = error.hint or default_hint
        raise fetch_error(source.id, template, error) from None
    return [file for file, size in pages if size != 0] or [pages[0][0]], reader.format


class Paginator:
    """Iterates over the pages of one URL.

    A page that was announced and does not come is an error. An end that might also be a failure is not an error, but
    afterwards `uncertainty` says why records may be missing. `page_size` is the size of a full page, as earlier fetches
    have shown it, which tells whether a single page is short and so the last.
    """

    def __init__(
        self,
        template: str,
        reader: PageReader,
        session: HttpSession,
        values: Mapping[str, object] = {},
        *,
        use_cache: bool = True,
        is_one_of_several: bool = False,
        page_size: int = 0,
    ) -> None:
        self.uncertainty: str | None = None
        self.page_size = page_size
        self._template = template
        self._reader = reader
        self._session = session
        self._settings = settings = reader.settings
        self._use_cache = use_cache
        self._placeholders = set(PLACEHOLDER.findall(template))
        self._is_numbered = bool(self._placeholders & {"page", "offset"})
        self._may_be_a_file = not (self._is_numbered or settings.next or is_one_of_several)
        self._values: dict[str, object] = {"page": settings.first_page, "offset": 0, "next": None, **values}
        # The sizes of the pages so far, the first page, and the latest with its URL.
        self._sizes: list[int] = []
        self._first: ResultPage | None = None
        self._latest: tuple[str, ResultPage] | None = None
        self._fingerprints: set[str] = set()

    def pages(self) -> Iterator[ResultPage]:
        """Yield each page. Errors have only their cause as their message."""
        url: str | None = fill_url_template(self._template, self._values, self._reader.settings_location)
        visited, empty_in_a_row = set(), 0
        while url:
            if (number := len(self._sizes) + 1) > self._settings.max_pages:
                hint = f"to allow more, set `max_pages` under {self._reader.settings_location}"
                limit = pluralize(self._settings.max_pages, "page")
                raise DmError(f"it has over {limit}, which is the limit", hint=hint)
            visited.add(url)
            page = self._read(url, number, use_cache=self._use_cache)
            if isinstance(page, ResultPage) and page.response.is_cached and self._needs_current_headers(url, page):
                page = self._read(url, number, use_cache=False)
            if isinstance(page, ResultPage) and page.size and page.fingerprint in self._fingerprints:
                if not self._is_numbered:
                    raise _loop_error(f"page {number} repeats an earlier one")
                page = MissingPage("it repeats an earlier one")
            if isinstance(page, MissingPage):
                self._check_missing_page(page)
                return
            if (empty_in_a_row := 0 if page.size else empty_in_a_row + 1) > _MAX_EMPTY_PAGES:
                raise _loop_error(f"over {_MAX_EMPTY_PAGES} pages in a row are empty")
            self._fingerprints.add(page.fingerprint)
            self._sizes.append(page.size or 0)
            if page.size:
                self.page_size = self._sizes[0] if number > 1 else max(self.page_size, page.size)
            self._first = self._first or page
            self.uncertainty = self.uncertainty or page.warning or self._deletion_warning(page)
            yield page
            if not (next_url := self._next_url(url, page)):
                self._check_last_page(page)
            elif next_url in visited:
                raise _loop_error(f"page {number} leads back to an earlier one")
            self._latest, url = (url, page), next_url

    def _read(self, url: str, number: int, *, use_cache: bool) -> ResultPage | MissingPage:
        response = self._session.get(url, self._template, use_cache=use_cache)
        if isinstance(response, MissingPage):
            if number == 1:
                raise UnavailableError(response.cause)
            return response
        file = self._reader.file(response, self._template, number)
        if self._settings.next is False:
            return ResultPage(response, file, None)
        if number == 1 and self._may_be_a_file:
            return self._reader.read_undeclared(response, file)
        skipped = max(self._settings.first_page - 1, 0)
        return self._reader.read(response, file, number + skipped, self._first if number > 1 else None)

    def _needs_current_headers(self, url: str, page: ResultPage) -> bool:
        """Return whether a 304 may hide that the listing goes on.

        When a page is added after a full last page, the body and the ETag of that one stay the same.
        """
        signals = page.signals
        if signals.links_to_next or page.next_value or signals.has_more is False or (self._is_numbered and page.size):
            return False
        if "x-total-count" in page.response.headers:
            return True
        if not page.size:
            return False
        if self._latest:
            return bool(self._latest[1].signals.header_link) and page.size >= self._sizes[-1]
        parts = urlsplit(url)
        is_file = format_of(Path(parts.path)) and not parts.query
        is_requested_size = str(page.size) in (value for _, value in parse_qsl(parts.query))
        return bool(page.response.headers) or is_requested_size or (page.size in _USUAL_PAGE_SIZES and not is_file)

    def _deletion_warning(self, page: ResultPage) -> str | None:
        """Warn if the total shrank between numbered pages, which moves an unread record onto an earlier page."""
        if self._is_numbered and self._latest and page.size:
            before = self._latest[1]
            is_current = not (before.response.is_cached or page.response.is_cached)
            if is_current and sum(self._sizes) <= (page.signals.total or 0) < (before.signals.total or 0):
                return "records were deleted while the pages were read"
        return None

    def _next_url(self, url: str, page: ResultPage) -> str | None:
        signals, location = page.signals, self._reader.settings_location
        if self._is_numbered:
            return self._numbered_url(len(self._sizes), sum(self._sizes)) if page.size else None
        if self._is_surely_last(page):
            return None
        if page.next_value and "next" in self._placeholders:
            return fill_url_template(self._template, self._values | {"next": page.next_value}, location)
        link = page.next_value or signals.header_link or (self._relies_on_field_names() and signals.body_link)
        if not link:
            return None
        try:
            next_url = urljoin(page.response.moved_to or url, link.strip()).partition("#")[0]
            # A link that dmgen found by its name alone is followed only on the same server.
            is_trusted = page.next_value or signals.header_link or is_same_origin(next_url, url)
        except ValueError:
            next_url, is_trusted = "", True
        if not next_url.lower().startswith(("http://", "https://")):
            raise DmError("the link to the next page is not an HTTP URL")
        return next_url if is_trusted else None

    def _numbered_url(self, pages_before: int, records_before: int) -> str:
        position = {"page": self._settings.first_page + pages_before, "offset": records_before}
        return fill_url_template(self._template, self._values | position, self._reader.settings_location)

    def _is_surely_last(self, page: ResultPage) -> bool:
        """Return whether the page ends the listing in spite of any link or token, which some servers always give."""
        signals = page.signals
        is_past_total = not page.size and signals.total == sum(self._sizes)
        return is_past_total or (signals.has_more is False and not signals.header_link)

    def _relies_on_field_names(self) -> bool:
        """Return whether neither `next` nor a Link header led on from the first page."""
        return not (self._first and (self._first.next_value or self._first.signals.header_link))

    def _check_last_page(self, page: ResultPage) -> None:
        """Decide whether a page that has no next page is the end, may be the end, or is a failure."""
        signals, number = page.signals, len(self._sizes)
        has_token = signals.next_field and self._relies_on_field_names() and not self._is_surely_last(page)
        lacks_records = self._lacks_records(page)
        is_silent = number == 1 and signals.has_more is None and not signals.looks_last
        if not self._is_numbered and (signals.has_more or has_token or (lacks_records and is_silent)):
            evidence = signals.evidence or (f"`{signals.next_field}`" if has_token else f"a total of {signals.total:,}")
            raise DmError(f"page {number} announces more records with {evidence}", hint=self._paging_hint(page))
        if lacks_records:
            total = pluralize(signals.total or 0, "record")
            self._mark_uncertain(f"the server counts {total}, and gave {sum(self._sizes):,}")
        elif not page.size and self._is_numbered and signals.has_more:
            self._mark_uncertain(f"page {number} is empty, but announces more")
        elif not page.size and self._latest and self._promises_records(self._refreshed_latest(number - 1)):
            self._mark_uncertain(f"page {number} is empty, though the one before it announced more records")
        elif self._is_numbered and (signals.links_to_next or (self._latest and not self._ends_short(self._sizes[:-1]))):
            self._probe_next_page(number, "it is empty")

    def _check_missing_page(self, missing: MissingPage) -> None:
        """Decide whether a response with no list is the end, may be the end, or is a failure."""
        number = len(self._sizes) + 1
        if not self._latest:
            if missing.is_error:
                raise DmError(missing.cause)
            self._mark_uncertain(missing.cause)
            return
        latest = self._refreshed_latest(number - 1)
        signals = latest.signals
        leads_on = (signals.links_to_next or latest.next_value) and signals.has_more is not False
        if leads_on or self._promises_records(latest):
            raise DmError(f"page {number} was announced, but {missing.cause}")
        if missing.is_past_end or self._confirms_end(latest):
            return
        if signals.total == sum(self._sizes) or (self._ends_short(self._sizes) and not missing.is_error):
            self._probe_next_page(number, missing.cause)
        elif missing.is_error:
            raise DmError(f"for page {number}, {missing.cause}")
        else:
            self._mark_uncertain(f"page {number} may be the end or a failure, as {missing.cause}")

    def _confirms_end(self, page: ResultPage) -> bool:
        """Return whether the last page with records says that it is the last, or lacks the link that the first had."""
        signals = page.signals
        lost_link = bool(self._first and self._first.signals.links_to_next) and not signals.links_to_next
        says_so = signals.has_more is False or (signals.looks_last and not signals.links_to_next)
        # Some servers mean the size of the page by their total.
        return says_so or lost_link or page.size != signals.total == sum(self._sizes)

    def _ends_short(self, sizes: list[int]) -> bool:
        """Return whether the pages are all full, but for the last."""
        return set(sizes[:-1]) <= {self.page_size} and sizes[-1] < self.page_size

    def _probe_next_page(self, number: int, cause: str) -> None:
        """Request the page after one that seems to end a numbered listing. Only new records there disprove the end."""
        if self._latest and self._confirms_end(self._latest[1]):
            return
        url = self._numbered_url(number, sum(self._sizes) + max(self._sizes))
        with suppress(DmError):
            page = self._read(url, number + 1, use_cache=self._use_cache)
            if isinstance(page, ResultPage) and page.size and page.fingerprint not in self._fingerprints:
                self._mark_uncertain(f"page {number + 1} has records, but page {number} gave none, as {cause}")

    def _refreshed_latest(self, number: int) -> ResultPage:
        """Return the latest page with current headers, since those of a cached one may announce a page that is gone."""
        assert self._latest
        url, page = self._latest
        if page.response.is_cached and page.response.headers:
            fresh = self._read(url, number, use_cache=False)
            if isinstance(fresh, MissingPage) or fresh.fingerprint != page.fingerprint:
                raise DmError(f"page {number} changed while the pages were read")
            return fresh
        return page

    def _promises_records(self, page: ResultPage) -> bool:
        """Return whether more records must follow. A link or token is no proof, as many servers always give one."""
        return bool(page.signals.has_more) or self._lacks_records(page)

    def _lacks_records(self, page: ResultPage) -> bool:
        return self._settings.first_page <= 1 and (page.signals.total or 0) > sum(self._sizes)

    def _paging_hint(self, page: ResultPage) -> str:
        signals, field = page.signals, toml_string(page.signals.next_field or "")
        if signals.body_link:
            advice = f"set `next = {field}` to follow it to another server"
        elif signals.next_field:
            advice = f"set `next = {field}`, and put `{{next}}` in `url` where that token goes"
        else:
            last_id = toml_string(f"{'.'.join(page.path or ())}[-1].id")
            advice = (
                f"put `{{page}}` or `{{offset}}` in `url`; or, to page by the last record's ID, set `next = {last_id}` "
                "and put `{next}` in `url`, as in `?starting_after={next}`"
            )
        return f"under {self._reader.settings_location}, {advice}. `next = false` reads only the first page"

    def _mark_uncertain(self, cause: str) -> None:
        self.uncertainty = self.uncertainty or cause


def _loop_error(cause: str) -> DmError:
    return DmError(f"its pages go round in a loop, as {cause}")
