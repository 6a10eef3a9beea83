"""Reads a response as a page: its records, and what it says about the pages after it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from dmgen import __version__
from dmgen.cache.digests import digest
from dmgen.cache.fingerprints import file_content
from dmgen.catalog.access.secrets import expand_variables, public_url
from dmgen.catalog.paging.json_page import JsonPage, head_and_tail
from dmgen.catalog.paging.session import MissingPage, PageResponse
from dmgen.catalog.paging.signals import PagingSignals, mentions_paging, read_signals, reported_error
from dmgen.catalog.source import SourceContext
from dmgen.catalog.sources.discovery import format_of
from dmgen.catalog.sources.files import InputSource, parsed_rows, row_count
from dmgen.errors import DmError
from dmgen.formats.request import InputFile, ReadRequest, quote_value
from dmgen.settings.service import SourceSettings, table_settings

_FORMAT_BY_MEDIA_TYPE = {
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/json": "json",
    "application/geo+json": "json",
    "application/jsonl": "jsonl",
    "application/x-ndjson": "jsonl",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.apache.arrow.file": "arrow",
    "application/vnd.apache.arrow.stream": "arrow",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
}
_JSON_FORMATS = ("json", "geojson")
_NO_CONTENT = 204
# A larger response is parsed to look for signals only if its first or last bytes mention paging.
_SMALL_RESPONSE_BYTES = 1 << 20


def detect_format(url: str, media_type: str) -> str | None:
    by_suffix = "json" if media_type.endswith("+json") else None
    found = format_of(Path(public_url(url))) or _FORMAT_BY_MEDIA_TYPE.get(media_type, by_suffix)
    # The features of a response stay nested unless `format` says otherwise, as programs and rules name their fields.
    return "json" if found == "geojson" else found


@dataclass
class DownloadedSource(InputSource):
    """Response bodies as a source, so that they go through the same parsers as local files."""

    files: list[InputFile]

    def origin(self) -> str:
        return "a URL"

    def find_inputs(self) -> list[InputFile]:
        return self.files


class ResultPage(NamedTuple):
    """One page of a listing."""

    response: PageResponse
    file: InputFile
    # The number of its records. A whole file is not always counted.
    size: int | None
    signals: PagingSignals = PagingSignals()
    # The JSON text of its records with commas between them, if they are JSON objects in a list.
    records: str | None = None
    # The keys that lead to its list of records, if it is JSON.
    path: Sequence[str] | None = None
    # The link or token at the path that the setting `next` names.
    next_value: str | None = None
    # A reason to think that records are missing from it, or after it.
    warning: str | None = None

    @property
    def fingerprint(self) -> str:
        return xxh3_128_hexdigest(self.records.encode()) if self.records else self.file.content.fingerprint


class PageReader:
    """Reads the responses of one source, which all have the format of the first."""

    def __init__(
        self,
        source_id: str,
        settings: SourceSettings,
        settings_location: str,
        context: SourceContext,
        default_format: str | None = None,
    ) -> None:
        self.settings = settings
        self.settings_location = settings_location
        self.format = settings.format or ("access-log" if settings.log_format else None)
        self._id = source_id
        self._context = context
        self._default_format = default_format

    def file(self, response: PageResponse, template: str, number: int = 1) -> InputFile:
        """Return a response's body as an input file. The first call also sets `format`, unless the settings do."""
        found = detect_format(expand_variables(template, self.settings_location), response.media_type)
        self.format = self.format or found or self._default_format
        display_path = public_url(template) + (f" (page {number})" if number > 1 else "")
        content = file_content(response.body, self._context.store)
        return InputFile(response.body, display_path, content, public_name=self._id, charset=response.charset)

    def source(self, files: list[InputFile], **changes: Any) -> DownloadedSource:
        settings = table_settings(self.settings, format=self.format, **changes)
        return DownloadedSource(self._id, settings, self.settings_location, self._context, files)

    def json(self, file: InputFile) -> JsonPage:
        return JsonPage(file, self._request(file))

    def read(
        self, response: PageResponse, file: InputFile, position: int, first: ResultPage | None
    ) -> ResultPage | MissingPage:
        """Read the page at `position`, which must hold its records as the `first` page of its listing does."""
        if response.status == _NO_CONTENT or not file.content.size:
            return MissingPage("the response is empty")
        if self.format in _JSON_FORMATS:
            return self._read_json(self.json(file), response, file, position, first)
        if self.settings.next:
            raise DmError(f"`next` under {self.settings_location} needs JSON responses, and these are {self.format}")
        if first and response.media_type != first.response.media_type:
            raise DmError(f"page {position} is {quote_value(response.media_type)}, unlike the first")
        size = row_count(parsed_rows(self.source([file])))
        return ResultPage(response, file, size, read_signals(response.headers, None, (), size, position))

    def read_undeclared(self, response: PageResponse, file: InputFile) -> ResultPage | MissingPage:
        """Read the first response of a URL that declares no paging. Most are whole files, and are not parsed here."""
        if response.status == _NO_CONTENT or read_signals(response.headers, None, (), 0, 1) != PagingSignals():
            return self.read(response, file, 1, None)
        if self.format not in _JSON_FORMATS or not file.content.size:
            return ResultPage(response, file, None)
        store = self._context.store
        key = digest("whole file", __version__, file.content.fingerprint, self.settings.records, self.settings.encoding)
        if known := store.get(key):
            return ResultPage(response, file, json.loads(known))
        page: ResultPage | MissingPage = ResultPage(response, file, None)
        if file.content.size <= _SMALL_RESPONSE_BYTES or mentions_paging(head_and_tail(file, self._request(file))):
            try:
                (parsed := self.json(file)).list_path()
            except DmError:
                # The JSON file parser accepts more than one strict document, and reports what it cannot read.
                pass
            else:
                page = self._read_json(parsed, response, file, 1, None)
        if isinstance(page, MissingPage) or page.warning or page.signals._replace(looks_last=False) != PagingSignals():
            return page
        size = None if page.path is None else page.size
        store.put(key, json.dumps(size).encode())
        return ResultPage(response, file, size)

    def _read_json(
        self, page: JsonPage, response: PageResponse, file: InputFile, position: int, first: ResultPage | None
    ) -> ResultPage | MissingPage:
        path = first.path if first and first.path is not None else page.list_path()
        size, records = page.batch(path)
        # Without the `records` setting, a document that is only an error would be mistaken for one record.
        may_be_error = path is not None or not size or (size == 1 and not self.settings.records)
        error = reported_error(page.document, path or ()) if may_be_error else None
        if error and (not size or path is None):
            hint = f'if the response is one record, set `records = "."` under {self.settings_location}'
            subject = f"page {position}" if first else "the response"
            message = f"{subject} reports the error {quote_value(error)}"
            raise DmError(message, hint=hint if size and not first else None)
        if size is None:
            location = f" at `{'.'.join(path)}`" if path else ""
            return MissingPage(f"the response has no list of records{location}", is_error=not page.is_null(path))
        envelope = page.document if path is not None or not size else None
        signals = read_signals(response.headers, envelope, path or (), size, position)
        warning = f"page {position} reports the error {quote_value(error)}" if error else None
        if signals.is_partial:
            warning = f"page {position} says that its results are incomplete"
        next_value = self._next_value(page, file)
        if not first and not next_value and not signals.links_to_next:
            warning = warning or self._misspelt_next(page)
        return ResultPage(response, file, size, signals, records, path, next_value, warning)

    def _next_value(self, page: JsonPage, file: InputFile) -> str | None:
        value = page.value(self.settings.next) if self.settings.next else None
        if isinstance(value, dict | list) or value is True:
            examples = '"links.next.href" or "data[-1].id"'
            hint = f"under {self.settings_location}, name the link or token itself, as in {examples}"
            raise DmError(f"`{self.settings.next}` in {file.display_path} is neither a link nor a token", hint=hint)
        return None if value is None or value is False else str(value) or None

    def _misspelt_next(self, page: JsonPage) -> str | None:
        """Return a warning if the field that `next` names is missing, but one with a very similar name exists."""
        path = self.settings.next or ""
        parent, _, name = path.rpartition(".")
        for parent_object, wanted in ((page.value(parent), name), (page.document, path.partition(".")[0])):
            if wanted and isinstance(parent_object, dict) and wanted not in parent_object:
                keys = [key for key, value in parent_object.items() if value]
                if similar := get_close_matches(wanted, keys, 1, cutoff=0.85):
                    return f"the first response has no `{path}`, but it has `{similar[0]}`"
        return None

    def _request(self, file: InputFile) -> ReadRequest:
        return self.source([file]).read_request(self.settings).without_progress()
