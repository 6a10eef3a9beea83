"""A service that is Python code: a service.py, or an installed package's."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from dmgen.cache.digests import digest
from dmgen.cache.imported_code import are_unchanged, code_revision, imported_files, installed_versions, track_imports
from dmgen.cache.store import CacheStore
from dmgen.catalog.access.redaction import redact_exception_text
from dmgen.catalog.services.api import Handler, MessageHandler, Service, TableHandler
from dmgen.catalog.services.code_loader import ServiceCode
from dmgen.catalog.services.python_values import convert_arguments, to_batches, to_message_result
from dmgen.catalog.services.worker import ServiceWorker, TimeLimitError
from dmgen.catalog.source import ServiceBackend, Source, SourceContext, SourceFields, UnavailableError
from dmgen.catalog.sources.polled import PolledSource
from dmgen.errors import DmError
from dmgen.settings.service import ServiceSettings

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed_table import ParsedTable


# MERGED: A version for everything that a service's code imports, which holds from one process to the next.


class ImportsVersion:
    """A function may import a module only when it runs, which is after its cache key is needed. So the version is a
    random token. The cache lists the files that were imported under it, and an edit to any of them replaces it."""

    def __init__(self, store: CacheStore, service: str) -> None:
        self._store = store
        self._key = f"imports of {service}"
        self.token, files = self._stored()
        if not self.token or not are_unchanged(files):
            self.token = os.urandom(16).hex()
            self._save(self.token, {})

    def record_imports(self) -> None:
        """Call this after running the code, and before caching what it returned."""
        if not (imported := imported_files()):
            return
        token, files = self._stored()
        if token != self.token or imported.items() <= files.items():
            return
        # Another process may have imported the same file with other contents under this token.
        is_consistent = all(files.get(path, known) == known for path, known in imported.items())
        self._save(token if is_consistent else "", files | imported)

    def _stored(self) -> tuple[str, dict[str, str | None]]:
        token, files = json.loads(self._store.get(self._key) or '["", {}]')
        return token, files

    def _save(self, token: str, files: dict[str, str | None]) -> None:
        self._store.put(self._key, json.dumps([token, files]).encode())


T = TypeVar("T")


class PythonBackend(ServiceBackend):
    def __init__(
        self, name: str, code: ServiceCode, settings: ServiceSettings, identity: SourceFields, context: SourceContext
    ) -> None:
        self.code = code
        self._name = name
        self._settings = settings
        self._source_fields = identity
        self._context = context
        self._worker = ServiceWorker()
        self._loaded: list[Service] | DmError | None = None
        self._imports = ImportsVersion(context.store, name)
        # Changes with the code and with anything that it imports. It is set when the code is loaded.
        self.code_version = ""

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        services = self._services()
        tables: dict[str, TableHandler] = {}
        self.lists_per_user = any(service.listings for service in services)
        for service in services:
            tables |= service.fixed_tables
            for listing in service.listings:
                listed = self.call("list its tables", self._settings.timeout, listing.rows, then=_check_listing)
                tables |= {name: listing._replace(rows=function) for name, function in listed.items()}
        return {source.id: source for source in (self._source(name, table) for name, table in tables.items())}

    def messages(self) -> Collection[str]:
        return [name for name, message in self._messages().items() if self._context.user.is_allowed_by(message.allow)]

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        handler, _, own_limit = self._messages()[message]
        given = convert_arguments(f"The message `{message}` of {self._name}", handler, arguments)
        return self.call(
            f"answer `{message}`", own_limit or self._settings.timeout, handler, given, then=to_message_result
        )

    def call(
        self, job: str, seconds: int, handler: Handler, given: Mapping[str, object] = {}, *, then: Callable[[Any], T]
    ) -> T:
        """`then` takes the handler's result. It is inside the time limit, since a result may be lazy."""

        def work() -> T:
            user = [self._context.user] if inspect.signature(handler).parameters else []
            result = handler(*user, **given)
            return then(
                _run_async(result, seconds) if inspect.isawaitable(result) or inspect.isasyncgen(result) else result
            )

        return self._run_with_timeout(job, seconds, work)

    def _run_with_timeout(self, job: str, seconds: int, work: Callable[[], T]) -> T:
        try:
            return self._worker.call(seconds, work)
        except TimeLimitError:
            hint = f"if it needs longer, raise `timeout` in sources/{self._name}/service.toml"
            message = f"The service {self._name} did not {job} within its time limit of {seconds} s."
            raise UnavailableError(message, hint=hint) from None
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            with redact_exception_text(self._context):
                raise self.code.to_dm_error(error) from None
        finally:
            self._imports.record_imports()

    def _services(self) -> list[Service]:
        if self._loaded is None:
            running = {} if self._context.running_services is None else self._context.running_services
            try:
                track_imports()
                # The revision comes first, as it unloads the modules that have been edited.
                revision, own = code_revision(), self.code.version()
                self.code_version = digest(own, self._imports.token, installed_versions())
                content = digest(own, revision)
                if running.get(self._name, [None])[0] != content:
                    services = self._run_with_timeout("start", self._settings.timeout, self.code.load)
                    running[self._name] = (content, self.code, self._worker, services)
                _, self.code, self._worker, self._loaded = running[self._name]
            except DmError as error:
                self._loaded = error
        if isinstance(self._loaded, DmError):
            raise DmError(self._loaded.message, self._loaded.span, self._loaded.hint)
        return self._loaded or []

    def _messages(self) -> dict[str, MessageHandler]:
        return {name: message for service in self._services() for name, message in service.messages.items()}

    def _source(self, name: str, table: TableHandler) -> Source:
        table_id, settings, home, context = self._source_fields(name)
        function = getattr(table.rows, "func", table.rows)
        description = settings.description or " ".join((function.__doc__ or "").split())
        settings = replace(settings.inherit_rules(table.settings), description=description)
        return PythonSource(table_id, settings, home, context, backend=self, table=table)


