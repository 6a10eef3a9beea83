"""Wraps a page's content in its template, with the site's assets and navigation."""

from __future__ import annotations

import base64
import mimetypes
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from markupsafe import Markup

from dmgen.cache.digests import digest
from dmgen.errors import DmError
from dmgen.plan.locale import Locale
from dmgen.plan.types import Field, period_type
from dmgen.plan.value_format import display_formatter
from dmgen.settings.project import ProjectSettings
from dmgen.site import bundles, templating
from dmgen.site.navigation import PageLink, Section, breadcrumbs, search_index
from dmgen.site.output import PublishedView, Site
from dmgen.site.parts import ControlsPart, PageRenderer
from dmgen.site.prepare import PreparedPage
from dmgen.site.project_files import ProjectFiles
from dmgen.site.routes import Route, program_folder, relative_root
from dmgen.site.user_cache import vega_bundle
from dmgen.views.charts.chart import ChartView
from dmgen.views.columns import describe_column
from dmgen.views.view import RenderContext, ViewContext
from dmgen.views.view_data import script_json


class PageWriter:
    def __init__(self, site: Site, settings: ProjectSettings, locale: Locale, root: Path, single_file: bool) -> None:
        self._site, self.single_file = site, single_file
        self._templates = templating.environment(root)
        self.macros: Any = self._templates.get_template("views.html").module
        self.home = PageLink(settings.title or "Dashboards", "index.html")
        style, script = bundles.style_sheet(settings.theme, root), bundles.page_script()
        # An open page can be updated in place for as long as this stays the same.
        self._assets_digest = digest(style, script, settings.theme)[:12]
        self._template_variables: dict[str, Any] = {
            "site": {"title": self.home.title, "language": locale["tag"], "logo": None},
            "theme": settings.theme,
            "style": Markup(style.decode(errors="replace").replace("</", "<\\/")),
            "style_sheet": None if single_file else site.add_asset("style.css", style),
            "script": _inline_script(script) if single_file else site.add_asset("page.js", script),
            "single_file": single_file,
        }
        if logo := settings.theme.logo:
            content = ProjectFiles(root).read_asset(logo.removeprefix("sites/"))
            if content is None:
                raise DmError(f"The theme's logo `{logo}` is not a file under sites/.")
            self._template_variables["site"]["logo"] = site.add_asset(f"logo.{logo.rpartition('.')[2]}", content)

    def set_navigation(self, sections: Sequence[Section]) -> None:
        self._template_variables["sections"] = sections
        self._search = self.shared_data("search", search_index(sections, repeated=not self.single_file))

    def shared_data(self, name: str, value: object) -> object:
        """What a page holds for a value that pages share: the path of its file or, in a single file, the value."""
        return value if self.single_file else self._site.add_data(name, value)

    def write(self, path: str, template: str, data: dict[str, Any], needs_vega: bool = False, **context: Any) -> None:
        root = relative_root(path)
        vega = self._vega if needs_vega else None
        data |= {
            "root": root,
            "frame": self._assets_digest,
            "search": self._search,
            "vega": None if self.single_file else vega,
        }
        context |= {
            "root": root,
            "path": path,
            "data": Markup(script_json(data)),
            "vega": vega,
            "model": data.get("model"),
        }
        html = self._templates.get_template(template).render(self._template_variables | context)
        if self.single_file:
            html = re.sub(r'(<img\b[^>]* src=")([^"]+)', lambda found: found[1] + self._data_url(found[2], path), html)
        self._site.files[path] = html.encode(errors="replace")
        self._site.pages.append(path)

    def write_not_found(self) -> None:
        """A host shows this page at any depth, so it can load nothing by a relative path."""
        html = self._templates.get_template("404.html").render(self._template_variables)
        self._site.files.setdefault("404.html", html.encode())

    @cached_property
    def _vega(self) -> str:
        return _inline_script(vega_bundle()) if self.single_file else self._site.add_asset("vega.js", vega_bundle())

    def _data_url(self, url: str, page: str) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(url)))
        if path not in self._site.files:
            return url
        kind = mimetypes.MimeTypes().guess_type(quote(path))[0] or "image/webp"
        return f"data:{kind};base64,{base64.b64encode(self._site.files[path]).decode()}"


def _inline_script(script: bytes) -> Markup:
    return Markup(re.sub(r"(?i)<(?=/script|!--)", r"\\x3C", script.decode()))


# MERGED: Writes the pages of one `page` statement, and records what they publish.


def write_pages(
    prepared: PreparedPage,
    routes: Sequence[Route],
    entries: Sequence[PageLink],
    section: Section,
    stage: ViewContext,
    shell: PageWriter,
    site: Site,
    only: str | None,
) -> None:
    program, page = routes[0].program, routes[0].page
    charts = [view for view in prepared.view_numbers if isinstance(view, ChartView)]
    needs_vega = bool(charts) or any(feed.merged_inputs for view in prepared.view_numbers for feed in view.datasets)
    draws = only is None and (not page.each or stage.theme.draw_for_pages)
    if only is None and not draws:
        for chart in charts:
            chart.check_drawable()
    sources = _source_notes(prepared, stage)
    source_note = shell.macros.sources(sources)
    shared = {
        "model": shell.shared_data("model", prepared.model()),
        "folder": program_folder(program),
        "shared": [each.name for each in program.inputs],
    }
    for position, route in enumerate(routes):
        if only not in (None, route.path):
            continue
        state, chosen = prepared.defaults(route.state)
        sheet = PageRenderer(
            RenderContext(state, chosen, relative_root(route.path), shell.macros, draws), prepared.view_numbers
        )
        heading, content = sheet.text(prepared.title), sheet.render(prepared.parts)
        # An input whose branch this page lacks still has a state.
        if unplaced := [control for control in prepared.controls.values() if control not in sheet.bound_views]:
            content += shell.macros.unseen(ControlsPart(unplaced).html(sheet))
        shell.write(
            route.path,
            "page.html",
            shared | sheet.data.publish(None if shell.single_file else site),
            needs_vega,
            title=prepared.title.plain_text(state),
            heading=heading,
            content=content,
            section=section,
            breadcrumbs=breadcrumbs(shell.home, section, entries[position]),
            previous=entries[position - 1] if position else None,
            next=entries[position + 1] if position + 1 < len(entries) else None,
            sources=source_note,
            drawn=draws and bool(charts),
        )
    for table in dict.fromkeys(source["id"] for source in sources):
        site.tables.setdefault(table, []).extend(route.path for route in routes)
    name = routes[0].path if not page.each else (page.path or page.title).span.text.strip('"')
    site.published += [
        PublishedView(program.name, name, id_, columns, sum(feed.row_count for feed in view.datasets))
        for id_, view in prepared.views
        if (columns := list(dict.fromkeys(each for feed in view.datasets for each in feed.column_names)))
    ]


def _source_notes(prepared: PreparedPage, stage: ViewContext) -> list[dict[str, Any]]:
    """Each table that the page shows something of, once for each of its ranges."""
    notes = {
        (note.id, note.range): note for plan in dict.fromkeys(prepared.plans) for note in stage.results.sources(plan)
    }
    write = display_formatter(describe_column(Field("day", period_type("day"))), stage.locale)
    return [
        {"id": note.id, "origin": note.origin, "description": note.description, "notes": note.notes}
        | {"range": note.range and [write(end.isoformat()) for end in (note.range.first, note.range.last) if end]}
        for note in notes.values()
    ]
