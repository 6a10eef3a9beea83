"""The entry point of the package: lists and loads a project's tables, by ID, for one user."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, MutableMapping
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from dmgen.cache.store import CacheStore
from dmgen.catalog.access.redaction import redact_errors, redact_notes
from dmgen.catalog.access.users import ANONYMOUS, User
from dmgen.catalog.selection import EVERYTHING, NOTHING, Selection
from dmgen.catalog.services.registry import ServiceRegistry
from dmgen.catalog.source import BrokenSource, DuplicateSource, Source, SourceContext
from dmgen.catalog.sources.discovery import format_of, normalize_name, visible_entries
from dmgen.catalog.table import LoadedTable, check_range_column, make_table, table_fingerprint
from dmgen.errors import AccessDenied, DmError, closest_name, collect_errors, suggest
from dmgen.formats.names import EXTENSIONS, split_extension
from dmgen.plan.types import matching_names
from dmgen.settings.project import ProjectSettings
from dmgen.threads import OnceCache

T = TypeVar("T")

_GUARDED_FILE_HINT = (
    "a file that a table with rules or a service.py reads is closed, and so is a view of such a table, "
    "unless a table has it as `path`"
)


class Catalog:
    """The tables that one user may read in one build. It is thread-safe, and loads each table at most once.

    It enforces the `allow` rule. The `rows` and `private` rules come with each `LoadedTable`, and apply to plans.
    Errors and notes that may quote what those rules hide are redacted, unless `shows_causes` (`--causes`) is set.
    `running`, `hides_exceptions` and `now` are described in `SourceContext`.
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
        now: datetime | None = None,
    ) -> None:
        self.context = SourceContext(
            root.absolute(), settings.timezone, store, offline, progress, settings, user, running, hides_exceptions, now
        )
        self.settings = settings
        self.services = ServiceRegistry(self.context)
        self._shows_causes = shows_causes
        self._added_sources: dict[str, Source] = {}
        # By table ID: all that has been asked for so far, and a source for each time that this outgrew the last.
        self.selections: dict[str, Selection] = {}
        self._selected_sources: defaultdict[str, list[Source]] = defaultdict(list)
        self._selection_lock = threading.Lock()
        self._locks: dict[str, threading.RLock] = {}
        self._cache = OnceCache()

    def ids(self, services: Iterable[str] | None = None) -> list[str]:
        """Return the sorted IDs of the tables. One that cannot be read is listed too, and fails when it is loaded."""
        names = self.services.names() if services is None else list(services)
        sources = self._allowed_sources(names)
        if duplicate := next((source for source in sources if isinstance(source, DuplicateSource)), None):
            raise DmError(duplicate.error.message, hint=duplicate.error.hint)
        return sorted(source.id for source in sources if source.id not in names)

    def errors(self, services: Iterable[str] | None = None) -> list[DmError]:
        """Return the errors in the services' settings and code that listing their tables reveals."""
        sources = self._allowed_sources(self.services.names() if services is None else services)
        errors: list[DmError] = []
        for source in {id(each.error): each for each in sources if isinstance(each, BrokenSource)}.values():
            with collect_errors(errors), self._redacting(source):
                source.rows()
        return [DmError(error.message, error.span, error.hint) for error in errors]

    def fingerprint(self, name: str, selection: Selection = EVERYTHING) -> str:
        """Return the fingerprint that `load` would give, without parsing a file."""
        source = self.select(name, selection)
        if isinstance(loaded := self._cache.results.get(("load", id(source))), LoadedTable):
            return loaded.fingerprint
        return self._memoized("fingerprint", source, lambda: table_fingerprint(source, self._version(source)))

    def load(self, name: str, selection: Selection = EVERYTHING) -> LoadedTable:
        """Return at least this part of a table, or raise an error that says why it cannot be read."""
        source = self.select(name, selection)
        return self._memoized("load", source, lambda: self._load(source))

    def select(self, name: str, selection: Selection) -> Source:
        """Return a table's source for this selection and all the earlier ones. It reads nothing yet."""
        source = self.source(name)
        with self._selection_lock:
            wanted = self.selections[source.id] = self.selections.get(source.id, NOTHING).union(selection)
            sources = self._selected_sources[source.id]
            if not sources or not sources[-1].fetched_selection().covers(wanted):
                sources.append(source.select(wanted))
            return sources[-1]

    def source(self, name: str) -> Source:
        """Find a table's source by its ID. If none matches exactly, letter case and outer spaces are ignored."""
        source = self._added_sources.get(name) or self._find_exact(name)
        if source is None:
            owners = self.services.owners(name, loosely=True)
            matches = matching_names(name, self.services.sources(owners))
            source = self._find_exact(matches[0]) if len(matches) == 1 else None
        if source is None or not self.context.user.is_allowed_by(source.settings.allow):
            raise self._not_found_error(name)
        return source

    def add(self, source: Source) -> None:
        """Add a table that no service lists, such as the result of a message."""
        self._added_sources[source.id] = source

    def watched_paths(self) -> list[Path]:
        """Return the files and folders that the tables depend on. Some may not exist yet."""
        folder = self.context.root / "sources"
        providers = map(self.services.provider, self.services.folders)
        paths = {path.resolve() for provider in providers for path in provider.watched_paths()}
        return [folder, *sorted(path for path in paths if not path.is_relative_to(folder.resolve()))]

    def polled_ids(self, among: Iterable[str] | None = None) -> list[str]:
        """Return the tables whose changes show only in their fingerprints, as a new catalog computes them.

        Given some IDs, only the services that own those are asked.
        """
        services = self.services
        names = services.names() if among is None else {name for each in among for name in services.owners(each)}
        return sorted(table_id for name in names for table_id in services.call(name, lambda each: each.polled_ids()))

    def _allowed_sources(self, services: Iterable[str]) -> list[Source]:
        sources = self.services.sources(services).values()
        return [source for source in sources if self.context.user.is_allowed_by(source.settings.allow)]

    def _find_exact(self, table_id: str) -> Source | None:
        sources = self.services.sources(self.services.owners(table_id), table_id)
        # A broken service or workbook stands for every table inside it.
        broken = (source for source in reversed(sources.values()) if isinstance(source, BrokenSource))
        return sources.get(table_id) or next((each for each in broken if table_id.startswith(f"{each.id}.")), None)

    def _not_found_error(self, name: str) -> DmError:
        """Return the same error for a forbidden table as for an unknown one, so that nobody can probe for IDs."""
        user, sources = self.context.user, self.services.sources(self.services.owners(name, loosely=True)).values()
        # The `allow` lists that exclude the user. An empty one is that of a guarded file.
        denied = [source.settings.allow for source in sources if not user.is_allowed_by(source.settings.allow)]
        if not denied and (file := self._unknown_file(name)):
            formats = ", ".join(f".{extension}" for extension in EXTENSIONS)
            hint = f"convert it to one of {formats}; if it is one already, declare it with `path` and `format`"
            return DmError(f"{file} is not a table, because its name shows no format that dmgen reads.", hint=hint)
        if not denied:
            # An upload that is not shared with the viewer is not listed at all.
            error_class = AccessDenied if name.strip().casefold().startswith("user.") else DmError
            return error_class(f"There is no table `{name}`.", hint=self._not_found_hint(name))
        hints = [self._not_found_hint(name), user.sign_in_hint if any(denied) else None]
        if not all(denied):
            hints.append(_GUARDED_FILE_HINT)
        message = f"There is no table `{name}`, or it is not allowed for {user.description}."
        return AccessDenied(message, hint="; ".join(filter(None, hints)) or None)

    def _unknown_file(self, table_id: str) -> str | None:
        """Return the file under sources/ that would have this ID, or hold this table, if its format were known."""
        folder, rest = self.context.root / "sources", f"{table_id}."
        with suppress(OSError):
            while entries := visible_entries(folder):
                for entry in entries if folder.name != "sources" else ():
                    stem = Path(entry.name.removesuffix(".gz")).stem
                    is_unknown = entry.is_file() and not format_of(Path(entry.name)) and stem != "service"
                    if is_unknown and rest.startswith(f"{normalize_name(stem)}."):
                        return Path(entry.path).relative_to(self.context.root).as_posix()
                name, _, rest = rest.partition(".")
                if name not in [entry.name for entry in entries]:
                    break
                folder /= name
        return None

    def _not_found_hint(self, table_id: str) -> str | None:
        folder = self.context.root / "sources"
        for entry in visible_entries(folder) if folder.is_dir() else []:
            stem, format_ = split_extension(entry.name)
            if format_ and entry.is_file() and stem in table_id.split("."):
                return f"a data file belongs in a service's folder: sources/Data/{entry.name} is `Data.{stem}`"
        # A typo must not wait for the code or the process of an unrelated service.
        names = self.services.names()
        closest = closest_name(table_id.partition(".")[0], names)
        services = [name for name in names if name == closest or self.services.provider(name).is_quick_to_list()]
        return suggest(table_id, self.ids(services), "tables")

    def _redacting(self, source: Source) -> AbstractContextManager[None]:
        return nullcontext() if self._shows_causes else redact_errors(source)

    def _version(self, source: Source) -> str:
        with self._redacting(source) if source.version_reads_rows else nullcontext():
            return source.version()

    def _load(self, source: Source) -> LoadedTable:
        # A source that has just failed is not asked again.
        if isinstance(error := self._cache.results.get(("fingerprint", id(source))), DmError):
            raise error
        if source.settings.hides_cells:
            # Raise errors such as a missing file first, since they need no redaction.
            self._version(source)
        with self._redacting(source):
            rows = source.rows()
        table = make_table(source, rows)
        table = table if self._shows_causes else redact_notes(table)
        check_range_column(table, source.settings_location)
        return table

    def _memoized(self, step: str, source: Source, compute: Callable[[], T]) -> T:
        waiting = self.services.waits.waiting() if source.is_polled else nullcontext()
        # A source is not thread-safe, so its two steps share a lock.
        with self._locks.setdefault(source.id, threading.RLock()), waiting:
            return self._cache.get((step, id(source)), compute)
