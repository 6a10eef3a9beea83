"""The anonymous reader's site, as the project stood at one moment."""

from __future__ import annotations

import threading
from pathlib import Path

from dmgen.data.programs import owners
from dmgen.errors import DmError, DmErrors
from dmgen.project.project import Options, Project
from dmgen.project.run import Run
from dmgen.server.assembly import Assembly
from dmgen.site.output import Site


class Edition:
    """Single pages can be made from it before the whole site is, and they share its queries.

    It only names the programs that users own: those are built when asked for, within limits.
    """

    def __init__(self, number: int, root: Path, options: Options) -> None:
        self.number = number
        self.run: Run | None = None
        self._root = root
        self._options = options
        self._assembly: Assembly | DmError | DmErrors | None = None
        self._lock = threading.Lock()

    def render(self, only: str | None = None) -> tuple[Site, dict[str, str | None]]:
        """Also gives each program's name, with its fault so far. Raises a fault of the site as a whole."""
        with self._lock:
            if self._assembly is None:
                try:
                    self.run = run = Run(Project(self._root, self._options))
                    # The engine starts while the tables load.
                    threading.Thread(target=lambda: run.queries.engine).start()
                    assembly, users_own = Assembly(run), owners(self._root)
                    assembly.evaluate(name for name in assembly.paths if name not in users_own)
                    self._assembly = assembly
                except (DmError, DmErrors) as fault:
                    self._assembly = fault
        if isinstance(self._assembly, Exception):
            raise self._assembly
        site = self._assembly.render(only)
        faults = {name: str(DmErrors(errors)) for name, errors in dict(self._assembly.faults).items()}
        return site, dict.fromkeys(self._assembly.paths) | faults

    def close(self) -> None:
        with self._lock:
            if self.run:
                self.run.close()
