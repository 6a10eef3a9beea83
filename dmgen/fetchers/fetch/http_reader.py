"""Reads the records of a fetch source from its URLs: a whole dump, page after page, or single entities."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dmgen.cache.digests import digest
from dmgen.cache.fingerprints import file_content
from dmgen.catalog.access.secrets import expand_variables, public_url
from dmgen.catalog.paging.json_page import join_batches
from dmgen.catalog.paging.listing import Paginator
from dmgen.catalog.paging.pages import PageReader, ResultPage, detect_format
from dmgen.catalog.paging.session import HttpSession, MissingPage, fetch_error, fill_url_template
from dmgen.catalog.source import Source, SourceContext
from dmgen.catalog.sources.files import parsed_rows, row_count
from dmgen.errors import DmError, pluralize
from dmgen.fetchers.fetch.retrying_client import RetryingClient
from dmgen.formats.names import unique_column_names
from dmgen.formats.request import InputFile
from dmgen.settings.fetchers import SEPARATE_SOURCES_HINT, FetchSource

_PROGRESS_INTERVAL_SECONDS = 1


class HttpReader:
    """Downloads the records of one source in one fetch, and combines them into a single table."""

    def __init__(self, source: FetchSource, context: SourceContext, warnings: list[str], *, use_cache: bool) -> None:
        self._source = source
        self._settings = settings = source.settings
        self._settings_location = location = str(source.location)
        self._context = context
        self._warnings = warnings
        self._use_cache = use_cache
        templates = [*settings.url, settings.entity_url or ""]
        self._client = RetryingClient(source, context)
        self._session = HttpSession(self._client.send, templates, settings.headers, location, context.store)
        self._reader = PageReader(source.id, settings, location, context, default_format="json")
        # Whole files, and the text of the records that were extracted from JSON responses.
        self._files: list[InputFile] = []
        self._records: list[str] = []
        self._last_report = time.monotonic()

    def read_all(self, cursor: str | None) -> tuple[Source | None, str | None]:
        """Read every page of each `url`. Return the records, and why some may be missing, if that is possible."""
        uncertainty, total, store = None, 0, self._context.store
        for template in self._settings.url:
            size_key = digest("page size", expand_variables(template, self._settings_location))
            paginator = Paginator(
                template,
                self._reader,
                self._session,
                {"cursor": cursor},
                use_cache=self._use_cache,
                is_one_of_several=len(self._settings.url) > 1,
                page_size=int(store.get(size_key) or 0),
            )
            with self._as_fetch_errors(template):
                for number, page in enumerate(paginator.pages(), 1):
                    if number == 1:
                        self._check_format(page, template)
                    if page.records:
                        self._records.append(page.records)
                    elif page.size != 0:
                        self._files.append(page.file)
                    total += page.size or 0
                    self._report_progress(f"{pluralize(number, 'page')}, {pluralize(total, 'record')}")
            store.put(size_key, str(paginator.page_size).encode())
            uncertainty = uncertainty or paginator.uncertainty
        return self._combined_source(self._settings.url[0]), uncertainty

    def read_entities(self, keys: Sequence[str]) -> tuple[Source | None, list[list[str]]]:
        """Read `entity_url` for each key. Return the records, and the names of the fields in each."""
        template, unknown_keys = self._settings.entity_url or "", 0
        for done, key in enumerate(keys):
            self._report_progress(f"{done:,} of {len(keys):,} entities")
            with self._as_fetch_errors(template):
                file = self._entity_file(template, key)
            if not file:
                unknown_keys += 1
            elif file.content.size and self._reader.format == "json":
                self._records.append(self._reader.json(file).entity())
            elif file.content.size:
                self._files.append(file)
        if unknown_keys:
            self._warnings.append(f"the server does not know {pluralize(unknown_keys, 'key')}")
        records = [record for text in self._records for record in json.loads(f"[{text}]", strict=False)]
        fields = [unique_column_names(record) if isinstance(record, dict) else [] for record in records]
        for file in self._files:
            if parsed := parsed_rows(self._reader.source([file])):
                fields += [parsed.schema.names] * row_count(parsed)
        return self._combined_source(template), fields

    def _entity_file(self, template: str, key: str) -> InputFile | None:
        # However they are escaped, a server may read these as segments of the path.
        if key in (".", ".."):
            return None
        url = fill_url_template(template, {"key": key}, self._settings_location)
        response = self._session.get(url, None, use_cache=self._use_cache)
        if not isinstance(response, MissingPage):
            return self._reader.file(response, template)
        if response.is_error:
            raise DmError(response.cause)
        return None

    def _check_format(self, page: ResultPage, template: str) -> None:
        found = detect_format(expand_variables(template, self._settings_location), page.response.media_type)
        if not (self._settings.format or self._settings.log_format) and found not in (None, self._reader.format):
            raise DmError(f"it is {found}, and the first URL gave {self._reader.format}", hint=SEPARATE_SOURCES_HINT)

    def _report_progress(self, progress: str) -> None:
        if time.monotonic() - self._last_report >= _PROGRESS_INTERVAL_SECONDS:
            self._last_report = time.monotonic()
            self._client.report_progress(progress)

    @contextmanager
    def _as_fetch_errors(self, template: str) -> Iterator[None]:
        try:
            yield
        except DmError as error:
            raise fetch_error(self._source.id, template, error) from None

    def _combined_source(self, template: str) -> Source | None:
        records, store = list(filter(None, map(str.strip, self._records))), self._context.store
        if not records:
            return self._reader.source(self._files) if self._files else None
        if self._files:
            raise fetch_error(self._source.id, template, DmError("only some of its pages hold a list of objects"))

        def write(path: Path) -> None:
            with path.open("w", encoding="utf-8") as file:
                file.writelines(join_batches(records))

        path = store.add_file(write)
        name = f"the records from {public_url(template)}"
        file = InputFile(path, name, file_content(path, store), public_name=self._source.id)
        return self._reader.source([file], records=None, encoding="utf-8")
