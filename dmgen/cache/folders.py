"""Lists and fingerprints the files under a folder. It follows symbolic links, as the code that opens them does."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dmgen.cache.digests import hash_file

_SKIPPED = ("__pycache__", ".git", ".venv")


def entries_under(folder: Path) -> Iterator[Path]:
    """Yield every file, folder and link at any depth, by name. A link back to an enclosing folder is not entered."""
    return _entries_under(folder, (_real_path(folder),))


def link_targets(folder: Path) -> list[Path]:
    """Return where the folder and the links at any depth under it lead. A target need not exist."""
    return [_real_path(path) for path in (folder, *entries_under(folder)) if path.is_symlink()]


def folder_fingerprints(folder: Path, suffix: str = "") -> list[tuple[str, str | None]]:
    """Return the relative path and the fingerprint of each file under a folder, and of each link."""
    paths = (path for path in entries_under(folder) if path.name.endswith(suffix))
    start = len(str(folder))
    return [(str(path)[start:], hashed) for path in paths if (hashed := file_fingerprint(path)) or path.is_symlink()]


def file_fingerprint(path: Path) -> str | None:
    """Hash a file's bytes, or return None for anything that is not a readable file."""
    with suppress(OSError):
        if stat.S_ISREG((status := path.stat()).st_mode):
            return hash_file(path, status.st_size).fingerprint
    return None


def _entries_under(folder: Path, enclosing: tuple[Path, ...]) -> Iterator[Path]:
    """Walk a folder. `enclosing` has the real paths of the folders that led here, ending with this one."""
    with suppress(OSError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name in _SKIPPED:
                continue
            yield (path := folder / entry.name)
            if not entry.is_symlink():
                if entry.is_dir():
                    yield from _entries_under(path, (*enclosing, enclosing[-1] / entry.name))
            elif os.path.isdir(path) and not any(each.is_relative_to(_real_path(path)) for each in enclosing):  # noqa: PTH112
                yield from _entries_under(path, (*enclosing, _real_path(path)))


def _real_path(path: Path) -> Path:
    """Resolve links. Unlike `Path.resolve`, this does not fail on links that form a loop."""
    return Path(os.path.realpath(path))
