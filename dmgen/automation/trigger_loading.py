"""Finds and evaluates the triggers in a project's programs, and decides which user each runs as."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from dmgen.automation.store import TriggerKey
from dmgen.catalog.access.users import ANONYMOUS, User
from dmgen.errors import DmError, DmErrors, Span, collect_errors, error_location
from dmgen.language.document import Block, Trigger
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.program import evaluate_triggers
from dmgen.language.syntax import ast
from dmgen.language.syntax.ast import Module
from dmgen.plan.nodes import Plan
from dmgen.project.program_access import audience_of, private_to
from dmgen.project.program_files import ProgramFiles
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun
from dmgen.state.accounts import TOKEN_USER


class DryRunStopped(Exception):
    """In a dry run, a trigger's body reached a `Send` or a `Broadcast`. The message describes that call."""


class DryRunHost:
    """A host that stops a trigger's body at its first `Send` or `Broadcast`, which may have side effects.

    Those in a trigger's condition are passed on.
    """

    def __init__(self, host: Host) -> None:
        self._host, self._is_in_body = host, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def guarded(self, trigger: Trigger) -> Trigger:
        return replace(trigger, actions=partial(self._run_body, trigger.actions))

    def send(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        if self._is_in_body:
            raise DryRunStopped(f'"{message}" to the service {service}')
        return self._host.send(service, message, arguments)

    def broadcast(self, message: str, arguments: Mapping[str, object]) -> Mapping[str, object]:
        if self._is_in_body:
            raise DryRunStopped(f'"{message}" to every service')
        return self._host.broadcast(message, arguments)

    def _run_body(self, actions: Callable[[Plan | None], tuple[Block, ...]], new: Plan | None) -> tuple[Block, ...]:
        self._is_in_body = True
        try:
            return actions(new)
        finally:
            self._is_in_body = False


def programs_by_user(project: Project, errors: list[DmError]) -> dict[User, list[Path]]:
    """Return the programs that may have triggers, grouped by the user that they run as."""
    files = ProgramFiles(project.root)
    found: dict[User, list[Path]] = {}
    for path in filter(files.is_program, files.all_paths()):
        with collect_errors(errors):
            if b"trigger" in files.content(path):
                with error_location(Span(files.read(path).source, 0, 0)):
                    found.setdefault(_run_as(project, files, path), []).append(path)
    return found


def declaration_test(root: Path) -> Callable[[TriggerKey], bool]:
    """Return a test of whether the project's files declare a trigger. They are only parsed, and not evaluated."""
    files = ProgramFiles(root)
    # By program. One that cannot be parsed has None, and is assumed to hold any trigger.
    names: dict[str, set[str | None] | None] = {}
    for path in filter(files.is_program, files.all_paths()):
        names[files.name(path)] = None
        with collect_errors([]):
            statements = _parsed(files, path).statements if b"trigger" in files.content(path) else ()
            names[files.name(path)] = {each.name.plain for each in statements if isinstance(each, ast.TriggerStmt)}
    return lambda key: (declared := names.get(key[0], set())) is None or key[1] in declared


def _parsed(files: ProgramFiles, path: Path) -> Module:
    module = files.read(path)
    if errors := files.syntax_errors[module.source.path]:
        raise DmErrors(errors)
    return module


def _run_as(project: Project, files: ProgramFiles, path: Path) -> User:
    """Return the user that a program's triggers run as.

    A user's program runs as its owner, so that a trigger reveals nothing that its author could not read.
    """
    if (owner := files.owner(path)) != TOKEN_USER:
        return project.user(owner)
    if name := project.options.user or project.settings.auto.user or private_to(files.content(path)):
        return project.user(name)
    if audience := audience_of(files.read(path)):
        return project.users().get(audience[0]) or User(audience[0], audience[:1])
    return ANONYMOUS


def load_triggers(run: ProjectRun, path: Path, errors: list[DmError], *, dry: bool) -> list[Trigger]:
    """Evaluate a program's triggers. One that fails adds to `errors`, and is left out."""
    module = _parsed(run.files, path)
    run.host.program = run.files.name(path)
    guard = DryRunHost(run.host) if dry else None
    triggers, found = evaluate_triggers(run.host.program, module, cast(Host, guard or run.host), run.functions)
    errors += found
    return [*map(guard.guarded, triggers)] if guard else triggers
