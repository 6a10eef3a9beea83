"""What a reader is given, and how it words a fault."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dmgen.cache.digests import FileContent
from dmgen.cache.store import CacheStore
from dmgen.errors import DmError, pluralize
from dmgen.settings.service import ReadSettings

_PROGRESS_INTERVAL = 1.0
_MAX_QUOTED_LENGTH = 60


class FileSplit(NamedTuple):
    """Whole lines of a file that is plain UTF-8, by their offsets."""

    start: int
    end: int
    first_line: int


@dataclass(frozen=True)
class InputFile:
    """One file of a table."""

    path: Path
    # The path as messages show it.
    display_path: str
    content: FileContent
    # The values that folders such as `year=2016` give to all its rows.
    partition: Mapping[str, str | None] = field(default_factory=dict)
    public_name: str = ""
    # The piece that is to be read, where a cluster shares the file out.
    split: FileSplit | None = None
    # The encoding that its server stated.
    charset: str | None = None

    @property
    def name(self) -> str:
        """As notes show it: they are published, so they name no folder."""
        return self.public_name or self.display_path.rpartition("/")[2]


class FileChangedError(Exception):
    """A file changed while it was read."""


class NoColumnsError(DmError):
    """A source has no rows, and so no columns."""


class Progress:
    """Tells how far a load is, once a second, so a quick one says nothing."""

    def __init__(self, tell: Callable[[str], None] | None, label: str, size: int = 0) -> None:
        self._report = tell
        self._label = label
        self._size = size
        self._done = 0
        self._next_report = time.monotonic() + _PROGRESS_INTERVAL

    def silent(self) -> Progress:
        return Progress(None, self._label)

    def begin(self, label: str, size: int) -> None:
        self._label, self._size, self._done = label, size, 0

    def advance(self, size: int) -> None:
        self._done += size
        if self._report and time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _PROGRESS_INTERVAL
            share = f"{min(100, 100 * self._done // self._size)}%" if self._size else f"{self._done / 1e6:,.0f} MB"
            self._report(f"{self._label}: {share}")


@dataclass(frozen=True)
class ReadRequest:
    table_id: str
    settings: ReadSettings
    # Where this table's settings go, such as "[tables.stats] in sources/Trans/service.toml".
    settings_location: str
    timezone: str
    store: CacheStore
    progress: Progress

    def setting_hint(self, *settings: str) -> str:
        return f"set {' or '.join(f'`{each}`' for each in settings)} under {self.settings_location}"


def quote_value(value: str) -> str:
    """A value from the data, made short and harmless for a terminal."""
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in value[:_MAX_QUOTED_LENGTH])
    return f"`{shown}{'…' if len(value) > _MAX_QUOTED_LENGTH else ''}`"


def toml_key(name: str) -> str:
    bare = name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()
    return name if bare else toml_string(name)


def toml_string(value: str) -> str:
    import json

    return json.dumps(value[: _MAX_QUOTED_LENGTH * 4], ensure_ascii=False)


def skipped_lines_note(source: InputFile, count: int, first: int) -> str:
    return f"{source.name}: skipped {pluralize(count, 'line')} that could not be read (the first is line {first})"
