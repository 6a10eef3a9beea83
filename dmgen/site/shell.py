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
from dmgen.settings.project import ProjectSettings
from dmgen.site import bundles, templating
from dmgen.site.installed import vega_bundle
from dmgen.site.navigation import PageLink, Section, search_index
from dmgen.site.output import Site
from dmgen.site.own_files import ProjectFiles
from dmgen.site.routes import relative_root
from dmgen.views.locales import Locale
from dmgen.views.wire import script_json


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
