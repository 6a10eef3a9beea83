"""What the reader of a lake table is given: one snapshot, and the storage that holds its files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from dmgen.errors import DmError

LAKE_FORMATS = ("delta", "iceberg")
DELTA_LOG = "_delta_log"
ICEBERG_METADATA = "metadata"

_MAX_CAUSE_LENGTH = 300


class Storage(Protocol):
    """The local disk or an object store. A path in a store starts with the bucket."""

    def names_in(self, folder: Path) -> list[str] | None:
        """Return the names of the files directly in a folder, or None if there is no such folder."""

    def local_copies(self, paths: Sequence[Path]) -> list[Path]:
        """Return a local file for each path. Raise FileNotFoundError if one is missing."""

    def path_of(self, uri: str) -> Path | None:
        """Return the path that an absolute URI stands for, or None if it is in some other storage."""


class Snapshot(NamedTuple):
    """One version of a lake table."""

    format: str
    storage: Storage
    root: Path
    # The name and a local copy of each file that defines this version.
    metadata: dict[str, Path]
    # Whether a data file is among those that `path` asks for.
    selects: Callable[[Path], bool]
    # Given a file outside the table's folder, raises ValueError if reading it would get around access rules.
    check_outside: Callable[[Path], None]

    def outside_path(self, uri: str) -> Path:
        """Return the path of a file that the metadata names by an absolute URI."""
        if (path := self.storage.path_of(uri)) is None:
            raise ValueError("it refers to files in another kind of storage than its own")
        if not path.resolve().is_relative_to(self.root.resolve()):
            self.check_outside(path)
        return path


@contextmanager
def reporting_errors(name: str, format_: str, hidden_folder: str = "") -> Iterator[None]:
    """Report any failure of a table's library, which raises many kinds of exception for metadata that it rejects."""
    try:
        yield
    except (DmError, FileNotFoundError, MemoryError):
        raise
    except Exception as error:
        text = str(error).replace(hidden_folder.lstrip("/"), name) if hidden_folder else str(error)
        cause = " ".join(text.split())[:_MAX_CAUSE_LENGTH].rstrip(".") or type(error).__name__
        raise DmError(f"The {format_.title()} table {name} cannot be read: {cause}.") from None
