"""Visualizations as HTML that needs no script and no page of its own, as a console shows them."""

from __future__ import annotations

from pathlib import Path

from dmgen.language.document import Program
from dmgen.settings.project import Settings
from dmgen.site import templating
from dmgen.site.installed import locale_named
from dmgen.site.output import Site
from dmgen.site.own_files import LinkTargets, OwnFiles
from dmgen.site.parts import Controls, Sheet
from dmgen.site.prepare import PreparedPage
from dmgen.site.routes import folder_of
from dmgen.steering.answers import Answers
from dmgen.steering.steps import Steps
from dmgen.views.reach import Reach
from dmgen.views.view import Place, Stage


class _AnyTarget(LinkTargets):
    """The site's pages are not known here, so no link is refused."""

    def has(self, path: str) -> bool:
        return True


def render_fragment(
    program: Program, answers: Answers, steps: Steps, settings: Settings, root: Path, files: OwnFiles
) -> str:
    """The body of the program's first page, drawn for its inputs' defaults."""
    locale = locale_named(settings.locale)
    targets = _AnyTarget(program, (), files, Site())
    stage = Stage(answers, steps, locale, settings.theme, folder_of(program), targets, files.read_text, {}, Reach())
    with templating.template_faults(root):
        prepared = PreparedPage(program, program.pages[0], stage)
        state, chosen = prepared.defaults({})
        macros = templating.environment(root).get_template("views.html").module
        sheet = Sheet(Place(state, chosen, "/", macros, draws_charts=True), {})
        return sheet.render([part for part in prepared.parts if not isinstance(part, Controls)])
