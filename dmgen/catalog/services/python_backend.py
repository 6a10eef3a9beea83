"""Runs a service that is written in Python: a service.py, or an installed package."""

from __future__ import annotations

import inspect
import itertools
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from threading import Event
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from dmgen.cache.digests import digest
from dmgen.cache.imported_code import are_unchanged, code_revision, imported_files, installed_versions, track_imports
from dmgen.cache.store import CacheStore
from dmgen.catalog.access.redaction import redact_exception_text
from dmgen.catalog.services import protocol
from dmgen.catalog.services.api import Handler, MessageHandler, Service, TableHandler
from dmgen.catalog.services.code_loader import ServiceCode
from dmgen.catalog.services.worker import ServiceWorker, TimeLimitError, TooManyAbandonedError
from dmgen.catalog.source import ServiceBackend, Source, SourceContext, SourceFields, UnavailableError
from dmgen.catalog.sources.polled import PolledSource
from dmgen.errors import DmError, suggest
from dmgen.formats.columnar import store_batches
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.readers import check_read_settings
from dmgen.settings.service import ServiceSettings

T = TypeVar("T")
# A longer list of dicts is much faster as Arrow.
_MAX_PLAIN_ROWS = 1_000
# For each annotation: its description in errors, and a converter for each type of value that it accepts.
_ANNOTATIONS: dict[str, tuple[str, dict[type, Any]]] = {
    "str": ("text", {str: str}),
    "bool": ("true or false", {bool: bool}),
    "int": ("a whole number", {int: int}),
    "float": ("a number", {int: float, float: float, Decimal: float}),
    "Decimal": ("a number", {int: Decimal, float: lambda value: Decimal(repr(value)), Decimal: Decimal}),
    "date": ("a date", {date: lambda value: value, datetime: datetime.date}),
    "datetime": ("a time", {date: lambda value: datetime(*value.timetuple()[:3]), datetime: lambda value: value}),
}


class _RunningService(NamedTuple):
    """A service's loaded code, which `dmgen service` reuses from one request to the next."""

    # Changes when the code must be loaded again.
    revision: str
    code: ServiceCode
    worker: ServiceWorker
    services: list[Service]


class PythonBackend(ServiceBackend):
    """The tables and messages of a service's code. The code is loaded on first use, and every call has a time limit."""

    def __init__(
        self, code: ServiceCode, name: str, settings: ServiceSettings, fields: SourceFields, context: SourceContext
    ) -> None:
        super().__init__(name, settings, fields, context)
        self.code = code
        # Changes with the code and with anything that it imports. It is set when the code is loaded.
        self.code_version = ""
        self._imports = _ImportsVersion(context.store, name)

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        services = self._running().services
        tables: dict[str, TableHandler] = {}
        self.lists_per_user = any(service.listings for service in services)
        for service in services:
            tables |= service.fixed_tables
            for listing in service.listings:
                functions = self.call("list its tables", self.settings.timeout, listing.rows, _check_listing)
                tables |= {name: listing._replace(rows=function) for name, function in functions.items()}
        return {source.id: source for source in (self._source(name, table) for name, table in tables.items())}

    def messages(self) -> Collection[str]:
        return [name for name, message in self._messages().items() if self.context.user.is_allowed_by(message.allow)]

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        handler, _, timeout = self._messages()[message]
        arguments = _convert_arguments(f"The message `{message}` of {self.name}", handler, arguments)
        timeout = timeout or self.settings.timeout
        return self.call(f"answer `{message}`", timeout, handler, _to_message_result, arguments)

    def call(
        self,
        action: str,
        timeout: int,
        handler: Handler,
        convert: Callable[[Any], T],
        arguments: Mapping[str, object] = {},
    ) -> T:
        """Call a function of the service, and `convert` its result within the time limit, since a result may be lazy.

        `action` completes "The service did not ..." in errors.
        """

        def work(cancelled: Event) -> T:
            user = [self.context.user] if inspect.signature(handler).parameters else []
            result = handler(*user, **arguments)
            is_async = inspect.isawaitable(result) or inspect.isasyncgen(result)
            return convert(_run_async(result, timeout, cancelled) if is_async else _cancellable(result, cancelled))

        return self._run(self._running().worker, action, timeout, work)

    def _run(self, worker: ServiceWorker, action: str, timeout: int, work: Callable[[Event], T]) -> T:
        prefix = f"The service {self.name} did not {action}"
        try:
            return worker.call(action, work, timeout)
        except TimeLimitError:
            raise self._time_limit_error(prefix, timeout) from None
        except TooManyAbandonedError:
            message = f"{prefix}: too many of its earlier calls are still running past their time limit."
            raise UnavailableError(message, hint="wait for them to end, fix its code, or restart dmgen") from None
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            with redact_exception_text(self.context):
                raise self.code.to_dm_error(error) from None
        finally:
            self._imports.record_imports()

    def _running(self) -> _RunningService:
        return self._cache.get("code", self._load)

    def _load(self) -> _RunningService:
        track_imports()
        # `code_revision` comes first, because it unloads the modules that have been edited.
        imports_revision, version = code_revision(), self.code.version()
        self.code_version = digest(version, self._imports.token, installed_versions())
        revision = digest(self.context.root, self.name, version, imports_revision)
        shared = {} if self.context.running_services is None else self.context.running_services
        running: _RunningService | None = shared.get(self.name)
        if running is None or running.revision != revision:
            worker = ServiceWorker(revision)
            services = self._run(worker, "start", self.settings.timeout, lambda _: self.code.load())
            running = shared[self.name] = _RunningService(revision, self.code, worker, services)
        self.code = running.code
        return running

    def _messages(self) -> dict[str, MessageHandler]:
        return {name: message for service in self._running().services for name, message in service.messages.items()}

    def _source(self, name: str, table: TableHandler) -> Source:
        table_id, settings, location, context = self._source_fields(name)
        function = getattr(table.rows, "func", table.rows)
        description = settings.description or " ".join((function.__doc__ or "").split())
        settings = replace(settings.inherit_rules(table.settings), description=description)
        return PythonSource(table_id, settings, location, context, backend=self, table=table)


