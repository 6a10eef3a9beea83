"""Programs and their answers become the files of a site."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dmgen.cache.folders import entries_under
from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.graph.steps import BuildSteps
from dmgen.graph.view_results import ViewResults
from dmgen.language.document import Block, Conditional, Page, Program, Repeat, Visual
from dmgen.settings.project import ProjectSettings
from dmgen.site import templating
from dmgen.site.navigation import PageLink, Section, program_summary
from dmgen.site.output import Site
from dmgen.site.page_writer import PageWriter, write_pages
from dmgen.site.parts import ControlsPart, PageRenderer
from dmgen.site.prepare import PreparedPage, start_queries
from dmgen.site.project_files import ProjectFiles, SiteLinkTargets
from dmgen.site.routes import (
    Route,
    index_path,
    page_statements,
    program_folder,
    program_routes,
    require_distinct_routes,
)
from dmgen.site.user_cache import cached_locale
from dmgen.views.text import TextView
from dmgen.views.view import RenderContext, ViewContext
from dmgen.views.visibility import VisibleStates

__all__ = ["Site", "check_site", "render_site"]


class _PageStatement(NamedTuple):
    """A `page` statement."""

    page: Page
    routes: Sequence[Route]
    context: ViewContext


def render_site(
    programs: Sequence[Program],
    answers: ViewResults,
    steps: BuildSteps,
    settings: ProjectSettings,
    root: Path,
    *,
    single_file: bool = False,
    only: str | None = None,
    restricted: Callable[[Program], Collection[Path]] = lambda _: (),
) -> Site:
    """With `only`, just the page at that path is made, and its charts are left for the browser to draw.

    `restricted` gives the files under sites/ that a program may not use.
    """
    # The workbench asks for a program's front page by its path, and gets a console to try its definitions in.
    programs = [program for program in programs if not program.has_only_triggers or only == _front_page(program)]
    check_ids(programs)
    if only is None:
        for program in programs:
            for page in program.pages:
                start_queries(page.body, answers)
    site = Site(ProjectFiles(root).static_files())
    locale = cached_locale(settings.locale)
    with templating.located_template_errors(root):
        shell = PageWriter(site, settings, locale, root, single_file)
        routes = [program_routes(program, answers) for program in programs]
        every_route = [route for statements in routes for each in statements for route in each]
        require_distinct_routes(every_route)
        taken = {route.path for route in every_route}
        paths = dict.fromkeys([*(route.path for route in every_route), shell.home.path, *map(_front_page, programs)])
        _require_no_static_clash(paths, site)
        statements = []
        for program, routed in zip(programs, routes, strict=True):
            own_files = ProjectFiles(root, restricted(program))
            targets = SiteLinkTargets(program, paths, own_files, site)
            shared = (answers, steps, locale, settings.theme, program_folder(program), targets, own_files.read_text)
            statements.append(
                [
                    _PageStatement(*each, ViewContext(*shared, {}, VisibleStates()))
                    for each in zip(page_statements(program), routed, strict=True)
                ]
            )
        titles = {route.path: title for own in statements for each in own for route, title in _titles(each)}
        sections = [_section(program, own, titles) for program, own in zip(programs, statements, strict=True)]
        shell.set_navigation(sections)
        errors: list[DmError] = []
        for program, section, own in zip(programs, sections, statements, strict=True):
            for page, made, stage in own:
                if any(only in (None, route.path) for route in made):
                    with collect_errors(errors):
                        start_queries(page.body, answers)
                        entries = [PageLink(titles[route.path], route.path) for route in made]
                        prepared = PreparedPage(program, page, stage, draws_early=only is None and not page.each)
                        write_pages(prepared, made, entries, section, stage, shell, site, only)
        if errors:
            raise DmErrors(errors)
        lists = {section.path: section for section in sections} | {shell.home.path: None}
        for path, listed in lists.items():
            if path not in taken and only in (None, path):
                shell.write(path, "home.html", {}, title=listed.title if listed else shell.home.title, section=listed)
        shell.write_not_found()
    return site


def check_site(programs: Sequence[Program], answers: ViewResults, root: Path) -> None:
    """Raises the faults that can be found without computing a view: in ids, URLs and templates."""
    programs = [program for program in programs if not program.has_only_triggers]
    errors: list[DmError] = []
    with collect_errors(errors):
        check_ids(programs)
    with collect_errors(errors):
        require_distinct_routes(
            route for program in programs for each in program_routes(program, answers) for route in each
        )
    for path in (each for each in entries_under(root / "templates") if each.suffix == ".html"):
        with collect_errors(errors), templating.located_template_errors(root):
            templating.environment(root).get_template(path.relative_to(root / "templates").as_posix())
    if errors:
        raise DmErrors(errors)


def check_ids(programs: Sequence[Program]) -> None:
    """Two views may share an id only where both stand in branches, or where one line makes both."""
    errors = []
    for page in (page for program in programs for page in program.pages):
        seen: dict[str, tuple[Visual, bool]] = {}
        for visual, in_branch in _visuals(page.body):
            first, first_in_branch = seen.setdefault(visual.id, (visual, in_branch)) if visual.id else (visual, False)
            if first.span != visual.span and not (in_branch and first_in_branch):
                message = f'Two visualizations of this page have the id "{visual.id}".'
                errors.append(DmError(message, visual.span, f"the first is at {first.span}"))
    if errors:
        raise DmErrors(errors)


def _visuals(blocks: Iterable[Block], in_branch: bool = False) -> Iterator[tuple[Visual, bool]]:
    for block in blocks:
        if isinstance(block, Visual):
            yield block, in_branch
            yield from _visuals(block.children, in_branch)
        elif isinstance(block, Conditional):
            yield from _visuals(block.then + block.otherwise, True)
        elif isinstance(block, Repeat):
            yield from _visuals(block.body, in_branch)


def _require_no_static_clash(pages: Iterable[str], site: Site) -> None:
    for path in pages if site.files else ():
        while path:
            if path in site.files:
                raise DmError(f"sites/_static/{path} has the URL of a page.", hint="rename or remove it")
            path = path.rpartition("/")[0]


def _front_page(program: Program) -> str:
    return index_path(program_folder(program))


def _titles(statement: _PageStatement) -> Iterator[tuple[Route, str]]:
    """A title that follows an input is listed without its values."""
    title = TextView(statement.page.title, statement.context)
    steered = any(feed.depends_on_inputs for feed in title.datasets)
    fixed = "".join(part if isinstance(part, str) else "…" for part in statement.page.title.parts)
    return ((route, fixed if steered else title.plain_text(route.state)) for route in statement.routes)


def _section(program: Program, statements: Sequence[_PageStatement], titles: dict[str, str]) -> Section:
    entries = [(each.page, [PageLink(titles[route.path], route.path) for route in each.routes]) for each in statements]
    pages = [own[0] for page, own in entries if not page.each]
    return Section(
        program.title,
        _front_page(program),
        pages,
        [own for page, own in entries if page.each],
        program_summary(program),
    )


# MERGED: Visualizations as HTML that needs no script and no page of its own, as a console shows them.


class _UncheckedLinkTargets(SiteLinkTargets):
    """The site's pages are not known here, so no link is refused."""

    def has(self, path: str) -> bool:
        return True


def render_fragment(
    program: Program,
    answers: ViewResults,
    steps: BuildSteps,
    settings: ProjectSettings,
    root: Path,
    files: ProjectFiles,
) -> str:
    """The body of the program's first page, drawn for its inputs' defaults."""
    locale = cached_locale(settings.locale)
    targets = _UncheckedLinkTargets(program, (), files, Site())
    stage = ViewContext(
        answers, steps, locale, settings.theme, program_folder(program), targets, files.read_text, {}, VisibleStates()
    )
    with templating.located_template_errors(root):
        prepared = PreparedPage(program, program.pages[0], stage)
        state, chosen = prepared.defaults({})
        macros = templating.environment(root).get_template("views.html").module
        sheet = PageRenderer(RenderContext(state, chosen, "/", macros, draws_charts=True), {})
        return sheet.render([part for part in prepared.parts if not isinstance(part, ControlsPart)])
