"""Sending messages to services. Each is sent once for a build, however many programs ask."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from dmgen.cache.digests import digest
from dmgen.catalog.catalog import Catalog
from dmgen.catalog.source import Source, SourceRows
from dmgen.errors import DmError, suggest
from dmgen.settings.service import TableSettings
from dmgen.threads import map_in_threads

if TYPE_CHECKING:
    import pyarrow as pa


class TableResult(NamedTuple):
    """A reply that the catalog now holds as a table."""

    table_id: str


class MessageSender:
    """Threads may share it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._services = catalog.services
        self._locks: dict[str, threading.Lock] = {}
        self._results: dict[str, object] = {}

    def send(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        """A plain value, or a TableReply."""
        key = digest(service, message, sorted(arguments.items()))
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = self._register_table(
                        self.send_uncached(service, message, arguments), service, message, key
                    )
                except DmError as error:
                    self._results[key] = error
        if isinstance(reply := self._results[key], DmError):
            raise DmError(reply.message, reply.span, reply.hint)
        return reply

    def broadcast(self, message: str, arguments: Mapping[str, object]) -> dict[str, object]:
        """The replies of the services that take the message, by their names."""

        def replied(name: str) -> dict[str, object]:
            try:
                return {name: self.send(name, message, arguments)} if message in self.accepted_messages(name) else {}
            except DmError as error:
                return {name: error}

        names = self._services.names()
        replies = {name: reply for each in map_in_threads(replied, names) for name, reply in each.items()}
        if faults := [reply for reply in replies.values() if isinstance(reply, DmError)]:
            raise DmError(" ".join(fault.message for fault in faults), faults[0].span, faults[0].hint)
        if replies:
            return replies
        known = sorted({each for name in names for each in self.accepted_messages(name)})
        raise DmError(f"No service takes the message `{message}`.", hint=suggest(message, known, "messages"))

    def accepted_messages(self, service: str) -> list[str]:
        return sorted(self._services.call(service, lambda provider: provider.messages()))

    def send_uncached(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        """A plain value or an Arrow table, which is not kept."""
        if not (name := self._services.find_name(service)):
            raise DmError(
                f"There is no service `{service}`.", hint=suggest(service, self._services.names(), "services")
            )
        if message not in (known := self.accepted_messages(name)):
            user = self._catalog.context.user
            hint = suggest(message, known, "messages") or user.sign_in_hint
            raise DmError(f"The service {name} takes no message `{message}` from {user.description}.", hint=hint)
        with self._services.waits.waiting():
            return self._services.provider(name).send(message, arguments)

    def _register_table(self, reply: object, service: str, message: str, key: str) -> object:
        if not hasattr(reply, "__arrow_c_stream__"):
            return reply
        table_id = f"{service}.{message} (reply {key[:12]})"
        self._catalog.add(_ResultSource(table_id, TableSettings(), "", self._catalog.context, reply, message))
        return TableResult(table_id)


@dataclass
class _ResultSource(Source):
    table: pa.Table
    message: str

    def origin(self) -> str:
        return f"the message {self.message}"

    def version(self) -> str:
        return self.rows().version

    def rows(self) -> SourceRows:
        from dmgen.formats.columnar import store_batches

        parsed = store_batches(self.table.schema, self.table.to_batches(), self.read_request(self.settings))
        return SourceRows(parsed, digest([part.name for part in parsed.parts]), is_fresh=True)
