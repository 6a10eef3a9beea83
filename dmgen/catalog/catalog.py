"""The tables of a project, by ID, as one user may read them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, MutableMapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TypeVar, cast

from dmgen.cache.store import CacheStore
from dmgen.catalog.access.redaction import redact_errors, redact_notes
from dmgen.catalog.access.users import ANONYMOUS, User
from dmgen.catalog.services.registry import ServiceRegistry
from dmgen.catalog.source import BrokenSource, DuplicateSource, Source, SourceContext
from dmgen.catalog.sources.discovery import visible_entries
from dmgen.catalog.table import LoadedTable, check_range_column, make_table, table_fingerprint
from dmgen.errors import AccessDenied, DmError, closest_name, collect_errors, suggest
from dmgen.formats.names import split_extension
from dmgen.plan.types import matching_names
from dmgen.settings.project import ProjectSettings

T = TypeVar("T")


class Catalog:
    """One for each build and user: a source is asked once, and its answer or its fault is kept. Threads may share it.

    It enforces `allow`. A table's `rows` and `private` come with it, for `Privacy` to enforce on plans. Only with
    `shows_causes` does it pass on faults and notes that may quote what those hide.
    """

    def __init__(
        self,
        root: Path,
        settings: ProjectSettings,
        store: CacheStore,
        *,
        offline: bool = False,
        progress: Callable[[str], None] | None = None,
        user: User = ANONYMOUS,
        shows_causes: bool = False,
        running: MutableMapping[str, Any] | None = None,
        hides_exceptions: bool = False,
    ) -> None:
        self.context = SourceContext(
            root.absolute(), settings.timezone, store, offline, progress, settings, user, running, hides_exceptions
        )
        self.settings = settings
        self.services = ServiceRegistry(self.context)
        self._shows_causes = shows_causes
        self._added_sources: dict[str, Source] = {}
        self._locks: dict[str, threading.RLock] = {}
        self._results: dict[tuple[str, str], object] = {}

    def ids(self, services: Iterable[str] | None = None) -> list[str]:
        """Sorted. A table that cannot be read is listed too, and fails when it is loaded."""
        names = self.services.names() if services is None else list(services)
        sources = self._allowed_sources(names)
        if clash := next((source for source in sources if isinstance(source, DuplicateSource)), None):
            raise _copy_error(clash.error)
        return sorted(source.id for source in sources if source.id not in names)

    def errors(self, services: Iterable[str] | None = None) -> list[DmError]:
        """What is wrong with the services' settings and code, as far as listing their tables shows."""
        sources = self._allowed_sources(self.services.names() if services is None else services)
        faults: list[DmError] = []
        for source in {id(each.error): each for each in sources if isinstance(each, BrokenSource)}.values():
            with collect_errors(faults), self._redacting(source):
                source.rows()
        return [*map(_copy_error, faults)]

    def fingerprint(self, name: str) -> str:
        """That of `load`, but without parsing a file."""
        source = self.source(name)
        if isinstance(loaded := self._results.get(("load", source.id)), LoadedTable):
            return loaded.fingerprint
        return self._memoized("fingerprint", source, lambda: table_fingerprint(source, self._version(source)))

    def load(self, name: str) -> LoadedTable:
        """For a name that `ids` lacks, the fault says why: its service or its file may be broken."""
        source = self.source(name)
        return self._memoized("load", source, lambda: self._load(source))

    def source(self, name: str) -> Source:
        """Of the table whose ID is this name, or else differs from it only in letter case and outer spaces."""
        source = self._added_sources.get(name) or self._find_exact(name)
        if source is None:
            owners = self.services.owners(name, loosely=True)
            matches = matching_names(name, self.services.sources(owners))
            source = self._find_exact(matches[0]) if len(matches) == 1 else None
        if source is None or not self.context.user.is_allowed_by(source.settings.allow):
            raise self._not_found_error(name)
        return source

    def add(self, source: Source) -> None:
        """A table that no service lists, such as the reply to a message."""
        self._added_sources[source.id] = source

    def watched_paths(self) -> list[Path]:
        """Files and folders whose changes change tables. Some may not exist yet."""
        folder = self.context.root / "sources"
        paths = {
            path.resolve() for name in self.services.folders for path in self.services.provider(name).watched_paths()
        }
        return [folder, *sorted(path for path in paths if not path.is_relative_to(folder.resolve()))]

    def polled_ids(self, among: Iterable[str] | None = None) -> list[str]:
        """The tables whose changes show only in their fingerprints, from a new catalog.

        Given some IDs, only the services that own them are asked.
        """
        owners = (
            self.services.names() if among is None else {name for each in among for name in self.services.owners(each)}
        )
        return sorted(
            table_id for name in owners for table_id in self.services.call(name, lambda each: each.polled_ids())
        )

    def _allowed_sources(self, services: Iterable[str]) -> list[Source]:
        sources = self.services.sources(services).values()
        return [source for source in sources if self.context.user.is_allowed_by(source.settings.allow)]

    def _find_exact(self, table_id: str) -> Source | None:
        sources = self.services.sources(self.services.owners(table_id), table_id)
        holders = [
            each for each in sources.values() if isinstance(each, BrokenSource) and table_id.startswith(f"{each.id}.")
        ]
        return sources.get(table_id) or (holders[-1] if holders else None)

    def _not_found_error(self, name: str) -> DmError:
        """A closed table gets the same error as an unknown one, so that nobody can confirm a guess at its ID."""
        user, sources = self.context.user, self.services.sources(self.services.owners(name, loosely=True)).values()
        closed = [source.settings.allow for source in sources if not user.is_allowed_by(source.settings.allow)]
        if not closed:
            # An upload that is not shared with the viewer is not listed at all.
            kind = AccessDenied if name.strip().casefold().startswith("user.") else DmError
            return kind(f"There is no table `{name}`.", hint=self._not_found_hint(name))
        hints = [self._not_found_hint(name), user.sign_in_hint if any(closed) else None]
        if not all(closed):
            hints.append(
                "a file that a table with rules or a service.py reads is closed, unless a table has it as `path`"
            )
        message = f"There is no table `{name}`, or it is not allowed for {user.description}."
        return AccessDenied(message, hint="; ".join(filter(None, hints)) or None)

    def _not_found_hint(self, table_id: str) -> str | None:
        folder = self.context.root / "sources"
        for entry in visible_entries(folder) if folder.is_dir() else []:
            stem, kind = split_extension(entry.name)
            if kind and entry.is_file() and stem in table_id.split("."):
                return f"a data file belongs in a service's folder: sources/Data/{entry.name} is `Data.{stem}`"
        # A slip must not wait for the code or the process of a service that it has nothing to do with.
        meant = closest_name(table_id.partition(".")[0], self.services.names())
        asked = [
            name for name in self.services.names() if name == meant or self.services.provider(name).is_quick_to_list()
        ]
        return suggest(table_id, self.ids(asked), "tables")

    def _redacting(self, source: Source) -> AbstractContextManager[None]:
        return nullcontext() if self._shows_causes else redact_errors(source)

    def _version(self, source: Source) -> str:
        with self._redacting(source) if source.version_reads_rows else nullcontext():
            return source.version()

    def _load(self, source: Source) -> LoadedTable:
        if source.settings.hides_cells:
            # Such faults as a missing file are no secret.
            self._version(source)
        with self._redacting(source):
            rows = source.rows()
        table = make_table(source, rows)
        table = table if self._shows_causes else redact_notes(table)
        check_range_column(table, source.settings_location)
        return table

    def _memoized(self, job: str, source: Source, work: Callable[[], T]) -> T:
        waiting = self.services.waits.waiting() if source.is_polled else nullcontext()
        with self._locks.setdefault(source.id, threading.RLock()), waiting:
            if (job, source.id) not in self._results:
                try:
                    self._results[job, source.id] = self._results.get(("fault", source.id)) or work()
                except DmError as error:
                    self._results[job, source.id] = error
                    if job == "fingerprint":
                        self._results["fault", source.id] = error
            outcome = self._results[job, source.id]
        if isinstance(outcome, DmError):
            raise _copy_error(outcome)
        return cast(T, outcome)


def _copy_error(error: DmError) -> DmError:
    """Each program that meets a fault gives it a place of its own."""
    return DmError(error.message, error.span, error.hint)
