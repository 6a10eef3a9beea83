"""Renders the site, or one page of it, for one viewer. A program that fails does not affect the others."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dmgen.errors import DmError, DmErrors, SourceText, Span, collect_errors
from dmgen.language.document import Page, Program, TextTemplate
from dmgen.project.publishing import render
from dmgen.project.run import ProjectRun
from dmgen.site.output import Site
from dmgen.site.routes import Route, folder_for_name, page_path, program_routes, require_distinct_routes
from dmgen.state.accounts import TOKEN_USER
from dmgen.threads import OnceCache
from dmgen.views.links import BrokenLinkError

_PROGRAM_LIST_TIMEOUT_SECONDS = 0.5


class RenderedSite(NamedTuple):
    site: Site
    # The errors of each program that ran. The list is empty for one that succeeded.
    errors: dict[str, list[DmError]]
    # The program that the requested page belongs to.
    program: str | None = None


class SiteBuilder:
    """A thread-safe renderer. A program that is not needed, or that fails, appears only in the navigation."""

    def __init__(self, run: ProjectRun) -> None:
        self._run = run
        self._evaluated = OnceCache()
        # By name: the programs that the viewer may see, and those whose audience cannot be read.
        self.paths: dict[str, Path] = {}
        self._titles: dict[str, str] = {}
        # By the path of their front page: the programs that are `for` other viewers.
        self._hidden_programs: dict[str, Path] = {}
        run.files.skip_outside_links()
        for path in filter(run.files.is_program, run.files.paths):
            with suppress(DmError):
                if not run.viewer_may_see(path):
                    self._hidden_programs[page_path(run.files.name(path))] = path
                    continue
                self._titles[run.files.name(path)] = run.title(path)
            self.paths[run.files.name(path)] = path

    def build_all(self) -> RenderedSite:
        """Render the project's own programs. Users' programs are built only on request, under the query limits."""
        return self._render(self._project_programs(), None)

    def build_page(self, path: str) -> RenderedSite:
        """Render one page. Another program runs only if this one links to its inner pages, so others cannot slow it."""
        for name in programs_at(path, self.paths):
            rendered = self._render([name], path)
            broken = [f"{error.path}/" for error in rendered.errors[name] if isinstance(error, BrokenLinkError)]
            if linked := {other for each in broken for other in programs_at(each, self.paths)} - {name}:
                rendered = self._render([name, *sorted(linked)], path)
            if rendered.errors[name] or path in rendered.site.files:
                return RenderedSite(rendered.site, {name: rendered.errors[name]}, name)
        # The generated list of programs, and the pages in sites/_static/, belong to no program.
        return RenderedSite(self._render(self._ready_programs() if path == "index.html" else [], path).site, {})

    def owner(self, name: str) -> str:
        return self._run.files.owner(self.paths[name])

    def excludes_owner(self, path: str) -> bool:
        """Return whether this is the front page of a program that the viewer owns, but that is `for` others."""
        file = self._hidden_programs.get(path)
        return file is not None and self._run.files.owner(file) == self._run.project.viewer.id

    def _project_programs(self) -> list[str]:
        return [name for name in self.paths if self.owner(name) == TOKEN_USER]

    def _ready_programs(self) -> list[str]:
        """Return the project's own programs, except those that are waiting for a slow service."""
        return self._run.waits.finished(self._program, self._project_programs(), _PROGRAM_LIST_TIMEOUT_SECONDS)

    def _program(self, name: str) -> tuple[Program, list[Route]]:
        return self._evaluated.get(name, partial(self._evaluate, name))

    def _render(self, names: list[str], only_path: str | None) -> RenderedSite:
        """Render these programs, and retry without any that fail. An error that belongs to no program is raised.

        If two programs have a page at the same URL, the later one fails.
        """
        errors: dict[str, list[DmError]] = {name: [] for name in names}
        programs: dict[str, Program] = {}
        routes: list[Route] = []
        for name in names:
            with collect_errors(errors[name]):
                program, new_routes = self._program(name)
                require_distinct_routes([*routes, *new_routes])
                routes += new_routes
                programs[name] = program
        while True:
            working = {name: program for name, program in programs.items() if not errors[name]}
            taken = {route.path.casefold() for route in routes if route.program.name in working}
            omitted = (name for name in self._titles if name not in working)
            front_pages = {page_path(name).casefold(): name for name in omitted}
            placeholders = {name: self._placeholder(name) for front, name in front_pages.items() if front not in taken}
            all_programs = working | placeholders
            render_errors: list[DmError] = []
            with collect_errors(render_errors):
                site = render(self._run, [all_programs[name] for name in self.paths if name in all_programs], only_path)
                for name in placeholders:
                    site.files.pop(page_path(name), None)
                return RenderedSite(site, errors)
            errors |= _errors_by_program(render_errors, working, only_path)

    def _evaluate(self, name: str) -> tuple[Program, list[Route]]:
        [program] = self._run.programs([self.paths[name]])
        self._run.results.run_statements(program)
        return program, [route for each in program_routes(program, self._run.results) for route in each]

    def _placeholder(self, name: str) -> Program:
        """Return an empty program that only puts the real one's title in the navigation."""
        title = self._titles[name]
        span = Span(SourceText(f"sites/{name}.dm", ""), 0, 0)
        page = Page(TextTemplate((title,), None, span), None, None, (), span)
        return Program(name, title, None, (), (page,), (), span)


def programs_at(path: str, names: Collection[str]) -> list[str]:
    """Return the programs whose folders contain this path of the site, the innermost first."""
    containing = (name for name in names if not folder_for_name(name) or path.startswith(f"{folder_for_name(name)}/"))
    return sorted(containing, key=lambda name: (-len(folder_for_name(name)), name))


def _errors_by_program(
    errors: list[DmError], programs: dict[str, Program], only_path: str | None
) -> dict[str, list[DmError]]:
    """Group errors by program. One that is located in another file goes to the program of the requested page."""
    files = {program.span.source.path: name for name, program in programs.items()}
    fallback = next(iter(programs_at(only_path, programs)), None) if only_path else None
    found: dict[str, list[DmError]] = {}
    for error in errors:
        if name := files.get(error.sort_key()[0], fallback):
            found.setdefault(name, []).append(error)
    if not found:
        raise DmErrors(errors)
    return found
