"""The list of pages that the search box looks through."""

from __future__ import annotations

from dmgen.site.menu import Menu
from dmgen.site.output import Site
from dmgen.views.links import is_image


def publish_search_index(menu: Menu, site: Site, single_file: bool) -> object:
    """Publish each page's title and URL, and where it is in the menu. Return the path of their file, or the entries.

    Single files share that file too, and know by it that the site is around them. One that is the whole site has none.
    """
    entries = [
        (
            page.title,
            page.url,
            " / ".join(each for each in dict.fromkeys([*titles, section.title]) if each != page.title),
        )
        for titles, sections in menu.groups
        for section in sections
        for page in section.every_page
    ]
    is_whole_site = [url for _, url, _ in entries] == ["index.html"] and all(map(is_image, site.files))
    return entries if single_file and is_whole_site else site.add_data("search-index", entries)
