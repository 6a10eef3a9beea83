"""One run over a project, which connects its program files, the language and the build graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from dmgen.errors import DmError, DmErrors, SourceText, collect_errors
from dmgen.graph.queries import QueryRunner
from dmgen.graph.sketches import ColumnSketches
from dmgen.graph.steps import BuildSteps
from dmgen.graph.tables import TableLoader
from dmgen.graph.view_results import ViewResults
from dmgen.language.document import Program
from dmgen.language.evaluation.program import default_title, evaluate_program, with_last_value_printed
from dmgen.language.syntax.ast import Module
from dmgen.plan.types import Type
from dmgen.project.host import ProjectHost
from dmgen.project.needed_rows import evaluate_with_needed_rows
from dmgen.project.program_access import audience_of, header_of, require_audience
from dmgen.project.program_files import ProgramFiles
from dmgen.project.project import Project
from dmgen.project.sparse_columns import field_names, names_at_errors
from dmgen.site.plugins import load_functions
from dmgen.state.accounts import TOKEN_USER

_QUERY_PATH = "<query>"


class ProjectRun:
    """Evaluates programs and runs their queries for one viewer. A command or a server request makes one run."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.waits = project.catalog.services.waits
        self.steps = BuildSteps(project.store)
        self.tables = TableLoader(project.catalog, self.steps)
        zone = project.settings.timezone
        self.queries = QueryRunner(self.tables, self.steps, zone, expects_growth=project.options.watch)
        self.results = ViewResults(self.queries)
        self.sketches = ColumnSketches(self.tables, self.steps)
        self.files = ProgramFiles(project.root, project.options.user)
        self.host = ProjectHost(project, self.files, self.results, self.sketches)
        self.row_security = self.host.row_security
        # The users' shared programs that the build skipped, each with its first error.
        self.skipped: dict[str, DmError] = {}
        self.functions = load_functions(project.root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.results.close()
        self.project.store.trim()

    def warnings(self) -> list[str]:
        """Return the warnings so far: from loading tables, about skipped programs, and from listing tables."""
        warnings = [f"{table.id}: {warning}" for table in list(self.tables.loaded.values()) for warning in table.notes]
        for name, error in self.skipped.items():
            owner = self.files.owner(self.files.path_of(name))
            location = error.span or f"sites/{name}.dm"
            warnings.append(f"{location}: {owner}'s program `{name}` is left out. {error.message}")
        return warnings + self.host.warnings

    def viewer_may_see(self, path: Path) -> bool:
        """Return whether the viewer is in the program's audience, without evaluating the program."""
        return self.project.viewer.is_allowed_by(audience_of(self.files.read(path)))

    def title(self, path: Path) -> str:
        """Return a program's title, without evaluating the program."""
        header = header_of(self.files.read(path))
        return (header and header.title.plain) or default_title(path.stem)

    def programs(self, paths: Iterable[Path]) -> list[Program]:
        """Evaluate these files, or raise DmErrors with the errors of all of them."""
        return evaluate_with_needed_rows(partial(self._evaluate_files, list(paths)), self.tables, self.files)

    def evaluate_query(self, text: str) -> Program:
        """Evaluate these statements as a program that prints their last value."""
        module = with_last_value_printed(self.files.parse(SourceText(_QUERY_PATH, text)))
        return evaluate_with_needed_rows(partial(self._evaluate, "query", module), self.tables, self.files, text)

    def _evaluate_files(self, paths: Iterable[Path]) -> list[Program]:
        programs: list[Program] = []
        errors: list[DmError] = []
        for path in paths:
            with collect_errors(errors):
                programs.append(self._evaluate(self.files.name(path), self.files.read(path)))
        if errors:
            raise DmErrors(errors)
        return programs

    def _evaluate(self, name: str, module: Module) -> Program:
        require_audience(module, self.project.viewer)
        self.host.program = name
        errors = list(self.files.syntax_errors[module.source.path])
        try:
            program = self._evaluate_with_named_columns(name, module)
        except DmErrors as several:
            raise DmErrors(sorted([*errors, *several.errors], key=DmError.sort_key)) from None
        if errors:
            raise DmErrors(errors)
        return program

    def _evaluate_with_named_columns(self, name: str, module: Module) -> Program:
        """Evaluate a program. If it fails at a column that only hidden rows have, try again with that column empty."""
        named: set[str] = set()
        while True:
            with self.row_security.allowing_names(named) as sparse_names:
                try:
                    return evaluate_program(name, module, self.host, self.functions)
                except DmErrors as several:
                    errors = several.errors
                    missing = {table: names_at_errors(errors, names) - named for table, names in sparse_names.items()}
                    if not (added := self._known_to_author(module, missing)):
                        raise
            named |= added

    def _known_to_author(self, module: Module, names: Mapping[str, set[str]]) -> set[str]:
        """Return the names that the program's author may see, so that nobody can confirm a guess at a hidden one."""
        if not any(names.values()):
            return set()
        # Whoever can edit the project's files or run the command line can read its data too.
        author = TOKEN_USER if module.source.path == _QUERY_PATH else self._author_of(module)
        if author == TOKEN_USER:
            return set().union(*names.values())
        known: set[str] = set()
        if user := self.project.users().get(author or ""):
            with ProjectRun(Project(self.project.root, self.project.options, user)) as run:
                for table, referenced in names.items():
                    with suppress(DmError):
                        fields = run.row_security.table(table).plan.fields
                        known |= referenced.intersection(field_names(Type("row", fields=fields)))
        return known

    def _author_of(self, module: Module) -> str | None:
        """Return the owner of a saved file. An unsaved draft's author is the viewer, whoever owns the file."""
        path = self.project.root / module.source.path
        with suppress(DmError):
            if ProgramFiles(self.project.root).content(path) == self.files.content(path):
                return self.files.owner(path)
        return self.project.viewer.id
