"""The programs of one viewer's site, put together so that each fails alone."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dmgen.errors import DmError, DmErrors, SourceText, Span, collect_errors
from dmgen.graph.once import OnceCache
from dmgen.language.document import Page, Program, TextTemplate
from dmgen.project.publishing import render
from dmgen.project.run import ProjectRun
from dmgen.site.output import Site
from dmgen.site.routes import Route, folder_for_name, index_path, program_routes, require_distinct_routes
from dmgen.state.accounts import TOKEN_USER
from dmgen.views.links import BrokenLinkError

_PROGRAM_LIST_TIMEOUT_SECONDS = 0.5


class RenderedSite(NamedTuple):
    site: Site
    # Each program that was run, with its faults if it has any.
    errors: dict[str, list[DmError]]
    # The program whose page was asked for.
    program: str | None = None


class SiteBuilder:
    """A program that is not needed, or that fails, is only a name in the navigation. Threads may share it."""

    def __init__(self, run: ProjectRun) -> None:
        self._run = run
        self._evaluated: OnceCache[tuple[Program, list[Route]]] = OnceCache()
        # The programs that the viewer may see, and those too broken to tell.
        self.paths: dict[str, Path] = {}
        self._titles: dict[str, str] = {}
        # By front page.
        self._hidden_programs: dict[str, Path] = {}
        run.files.skip_outside_links()
        for path in filter(run.files.is_program, run.files.paths):
            with suppress(DmError):
                if not run.viewer_may_see(path):
                    self._hidden_programs[index_path(folder_for_name(run.files.name(path)))] = path
                    continue
                self._titles[run.files.name(path)] = run.title(path)
            self.paths[run.files.name(path)] = path

    def build_all(self) -> RenderedSite:
        """It only names the programs that users own: those are built when asked for, within limits."""
        return self._render(self._project_programs(), None)

    def build_page(self, path: str) -> RenderedSite:
        """No other program is run, so none can slow it, unless it links to one's inner pages."""
        for name in programs_at(path, self.paths):
            made = self._render([name], path)
            dead = [f"{error.path}/" for error in made.errors[name] if isinstance(error, BrokenLinkError)]
            if linked := {other for each in dead for other in programs_at(each, self.paths)} - {name}:
                made = self._render([name, *sorted(linked)], path)
            if made.errors[name] or path in made.site.files:
                return RenderedSite(made.site, {name: made.errors[name]}, name)
        # The list of programs, and the pages in sites/_static/, are no program's.
        return RenderedSite(self._render(self._ready_programs() if path == "index.html" else [], path).site, {})

    def owner(self, name: str) -> str:
        return self._run.files.owner(self.paths[name])

    def excludes_owner(self, path: str) -> bool:
        """Whether this is the front page of a program of the viewer's own that is `for` others."""
        file = self._hidden_programs.get(path)
        return file is not None and self._run.files.owner(file) == self._run.project.viewer.id

    def _project_programs(self) -> list[str]:
        return [name for name in self.paths if self.owner(name) == TOKEN_USER]

    def _ready_programs(self) -> list[str]:
        """The project's own programs, but for those that a service holds up."""
        return self._run.waits.finished(self._program, self._project_programs(), _PROGRAM_LIST_TIMEOUT_SECONDS)

    def _program(self, name: str) -> tuple[Program, list[Route]]:
        return self._evaluated.get(name, partial(self._evaluate, name))

    def _render(self, names: list[str], only: str | None) -> RenderedSite:
        """Of two programs with a page at one URL, the later fails. A fault that is no one program's is raised."""
        faults: dict[str, list[DmError]] = {name: [] for name in names}
        programs: dict[str, Program] = {}
        routes: list[Route] = []
        for name in names:
            with collect_errors(faults[name]):
                program, own = self._program(name)
                require_distinct_routes([*routes, *own])
                routes += own
                programs[name] = program
        while True:
            sound = {name: program for name, program in programs.items() if not faults[name]}
            taken = {route.path.casefold() for route in routes if route.program.name in sound}
            fronts = {index_path(folder_for_name(name)).casefold(): name for name in self._titles if name not in sound}
            named = {name: self._placeholder(name) for front, name in fronts.items() if front not in taken}
            every = sound | named
            errors: list[DmError] = []
            with collect_errors(errors):
                site = render(self._run, [every[name] for name in self.paths if name in every], only)
                for name in named:
                    site.files.pop(index_path(folder_for_name(name)), None)
                return RenderedSite(site, faults)
            faults |= _errors_by_program(errors, sound, only)

    def _evaluate(self, name: str) -> tuple[Program, list[Route]]:
        [program] = self._run.programs([self.paths[name]])
        self._run.results.run_statements(program)
        return program, [route for each in program_routes(program, self._run.results) for route in each]

    def _placeholder(self, name: str) -> Program:
        title = self._titles[name]
        span = Span(SourceText(f"sites/{name}.dm", ""), 0, 0)
        return Program(
            name, title, None, (), (Page(TextTemplate((title,), None, span), None, None, (), span),), (), span
        )


def programs_at(path: str, names: Collection[str]) -> list[str]:
    """Those whose folders hold this path of the site, the innermost first."""
    holders = (name for name in names if not folder_for_name(name) or path.startswith(f"{folder_for_name(name)}/"))
    return sorted(holders, key=lambda name: (-len(folder_for_name(name)), name))


def _errors_by_program(
    errors: list[DmError], programs: dict[str, Program], only: str | None
) -> dict[str, list[DmError]]:
    """A fault that lies in no program's own file is laid to the page that was being made."""
    files = {program.span.source.path: name for name, program in programs.items()}
    fallback = next(iter(programs_at(only, programs)), None) if only else None
    found: dict[str, list[DmError]] = {}
    for error in errors:
        if name := files.get(error.sort_key()[0], fallback):
            found.setdefault(name, []).append(error)
    if not found:
        raise DmErrors(errors)
    return found
