"""What a source's URLs give: a whole dump, page after page, or single entities."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from xxhash import xxh3_128_hexdigest

from dmgen.cache.fingerprints import content_of
from dmgen.catalog.remote import format_at
from dmgen.catalog.secrets import expand, public_url
from dmgen.catalog.source import Context, Source
from dmgen.errors import DmError, counted, nearest
from dmgen.fetchers.fetch.client import Client, Page
from dmgen.fetchers.fetch.json_page import JsonPage, as_one_list
from dmgen.fetchers.fetch.reading import Downloaded, parsed_rows, row_count, table_settings
from dmgen.formats.request import Input, Request
from dmgen.settings.fetcher import OWN_TABLE, PLACEHOLDER
from dmgen.settings.fetching import Feed

_MOST_EMPTY_PAGES = 100
_NO_CONTENT = 204
_QUIET_SECONDS = 1


class Web:
    def __init__(self, feed: Feed, context: Context, notes: list[str]) -> None:
        self._feed = feed
        self._origin = feed.origin
        self._context = context
        self._notes = notes
        self._client = Client(feed, context)
        self._format = self._origin.format or ("access-log" if self._origin.log_format else None)
        self._is_stated = bool(self._format)
        # Whole files, and the texts of records that were taken out of JSON replies.
        self._files: list[Input] = []
        self._records: list[str] = []
        self._told = time.monotonic()

    def batches(self, cursor: str | None) -> Source | None:
        for template in self._origin.url:
            self._follow(template, cursor)
        return self._gathered(self._origin.url[0])

    def entities(self, keys: Sequence[str]) -> Source | None:
        template, absent = self._origin.entity_url or "", 0
        for done, key in enumerate(keys):
            self._tell(f"{done:,} of {len(keys):,} entities")
            # No escape keeps a server from reading these as steps in the path.
            url = key not in (".", "..") and self._filled(template, {"key": key})
            if not url or not (page := self._client.get(url, template, may_be_gone=True)):
                absent += 1
            elif (file := self._input(page, template, 1)).content.size and self._format == "json":
                self._records.append(JsonPage(file, self._request(file)).entity())
            elif file.content.size:
                self._files.append(file)
        if absent:
            self._notes.append(f"the server does not know {counted(absent, 'key')}")
        return self._gathered(template)

    def _follow(self, template: str, cursor: str | None) -> None:
        origin, names = self._origin, set(PLACEHOLDER.findall(template))
        is_counted = bool(names & {"page", "offset"})
        values: dict[str, object] = {"cursor": cursor, "page": origin.first_page, "offset": 0, "next": None}
        url, asked, contents, total, empty = self._filled(template, values), set(), set(), 0, 0
        for number in range(1, origin.max_pages + 1):
            asked.add(url)
            # Some servers have no empty page after the last.
            if not (page := self._client.get(url, template, may_be_gone=is_counted and number > 1)):
                return
            file = self._input(page, template, number)
            if page.status == _NO_CONTENT or (is_counted and not file.content.size):
                return
            if number == 1 and not (is_counted or origin.next or page.link or origin.url[1:]):
                self._files.append(file)
                return
            count, records, onward = self._opened(file, number)
            content = xxh3_128_hexdigest(records.encode()) if records else file.content.fingerprint
            if is_counted and (not count or content in contents):
                if count:
                    self._notes.append(f"page {number} repeats an earlier one, so it is taken for the end")
                return
            if count and content in contents and (onward or page.link):
                raise self._loop(template, f"page {number} repeats an earlier one")
            if (empty := 0 if count else empty + 1) > _MOST_EMPTY_PAGES:
                raise self._loop(template, f"over {_MOST_EMPTY_PAGES} pages in a row are empty")
            contents.add(content)
            total += count
            self._tell(f"{counted(number, 'page')}, {counted(total, 'record')}")
            if records:
                self._records.append(records)
            elif count:
                self._files.append(file)
            if is_counted or (onward and "next" in names):
                url = self._filled(
                    template, values | {"page": origin.first_page + number, "offset": total, "next": onward}
                )
            elif link := onward or page.link:
                url = self._client.resolved(link, page.moved_to or url, template)
            else:
                return
            if url in asked:
                raise self._loop(template, f"page {number} leads back to an earlier one")
        hint = f"to allow more, set `max_pages` under {self._feed.place}"
        raise self._client.fault(template, f"it has over {counted(origin.max_pages, 'page')}, which is the limit", hint)

    def _opened(self, file: Input, number: int) -> tuple[int, str | None, str | None]:
        """A page's number of records, their text if it is JSON, and what it gives for `next`."""
        path = self._origin.next
        if self._format != "json":
            if path:
                raise self._feed.place.at("next").error(f"`next` needs replies in JSON, and these are {self._format}.")
            return row_count(parsed_rows(self._source([file]))) if file.content.size else 0, None, None
        page = JsonPage(file, self._request(file))
        onward = page.value(path) if path else None
        if isinstance(onward, dict | list) or onward is True:
            hint = 'name the link itself, as in "links.next.href"'
            raise self._feed.place.at("next").error(f"`{path}` in {file.shown} is neither a link nor a token.", hint)
        if path and number == 1 and (first := path.partition(".")[0]) not in page.keys() and onward is None:  # noqa: SIM118
            meant = nearest(first, page.keys())
            self._notes += [f"the first reply has no `{path}`, so it is the last; it has `{meant}`"] if meant else []
        return *page.batch(), None if onward is None or onward is False else str(onward) or None

    def _tell(self, progress: str) -> None:
        if self._context.tell and time.monotonic() - self._told >= _QUIET_SECONDS:
            self._told = time.monotonic()
            self._context.tell(f"fetching {self._feed.id}: {progress}")

    def _loop(self, template: str, cause: str) -> DmError:
        return self._client.fault(template, f"its pages go round in a loop, as {cause}")

    def _filled(self, template: str, values: Mapping[str, object]) -> str:
        """A parameter of the query that has no value yet is left out."""
        for name in [name for name, value in values.items() if value is None]:
            template = re.sub(rf"(?<=[?&])[^?&#]*(?<!\$)\{{{name}\}}[^&#]*&?", "", template).rstrip("?&")
        pieces = PLACEHOLDER.split(template)
        return "".join(
            quote(str(values[piece] if values[piece] is not None else ""), safe="", errors="replace")
            if place % 2
            else expand(piece, str(self._feed.place))
            for place, piece in enumerate(pieces)
        )

    def _input(self, page: Page, template: str, number: int) -> Input:
        found = format_at(expand(template, str(self._feed.place)), page.media_type)
        self._format = self._format or found or "json"
        if (
            number == 1
            and template in self._origin.url[1:]
            and not self._is_stated
            and found not in (None, self._format)
        ):
            cause = f"it is {found}, and the first URL gave {self._format}"
            raise self._client.fault(template, cause, OWN_TABLE)
        shown = public_url(template) + (f" (page {number})" if number > 1 else "")
        return Input(page.body, shown, content_of(page.body, self._context.store), published=self._feed.id)

    def _request(self, file: Input) -> Request:
        request = self._source([file]).request(self._origin)
        return replace(request, progress=request.progress.silent())

    def _source(self, files: list[Input], **changes: object) -> Source:
        settings = table_settings(self._origin, format=self._format, **changes)
        return Downloaded(self._feed.id, settings, str(self._feed.place), self._context, files)

    def _gathered(self, template: str) -> Source | None:
        records, store = [*filter(None, map(str.strip, self._records))], self._context.store
        if not records:
            return self._source(self._files) if self._files else None
        if self._files:
            raise self._client.fault(template, "only some of its pages hold a list of objects")

        def write(path: Path) -> None:
            with path.open("w", encoding="utf-8") as file:
                file.writelines(as_one_list(records))

        path = store.add_file(write)
        file = Input(path, f"the records from {public_url(template)}", content_of(path, store), published=self._feed.id)
        return self._source([file], records=None, encoding="utf-8")
