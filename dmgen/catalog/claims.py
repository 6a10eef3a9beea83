"""A file that a table with rules reads would otherwise be a table of its own as well, open to everyone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dmgen.catalog.finding import files_at, normalize_name, visible_entries
from dmgen.catalog.folder import data_files_in
from dmgen.catalog.secrets import expand_variables
from dmgen.catalog.suspicion import _unresolved_guards, _UnresolvedGuard, of_broken_settings
from dmgen.errors import DmError
from dmgen.settings.service import ServiceSettings, load_service_settings

if TYPE_CHECKING:
    from dmgen.catalog.code_claims import _CodeReferences


class _GuardedFile(NamedTuple):
    file: Path
    # The sheet or the table within the file, or None for all of it.
    part: str | None
    # The link through which the table reads it, if that is the table's own file.
    link: Path | None = None


class GuardedFiles:
    """Of all the services in a folder, since a `path` may lead from one into another."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def covers(self, found: Path, part: str | None) -> bool:
        """Whether such a table reads this file or folder, or this part of it."""
        return any(
            claim.file.is_relative_to(found.resolve()) and (None in (part, claim.part) or _same_name(part, claim.part))
            for claim in self._guards
            if isinstance(claim, _GuardedFile) and claim.link != found
        )

    def is_named_in_code(self, found: Path) -> bool:
        """Whether a service.py seems to read this file, and so decides who sees which of its rows."""
        return any(code.covers(found) for code in self._code_references)

    def unresolved_rule(self, found: Path) -> str | None:
        """Why such a table may read it, where the settings that would tell cannot be evaluated."""
        suspicions = (each for each in self._guards if isinstance(each, _UnresolvedGuard))
        return next((each.cause for each in suspicions if each.covers(found.resolve())), None)

    @cached_property
    def _code_references(self) -> list[_CodeReferences]:
        folders = (Path(entry.path) for entry in visible_entries(self._folder))
        if not (with_code := [folder for folder in folders if (folder / "service.py").is_file()]):
            return []
        from dmgen.catalog.code_claims import _CodeReferences

        return [*map(_CodeReferences, with_code)]

    @cached_property
    def _guards(self) -> list[_GuardedFile | _UnresolvedGuard]:
        claims: list[_GuardedFile | _UnresolvedGuard] = []
        for folder in (Path(entry.path) for entry in visible_entries(self._folder) if entry.is_dir()):
            try:
                claims += _guards_of_service(folder, load_service_settings(folder))
            except (DmError, OSError):
                claims += of_broken_settings(folder)
        return claims


def _same_name(one: str | None, other: str | None) -> bool:
    return str(one).strip().casefold() == str(other).strip().casefold()


def _guards_of_service(folder: Path, service: ServiceSettings) -> Iterator[_GuardedFile | _UnresolvedGuard]:
    for table in service.tables.values():
        if table.has_rules or service.allow is not None:
            yield from _guards_at(folder, table.path, table.database, table.table or table.sheet)
    guarded = [f"{normalize_name(name)}." for name, table in service.tables.items() if table.has_rules]
    if service.allow is None and not guarded:
        return
    for name, path in data_files_in(folder, ""):
        is_guarded = service.allow is not None or any(each.startswith(f"{name}.") for each in guarded)
        if is_guarded and not path.resolve().is_relative_to(folder.resolve()):
            yield _GuardedFile(path.resolve(), None, path)
    if service.fetchers:
        from dmgen.settings.fetching import load_fetchers

        for feed in (feed for each in load_fetchers(folder, folder.name).fetchers for feed in each.sources):
            yield from _guards_at(folder, feed.settings.path, feed.settings.database, None)


def _guards_at(
    folder: Path, paths: Sequence[str], database: str | None, part: str | None
) -> Iterator[_GuardedFile | _UnresolvedGuard]:
    home = f"sources/{folder.name}/service.toml"
    for written in filter(None, (*paths, database)):
        try:
            files = files_at(folder, expand_variables(written, home), is_database=bool(database))
            yield from (_GuardedFile(file.resolve(), part) for file in files)
        except DmError as error:
            yield from _unresolved_guards(folder, written, error.message, is_database=bool(database))
        except OSError as error:
            yield from _unresolved_guards(folder, written, f"a `path` of {home} cannot be listed: {error.strerror}")
