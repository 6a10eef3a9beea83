"""A service that is Python code: a service.py, or an installed package's."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from dmgen.cache.digests import digest
from dmgen.cache.imported_code import code_revision, installed_versions, track_imports
from dmgen.catalog.imports_version import ImportsVersion
from dmgen.catalog.kept import AskedSource
from dmgen.catalog.python_service import Handler, Message, Service, Table
from dmgen.catalog.python_values import as_batches, as_reply, checked_arguments
from dmgen.catalog.scripts import Code
from dmgen.catalog.source import Backend, Context, Identity, Source, Unavailable
from dmgen.catalog.withholding import exception_text_withheld
from dmgen.catalog.worker import Late, Worker
from dmgen.errors import DmError
from dmgen.settings.service import ServiceSettings

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed import Parsed

T = TypeVar("T")


class PythonBackend(Backend):
    def __init__(self, name: str, code: Code, settings: ServiceSettings, identity: Identity, context: Context) -> None:
        self.code = code
        self._name = name
        self._settings = settings
        self._source_fields = identity
        self._context = context
        self._worker = Worker()
        self._loaded: list[Service] | DmError | None = None
        self._imports = ImportsVersion(context.store, name)
        # Changes with the code and with anything that it imports. It is set when the code is loaded.
        self.code_version = ""

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        services = self._services()
        tables: dict[str, Table] = {}
        self.lists_per_user = any(service.listings for service in services)
        for service in services:
            tables |= service.fixed_tables
            for listing in service.listings:
                listed = self.call("list its tables", self._settings.timeout, listing.rows, then=_by_name)
                tables |= {name: listing._replace(rows=function) for name, function in listed.items()}
        return {source.id: source for source in (self._source(name, table) for name, table in tables.items())}

    def messages(self) -> Collection[str]:
        return [name for name, message in self._messages().items() if self._context.user.is_allowed_by(message.allow)]

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        handler, _, own_limit = self._messages()[message]
        given = checked_arguments(f"The message `{message}` of {self._name}", handler, arguments)
        return self.call(f"answer `{message}`", own_limit or self._settings.timeout, handler, given, then=as_reply)

    def call(
        self, job: str, seconds: int, handler: Handler, given: Mapping[str, object] = {}, *, then: Callable[[Any], T]
    ) -> T:
        """`then` takes the handler's result. It is inside the time limit, since a result may be lazy."""

        def work() -> T:
            user = [self._context.user] if inspect.signature(handler).parameters else []
            result = handler(*user, **given)
            return then(
                _awaited(result, seconds) if inspect.isawaitable(result) or inspect.isasyncgen(result) else result
            )

        return self._run_with_timeout(job, seconds, work)

    def _run_with_timeout(self, job: str, seconds: int, work: Callable[[], T]) -> T:
        try:
            return self._worker.call(seconds, work)
        except Late:
            hint = f"if it needs longer, raise `timeout` in sources/{self._name}/service.toml"
            message = f"The service {self._name} did not {job} within its time limit of {seconds} s."
            raise Unavailable(message, hint=hint) from None
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            with exception_text_withheld(self._context):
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

    def _messages(self) -> dict[str, Message]:
        return {name: message for service in self._services() for name, message in service.messages.items()}

    def _source(self, name: str, table: Table) -> Source:
        table_id, settings, home, context = self._source_fields(name)
        function = getattr(table.rows, "func", table.rows)
        description = settings.description or " ".join((function.__doc__ or "").split())
        settings = replace(settings.inherit_rules(table.settings), description=description)
        return PythonSource(table_id, settings, home, context, backend=self, table=table)


@dataclass
class PythonSource(AskedSource):
    backend: PythonBackend
    table: Table

    def origin(self) -> str:
        return self.backend.code.origin

    def cache_key_parts(self) -> object:
        return self.backend.code_version, self.context.user

    def cheap_version(self) -> str | None:
        if not self.table.version:
            return None
        return digest(self.cache_key_parts(), self._call("tell the version of", self.table.version, repr))

    def fetch_if_changed(self, tag: str) -> tuple[Parsed, str] | None:
        offered = self.cheap_version() or ""
        return None if tag and tag == offered else (self.fetch(), offered)

    def fetch(self) -> Parsed:
        from dmgen.formats.columnar import store_batches
        from dmgen.formats.readers import check_settings

        def stored(result: object) -> Parsed:
            reader = as_batches(result, self.id)
            parsed = store_batches(reader.schema, reader, self.read_request(self.settings))
            # Even a data frame may have been made from dicts, whose keys differ from row to row.
            return parsed._replace(sparse_columns=tuple(parsed.schema.names))

        check_settings("Python", self.settings, self.settings_location)
        return self._call("give", self.table.rows, stored)

    def arrow_table(self) -> pa.Table | None:
        if self.settings.max_age:
            return None
        return self._call("give", self.table.rows, lambda result: as_batches(result, self.id).read_all())

    def _call(self, verb: str, handler: Handler, then: Callable[[Any], T]) -> T:
        return self.backend.call(f"{verb} the table {self.id}", self.settings.timeout, handler, then=then)


def _by_name(listed: Any) -> dict[str, Handler]:
    if not isinstance(listed, Mapping) or not all(
        isinstance(key, str) and callable(each) for key, each in listed.items()
    ):
        raise DmError("A function under `@service.tables` must return a dict of functions, by table name.")
    return dict(listed)


def _awaited(pending: Any, seconds: int) -> Any:
    import asyncio

    async def result() -> Any:
        # The caller has given up by then. This ends the task, which no exception from outside would wake.
        async with asyncio.timeout(seconds + 1):
            return [item async for item in pending] if inspect.isasyncgen(pending) else await pending

    return asyncio.run(result())
