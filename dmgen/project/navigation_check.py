"""Finds the names in the `[navigation]` settings that are neither a program nor a folder of programs.

They are warnings, and not errors, so that renaming a program in the workbench cannot stop the site from being built.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from dmgen.errors import suggest
from dmgen.project.program_files import ProgramFiles
from dmgen.settings.navigation import OTHERS, NavigationSettings
from dmgen.settings.toml_file import locate_key


def navigation_warnings(settings: NavigationSettings, files: ProgramFiles, root: Path) -> list[str]:
    if not (settings.order or settings.titles):
        return []
    programs = [files.name(path) for path in files.all_paths() if files.is_program(path)]
    # A hint must not name another user's private program.
    visible = [files.name(path) for path in files.paths if files.is_program(path)]
    checks = (
        ("order", settings.order, "program or folder", {OTHERS, *programs, *_folders(programs)}, visible),
        ("titles", tuple(settings.titles), "folder", _folders(programs), list[str]()),
    )
    warnings = []
    for key, names, kind, known, suggestions in checks:
        for name in (each for each in names if each not in known):
            content = (root / "dmgen.toml").read_text(encoding="utf-8-sig")
            span = locate_key("dmgen.toml", content, ["navigation", key])
            hint = suggest(name, [*suggestions, *sorted(_folders(visible))]) or "write its path under sites/"
            warnings.append(f"{span}: `navigation.{key}` has `{name}`, but there is no such {kind}; {hint}")
    return warnings


def _folders(programs: Iterable[str]) -> set[str]:
    return {str(folder) for name in programs for folder in PurePosixPath(name).parents[:-1]}
