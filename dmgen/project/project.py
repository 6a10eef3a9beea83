"""A project's settings, cache and catalog: all that an unchanged build needs, so it imports nothing heavy."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from dmgen.cache.store import Store
from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError
from dmgen.settings.project import load_settings


class Options(NamedTuple):
    now: datetime | None = None
    offline: bool = False
    single_file: bool = False
    watch: bool = False
    progress: Callable[[str], None] | None = None
    # Whose rights apply. None is the anonymous reader.
    user: str | None = None
    engine: str | None = None


class Project:
    """The project as it is at one moment. Make a new one to see later changes."""

    def __init__(self, root: Path, options: Options | None = None) -> None:
        if not root.is_dir():
            raise DmError(f"There is no folder {root}.", hint="`dmgen init DIR` starts a project")
        self.root = root.resolve()
        self.options = options = options or Options()
        self.settings = load_settings(self.root)
        self.store = Store(self.root / ".dmgen", self.settings.cache_size)
        self.catalog = Catalog(self.root, self.settings, self.store, offline=options.offline, progress=options.progress)
