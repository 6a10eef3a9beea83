"""The navigation between pages: a program's tabs, breadcrumbs and lists. menu.py has the site's menu.

Custom templates read the attributes of PageLink and Section, so their names are public.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from dmgen.language.document import Program, Visual

_MAX_LISTED_PAGES = 6
# The sidebar lists the pages of a `for` statement that makes no more than this.
_MAX_MENU_PAGES = 12


class PageLink(NamedTuple):
    title: str
    path: str

    @property
    def url(self) -> str:
        return quote(self.path)


@dataclass(frozen=True, eq=False)
class Section:
    """The pages of one program."""

    title: str
    # The path of the program's front page.
    path: str
    # The pages of statements without `for`. Those with it may make thousands, and have a list each in `repeated`.
    pages: Sequence[PageLink]
    repeated: Sequence[Sequence[PageLink]]
    # The description on the home page.
    summary: str

    @property
    def url(self) -> str:
        return quote(self.path)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def every_page(self) -> list[PageLink]:
        return [*self.pages, *(entry for entries in self.repeated for entry in entries)]

    @property
    def highlights(self) -> list[PageLink]:
        """The pages that the home page lists under the program."""
        pages = self.every_page
        return pages[:_MAX_LISTED_PAGES] if len(pages) > 1 else []

    def menu_pages(self, title: str, path: str) -> list[PageLink]:
        """Return the pages that the sidebar lists under the program, on its page with this title and path."""
        pages = [*self.pages, *(each for links in self.repeated if len(links) <= _MAX_MENU_PAGES for each in links)]
        if path != self.path and all(each.path != path for each in pages):
            pages.append(PageLink(title, path))
        return pages if any(each.path != self.path for each in pages) else []


def breadcrumbs(home: PageLink, section: Section, here: PageLink) -> list[PageLink]:
    """Return the pages above this one, from the home page down."""
    above = [page for page in section.pages if here.path.startswith(page.path.removesuffix("index.html"))]
    trail = [home, PageLink(section.title, section.path), *sorted(above, key=lambda page: len(page.path))]
    first_by_path = {entry.path: entry for entry in reversed(trail)}
    # The trail names the program on its front page too, unless that page has the same title.
    front_page = trail[1] if trail[1] != here else None
    return [
        each for each in trail if first_by_path[each.path] is each and (each.path != here.path or each is front_page)
    ]


def program_summary(program: Program) -> str:
    """Return the plain sentence that a program starts with, or else the titles on its first page, outside branches."""
    visuals = [block for block in program.pages[0].body if isinstance(block, Visual) and block.kind != "SidePanel"]
    opening = visuals[0].texts["body"].parts[:1] if visuals and visuals[0].kind == "Markdown" else ()
    if sentence := re.match(r"([^.!?。*_`#\[\]<|]+(?:[.!?](?=\s|$|\[\^)|。))", str(*opening)):
        return " ".join(sentence[1].split())
    inner = (each for block in visuals for each in (block, *block.children) if isinstance(each, Visual))
    titles = (each.texts["title"] for each in inner if "title" in each.texts)
    return " · ".join(["".join(map(str, title.parts)) for title in titles if not title.values][:_MAX_LISTED_PAGES])
