"""Finds the images, documents and specs under sites/ that belong to programs which the viewer may not see."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dmgen.errors import DmError
from dmgen.project.references import references_in
from dmgen.project.run import ProjectRun
from dmgen.state.accounts import TOKEN_USER


def restricted_files(run: ProjectRun) -> set[Path]:
    """Return the files and folders that the token holder uses only in programs which the viewer may not see.

    Other users' programs do not count, or anyone could unlock a file by referring to it.
    """
    trusted = [path for path in run.files.all_paths() if run.files.owner(path) == TOKEN_USER]
    visible = [path for path in trusted if _is_visible(run, path)]
    restricted = _referenced_by(run, set(trusted).difference(visible))
    return restricted and restricted - _referenced_by(run, visible)


def _is_visible(run: ProjectRun, path: Path) -> bool:
    with suppress(DmError):
        return path in run.files.paths and run.viewer_may_see(path)
    return False


def _referenced_by(run: ProjectRun, programs: Iterable[Path]) -> set[Path]:
    sites, referenced = run.project.root / "sites", set()
    for program in programs:
        with suppress(DmError):
            for reference in references_in(run.files.content(program).decode("utf-8-sig", errors="replace")):
                if reference.kind != "import" and (file := reference.existing_file(sites, run.files.name(program))):
                    referenced.add((sites / file).resolve())
    return referenced
