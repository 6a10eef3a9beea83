"""Writes pages: it puts their content into the Jinja templates, with the site's assets and navigation."""

from __future__ import annotations

import base64
import mimetypes
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from markupsafe import Markup

from dmgen.cache.digests import digest
from dmgen.errors import DmError
from dmgen.language.document import Page
from dmgen.plan.locale import Locale
from dmgen.plan.types import Field, period_type
from dmgen.plan.value_format import display_formatter
from dmgen.settings.project import ProjectSettings
from dmgen.site import sizing, templating
from dmgen.site.freshness import Freshness
from dmgen.site.menu import Menu
from dmgen.site.navigation import PageLink, Section, breadcrumbs
from dmgen.site.output import PublishedView, Site
from dmgen.site.page_queries import PageQueries
from dmgen.site.parts import ControlsPart, PageRenderer
from dmgen.site.prepare import PreparedPage, start_queries
from dmgen.site.project_files import ProjectFiles
from dmgen.site.routes import Route, program_folder, relative_root
from dmgen.site.search_index import publish_search_index
from dmgen.site.user_cache import vega_bundle
from dmgen.views.charts.chart import ChartView
from dmgen.views.columns import describe_column
from dmgen.views.view import RenderContext, ViewContext
from dmgen.views.view_data import script_json
from dmgen.views.words import Translator

_EMBEDDED_PATH = re.compile(r"embedded/\w+")


class PageStatement(NamedTuple):
    """A `page` statement, with the route and the link of each page that it makes, and the context of its views."""

    page: Page
    routes: Sequence[Route]
    links: Sequence[PageLink]
    context: ViewContext


