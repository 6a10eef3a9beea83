"""Finds the data files that must not be tables of their own.

Every data file under sources/ is normally a table, open to everyone. If a table with access rules or a service's code
reads the same file, that open table would be a way around the rules.
"""

from __future__ import annotations

import ast
import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch, fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from dmgen.cache.folders import entries_under
from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.sources.discovery import (
    data_files_in,
    files_at,
    glob_base,
    normalize_name,
    sqlite_file_path,
    visible_entries,
)
from dmgen.errors import DmError
from dmgen.formats.names import EXTENSIONS
from dmgen.settings.service import ServiceSettings, load_service_settings

# A string in Python code may be a path, a glob, or SQL that holds one.
_WORD = re.compile(r"""[^\s'"()=,;]+""")
_EXTENSION = re.compile(r"\.[A-Za-z]")
# A field of `str.format` or of the % operator.
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%[sd]")


class GuardedFiles:
    """The guarded files of all services together, since a `path` may lead from one service's folder into another's."""

    def __init__(self, sources_folder: Path) -> None:
        self._sources_folder = sources_folder

    def covers(self, path: Path, inner_table: str | None) -> bool:
        """Return whether a table with rules, or a service's code, reads this file or folder, or this table in it."""
        files = (guard for guard in self._guards if isinstance(guard, _GuardedFile))
        return any(file.covers(path, inner_table) for file in files) or any(code.covers(path) for code in self._code)

    def unresolved_rule(self, path: Path) -> str | None:
        """Return why it is unknown whether a table with rules reads this file, or None if it is known."""
        unresolved = (guard for guard in self._guards if isinstance(guard, _UnresolvedGuard))
        return next((guard.cause for guard in unresolved if guard.covers(path.resolve())), None)

    @cached_property
    def _guards(self) -> list[_GuardedFile | _UnresolvedGuard]:
        guards: list[_GuardedFile | _UnresolvedGuard] = []
        for folder in self._service_folders():
            try:
                guards += _guards_of_service(folder, load_service_settings(folder))
            except (DmError, OSError):
                # Settings that cannot be read may guard any file. The error itself could quote them to any viewer.
                cause = f"fix sources/{folder.name}/service.toml, which cannot be read; `dmgen check` shows why"
                guards.append(_UnresolvedGuard("*", cause))
        return guards

    @cached_property
    def _code(self) -> list[_CodeReferences]:
        return [_CodeReferences(folder) for folder in self._service_folders() if (folder / "service.py").is_file()]

    def _service_folders(self) -> list[Path]:
        return [Path(entry.path) for entry in visible_entries(self._sources_folder) if entry.is_dir()]


class _GuardedFile(NamedTuple):
    """A file that a table with rules reads."""

    file: Path
    # The sheet or the table within the file, or None for all of it.
    inner_table: str | None
    # The symbolic link that is the guarded table's own file, and so stays readable under its rules.
    link: Path | None = None

    def covers(self, path: Path, inner_table: str | None) -> bool:
        names = {name.strip().casefold() for name in (inner_table, self.inner_table) if name is not None}
        return len(names) < 2 and self.link != path and self.file.is_relative_to(path.resolve())


class _UnresolvedGuard(NamedTuple):
    """The files that a table with rules may read, where its settings cannot be evaluated."""

    # A pattern for resolved paths, whose `*` matches slashes too.
    pattern: str
    cause: str

    def covers(self, path: Path) -> bool:
        is_inside = self.pattern.startswith(f"{glob.escape(str(path))}/")
        related = chain([path], path.parents, path.rglob("*"))
        return is_inside or any(fnmatchcase(str(other), self.pattern) for other in related)


def _guards_of_service(folder: Path, service: ServiceSettings) -> Iterator[_GuardedFile | _UnresolvedGuard]:
    for table in service.tables.values():
        if table.has_rules or service.allow is not None:
            yield from _guards_at(folder, table.path, table.database, table.table or table.sheet)
            yield from _guards_at(folder, table.reads, None, None)
    guarded = [f"{normalize_name(name)}." for name, table in service.tables.items() if table.has_rules]
    if service.allow is None and not guarded:
        return
    for name, path in data_files_in(folder):
        is_guarded = service.allow is not None or any(prefix.startswith(f"{name}.") for prefix in guarded)
        if is_guarded and not path.resolve().is_relative_to(folder.resolve()):
            yield _GuardedFile(path.resolve(), None, link=path)
    if service.fetchers:
        # This import would add a tenth to the time of an unchanged build.
        from dmgen.settings.fetchers import load_fetchers  # noqa: PLC0415

        for fetcher in load_fetchers(folder, folder.name).fetchers:
            for source in fetcher.sources:
                yield from _guards_at(folder, source.settings.path, source.settings.database, None)


