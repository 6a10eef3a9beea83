"""`dmgen build`. This module and its imports stay light, because they are all that an unchanged build loads."""

from __future__ import annotations

from pathlib import Path

from dmgen.errors import DmError
from dmgen.project.commands.last_build import BuildResult, LastBuild
from dmgen.project.project import Project

_PROJECT_FOLDERS = ("sites", "sources", "templates", "data", ".dmgen")


def build(project: Project, out: Path) -> BuildResult:
    """Build the site into `out`, unless nothing has changed since the last build into it."""
    out = out.resolve()
    if any(out.is_relative_to((project.root / name).resolve()) for name in _PROJECT_FOLDERS):
        raise DmError(f"The site cannot be written into {out}, which is a part of the project itself.")
    last_build = LastBuild(project, out)
    if result := last_build.result_if_unchanged():
        project.store.trim()
        return result
    # The command boundary: only a full build loads the language, the query engine and the templates.
    from dmgen.views.charts import runtime  # noqa: PLC0415

    # The chart process starts up during the imports and the queries, which saves over a tenth of a small build.
    runtime.start()
    from dmgen.project.commands.full_build import full_build  # noqa: PLC0415

    return full_build(project, out, last_build)