class PageWriter:
    """Adds the shared assets to a site, and then its pages. With `single_file`, each page embeds the assets."""

    def __init__(
        self,
        site: Site,
        settings: ProjectSettings,
        locale: Locale,
        translate: Translator,
        root: Path,
        single_file: bool,
    ) -> None:
        self.site, self.single_file, self._translate = site, single_file, translate
        self._navigation = settings.navigation
        self._templates = templating.environment(root)
        self.macros: Any = templating.view_macros(self._templates, translate)
        self.home = PageLink(settings.title or translate("Dashboards"), "index.html")
        style, script = templating.style_sheet(settings.theme, root), templating.script("page")
        # An open page can be updated in place, without a reload, while this digest stays the same.
        self._assets_digest = digest(style, script, settings.theme)[:12]
        self._scripts: dict[str, str] = {}
        # The translations that each script uses.
        self._words = cache(lambda name: translate.used_by(templating.script(name)))
        self._template_variables: dict[str, Any] = {
            "site": {"title": self.home.title, "language": locale["tag"], "digit_group": locale["group"], "logo": None},
            "theme": settings.theme,
            "style": Markup(style.decode(errors="replace").replace("</", "<\\/")),
            "style_sheet": None if single_file else site.add_asset("style.css", style),
            "translate": translate,
            "single_file": single_file,
        }
        if logo := settings.theme.logo:
            content = ProjectFiles(root).read_asset(logo.removeprefix("sites/"))
            if content is None:
                raise DmError(f"The theme's logo `{logo}` is not a file under sites/.")
            self._template_variables["site"]["logo"] = site.add_asset(f"logo.{logo.rpartition('.')[2]}", content)

    def set_navigation(self, sections: Sequence[Section]) -> None:
        self._menu = Menu(sections, self.home.title, self._navigation)
        self._template_variables |= {"menu": self._menu, "sections": self._menu.sections}
        self.page_width = sizing.PAGE_WIDTH_WITH_SIDEBAR if self._menu.is_sidebar else sizing.PAGE_WIDTH

    @cached_property
    def _search(self) -> object:
        """The search index. It is published with the first page, once the files that it links are known."""
        return publish_search_index(self._menu, self.site, self.single_file)

    def folders_inside(self, section: Section) -> list[str]:
        """Return the URLs of the other programs' folders that are inside this one's."""
        own, *others = (each.url.removesuffix("index.html") for each in (section, *self._menu.sections))
        return [each for each in others if each != own and each.startswith(own)]

    def shared_data(self, name: str, value: object) -> object:
        """Publish a value that pages share. Return the path of its file or, for single files, the value itself."""
        return value if self.single_file else self.site.add_data(name, value)

    def add_file(self, embedded: dict[str, object], name: str, value: object) -> str:
        """Publish a value as a data file, and return its path. For single files, it goes into `embedded` instead."""
        if not self.single_file:
            return self.site.add_data(name, value)
        embedded[path := f"embedded/{digest(script_json(value))[:16]}"] = value
        return path

    def evaluator(self, needs_windows: bool) -> object:
        """Publish the evaluator's script as data, since a page on file:// can start a worker only from text."""
        return self.shared_data("query", [templating.script("query_windows" if needs_windows else "query").decode()])

    def write(
        self, path: str, template: str, data: dict[str, Any], scripts: Sequence[str] = (), **variables: Any
    ) -> None:
        """Add a page to the site. `data` goes to the page script, and `variables` to the template.

        `scripts` names the scripts that the page needs besides the main one.
        """
        scripts = [*scripts, "search", *(["single_file"] if self.single_file else [])]
        words = {english: text for name in ("page", *scripts) for english, text in self._words(name).items()}
        root, vega = relative_root(path), self._vega if "chart" in scripts else None
        paths = {name: None if self.single_file else self._script(name) for name in scripts}
        data |= {"root": root, "assetsDigest": self._assets_digest, "search": self._search, "scripts": paths}
        data |= {"vega": None if self.single_file else vega, "words": words}
        main = Markup().join(map(self._script, ["page", *scripts])) if self.single_file else self._script("page")
        variables |= {"root": root, "path": path, "vega": vega, "script": main, "scripts": paths}
        variables |= {"data": Markup(script_json(data)), "model": data.get("model")}
        html = self._templates.get_template(template).render(self._template_variables | variables)
        if self.single_file:
            html = re.sub(r'(<img\b[^>]* src=")([^"]+)', lambda match: match[1] + self._data_url(match[2], path), html)
        self.site.files[path] = html.encode(errors="replace")
        self.site.pages.append(path)

    def write_not_found(self) -> None:
        """Add 404.html. A host serves it at any depth, so it cannot load anything by a relative path."""
        variables = {"title": self._translate("Page not found"), "path": "404.html", "root": "", "section": None}
        html = self._templates.get_template("404.html").render(self._template_variables | variables)
        self.site.files.setdefault("404.html", html.encode())

    def _script(self, name: str) -> str:
        """Publish a script. Return the path of its file or, for single files, its text."""
        if name not in self._scripts:
            text = templating.script(name)
            self._scripts[name] = _inline_script(text) if self.single_file else self.site.add_asset(f"{name}.js", text)
        return self._scripts[name]

    @cached_property
    def _vega(self) -> str:
        return _inline_script(vega_bundle()) if self.single_file else self.site.add_asset("vega.js", vega_bundle())

    def _data_url(self, url: str, page: str) -> str:
        """Return an image of the site as a data: URL. Any other URL stays as it is."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(url)))
        if path not in self.site.files:
            return url
        media_type = mimetypes.MimeTypes().guess_type(quote(path))[0] or "image/webp"
        return f"data:{media_type};base64,{base64.b64encode(self.site.files[path]).decode()}"


def write_pages(
    writer: PageWriter,
    statement: PageStatement,
    section: Section,
    only: str | None,
    is_future: Callable[[date], bool] = lambda _: False,
) -> None:
    """Prepare one `page` statement, write its pages or just the one at `only`, and record what they publish."""
    page, routes, links, context = statement
    program, site = routes[0].program, writer.site
    start_queries(page.body, context.results, context.consent)
    draws_early = only is None and not page.each
    prepared = PreparedPage(program, page, context, width=writer.page_width, draws_early=draws_early)
    charts = [view for view in prepared.view_numbers if isinstance(view, ChartView)]
    scripts = sorted({name for view in prepared.view_numbers for name in view.scripts})
    # A single file holds the stored tables itself, by their paths.
    embedded: dict[str, object] = {}
    queries = PageQueries(prepared.views, context, partial(writer.add_file, embedded))
    draws_charts = only is None and (not page.each or context.theme.draw_for_pages)
    if only is None and not draws_charts:
        for chart in charts:
            chart.check_drawable()
    sources = _source_notes(prepared, context)
    source_note = writer.macros.sources(sources)
    freshness = Freshness((*program.inputs, *page.body), context, is_future)
    shared: dict[str, Any] = {
        "model": writer.shared_data("model", prepared.model()),
        "folder": program_folder(program),
        "shared": [each.name for each in program.inputs],
    }
    if program.inputs:
        shared["otherFolders"] = writer.folders_inside(section)
    if queries.program:
        shared["program"] = writer.shared_data("program", queries.program)
        shared["evaluator"] = writer.evaluator(queries.has_windows)
    for position, route in enumerate(routes):
        if only not in (None, route.path):
            continue
        state, selected = prepared.defaults(route.state)
        render_context = RenderContext(state, selected, relative_root(route.path), writer.macros, draws_charts)
        renderer = PageRenderer(render_context, prepared.view_numbers)
        heading, content = renderer.text(prepared.title), renderer.render(prepared.parts)
        # An input in a branch that this page lacks still has a state, so it needs a hidden control.
        if unplaced := [control for control in prepared.controls.values() if control not in renderer.bound_views]:
            content += writer.macros.unseen(ControlsPart(unplaced).html(renderer))
        data = renderer.data.publish(None if writer.single_file else site)
        writer.write(
            route.path,
            "page.html",
            shared | data | ({"files": _files_named_in(data, embedded)} if embedded else {}),
            scripts,
            title=prepared.title.plain_text(state),
            heading=heading,
            freshness=writer.macros.freshness(freshness.dates(route.state)),
            content=Markup(render_context.anchors.resolve(content)),
            section=section,
            breadcrumbs=breadcrumbs(writer.home, section, links[position]),
            previous=links[position - 1] if position else None,
            next=links[position + 1] if position + 1 < len(links) else None,
            sources=source_note,
            drawn=draws_charts and bool(charts),
        )
        render_context.anchors.require_targets(site.files[route.path])
    for table in dict.fromkeys(source["id"] for source in sources):
        site.tables.setdefault(table, []).extend(route.path for route in routes)
    name = routes[0].path if not page.each else (page.path or page.title).span.text.strip('"')
    for id_, view in prepared.views:
        shown = [each["name"] for dataset in view.datasets for each in dataset.columns]
        if columns := list(dict.fromkeys([*shown, *queries.stored_columns(view)])):
            rows = sum(dataset.row_count for dataset in view.datasets)
            site.published.append(PublishedView(program.name, name, id_, columns, rows))
    site.stored_tables += [{"program": program.name, "page": name, **table} for table in queries.report()]


def _files_named_in(data: object, files: Mapping[str, object]) -> dict[str, object]:
    """Return the files whose paths the data has, and those that they name in turn."""
    named = {path: files[path] for path in _EMBEDDED_PATH.findall(script_json(data)) if path in files}
    return named | (_files_named_in(list(named.values()), files) if named else {})


def _source_notes(prepared: PreparedPage, context: ViewContext) -> list[dict[str, Any]]:
    """Describe each table whose data is on the page, once for each date range that it is limited to."""
    plans = dict.fromkeys(prepared.plans)
    notes = {(note.id, note.range): note for plan in plans for note in context.results.sources(plan)}
    format_day = display_formatter(describe_column(Field("day", period_type("day"))), context.locale)
    return [
        {"id": note.id, "origin": note.origin, "description": note.description, "notes": note.notes}
        | {"range": note.range and [format_day(end.isoformat()) for end in (note.range.first, note.range.last) if end]}
        for note in notes.values()
    ]


def _inline_script(script: bytes) -> Markup:
    """Escape a script so that it cannot end its script element."""
    return Markup(re.sub(r"(?i)<(?=/script|!--)", r"\\x3C", script.decode()))
