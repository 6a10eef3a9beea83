"""The site's menu: its programs in their folders and order, shown in the top bar or in a sidebar."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dmgen.errors import display_width
from dmgen.language.evaluation.program import default_title
from dmgen.settings.navigation import OTHERS, NavigationSettings
from dmgen.site.navigation import Section
from dmgen.site.routes import folder_for_name

# In pixels, as in templates/styles/. The links and the site's title share the top bar of a window that is 1,024 wide.
_BAR_WIDTH = 690
_LINK_MARGINS = 22
_CHARACTER_WIDTH = 7.2
_TITLE_CHARACTER_WIDTH = 8.2
_MAX_BAR_LINKS = 6
# With more programs than this, only the folders around the current one start unfolded.
_MAX_UNFOLDED_PROGRAMS = 16


class Folder(NamedTuple):
    """A folder under sites/ that has programs besides its own index.dm."""

    name: str
    title: str
    entries: Sequence[Folder | Section]

    def holds(self, section: Section | None) -> bool:
        return section is not None and section.path.startswith(f"{self.name}/")


class Group(NamedTuple):
    """Consecutive programs of one folder. `titles` are those of the folders around them, outermost first."""

    titles: tuple[str, ...]
    sections: Sequence[Section]


class Menu:
    """The programs that the viewer may see. A folder is known only through them, so no hidden one is named."""

    def __init__(self, sections: Sequence[Section], site_title: str, settings: NavigationSettings) -> None:
        self._titles = settings.titles
        self._ranks = _ranks(settings.order)
        self.entries = self._entries(sections, "")
        by_folder = groupby(_flattened(self.entries), key=lambda each: each[0])
        self.groups = [Group(titles, [section for _, section in run]) for titles, run in by_folder]
        self.sections = [section for group in self.groups for section in group.sections]
        self.fits_bar = len(sections) < 2 or _fits_bar(sections, site_title)
        self.is_sidebar = settings.style == "sidebar" or (settings.style == "auto" and not self.fits_bar)
        self.starts_unfolded = len(sections) <= _MAX_UNFOLDED_PROGRAMS
        self._rendered: dict[tuple[str, str | None], str] = {}

    def cached(self, root: str, section: Section | None, caller: Callable[[], str]) -> str:
        """Render the body of a Jinja `call` block once for all the pages of a program that are equally deep."""
        key = (root, section.path if section else None)
        if key not in self._rendered:
            self._rendered[key] = caller()
        return self._rendered[key]

    def _entries(self, sections: Sequence[Section], folder: str) -> list[Folder | Section]:
        """Return what is directly in a folder, in order. `sections` are all the programs under it."""
        depth = folder.count("/") + 2 if folder else 1
        by_name: dict[str, list[Section]] = {}
        for section in sections:
            by_name.setdefault("/".join(section.folder.split("/")[:depth]), []).append(section)

        def rank(name: str) -> int:
            # The folder's own program comes first. For the home page's program, the author can say otherwise.
            if name == folder and (folder or name not in self._ranks):
                return -1
            return self._ranks.get(name, self._ranks[OTHERS])

        entries: list[Folder | Section] = []
        for name in sorted(by_name, key=rank):
            inside = by_name[name]
            own = [section for section in inside if section.folder == name]
            if own == inside:
                entries += own
            else:
                title = self._titles.get(name) or (own[0].title if own else default_title(name))
                entries.append(Folder(name, title, self._entries(inside, name)))
        return entries


def _ranks(order: Sequence[str]) -> dict[str, int]:
    """Return the position of each name. A folder that is not named stands where the first name inside it does."""
    ranks = {folder_for_name(name): position for position, name in enumerate(order)}
    for position, name in enumerate(order):
        while name := name.rpartition("/")[0]:
            ranks.setdefault(name, position)
    return {OTHERS: len(order)} | ranks


def _flattened(
    entries: Sequence[Folder | Section], titles: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Section]]:
    for entry in entries:
        if isinstance(entry, Folder):
            yield from _flattened(entry.entries, (*titles, entry.title))
        else:
            yield titles, entry


def _fits_bar(sections: Sequence[Section], site_title: str) -> bool:
    """Estimate whether the links fit on one line. Where they do not after all, the bar wraps them."""
    links = sum(_LINK_MARGINS + _CHARACTER_WIDTH * display_width(section.title) for section in sections)
    return len(sections) <= _MAX_BAR_LINKS and links + _TITLE_CHARACTER_WIDTH * display_width(site_title) <= _BAR_WIDTH
