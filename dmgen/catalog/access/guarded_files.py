"""A file that a table with rules reads would otherwise be a table of its own as well, open to everyone."""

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

# MERGED: The files that settings may guard, where they cannot be evaluated. A rule in doubt denies.


_QUOTES = "\"'\u2018\u2019\u201c\u201d"
# Whichever quote is missing, a path stands between two of one of these.
_SEPARATORS = ('"', "'", f"[{_QUOTES}=]", rf"[{_QUOTES}=,#\[\]\s]")
# The lines whose variables are secrets, and not places.
_NO_PATH = re.compile(r"\s*(url|entity_url|token|headers)\b")


class _UnresolvedGuard(NamedTuple):
    # Of a resolved path. Its `*` takes slashes too.
    pattern: str
    cause: str

    def covers(self, found: Path) -> bool:
        holds_it = self.pattern.startswith(f"{glob.escape(str(found))}/")
        related = chain([found], found.parents, found.rglob("*"))
        return holds_it or any(fnmatchcase(str(each), self.pattern) for each in related)


def of_broken_settings(folder: Path) -> Iterator[_UnresolvedGuard]:
    """Any piece of the text may be meant as a path with rules, and may lead through any link in the folder."""
    cause = f"sources/{folder.name}/service.toml has a mistake"
    try:
        text = (folder / "service.toml").read_bytes().replace(b"\0", b"").decode(errors="surrogateescape")
    except OSError:
        yield _UnresolvedGuard("*", f"sources/{folder.name}/service.toml cannot be read")
        return
    for line in filter(lambda line: not _NO_PATH.match(line), text.splitlines()):
        for written in {piece.strip() for separator in _SEPARATORS for piece in re.split(separator, line)}:
            yield from _unresolved_guards(folder, written, cause, is_database=line.lstrip().startswith("database"))
    for link in filter(Path.is_symlink, folder.rglob("*")):
        yield from _unresolved_guards(folder, str(link), cause)


def _unresolved_guards(
    folder: Path, written: str, cause: str, *, is_database: bool = False
) -> Iterator[_UnresolvedGuard]:
    try:
        patterns = _patterns(folder, expand_variables(written, ""))
    except DmError:
        patterns = _patterns_around_variables(folder, written, is_database)
    return (_UnresolvedGuard(pattern.replace("**/", "*"), cause) for pattern in patterns)


def _patterns(folder: Path, place: str) -> Iterator[str]:
    file = sqlite_file_path(place)
    for each in {file, f"/{file}"} if file != place else {os.path.expanduser(place)}:  # noqa: PTH111
        with suppress(OSError, RuntimeError):
            base = glob_base(path := folder / each)
            pattern = Path(glob.escape(str(base.resolve())), path.relative_to(base))
            # A lone slash is a delimiter or a part of a comment.
            if pattern.name:
                yield str(pattern)


def _patterns_around_variables(folder: Path, written: str, is_database: bool) -> Iterator[str]:
    """One that is not set may stand for anything, so only a name after it or a folder before it narrows the files."""
    head = written.partition("${")[0].rpartition("/")[0]
    if tail := re.sub(r"(?s).*(\}|/\.\.)", "", written).rstrip("/"):
        yield f"*{tail}"
    elif sqlite_file_path(head) and "/.." not in written.partition("${")[2]:
        yield from _patterns(folder, f"{head}/*")
    elif is_database:
        yield from (f"*.{ending}" for ending, kind in EXTENSIONS.items() if kind == "sqlite")
    else:
        yield "*"


# MERGED: Finds the data files that a service's code names, which the code may filter for each user.


# A string may be a path, a glob, or SQL that holds one.
_WORD = re.compile(r"""[^\s'"()=,;]+""")
_EXTENSION = re.compile(r"\.[A-Za-z]")
# A field of `str.format` or of the % operator.
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%[sd]")


class _CodeReferences:
    """The strings in the Python files of one service. The code is parsed, and never run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        sources = (path for path in entries_under(folder) if path.suffix == ".py")
        texts = {_FORMAT_FIELD.sub("*", text).replace("\\", "/") for path in sources for text in _strings_in(path)}
        words = {word for text in texts for word in _WORD.findall(text) if "." in word or "/" in word}
        self._names = {each.rstrip("/").rpartition("/")[2] for each in texts | words}
        self._services = {part for each in texts | words for part in each.split("/")}

    def covers(self, found: Path) -> bool:
        """Whether the code names this file under sources/, a pattern that it fits, or a folder that holds it."""
        service, *inner = found.relative_to(self._folder.parent).parts
        if service != self._folder.name and service not in self._services:
            return False
        # A bare extension is the end of a name that the code puts together.
        patterns = (f"*{name}" if name.startswith(".") else name for name in self._names if _EXTENSION.search(name))
        return not self._names.isdisjoint(inner) or any(fnmatch(found.name, each) for each in patterns)


def _strings_in(path: Path) -> Iterator[str]:
    """Yield the string literals other than docstrings, with `*` for each field of an f-string."""
    with suppress(OSError):
        source = path.read_bytes()
        try:
            pending: list[ast.AST] = [ast.parse(source)]
        except (SyntaxError, ValueError, RecursionError):
            # A mistake in the code must not open its files.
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
        from dmgen.settings.fetchers import load_fetchers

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
