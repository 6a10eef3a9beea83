"""Sends messages to services, for `Send` and `Broadcast`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from dmgen.cache.digests import digest
from dmgen.catalog.catalog import Catalog
from dmgen.catalog.source import Source, SourceRows
from dmgen.errors import DmError, suggest
from dmgen.formats.columnar import store_batches
from dmgen.settings.service import TableSettings
from dmgen.threads import OnceCache, map_in_threads


class TableResult(NamedTuple):
    """A message's result that was added to the catalog as a table."""

    table_id: str


class MessageSender:
    """Sends each message once for a build, however many programs ask. It is thread-safe."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._services = catalog.services
        self._cache = OnceCache()

    def send(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        """Return the result of a message: a plain value, or a `TableResult`."""
        key = digest(service, message, sorted(arguments.items()))

        def result() -> object:
            value = self.send_uncached(service, message, arguments)
            if not isinstance(value, pa.Table):
                return value
            table_id = f"{service}.{message} (result {key[:12]})"
            self._catalog.add(_ResultSource(table_id, TableSettings(), "", self._catalog.context, value, message))
            return TableResult(table_id)

        return self._cache.get(key, result)

    def broadcast(self, message: str, arguments: Mapping[str, object]) -> dict[str, object]:
        """Send a message to all the services that take it, and return their results by service name."""

        def try_send(name: str) -> dict[str, object]:
            try:
                return {name: self.send(name, message, arguments)} if message in self.accepted_messages(name) else {}
            except DmError as error:
                return {name: error}

        names = self._services.names()
        results = {name: result for each in map_in_threads(try_send, names) for name, result in each.items()}
        if errors := [result for result in results.values() if isinstance(result, DmError)]:
            raise DmError(" ".join(error.message for error in errors), errors[0].span, errors[0].hint)
        if results:
            return results
        known = sorted({each for name in names for each in self.accepted_messages(name)})
        raise DmError(f"No service takes the message `{message}`.", hint=suggest(message, known, "messages"))

    def accepted_messages(self, service: str) -> list[str]:
        return sorted(self._services.call(service, lambda provider: provider.messages()))

    def send_uncached(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        """Return the result of a message, as a plain value or an Arrow table, without caching it."""
        if not (name := self._services.find_name(service)):
            hint = suggest(service, self._services.names(), "services")
            raise DmError(f"There is no service `{service}`.", hint=hint)
        if message not in (known := self.accepted_messages(name)):
            user = self._catalog.context.user
            hint = suggest(message, known, "messages") or user.sign_in_hint
            raise DmError(f"The service {name} takes no message `{message}` from {user.description}.", hint=hint)
        with self._services.waits.waiting():
            return self._services.provider(name).send(message, arguments)


@dataclass
class _ResultSource(Source):
    """A table that a message returned."""

    table: pa.Table
    message: str

    def origin(self) -> str:
        return f"the message {self.message}"

    def version(self) -> str:
        return self.rows().version

    def rows(self) -> SourceRows:
        parsed = store_batches(self.table.schema, self.table.to_batches(), self.read_request(self.settings))
        return SourceRows(parsed, digest([part.name for part in parsed.parts]), is_fresh=True)
