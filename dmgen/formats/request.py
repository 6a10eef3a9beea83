"""The arguments that every reader takes, and helpers for the readers' error messages."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from dmgen.cache.digests import FileContent
from dmgen.cache.store import CacheStore
from dmgen.errors import DmError, pluralize
from dmgen.formats.lakes.snapshot import Snapshot
from dmgen.settings.service import ReadSettings

_PROGRESS_INTERVAL = 1.0
_MAX_QUOTED_LENGTH = 60


class FileSplit(NamedTuple):
    """A range of whole lines in a plain UTF-8 file, given by byte offsets."""

    start: int
    end: int
    first_line: int


@dataclass(frozen=True)
class InputFile:
    """One of the files that make up a table."""

    path: Path
    display_path: str
    content: FileContent
    # Column values that come from folder names such as `year=2016`, and apply to every row of the file.
    partition: Mapping[str, str | None] = field(default_factory=dict)
    public_name: str = ""
    # The part of the file to read, when a cluster divides the file among its executors.
    split: FileSplit | None = None
    # The encoding that the HTTP server declared for it.
    charset: str | None = None
    # Set if this is a whole Delta or Iceberg table. `content` then identifies the snapshot.
    snapshot: Snapshot | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        """The name to use in notes. Notes are published with the site, so it includes no folder."""
        return self.public_name or self.display_path.rpartition("/")[2]


class FileChangedError(Exception):
    """A file changed while it was read."""


class NoColumnsError(DmError):
    """A source has no rows, so its columns are unknown."""


class Progress:
    """Reports the progress of a load once a second, so a short or small load reports nothing."""

    def __init__(self, report: Callable[[str], None] | None, label: str, size: int = 0) -> None:
        self._report = report
        self._label = label
        self._size = size
        self._done = 0
        self._next_report = time.monotonic() + _PROGRESS_INTERVAL

    def begin(self, label: str, size: int) -> None:
        self._label, self._size, self._done = label, size, 0

    def advance(self, size: int) -> None:
        self._done += size
        has_figure = self._size or self._done >= 1e6
        if self._report and has_figure and time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _PROGRESS_INTERVAL
            share = f"{min(100, 100 * self._done // self._size)}%" if self._size else f"{self._done / 1e6:,.0f} MB"
            self._report(f"{self._label}: {share}")


@dataclass(frozen=True)
class ReadRequest:
    """What a reader needs besides the files: the table's settings, the cache and a progress reporter."""

    table_id: str
    settings: ReadSettings
    # For messages, such as "[tables.stats] in sources/Trans/service.toml".
    settings_location: str
    timezone: str
    store: CacheStore
    progress: Progress

    def without_progress(self) -> ReadRequest:
        return replace(self, progress=Progress(None, ""))

    def setting_hint(self, *settings: str) -> str:
        """Return a hint that tells the user to set one of these settings, and where."""
        return f"set {' or '.join(f'`{each}`' for each in settings)} under {self.settings_location}"


def quote_value(value: str) -> str:
    """Quote a value from the data for a message: truncated, and with control characters escaped."""
    escaped = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in value[:_MAX_QUOTED_LENGTH])
    return f"`{escaped}{'…' if len(value) > _MAX_QUOTED_LENGTH else ''}`"


def toml_key(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_-]+", name) else toml_string(name)


def toml_string(value: str) -> str:
    """Quote a value for a setting that a hint suggests. A very long one is truncated."""
    return json.dumps(value[: _MAX_QUOTED_LENGTH * 4], ensure_ascii=False)


def skipped_lines_note(source: InputFile, count: int, first: int) -> str:
    return f"{source.name}: skipped {pluralize(count, 'line')} that could not be read (the first is line {first})"
