"""The programs of one viewer's site, put together so that each fails alone."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from dmgen.errors import DmError, DmErrors, SourceText, Span, collecting
from dmgen.language.document import Page, Program, Template
from dmgen.project.rendering import render
from dmgen.project.run import Run
from dmgen.site.output import Site
from dmgen.site.routes import Route, index_in, require_distinct, routes_of


class Assembly:
    """A program that is not evaluated, or that fails, is only a name in the navigation."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.faults: dict[str, list[DmError]] = {}
        # The programs that the viewer may see.
        self.paths: dict[str, Path] = {}
        self._programs: dict[str, Program] = {}
        self._routes: list[Route] = []
        run.files.confine()
        for path in filter(run.files.is_program, run.files.paths):
            errors: list[DmError] = []
            with collecting(errors):
                if run.admits(path):
                    self.paths[run.files.name(path)] = path
            if errors:
                self.faults[run.files.name(path)] = errors

    def evaluate(self, names: Iterable[str]) -> None:
        """Of two programs that have a page at one URL, the later fails."""
        for name in [name for name in names if name in self.paths.keys() - self._programs.keys() - self.faults.keys()]:
            errors: list[DmError] = []
            with collecting(errors):
                [program] = self.run.programs([self.paths[name]])
                self.run.answers.printed(program)
                routes = [route for each in routes_of(program, self.run.answers) for route in each]
                require_distinct([*self._routes, *routes])
                self._routes += routes
                self._programs[name] = program
            if errors:
                self.faults[name] = errors

    def render(self, only: str | None) -> Site:
        """Raises the faults that are no one program's, such as a template's."""
        while True:
            sound = {name: program for name, program in self._programs.items() if name not in self.faults}
            taken = {route.path.casefold() for route in self._routes if route.program.name in sound}
            fronts = {index_in(folder_named(name)).casefold(): name for name in self.paths if name not in sound}
            named = {name: self._named(name) for front, name in fronts.items() if front not in taken}
            every = sound | named
            errors: list[DmError] = []
            with collecting(errors):
                site = render(self.run, [every[name] for name in self.paths if name in every], only)
                for name in named:
                    site.files.pop(index_in(folder_named(name)), None)
                return site
            self.faults |= _by_program(errors, sound, only)

    def _named(self, name: str) -> Program:
        title = title_of(self.run, self.paths[name])
        span = Span(SourceText(f"sites/{name}.dm", ""), 0, 0)
        return Program(name, title, None, (), (Page(Template((title,), None, span), None, None, (), span),), (), span)


def title_of(run: Run, path: Path) -> str:
    return run.title(path) or path.stem.replace("_", " ").replace("-", " ").capitalize()


def folder_named(name: str) -> str:
    head, _, last = name.rpartition("/")
    return head if last == "index" else name


def programs_at(path: str, names: Collection[str]) -> list[str]:
    """Those whose folders hold this path of the site, the innermost first."""
    holders = (name for name in names if not folder_named(name) or path.startswith(f"{folder_named(name)}/"))
    return sorted(holders, key=lambda name: (-len(folder_named(name)), name))


def _by_program(errors: list[DmError], programs: dict[str, Program], only: str | None) -> dict[str, list[DmError]]:
    """A fault that lies in no program's own file is laid to the page that was being made."""
    files = {program.span.source.path: name for name, program in programs.items()}
    fallback = next(iter(programs_at(only, programs)), None) if only else None
    found: dict[str, list[DmError]] = {}
    for error in errors:
        if name := files.get(error.place()[0], fallback):
            found.setdefault(name, []).append(error)
    if not found:
        raise DmErrors(errors)
    return found
