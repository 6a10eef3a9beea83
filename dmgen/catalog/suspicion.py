"""The files that settings may guard, where they cannot be evaluated. A rule in doubt denies."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from dmgen.catalog.finding import glob_base, sqlite_file_path
from dmgen.catalog.secrets import expand_variables
from dmgen.errors import DmError
from dmgen.formats.names import EXTENSIONS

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
