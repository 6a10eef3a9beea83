"""The files that settings may guard, where they cannot be evaluated. A rule in doubt denies."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from dmgen.catalog.finding import fixed_part
from dmgen.catalog.secrets import expand
from dmgen.errors import DmError

_QUOTES = "\"'\u2018\u2019\u201c\u201d"
# Whichever quote is missing, a path stands between two of one of these.
_SEPARATORS = ('["\r\n]', "['\r\n]", f"[{_QUOTES}=\r\n]", rf"[{_QUOTES}=,#\[\]\s]")


class Suspicion(NamedTuple):
    # Of a resolved path. Its `*` takes slashes too.
    pattern: str
    cause: str

    def covers(self, found: Path) -> bool:
        holds_it = self.pattern.startswith(f"{glob.escape(str(found))}/")
        return holds_it or any(fnmatchcase(str(each), self.pattern) for each in (found, *found.parents))


def of_broken_settings(folder: Path) -> Iterator[Suspicion]:
    """Any piece of the text may be meant as a path with rules, and may lead through any link in the folder."""
    cause = f"sources/{folder.name}/service.toml has a mistake"
    try:
        text = (folder / "service.toml").read_bytes().replace(b"\0", b"").decode(errors="surrogateescape")
    except OSError:
        yield Suspicion("*", f"sources/{folder.name}/service.toml cannot be read")
        return
    pieces = {piece.strip() for separator in _SEPARATORS for piece in re.split(separator, text)}
    for written in pieces | {str(path) for path in folder.rglob("*") if path.is_symlink()}:
        yield from of_path(folder, written, cause)


def of_path(folder: Path, written: str, cause: str) -> Iterator[Suspicion]:
    """A variable that is not set may stand for any folder. If a name follows it, that still tells the file."""
    try:
        place = expand(written, "")
    except DmError:
        if tail := re.sub(r"(?s).*(\}|/\.\.)", "", written).rstrip("/"):
            yield Suspicion("*" + tail.replace("**/", "*"), cause)
        return
    file = file_of_database(place)
    for each in {file, f"/{file}"} if file != place else {os.path.expanduser(place)}:  # noqa: PTH111
        with suppress(OSError, RuntimeError):
            base = fixed_part(path := folder / each)
            pattern = Path(glob.escape(str(base.resolve())), path.relative_to(base))
            # A lone slash is a delimiter or a part of a comment.
            if pattern.name:
                yield Suspicion(str(pattern).replace("**/", "*"), cause)


def file_of_database(url: str) -> str:
    return re.sub(r"^(sqlite|file):/*", "", url)