@dataclass
class PythonSource(PolledSource):
    backend: PythonBackend
    table: TableHandler

    def origin(self) -> str:
        return self.backend.code.origin

    def cache_key_parts(self) -> object:
        return self.backend.code_version, self.context.user

    def cheap_version(self) -> str | None:
        if not self.table.version:
            return None
        return digest(self.cache_key_parts(), self._call("tell the version of", self.table.version, repr))

    def fetch(self, etag: str) -> tuple[ParsedTable, str] | None:
        from dmgen.formats.columnar import store_batches
        from dmgen.formats.readers import check_read_settings

        def stored(result: object) -> ParsedTable:
            reader = to_batches(result, self.id)
            parsed = store_batches(reader.schema, reader, self.read_request(self.settings))
            # Even a data frame may have been made from dicts, whose keys differ from row to row.
            return parsed._replace(sparse_columns=tuple(parsed.schema.names))

        version = self.cheap_version() or ""
        if etag and etag == version:
            return None
        check_read_settings("Python", self.settings, self.settings_location)
        return self._call("give", self.table.rows, stored), version

    def arrow_table(self) -> pa.Table | None:
        if self.settings.max_age:
            return None
        return self._call("give", self.table.rows, lambda result: to_batches(result, self.id).read_all())

    def _call(self, verb: str, handler: Handler, then: Callable[[Any], T]) -> T:
        return self.backend.call(f"{verb} the table {self.id}", self.settings.timeout, handler, then=then)


def _check_listing(listed: Any) -> dict[str, Handler]:
    if not isinstance(listed, Mapping) or not all(
        isinstance(key, str) and callable(each) for key, each in listed.items()
    ):
        raise DmError("A function under `@service.tables` must return a dict of functions, by table name.")
    return dict(listed)


def _run_async(pending: Any, seconds: int) -> Any:
    import asyncio

    async def result() -> Any:
        # The caller has given up by then. This ends the task, which no exception from outside would wake.
        async with asyncio.timeout(seconds + 1):
            return [item async for item in pending] if inspect.isasyncgen(pending) else await pending

    return asyncio.run(result())
