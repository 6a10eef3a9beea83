"""The site as the project stood at one moment."""

from __future__ import annotations

import threading
from pathlib import Path

from dmgen.errors import DmError, DmErrors
from dmgen.language.document import Program
from dmgen.project.project import Options, Project
from dmgen.project.rendering import published_programs, render
from dmgen.project.run import Run
from dmgen.site.output import Site


class Edition:
    """Single pages can be made from it before the whole site is, and they share its queries."""

    def __init__(self, number: int, root: Path, options: Options) -> None:
        self.number = number
        self.run: Run | None = None
        self._root = root
        self._options = options
        self._programs: list[Program] | DmError | DmErrors | None = None
        self._lock = threading.Lock()

    def render(self, only: str | None = None) -> Site:
        """Raises DmError or DmErrors."""
        with self._lock:
            if self._programs is None:
                try:
                    self.run = run = Run(Project(self._root, self._options))
                    # The engine starts while the tables load.
                    threading.Thread(target=lambda: run.queries.engine).start()
                    self._programs = published_programs(self.run)
                except (DmError, DmErrors) as fault:
                    self._programs = fault
        if isinstance(self._programs, Exception):
            raise self._programs
        assert self.run
        return render(self.run, self._programs, only)

    def close(self) -> None:
        with self._lock:
            if self.run:
                self.run.close()
