"""Records the permissions that a build relied on, so that its files stop being served when one is revoked."""

from __future__ import annotations

from pathlib import Path

from dmgen.cache.digests import stat_signature
from dmgen.catalog.selection import Selection
from dmgen.errors import DmError
from dmgen.project.program_access import private_to, require_audience
from dmgen.project.program_files import ProgramFiles
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun
from dmgen.state.uploads import uploads_for


class PermissionSnapshot:
    """A record of what a run's viewer may read. Create it before the run reads any table.

    Checking it runs no program, and is cheap enough for every request. Any edit of a service's rules counts as a
    revocation, since only a build can show what the edit does.
    """

    def __init__(self, run: ProjectRun) -> None:
        self._root, self._options, self._viewer = run.project.root, run.project.options, run.project.viewer
        self._rules = self._rule_files()
        self._uploads = self._visible_uploads()
        self._signatures = {path: _signature(path) for path in run.files.all_paths()}
        # This has each program's text as the run read it.
        self._programs = run.files
        # The fingerprints of the tables that row rules read, such as a table of team members, and their parts.
        self._rule_inputs: dict[str, tuple[str, Selection]] = {}
        # Whether the rows themselves, or a service's code, decide what the viewer sees.
        self.depends_on_data = False

    def add_tables_of(self, run: ProjectRun) -> None:
        """Record the row rules and service code behind the tables that a finished run has read."""
        services = run.project.catalog.services
        for table in list(run.tables.loaded.values()):
            has_code = not all(services.provider(name).is_quick_to_list() for name in services.owners(table.id))
            self.depends_on_data |= has_code or table.row_rule is not None
        for table_id in run.row_security.rule_inputs.copy():
            fingerprint = run.tables.load(table_id).fingerprint
            self._rule_inputs[table_id] = fingerprint, run.project.catalog.selections[table_id]

    def is_revoked(self) -> bool:
        """Return whether the viewer may have lost access to a program, an upload or a table's rows."""
        files = ProgramFiles(self._root, self._viewer.id)
        edited = (path for path, each in self._signatures.items() if _signature(path) != each)
        lost = (path for path in edited if self._may_read(self._programs, path) and not self._may_read(files, path))
        if self._rule_files() != self._rules or any(lost):
            return True
        if self._viewer.id is None and not self._rule_inputs:
            return False
        try:
            project = Project(self._root, self._options)
            return (
                project.viewer != self._viewer
                or not self._uploads <= self._visible_uploads()
                or any(
                    project.catalog.fingerprint(table, part) != known
                    for table, (known, part) in self._rule_inputs.items()
                )
            )
        except DmError:
            return True

    def _rule_files(self) -> dict[Path, bytes | None]:
        paths = (path for name in ("service.toml", "service.py") for path in self._root.glob(f"sources/*/{name}"))
        return {path: _signature(path) for path in paths}

    def _visible_uploads(self) -> set[Path]:
        return {upload.path for upload in uploads_for(self._root, self._viewer.id, self._viewer.groups)}

    def _may_read(self, files: ProgramFiles, path: Path) -> bool:
        try:
            if private_to(files.content(path)) not in (None, self._viewer.id):
                return False
            require_audience(files.read(path), self._viewer)
        except DmError:
            return False
        return True


def _signature(path: Path) -> bytes | None:
    try:
        return stat_signature(path.stat())
    except OSError:
        return None