@dataclass
class PythonSource(PolledSource):
    """A table that a function of a service returns."""

    backend: PythonBackend
    table: TableHandler

    def origin(self) -> str:
        return self.backend.code.origin

    def cache_key_parts(self) -> object:
        return self.backend.code_version, self.context.user

    def cheap_version(self) -> str | None:
        if not self.table.version:
            return None
        return digest(self.cache_key_parts(), self._call("return the version of", self.table.version, repr))

    def fetch(self, etag: str) -> tuple[ParsedTable, str] | None:
        version = self.cheap_version() or ""
        if etag and etag == version:
            return None
        check_read_settings("Python", self.settings, self.settings_location)
        return self._call("return", self.table.rows, self._store), version

    def arrow_table(self) -> pa.Table | None:
        if self.settings.max_age:
            return None
        return self._call("return", self.table.rows, lambda result: _to_batches(result, self.id).read_all())

    def _store(self, result: object) -> ParsedTable:
        reader = _to_batches(result, self.id)
        parsed = store_batches(reader.schema, reader, self.read_request(self.settings))
        # Even a data frame may have been made from dicts, whose keys differ from row to row.
        return parsed._replace(sparse_columns=tuple(parsed.schema.names))

    def _call(self, verb: str, handler: Handler, convert: Callable[[Any], T]) -> T:
        return self.backend.call(f"{verb} the table {self.id}", self.settings.timeout, handler, convert)


class _ImportsVersion:
    """A version of all the modules that a service imports, which is the same from one process to the next.

    A function may import a module only when it runs, which is after its cache key is needed. So the version is a
    random token. The cache lists the files that were imported under it, and an edit to any of them replaces it.
    """

    def __init__(self, store: CacheStore, service: str) -> None:
        self._store = store
        self._key = f"imports of {service}"
        self.token, files = self._load()
        if not self.token or not are_unchanged(files):
            self.token = os.urandom(16).hex()
            self._save(self.token, {})

    def record_imports(self) -> None:
        """Add the files imported so far. Call this after running the code, and before caching what it returned."""
        if not (imported := imported_files()):
            return
        token, files = self._load()
        if token != self.token or imported.items() <= files.items():
            return
        # Another process may have imported the same file with other contents under this token.
        is_consistent = all(files.get(path, fingerprint) == fingerprint for path, fingerprint in imported.items())
        self._save(token if is_consistent else "", files | imported)

    def _load(self) -> tuple[str, dict[str, str | None]]:
        token, files = json.loads(self._store.get(self._key) or '["", {}]')
        return token, files

    def _save(self, token: str, files: dict[str, str | None]) -> None:
        self._store.put(self._key, json.dumps([token, files]).encode())


def _check_listing(result: Any) -> dict[str, Handler]:
    if isinstance(result, Mapping) and all(isinstance(name, str) and callable(result[name]) for name in result):
        return dict(result)
    raise DmError("A function under `@service.tables` must return a dict of functions, by table name.")