def _guards_at(
    folder: Path, paths: Sequence[str], database: str | None, inner_table: str | None
) -> Iterator[_GuardedFile | _UnresolvedGuard]:
    settings_file = f"sources/{folder.name}/service.toml"
    for template in filter(None, (*paths, database)):
        try:
            files = files_at(folder, expand_variables(template, settings_file), is_database=bool(database))
            yield from (_GuardedFile(file.resolve(), inner_table) for file in files)
        except DmError as error:
            for pattern in _unset_variable_patterns(folder, template, is_database=bool(database)):
                yield _UnresolvedGuard(pattern.replace("**/", "*"), error.message)
        except OSError as error:
            yield _UnresolvedGuard("*", f"a `path` in {settings_file} cannot be listed: {error.strerror}")


def _unset_variable_patterns(folder: Path, template: str, *, is_database: bool) -> list[str]:
    """Return patterns for all the files that a path with an unset variable may name.

    The variable may stand for anything, so only a name after it or a folder before it narrows the files down.
    """
    before, _, after = template.partition("${")
    parent = before.rpartition("/")[0]
    if suffix := re.sub(r"(?s).*(\}|/\.\.)", "", template).rstrip("/"):
        return [f"*{suffix}"]
    if (path := sqlite_file_path(parent)) and "/.." not in after:
        # The path of a SQLite URL may be relative or absolute.
        candidates = [os.path.expanduser(path)] if path == parent else [path, f"/{path}"]  # noqa: PTH111
        return [_resolved_pattern(folder / candidate / "*") for candidate in candidates]
    if is_database:
        return [f"*.{extension}" for extension, format_ in EXTENSIONS.items() if format_ in ("sqlite", "duckdb")]
    return ["*"]


def _resolved_pattern(pattern: Path) -> str:
    with suppress(OSError, RuntimeError):
        base = glob_base(pattern)
        return str(Path(glob.escape(str(base.resolve())), pattern.relative_to(base)))
    return "*"


class _CodeReferences:
    """The file names in the string literals of one service's Python code, which is parsed but never run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        modules = (path for path in entries_under(folder) if path.suffix == ".py")
        strings = {_FORMAT_FIELD.sub("*", text).replace("\\", "/") for path in modules for text in _strings_in(path)}
        paths = strings | {word for text in strings for word in _WORD.findall(text) if "." in word or "/" in word}
        self._file_names = {path.rstrip("/").rpartition("/")[2] for path in paths}
        self._path_parts = {part for path in paths for part in path.split("/")}

    def covers(self, path: Path) -> bool:
        """Return whether the code names this file under sources/, a pattern that it matches, or one of its folders."""
        service, *parts = path.relative_to(self._folder.parent).parts
        if service != self._folder.name and service not in self._path_parts:
            return False
        # A bare extension is the end of a name that the code builds.
        patterns = (f"*{name}" if name[0] == "." else name for name in self._file_names if _EXTENSION.search(name))
        return not self._file_names.isdisjoint(parts) or any(fnmatch(path.name, pattern) for pattern in patterns)


def _strings_in(path: Path) -> Iterator[str]:
    """Yield the string literals other than docstrings, with `*` for each field of an f-string."""
    with suppress(OSError):
        source = path.read_bytes()
        try:
            pending: list[ast.AST] = [ast.parse(source)]
        except (SyntaxError, ValueError, RecursionError):
            # A syntax error in the code must not open up its files.
            pending = [ast.Constant(text) for text in re.split("['\"]", source.decode(errors="replace"))]
        while pending:
            match node := pending.pop():
                case ast.Expr(value=ast.Constant()):
                    pass
                case ast.Constant(value=str(text)):
                    yield text
                case ast.JoinedStr(values=parts):
                    yield "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts)
                    pending += [part for part in parts if isinstance(part, ast.FormattedValue)]
                case _:
                    pending += ast.iter_child_nodes(node)
