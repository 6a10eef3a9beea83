"""A service in another process. docs/services.md has the protocol."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from dmgen.cache.digests import digest
from dmgen.catalog import wire
from dmgen.catalog.http_client import _ServiceClient
from dmgen.catalog.kept import PolledSource
from dmgen.catalog.source import ServiceBackend, Source, SourceContext, SourceFields, UnavailableError
from dmgen.catalog.withholding import redact_exception_text
from dmgen.errors import DmError
from dmgen.plan.types import Ambiguity
from dmgen.settings.schema import InvalidSettingError, list_of, section, text
from dmgen.settings.service import ServiceSettings, TableSettings

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed import ParsedTable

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
        path, body = f"messages/{quote(message, safe='')}", wire.dumps(arguments, f"The message `{message}`")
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
            if (told := reply.value())["protocol"] != wire.VERSION:
                raise UnavailableError(
                    f"The service {self._name} follows another version of the protocol than {wire.VERSION}."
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
            remarks = json.loads((schema.metadata or {}).get(wire.METADATA_KEY, "{}"))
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