def _cancellable(result: Any, cancelled: Event) -> Any:
    """Make a lazy result fail once its call is cancelled, since it may be endless and fill the memory or the disk."""

    def items() -> Iterator[Any]:
        for item in result:
            if cancelled.is_set():
                raise TimeLimitError
            yield item

    if isinstance(result, pa.RecordBatchReader):
        return pa.RecordBatchReader.from_batches(result.schema, items())
    return items() if isinstance(result, Iterator) and not _is_arrow(result) else result


def _run_async(pending: Any, timeout: int, cancelled: Event) -> Any:
    # Only async services need asyncio, which is slow to import.
    import asyncio  # noqa: PLC0415

    async def result() -> Any:
        # Unlike a thread, a task can be cancelled once the caller has given up.
        async with asyncio.timeout(timeout + 1):
            if not inspect.isasyncgen(pending):
                return await pending
            items = []
            async for item in pending:
                # A generator that never suspends gives asyncio no chance to cancel it.
                if cancelled.is_set():
                    raise TimeLimitError
                items.append(item)
            return items

    return asyncio.run(result())


def _convert_arguments(subject: str, handler: Handler, arguments: Mapping[str, object]) -> dict[str, object]:
    """Check a message's arguments against the handler's signature, and convert them to its annotations.

    `subject` starts each error. The handler's first parameter is the user, which no argument can replace.
    """
    # Apply the limits that the arguments would meet on their way to another process.
    protocol.dumps(arguments, subject)
    parameters = list(inspect.signature(handler).parameters.values())
    named = {each.name: each for each in parameters[1:] if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    for name in arguments:
        if name not in named and (not takes_any or name == parameters[0].name):
            raise DmError(f"{subject} has no argument `{name}`.", hint=suggest(name, named, "arguments"))
    converted = dict(arguments)
    for name, parameter in named.items():
        if name not in arguments and parameter.default is parameter.empty:
            raise DmError(f"{subject} needs the argument `{name}`.", hint=f"add `{name} = ...`")
        annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation)).removesuffix(" | None")
        if arguments.get(name) is not None and (known := _ANNOTATIONS.get(annotation.rpartition(".")[2])):
            description, converters = known
            if not (convert := converters.get(type(arguments[name]))):
                raise DmError(f"{subject} needs {description} for `{name}`.")
            converted[name] = convert(arguments[name])
    return converted


def _to_batches(result: Any, table_id: str) -> pa.RecordBatchReader:
    """Convert anything that a table's function may return to a stream of Arrow batches."""
    if isinstance(result, Mapping):
        result = pa.table(dict(result))
    elif isinstance(result, list | tuple | Iterator) and not _is_arrow(result):
        items = iter(result)
        first = list(itertools.islice(items, 1))
        if first and _is_arrow(first[0]):
            readers = map(pa.RecordBatchReader.from_stream, itertools.chain(first, items))
            head = next(readers)
            batches = (batch for reader in itertools.chain([head], readers) for batch in reader)
            return pa.RecordBatchReader.from_batches(head.schema, batches)
        if not (rows := [*first, *items]):
            hint = 'where there may be none, return an Arrow table or a dict of lists, such as {"name": []}'
            raise DmError(f"{table_id} has no rows, so its columns are unknown.", hint=hint)
        if all(isinstance(row, Mapping) for row in rows):
            result = pa.table({key: [row.get(key) for row in rows] for key in {key: 0 for row in rows for key in row}})
    if not _is_arrow(result):
        hint = "return an Arrow table, a data frame, a dict of lists or a list of dicts"
        raise DmError(f"The function of {table_id} returned {type(result).__name__}, not a table.", hint=hint)
    return pa.RecordBatchReader.from_stream(result)


def _to_message_result(result: Any) -> object:
    """Convert a handler's result to an Arrow table, or to a plain value as it would arrive from another process."""
    if isinstance(result, Iterator | range) and not _is_arrow(result):
        result = _bounded_list(iter(result))
    is_long = isinstance(result, list) and len(result) > _MAX_PLAIN_ROWS and isinstance(result[0], Mapping)
    if is_long or _is_arrow(result):
        return _to_batches(result, "a message").read_all()
    return protocol.loads(protocol.dumps({"value": result}, hint="return an Arrow table"))["value"]


def _bounded_list(items: Iterator[Any]) -> list[Any]:
    """Read an iterator that may be endless. A plain value takes at least three bytes, so stop once over the limit."""
    first = list(itertools.islice(items, protocol.MAX_JSON_SIZE // 3 + 1))
    return [*first, *items] if first and isinstance(first[0], Mapping) else first


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__")
