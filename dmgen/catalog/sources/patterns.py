"""One path of a `path` setting, which may be a file, a folder or a glob, on the local disk or in an object store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.sources.discovery import LOCAL_DISK, find_files, glob_base
from dmgen.errors import DmError
from dmgen.formats.lakes.snapshot import Storage


def as_url(template: str) -> str:
    """Return a `path` with its variables expanded if they are set, or an empty string if it is not a URL."""
    with suppress(DmError):
        template = expand_variables(template, "")
    return template if "://" in template else ""


class PathPattern(ABC):
    """`template` is the path with its variables not expanded, and `base` is the part before its first wildcard."""

    def __init__(self, template: str, path: Path, base: Path, storage: Storage) -> None:
        self.template = template
        self.path = path
        self.base = base
        self.glob = path.parts[len(base.parts) :]
        self.storage = storage

    @abstractmethod
    def is_single_file(self) -> bool: ...

    @abstractmethod
    def find_files(self, any_name: bool) -> list[Path]:
        """Return the matching files, in row order. In a folder only data files count, unless `any_name` is set."""

    @abstractmethod
    def real_folder(self, folder: Path) -> Path:
        """Return a folder's path without links."""

    @abstractmethod
    def identify(self, path: Path) -> tuple[object, int]:
        """Return a key that is the same for all the names of a file, and its inode if it has one."""

    @abstractmethod
    def display_path(self, path: Path) -> str:
        """Return the name of a match for messages, which holds no secret."""

    def lacks_bucket(self) -> bool:
        """Return whether its store says that there is no such bucket."""
        return False

    def forget(self) -> None:  # noqa: B027
        """Drop any listing that it holds, because a file in it is gone."""

    def record(self, *, only_if_unchanged: bool) -> None:  # noqa: B027
        """Save any listing that it holds, for `max_age` and `--offline`."""


class LocalPattern(PathPattern):
    def __init__(self, template: str, path: Path, project_root: Path) -> None:
        super().__init__(template, path, glob_base(path), LOCAL_DISK)
        self._project_root = project_root

    def is_single_file(self) -> bool:
        return self.path.is_file()

    def find_files(self, any_name: bool) -> list[Path]:
        return find_files(self.path, any_name)

    def real_folder(self, folder: Path) -> Path:
        return folder.resolve()

    def identify(self, path: Path) -> tuple[object, int]:
        return path.resolve(), path.stat().st_ino

    def display_path(self, path: Path) -> str:
        if path.is_relative_to(self._project_root):
            path = path.relative_to(self._project_root)
        elif "${" in self.template:
            # A folder from a variable may be a secret.
            path = Path(path.name)
        return path.as_posix().encode(errors="backslashreplace").decode()
