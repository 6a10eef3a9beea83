"""The pictures, documents and specs under sites/ that belong to programs which a viewer may not see."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dmgen.errors import DmError
from dmgen.project.references import references_in
from dmgen.project.run import ProjectRun
from dmgen.state.accounts import TOKEN_USER


def restricted_files(run: ProjectRun) -> set[Path]:
    """Return the files and folders that the project's own programs name, but none that the run's viewer may see.

    Users' programs do not count, or anyone could unlock a file by naming it.
    """
    own = [path for path in run.files.all_paths() if run.files.owner(path) == TOKEN_USER]
    visible = [path for path in own if _is_visible(run, path)]
    restricted = _referenced_by(run, set(own).difference(visible))
    return restricted and restricted - _referenced_by(run, visible)


def _is_visible(run: ProjectRun, path: Path) -> bool:
    with suppress(DmError):
        return path in run.files.paths and run.viewer_may_see(path)
    return False


def _referenced_by(run: ProjectRun, programs: Iterable[Path]) -> set[Path]:
    sites, named = run.project.root / "sites", set()
    for program in programs:
        with suppress(DmError):
            for reference in references_in(run.files.content(program).decode("utf-8-sig", errors="replace")):
                if reference.kind != "import" and (file := reference.existing_file(sites, run.files.name(program))):
                    named.add((sites / file).resolve())
    return named
