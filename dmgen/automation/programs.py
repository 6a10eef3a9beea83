"""The programs that have triggers, and whose rights each runs with."""

from __future__ import annotations

from pathlib import Path
from typing import cast

from dmgen.automation.dry_run import DryRunHost
from dmgen.catalog.users import ANONYMOUS, User
from dmgen.data.accounts import TOKEN_USER
from dmgen.errors import DmError, DmErrors, Span, collect_errors, error_location
from dmgen.language import syntax
from dmgen.language.document import Trigger
from dmgen.language.host import Host, Module
from dmgen.language.program import evaluate_triggers
from dmgen.library.registry import builtins
from dmgen.project.audience import audience_of
from dmgen.project.privacy import private_to
from dmgen.project.programs import ProgramFiles
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun


def programs_by_user(project: Project, errors: list[DmError]) -> dict[User, list[Path]]:
    files = ProgramFiles(project.root)
    found: dict[User, list[Path]] = {}
    for path in filter(files.is_program, files.all_paths()):
        with collect_errors(errors):
            if b"trigger" in files.content(path):
                with error_location(Span(files.read(path).source, 0, 0)):
                    found.setdefault(_run_as(project, files, path), []).append(path)
    return found


class DeclaredTriggers:
    """The names of the triggers in the project's files, without evaluating any."""

    def __init__(self, root: Path) -> None:
        files = ProgramFiles(root)
        # By program. One that cannot be parsed has None, as it may hold any trigger.
        self._names: dict[str, set[str | None] | None] = {}
        for path in filter(files.is_program, files.all_paths()):
            self._names[files.name(path)] = None
            with collect_errors([]):
                self._names[files.name(path)] = _trigger_names(files, path)

    def has(self, name: tuple[str, str]) -> bool:
        names = self._names.get(name[0], set())
        return names is None or name[1] in names


def _trigger_names(files: ProgramFiles, path: Path) -> set[str | None]:
    if b"trigger" not in files.content(path):
        return set()
    return {each.name.plain for each in _parsed(files, path).statements if isinstance(each, syntax.TriggerStmt)}


def _parsed(files: ProgramFiles, path: Path) -> Module:
    module = files.read(path)
    if errors := files.syntax_errors[module.source.path]:
        raise DmErrors(errors)
    return module


def _run_as(project: Project, files: ProgramFiles, path: Path) -> User:
    """Its owner, so that a trigger tells nothing that its author could not read. A file with none is the project's."""
    if (owner := files.owner(path)) != TOKEN_USER:
        return project.user(owner)
    if name := project.options.user or project.settings.auto.user or private_to(files.content(path)):
        return project.user(name)
    if audience := audience_of(files.read(path)):
        return project.users().get(audience[0]) or User(audience[0], audience[:1])
    return ANONYMOUS


def load_triggers(run: ProjectRun, path: Path, errors: list[DmError], *, dry: bool) -> list[Trigger]:
    module = _parsed(run.files, path)
    run.host.program = run.files.name(path)
    guard = DryRunHost(run.host) if dry else None
    triggers, found = evaluate_triggers(run.host.program, module, cast(Host, guard or run.host), builtins())
    errors += found
    return [*map(guard.guarded, triggers)] if guard else triggers
