"""One path of a `path` setting, which may be a file, a folder or a glob, on the local disk or in an object store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dmgen.catalog.sources.discovery import LOCAL_DISK, find_files, glob_base
from dmgen.formats.lakes.snapshot import Storage


@dataclass
class PathPattern(ABC):
    # As the settings have it, with its variables not expanded.
    public_template: str
    path: Path

    @property
    @abstractmethod
    def storage(self) -> Storage: ...

    @property
    @abstractmethod
    def base(self) -> Path:
        """The part before the first wildcard."""

    @property
    def glob(self) -> tuple[str, ...]:
        """The parts from the first wildcard on."""
        return self.path.parts[len(self.base.parts) :]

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


@dataclass
class LocalPattern(PathPattern):
    project_root: Path

    @property
    def storage(self) -> Storage:
        return LOCAL_DISK

    @cached_property
    def base(self) -> Path:
        return glob_base(self.path)

    def is_single_file(self) -> bool:
        return self.path.is_file()

    def find_files(self, any_name: bool) -> list[Path]:
        return find_files(self.path, any_name)

    def real_folder(self, folder: Path) -> Path:
        return folder.resolve()

    def identify(self, path: Path) -> tuple[object, int]:
        return path.resolve(), path.stat().st_ino

    def display_path(self, path: Path) -> str:
        if path.is_relative_to(self.project_root):
            path = path.relative_to(self.project_root)
        elif "${" in self.public_template:
            # A folder from a variable may be a secret.
            path = Path(path.name)
        return path.as_posix().encode(errors="backslashreplace").decode()
