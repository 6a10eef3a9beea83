"""One request to a service in another process, through any tickets to its reply."""

from __future__ import annotations

import http.client
import json
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlsplit

from dmgen import __version__
from dmgen.cache.digests import digest
from dmgen.catalog.access.redaction import redact_exception_text
from dmgen.catalog.access.secrets import expand_variables, mask_secrets, public_url
from dmgen.catalog.access.users import User
from dmgen.catalog.services import protocol
from dmgen.catalog.source import ServiceBackend, Source, SourceContext, SourceFields, UnavailableError
from dmgen.catalog.sources.polled import PolledSource
from dmgen.errors import DmError
from dmgen.http.client import Deadline, DeadlineError, hold_to
from dmgen.plan.types import Ambiguity
from dmgen.settings.schema import InvalidSettingError, list_of, section, text
from dmgen.settings.service import ServiceSettings, TableSettings

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed_table import ParsedTable


_MIN_POLL_SECONDS = 0.2
_MAX_ERROR_LENGTH = 2_000


class _TooLarge(ValueError):
    pass


class _ServiceResponse:
    """A body that must arrive whole."""

    closed = False

    def __init__(self, response: http.client.HTTPResponse) -> None:
        self.status = response.status
        self.tag = response.headers["ETag"] or ""
        self.is_table = response.headers.get_content_type() == protocol.ARROW_MEDIA_TYPE
        self._response = response

    def value(self) -> Any:
        content = bytearray()
        while block := self._response.read1(1 << 16):
            content += block
            if len(content) > protocol.MAX_JSON_SIZE:
                raise _TooLarge
        if self._response.length:
            raise http.client.IncompleteRead(b"")
        return protocol.loads(bytes(content))

    def batches(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        import pyarrow as pa

        reader = pa.ipc.open_stream(self)
        return reader.schema, iter(reader)

    def read(self, size: int) -> pa.Buffer:
        """Arrow reads no further than the stream's end mark, but would take a cut between batches for one too."""
        import pyarrow as pa

        buffer = pa.allocate_buffer(size)
        view, done = memoryview(buffer).cast("B"), 0
        while done < size:
            if not (count := self._fill(view[done:])):
                raise http.client.IncompleteRead(b"")
            done += count
        return buffer

    def _fill(self, view: memoryview) -> int:
        """A plain body needs no copy."""
        if self._response.chunked or self._response.length is not None:
            block = self._response.read1(min(len(view), 1 << 20))
            view[: len(block)] = block
            return len(block)
        return self._response.fp.readinto1(view)


class _ServiceClient:
    """It follows no redirect and uses no proxy, so the token goes only where `url` says."""

    def __init__(self, name: str, settings: ServiceSettings, user: User) -> None:
        self._name = name
        self._settings = settings
        self._user = user
        self._settings_file = f"sources/{name}/service.toml"

    @property
    def address(self) -> str:
        return expand_variables(self._settings.url or "", self._settings_file)

    @contextmanager
    def request(
        self, job: str, path: str, seconds: int, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> Iterator[_ServiceResponse]:
        """`job` continues "did not". Whatever goes wrong while the reply is read is the service's fault too."""
        give_up = time.monotonic() + self._settings.job_timeout
        with self._faults(job, seconds):
            while True:
                start = time.monotonic()
                with self._exchange(path, seconds, body, headers) as reply:
                    if reply.status in (200, 304):
                        yield reply
                        return
                    if reply.status != 202:
                        raise self._refusal(job, reply)
                    path, body = f"tickets/{quote(str(reply.value()['ticket']), safe='')}", None
                if time.monotonic() > give_up:
                    limit = f"its time limit of {self._settings.job_timeout} s"
                    hint = f"if it needs longer, raise `job_timeout` in {self._settings_file}"
                    raise UnavailableError(f"The service {self._name} did not {job} within {limit}.", hint=hint)
                time.sleep(max(0, start + _MIN_POLL_SECONDS - time.monotonic()))

    @contextmanager
    def _exchange(
        self, path: str, seconds: int, body: bytes | None, headers: Mapping[str, str]
    ) -> Iterator[_ServiceResponse]:
        url, token = urlsplit(self.address), expand_variables(self._settings.token or "", self._settings_file)
        if url.scheme not in ("http", "https") or not url.hostname or url.username or url.query:
            hint = 'write "https://host:port", and give a secret as `token`'
            raise UnavailableError(f"`url` in {self._settings_file} is not the address of a service.", hint=hint)
        own = {
            "User-Agent": f"dmgen/{__version__}",
            protocol.USER_HEADER: json.dumps(self._user._asdict()),
            "Prefer": f"wait={seconds // 2}",
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **({"Content-Type": protocol.JSON_MEDIA_TYPE} if body else {}),
        }
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with closing(kind(url.hostname, url.port, timeout=seconds)) as connection:
            hold_to(Deadline(time.monotonic() + seconds), connection)
            connection.request("POST" if body else "GET", f"{url.path.rstrip('/')}/{path}", body, own | dict(headers))
            with connection.getresponse() as response:
                yield _ServiceResponse(response)

    def _refusal(self, job: str, reply: _ServiceResponse) -> DmError:
        start = f"The service {self._name} did not {job}"
        if reply.status == 401:
            return UnavailableError(
                f"{start}: it refused the token.", hint=f'set `token = "${{NAME}}"` in {self._settings_file}'
            )
        try:
            told = reply.value()
            cause, hint = (_printable(each) for each in (told["error"], told.get("hint") or ""))
        except (ValueError, LookupError, TypeError):
            status = f"{reply.status} {http.client.responses.get(reply.status, '')}".strip()
            return UnavailableError(f"{start}: it answered {status}.", hint=f"see `url` in {self._settings_file}")
        return DmError(f"{start}: {cause}", hint=hint or None)

    @contextmanager
    def _faults(self, job: str, seconds: int) -> Iterator[None]:
        start = f"The service {self._name} at {public_url(self._settings.url or '')} did not {job}"
        try:
            yield
        except UnavailableError:
            raise
        except (TimeoutError, DeadlineError):
            hint = f"if it needs longer, raise `timeout` in {self._settings_file}"
            raise UnavailableError(f"{start} within its time limit of {seconds} s.", hint=hint) from None
        except DmError:
            with mask_secrets(self._settings.url or "", self._settings.token or ""):
                raise
        except (http.client.IncompleteRead, ConnectionResetError, BrokenPipeError):
            raise UnavailableError(f"{start}: it stopped before its reply was whole.") from None
        except OSError as error:
            cause = error.strerror or "its reply is not a whole Arrow stream"
            raise UnavailableError(f"{start}: {cause}.", hint="is it running?" if error.strerror else None) from None
        except _TooLarge:
            raise UnavailableError(
                f"{start}: its reply is {protocol.OVER_THE_LIMIT}.", hint="send an Arrow table"
            ) from None
        except (ValueError, LookupError, TypeError, MemoryError, NotImplementedError, http.client.HTTPException):
            hint = (
                f"see `url` and `token` in {self._settings_file}; "
                "to read a file from a URL, put `url` under [tables.NAME]"
            )
            raise UnavailableError(f"{start}: it does not follow dmgen's service protocol.", hint=hint) from None


def _printable(text: object) -> str:
    return "".join(each if each.isprintable() else " " for each in str(text)[:_MAX_ERROR_LENGTH])


# MERGED: A service in another process. docs/services.md has the protocol.


_LISTED_SETTINGS = ("description", "private", "default_range")


class _ServiceCatalog(NamedTuple):
    tables: dict[str, TableSettings]
    messages: tuple[str, ...]


class RemoteBackend(ServiceBackend):
    def __init__(self, name: str, settings: ServiceSettings, identity: SourceFields, context: SourceContext) -> None:
        self._name = name
        self._settings = settings
        self._source_fields = identity
        self._context = context
        self.client = _ServiceClient(name, settings, context.user)
        self._listed: _ServiceCatalog | DmError | None = None

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        return {source.id: source for source in (self._source(*table) for table in self._catalog().tables.items())}

    def messages(self) -> Collection[str]:
        return self._catalog().messages

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        if self._context.offline:
            raise DmError(f"A message cannot reach the service {self._name}, as the build is offline.")
        path, body = f"messages/{quote(message, safe='')}", protocol.dumps(arguments, f"The message `{message}`")
        with self.asking(f"answer `{message}`", path, self._settings.timeout, body) as reply:
            if not reply.is_table:
                return reply.value()["value"]
            schema, batches = reply.batches()
            return _whole(schema, _validated(batches))

    @contextmanager
    def asking(
        self, job: str, path: str, seconds: int, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> Iterator[Any]:
        with redact_exception_text(self._context), self.client.request(job, path, seconds, body, headers) as reply:
            yield reply

    def _catalog(self) -> _ServiceCatalog:
        try:
            self._listed = self._listed or self._cached_or_fetched()
        except DmError as error:
            self._listed = error
        if isinstance(self._listed, DmError):
            raise DmError(self._listed.message, hint=self._listed.hint)
        return self._listed

    def _cached_or_fetched(self) -> _ServiceCatalog:
        store, key = self._context.store, digest("listing", self._name, self.client.address, self._context.user)
        asked, kept = json.loads(store.get(key) or "[0, null]")
        # A table that `max_age` keeps must not need the service only to be listed.
        max_age = max(each.max_age for each in (self._settings.defaults, *self._settings.tables.values()))
        if kept and (self._context.offline or 0 <= time.time() - asked < max_age):
            return _parse_catalog(kept)
        if self._context.offline:
            message = f"The service {self._name} is not in the cache, and the build is offline."
            raise DmError(message, hint="build once without --offline")
        with self.asking("list its tables", "catalog", self._settings.timeout) as reply:
            if (told := reply.value())["protocol"] != protocol.VERSION:
                raise UnavailableError(
                    f"The service {self._name} follows another version of the protocol than {protocol.VERSION}."
                )
            listing = _parse_catalog(told)
            store.put(key, json.dumps([time.time(), told]).encode())
        return listing

    def _source(self, name: str, listed: TableSettings) -> Source:
        table_id, own, home, context = self._source_fields(name)
        settings = replace(
            own,
            description=own.description or listed.description,
            default_range=own.default_range or listed.default_range,
            private=(*(own.private or ()), *(listed.private or ())),
        )
        return RemoteSource(table_id, settings, home, context, backend=self, name=name)


@dataclass
class RemoteSource(PolledSource):
    backend: RemoteBackend
    name: str

    def origin(self) -> str:
        return "a service in another process"

    def is_remote(self) -> bool:
        return True

    def cache_key_parts(self) -> object:
        return self.backend.client.address, self.context.user

    def fetch(self) -> ParsedTable:
        answer = self.fetch_if_changed("")
        assert answer
        return answer[0]

    def fetch_if_changed(self, tag: str) -> tuple[ParsedTable, str] | None:
        from dmgen.formats.columnar import store_batches
        from dmgen.formats.readers import check_read_settings

        check_read_settings("Python", self.settings, self.settings_location)
        with self._asking({"If-None-Match": tag} if tag else {}) as reply:
            if tag and reply.status == 304:
                return None
            schema, batches = reply.batches()
            remarks = json.loads((schema.metadata or {}).get(protocol.METADATA_KEY, "{}"))
            doubts = {
                name: Ambiguity(str(said), bool(fatal))
                for name, (said, fatal) in dict(remarks.get("doubts", {})).items()
            }
            parsed = store_batches(schema, _validated(batches), self.read_request(self.settings))
            notes = tuple(map(str, remarks.get("notes", ())))
            # The protocol does not say where a column comes from, so any of them may be the key of a few rows.
            return parsed._replace(
                ambiguities=doubts, notes=notes, sparse_columns=tuple(parsed.schema.names)
            ), reply.tag

    def arrow_table(self) -> pa.Table:
        with self._asking({}) as reply:
            return _whole(*reply.batches())

    def _asking(self, headers: Mapping[str, str]) -> Any:
        path = f"tables/{quote(self.name, safe='')}"
        return self.backend.asking(f"give the table {self.id}", path, self.settings.timeout, headers=headers)


def _validated(batches: Any) -> Any:
    """Arrow's own code trusts the offsets in a batch."""
    for batch in batches:
        batch.validate(full=True)
        yield batch


def _whole(schema: pa.Schema, batches: Any) -> pa.Table:
    import pyarrow as pa

    return pa.Table.from_batches(list(batches), schema)


def _parse_catalog(told: Any) -> _ServiceCatalog:
    def settings(table: Any) -> TableSettings:
        return section(TableSettings)({key: table[key] for key in _LISTED_SETTINGS if table.get(key)})

    try:
        tables = {text(table["name"]): settings(table) for table in told["tables"]}
        return _ServiceCatalog(tables, list_of(text)(told.get("messages", [])))
    except InvalidSettingError as invalid:
        raise ValueError from invalid
