"""Visualizations as HTML that needs no script and no page of its own, as a console shows them."""

from __future__ import annotations

from pathlib import Path

from dmgen.language.document import Program
from dmgen.settings.project import ProjectSettings
from dmgen.site import templating
from dmgen.site.installed import cached_locale
from dmgen.site.output import Site
from dmgen.site.own_files import ProjectFiles, SiteLinkTargets
from dmgen.site.parts import ControlsPart, PageRenderer
from dmgen.site.prepare import PreparedPage
from dmgen.site.routes import program_folder
from dmgen.steering.answers import ViewResults
from dmgen.steering.steps import BuildSteps
from dmgen.views.reach import VisibleStates
from dmgen.views.view import RenderContext, ViewContext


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
