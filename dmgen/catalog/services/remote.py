"""The client for a service that runs in another process. docs/services.md describes the protocol."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import pyarrow as pa

from dmgen.cache.digests import digest
from dmgen.catalog.access.redaction import redact_exception_text
from dmgen.catalog.access.secrets import expand_variables, mask_secrets, mask_text, public_url
from dmgen.catalog.services import protocol
from dmgen.catalog.source import ServiceBackend, Source, UnavailableError
from dmgen.catalog.sources.polled import PolledSource, cached_lookup, offline_error
from dmgen.errors import DmError
from dmgen.formats.columnar import store_batches
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.readers import check_read_settings
from dmgen.http.client import DeadlineError, HttpError, HttpResponse, IncompleteResponseError, ReadTimeoutError, request
from dmgen.plan.types import Ambiguity
from dmgen.settings.schema import InvalidSettingError, list_of, section, text
from dmgen.settings.service import TableSettings

_MIN_POLL_SECONDS = 0.2
_MAX_ERROR_LENGTH = 2_000
# The table settings that a service may give in its catalog.
_CATALOG_SETTINGS = ("description", "private", "default_range")


class _ServiceCatalog(NamedTuple):
    """The response to `GET /catalog`."""

    tables: dict[str, TableSettings]
    messages: tuple[str, ...]


class RemoteBackend(ServiceBackend):
    """The tables and messages of a service whose service.toml has a `url`.

    Its requests follow no redirect and use no proxy, so the token goes only to that `url`.
    """

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        return {source.id: source for source in (self._source(*table) for table in self._catalog().tables.items())}

    def messages(self) -> Collection[str]:
        return self._catalog().messages

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        if self.context.offline:
            raise DmError(f"A message cannot reach the service {self.name}, as the build is offline.")
        path, body = f"messages/{quote(message, safe='')}", protocol.dumps(arguments, f"The message `{message}`")
        with self.request(f"answer `{message}`", path, self.settings.timeout, body) as response:
            if response.headers.get_content_type() == protocol.ARROW_MEDIA_TYPE:
                return _read_arrow(response).read_all()
            return _read_json(response)["value"]

    def _catalog(self) -> _ServiceCatalog:
        return self._cache.get("catalog", self._load_catalog)

    def _load_catalog(self) -> _ServiceCatalog:
        key = digest("listing", self.name, self.address, self.context.user)
        # A table that is cached within its `max_age` must not need the service just to be listed.
        max_age = max(table.max_age for table in (self.settings.defaults, *self.settings.tables.values()))
        return _parse_catalog(cached_lookup(self.context, key, max_age, self._fetch_catalog))

    def _fetch_catalog(self) -> Any:
        if self.context.offline:
            raise offline_error(f"The service {self.name}")
        with self.request("list its tables", "catalog", self.settings.timeout) as response:
            if (document := _read_json(response))["protocol"] != protocol.VERSION:
                message = f"The service {self.name} does not use version {protocol.VERSION} of the protocol."
                raise UnavailableError(message)
            # An invalid catalog must fail here, as a protocol error, and never be cached.
            _parse_catalog(document)
        return document

    def _source(self, name: str, remote: TableSettings) -> Source:
        table_id, local, location, context = self._source_fields(name)
        settings = replace(
            local,
            description=local.description or remote.description,
            default_range=local.default_range or remote.default_range,
            private=(*(local.private or ()), *(remote.private or ())),
        )
        return RemoteSource(table_id, settings, location, context, backend=self, name=name)

    @property
    def address(self) -> str:
        return expand_variables(self.settings.url or "", self.settings_file)

    @contextmanager
    def request(
        self, action: str, path: str, timeout: int, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> Iterator[HttpResponse]:
        """Yield the final response, after polling for as long as the service responds with a ticket.

        `action` completes "The service did not ..." in errors, which include those raised while the caller reads.
        """
        job_deadline = time.monotonic() + self.settings.job_timeout
        with redact_exception_text(self.context), self._translating_errors(action, timeout):
            while True:
                start = time.monotonic()
                with self._send_request(path, timeout, body, headers) as response:
                    if response.status in (200, 304):
                        yield response
                        return
                    if response.status != 202:
                        raise self._status_error(action, response)
                    path, body = f"tickets/{quote(str(_read_json(response)['ticket']), safe='')}", None
                if time.monotonic() > job_deadline:
                    prefix = f"The service {self.name} did not {action}"
                    raise self._time_limit_error(prefix, self.settings.job_timeout, "job_timeout")
                time.sleep(max(0, start + _MIN_POLL_SECONDS - time.monotonic()))

    def _send_request(
        self, path: str, timeout: int, body: bytes | None, headers: Mapping[str, str]
    ) -> AbstractContextManager[HttpResponse]:
        base, token = urlsplit(self.address), expand_variables(self.settings.token or "", self.settings_file)
        if base.scheme not in ("http", "https") or not base.hostname or "@" in base.netloc or base.query:
            hint = 'write "https://host:port", and give a secret as `token`'
            raise UnavailableError(f"`url` in {self.settings_file} is not the address of a service.", hint=hint)
        headers = {
            protocol.USER_HEADER: json.dumps(self.context.user._asdict()),
            "Prefer": f"wait={timeout // 2}",
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **({"Content-Type": protocol.JSON_MEDIA_TYPE} if body else {}),
            **headers,
        }
        url = f"{base.scheme}://{base.netloc}{base.path.rstrip('/')}/{path}"
        return request(url, headers, timeout=timeout, deadline=time.monotonic() + timeout, body=body, use_proxy=False)

    def _status_error(self, action: str, response: HttpResponse) -> DmError:
        prefix = f"The service {self.name} did not {action}"
        if response.status == 401:
            hint = f'set `token = "${{NAME}}"` in {self.settings_file}'
            return UnavailableError(f"{prefix}: it refused the token.", hint=hint)
        try:
            document = _read_json(response)
            cause, hint = _printable(document["error"]), _printable(document.get("hint") or "")
        except (ValueError, LookupError, TypeError):
            hint = f"see `url` in {self.settings_file}"
            return UnavailableError(f"{prefix}: it responded with {response.status_text}.", hint=hint)
        return DmError(f"{prefix}: {cause}", hint=hint or None)

    @contextmanager
    def _translating_errors(self, action: str, timeout: int) -> Iterator[None]:
        url, file = self.settings.url or "", self.settings_file
        prefix = f"The service {self.name} at {public_url(url)} did not {action}"
        try:
            yield
        except UnavailableError:
            raise
        except (ReadTimeoutError, DeadlineError):
            raise self._time_limit_error(prefix, timeout) from None
        except IncompleteResponseError:
            raise UnavailableError(f"{prefix}: it stopped before its response was complete.") from None
        except HttpError as error:
            cause = mask_text(error.message, url, self.settings.token or "")
            raise UnavailableError(f"{prefix}: {cause}.", hint=error.hint or "is it running at that address?") from None
        except DmError:
            with mask_secrets(url, self.settings.token or ""):
                raise
        # Arrow reports a damaged stream as any of several built-in exceptions.
        except (ValueError, LookupError, TypeError, MemoryError, NotImplementedError, OSError):
            hint = f"see `url` and `token` in {file}; to read a file from a URL, put `url` under [tables.NAME]"
            raise UnavailableError(f"{prefix}: it does not follow dmgen's service protocol.", hint=hint) from None


@dataclass
class RemoteSource(PolledSource):
    """A table of a service in another process."""

    backend: RemoteBackend
    name: str

    def origin(self) -> str:
        return "a service in another process"

    def is_remote(self) -> bool:
        return True

    def cache_key_parts(self) -> object:
        return self.backend.address, self.context.user

    def fetch(self, etag: str) -> tuple[ParsedTable, str] | None:
        check_read_settings("Python", self.settings, self.settings_location)
        with self._request({"If-None-Match": etag} if etag else {}) as response:
            if etag and response.status == 304:
                return None
            stream = _read_arrow(response)
            metadata = json.loads((stream.schema.metadata or {}).get(protocol.METADATA_KEY, "{}"))
            # "doubts" is the protocol's key for ambiguities.
            pairs = dict(metadata.get("doubts", {})).items()
            ambiguities = {column: Ambiguity(str(message), bool(unusable)) for column, (message, unusable) in pairs}
            notes = tuple(map(str, metadata.get("notes", ())))
            parsed = store_batches(stream.schema, stream, self.read_request(self.settings))
        # The protocol does not say where a column comes from, so any of them may be a key that only some rows have.
        parsed = parsed._replace(ambiguities=ambiguities, notes=notes, sparse_columns=tuple(parsed.schema.names))
        return parsed, response.headers["ETag"] or ""

    def arrow_table(self) -> pa.Table:
        with self._request({}) as response:
            return _read_arrow(response).read_all()

    def _request(self, headers: Mapping[str, str]) -> AbstractContextManager[HttpResponse]:
        path = f"tables/{quote(self.name, safe='')}"
        return self.backend.request(f"return the table {self.id}", path, self.settings.timeout, headers=headers)


@dataclass
class _ExactReader:
    """A file object that fails on a short read. Arrow would treat a body that stops between batches as whole."""

    response: HttpResponse
    closed = False

    def read(self, size: int) -> bytes:
        if len(data := self.response.read(size)) < size:
            raise IncompleteResponseError
        return data


def _read_arrow(response: HttpResponse) -> pa.RecordBatchReader:
    def validated(batch: pa.RecordBatch) -> pa.RecordBatch:
        # Arrow trusts the offsets in a batch, so a bad one could crash the process.
        batch.validate(full=True)
        return batch

    reader = pa.ipc.open_stream(_ExactReader(response))
    return pa.RecordBatchReader.from_batches(reader.schema, map(validated, reader))


def _read_json(response: HttpResponse) -> Any:
    content = bytearray()
    while block := response.read(1 << 16):
        content += block
        if len(content) > protocol.MAX_JSON_SIZE:
            raise HttpError(f"its response is {protocol.OVER_THE_LIMIT}", hint="send an Arrow table")
    return protocol.loads(bytes(content))


def _parse_catalog(document: Any) -> _ServiceCatalog:
    def settings(table: Any) -> TableSettings:
        return section(TableSettings)({key: table[key] for key in _CATALOG_SETTINGS if table.get(key)})

    try:
        tables = {text(table["name"]): settings(table) for table in document["tables"]}
        return _ServiceCatalog(tables, list_of(text)(document.get("messages", [])))
    except InvalidSettingError as error:
        raise ValueError from error


def _printable(value: object) -> str:
    return "".join(char if char.isprintable() else " " for char in str(value)[:_MAX_ERROR_LENGTH])
