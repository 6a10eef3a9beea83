"""The anonymous reader's site, as the project stood at one moment."""

from __future__ import annotations

import threading
from contextlib import suppress
from pathlib import Path

from dmgen.errors import DmError, DmErrors
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun
from dmgen.server.live.permissions import PermissionSnapshot
from dmgen.server.live.site_builder import SiteBuilder, programs_at
from dmgen.state.accounts import TOKEN_USER


class Revision:
    """Single pages can be made from it before the whole site is, and they share its queries."""

    def __init__(self, number: int, root: Path, options: ProjectOptions) -> None:
        self.number = number
        self.run: ProjectRun | None = None
        self.permissions: PermissionSnapshot | None = None
        self._root = root
        self._options = options
        self._builder: SiteBuilder | DmError | DmErrors | None = None
        self._lock = threading.Lock()

    def builder(self) -> SiteBuilder:
        """Raises a fault of the project as a whole."""
        with self._lock:
            if self._builder is None:
                try:
                    self.run = run = ProjectRun(Project(self._root, self._options))
                    # The engine starts while the tables load.
                    threading.Thread(target=lambda: run.queries.engine).start()
                    self.permissions = PermissionSnapshot(run)
                    self._builder = SiteBuilder(run)
                except (DmError, DmErrors) as fault:
                    self._builder = fault
        if isinstance(self._builder, Exception):
            raise self._builder
        return self._builder

    def program_at(self, path: str) -> tuple[str | None, str]:
        """With its owner. What is no program's is the project's own."""
        with suppress(DmError, DmErrors):
            assembly = self.builder()
            for name in programs_at(path, assembly.paths):
                return name, assembly.owner(name)
        return None, TOKEN_USER

    def is_blocked(self, patience: float) -> bool:
        """Whether a service has kept it waiting for this many seconds."""
        return self.run is not None and self.run.waits.is_blocked(patience)

    def close(self) -> None:
        with self._lock:
            if self.run:
                self.run.close()
