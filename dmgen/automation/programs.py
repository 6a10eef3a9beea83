"""The programs that have triggers, and whose rights each runs with."""

from __future__ import annotations

from pathlib import Path

from dmgen.catalog.users import ANONYMOUS, User
from dmgen.data.accounts import TOKEN_USER
from dmgen.errors import DmError, DmErrors, Span, collecting, located
from dmgen.language.document import Trigger
from dmgen.language.program import evaluate_triggers
from dmgen.library.registry import builtins
from dmgen.project.audience import audience_of
from dmgen.project.privacy import private_to
from dmgen.project.programs import ProgramFiles
from dmgen.project.project import Project
from dmgen.project.run import Run


def programs_by_user(project: Project, errors: list[DmError]) -> dict[User, list[Path]]:
    files = ProgramFiles(project.root)
    found: dict[User, list[Path]] = {}
    for path in filter(files.is_program, files.every_path()):
        with collecting(errors):
            if b"trigger" in files.content(path):
                with located(Span(files.read(path).source, 0, 0)):
                    found.setdefault(_user_of(project, files, path), []).append(path)
    return found


def _user_of(project: Project, files: ProgramFiles, path: Path) -> User:
    """Its owner, so that a trigger tells nothing that its author could not read. A file with none is the project's."""
    if (owner := files.owner(path)) != TOKEN_USER:
        return project.user(owner)
    if name := project.options.user or project.settings.auto.user or private_to(files.content(path)):
        return project.user(name)
    if audience := audience_of(files.read(path)):
        return project.users().get(audience[0]) or User(audience[0], audience[:1])
    return ANONYMOUS


def triggers_in(run: Run, path: Path, errors: list[DmError]) -> list[Trigger]:
    module = run.files.read(path)
    if mistakes := run.files.syntax_errors[module.source.path]:
        raise DmErrors(mistakes)
    run.host.program = run.files.name(path)
    triggers, faults = evaluate_triggers(run.host.program, module, run.host, builtins())
    errors += faults
    return triggers
