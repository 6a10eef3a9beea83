"""Renders programs as a site, or as a fragment of HTML for the console."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path

from dmgen.cache.folders import entries_under
from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.graph.steps import BuildSteps
from dmgen.graph.view_results import ViewResults
from dmgen.language.document import Block, Conditional, Page, Program, Repeat, Visual
from dmgen.plan.nodes import Consent
from dmgen.settings.project import ProjectSettings
from dmgen.site import templating
from dmgen.site.navigation import PageLink, Section, program_summary
from dmgen.site.output import Site
from dmgen.site.page_writer import PageStatement, PageWriter, write_pages
from dmgen.site.parts import ControlsPart, PageRenderer
from dmgen.site.prepare import PreparedPage, start_queries
from dmgen.site.project_files import ProjectFiles, SiteLinkTargets
from dmgen.site.routes import Route, page_path, page_statements, program_folder, program_routes, require_distinct_routes
from dmgen.site.series_colours import page_contexts
from dmgen.site.user_cache import cached_locale
from dmgen.views.text import TextView
from dmgen.views.view import RenderContext, ViewContext
from dmgen.views.words import Translator


class _UncheckedLinkTargets(SiteLinkTargets):
    """Accepts every link, because a fragment does not know the site's pages."""

    def has(self, path: str) -> bool:
        return True


def render_site(
    programs: Sequence[Program],
    results: ViewResults,
    steps: BuildSteps,
    settings: ProjectSettings,
    root: Path,
    *,
    single_file: bool = False,
    only: str | None = None,
    restricted: Callable[[Program], Collection[Path]] = lambda _: (),
    is_future: Callable[[date], bool] = lambda _: False,
) -> Site:
    """Render the programs' pages, and raise DmErrors with the errors of them all.

    With `only`, just the page at that path is rendered, and its charts are left for the browser to draw. `restricted`
    returns the files under sites/ that a program may not use.
    """
    # A program with only triggers has no page, unless the workbench asks for its front page to show a console.
    programs = [program for program in programs if not program.has_only_triggers or only == page_path(program.name)]
    _require_distinct_ids(programs)
    if only is None:
        for program in programs:
            for page in program.pages:
                start_queries(page.body, results, page.consent)
    site = Site(ProjectFiles(root).static_files())
    translate = Translator(settings.translations)
    locale = translate.with_blank_labels(cached_locale(settings.locale))
    with templating.located_template_errors(root):
        writer = PageWriter(site, settings, locale, translate, root, single_file)
        routes = [program_routes(program, results) for program in programs]
        all_routes = [route for by_statement in routes for each in by_statement for route in each]
        require_distinct_routes(all_routes)
        paths = dict.fromkeys([writer.home.path, *(page_path(program.name) for program in programs)])
        paths |= {route.path: route.page.slug for route in all_routes}
        _require_no_static_clash(paths, site)

        def statements_of(program: Program, by_statement: Sequence[Sequence[Route]]) -> list[PageStatement]:
            files = ProjectFiles(root, restricted(program))
            targets = SiteLinkTargets(program, paths, files, site)
            folder = program_folder(program)
            shared = ViewContext(results, steps, locale, translate, settings.theme, folder, targets, files.read_text)
            pages = page_statements(program)
            return list(map(_page_statement, pages, by_statement, page_contexts(pages, shared)))

        statements = list(map(statements_of, programs, routes))
        sections = [_section(program, group, translate) for program, group in zip(programs, statements, strict=True)]
        writer.set_navigation(sections)
        errors: list[DmError] = []
        for section, group in zip(sections, statements, strict=True):
            for statement in group:
                if any(only in (None, route.path) for route in statement.routes):
                    with collect_errors(errors):
                        write_pages(writer, statement, section, only, is_future)
        if errors:
            raise DmErrors(errors)
        # The site and each program get a list of their pages, unless a program has a page at that path.
        lists = {section.path: section for section in sections} | {writer.home.path: None}
        taken = {route.path for route in all_routes}
        for path, listed in lists.items():
            if path not in taken and only in (None, path):
                writer.write(path, "home.html", {}, title=listed.title if listed else writer.home.title, section=listed)
        writer.write_not_found()
    return site


def render_fragment(
    program: Program,
    results: ViewResults,
    steps: BuildSteps,
    settings: ProjectSettings,
    root: Path,
    files: ProjectFiles,
) -> str:
    """Render the body of the program's first page for its inputs' defaults, as HTML that needs no script."""
    translate = Translator(settings.translations)
    locale = translate.with_blank_labels(cached_locale(settings.locale))
    targets = _UncheckedLinkTargets(program, {}, files, Site())
    folder = program_folder(program)
    context = ViewContext(results, steps, locale, translate, settings.theme, folder, targets, files.read_text)
    # A fragment shows only the defaults and stores no table, so no view needs consent.
    [context] = page_contexts([replace(program.pages[0], consent=Consent.ROWS)], context)
    with templating.located_template_errors(root):
        prepared = PreparedPage(program, program.pages[0], context)
        state, selected = prepared.defaults({})
        macros = templating.view_macros(templating.environment(root), translate)
        renderer = PageRenderer(RenderContext(state, selected, "/", macros, draws_charts=True), {})
        return renderer.render([part for part in prepared.parts if not isinstance(part, ControlsPart)])


def check_site(programs: Sequence[Program], results: ViewResults, root: Path) -> None:
    """Raise the errors that can be found without computing a view: those in ids, URLs and templates."""
    programs = [program for program in programs if not program.has_only_triggers]
    errors: list[DmError] = []
    with collect_errors(errors):
        _require_distinct_ids(programs)
    with collect_errors(errors):
        statements = (routes for program in programs for routes in program_routes(program, results))
        require_distinct_routes(chain.from_iterable(statements))
    for path in (each for each in entries_under(root / "templates") if each.suffix == ".html"):
        with collect_errors(errors), templating.located_template_errors(root):
            templating.environment(root).get_template(path.relative_to(root / "templates").as_posix())
    if errors:
        raise DmErrors(errors)


def _require_distinct_ids(programs: Sequence[Program]) -> None:
    """Raise if two views of a page share an id, unless both are in branches or the same line makes both."""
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
    """Raise if a static file has the path of a page or of one of its folders."""
    for path in pages if site.files else ():
        while path:
            if path in site.files:
                raise DmError(f"sites/_static/{path} has the URL of a page.", hint="rename or remove it")
            path = path.rpartition("/")[0]


def _page_statement(page: Page, routes: Sequence[Route], context: ViewContext) -> PageStatement:
    """Find each route's title for the navigation. One that depends on an input has "…" for its values."""
    title = TextView(page.title, context)
    varies = any(dataset.depends_on_inputs for dataset in title.datasets)
    fixed = "".join(part if isinstance(part, str) else "…" for part in page.title.parts)
    links = [PageLink(fixed if varies else title.plain_text(route.state), route.path) for route in routes]
    return PageStatement(page, routes, links, context)


def _section(program: Program, statements: Sequence[PageStatement], translate: Translator) -> Section:
    single = [each.links[0] for each in statements if not each.page.each]
    repeated = [each.links for each in statements if each.page.each]
    summary = program_summary(program) if program.pages else translate("What this program prints.")
    return Section(program.title, page_path(program.name), single, repeated, summary)
