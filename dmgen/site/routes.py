"""Works out which pages a site has, and their paths."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dmgen.errors import DmError, DmErrors
from dmgen.graph.result import ParameterState
from dmgen.graph.view_results import ViewRequest, ViewResults
from dmgen.language.document import Page, Program, TextTemplate, Visual
from dmgen.plan.types import TEXT, Field
from dmgen.views.columns import describe_column
from dmgen.views.links import slug, slugify
from dmgen.views.view_data import Dataset
from dmgen.views.visibility import VisibleStates

MAX_PAGES = 100_000
# A page is a folder, so its name must be valid on any file system and differ from the site's fixed files.
_UNSAFE_PATH = re.compile(r'[\x00-\x1f<>:"\\|?*#]|(?:^|/)(?:\.\.?|\.dmgen[^/]*|index\.html|404\.html)(?:/|$)')


class Route(NamedTuple):
    """One page of the site."""

    # The HTML file's path in the site.
    path: str
    program: Program
    page: Page
    # The iteration of the statement's `for`, if it has one.
    state: ParameterState


def program_folder(program: Program) -> str:
    return folder_for_name(program.name)


def folder_for_name(name: str) -> str:
    """Return the folder in the site for a program's name. "a/index" and "a" both give "a"."""
    head, _, last = name.rpartition("/")
    return head if last == "index" else name


def page_path(name: str, subfolder: str = "") -> str:
    """Return the path of a page of the program with this name. By default, that is its front page."""
    return posixpath.join(folder_for_name(name), subfolder, "index.html")


def relative_root(path: str) -> str:
    """Return the relative path from a page to the site's root."""
    return "../" * path.count("/")


def page_statements(program: Program) -> Sequence[Page]:
    """Return a program's `page` statements. A program with none gets a page that shows its console."""
    title = TextTemplate((program.title,), None, program.span)
    return program.pages or [Page(title, None, None, (Visual("Console", program.span, "console"),), program.span)]


def program_routes(program: Program, results: ViewResults) -> list[list[Route]]:
    """Return the routes of each `page` statement."""
    routes = []
    for index, page in enumerate(page_statements(program)):
        states: list[ParameterState] = [{}]
        if page.each:
            count = len(results.options(page.each, page.span).rows({}))
            if count > MAX_PAGES:
                hint = "keep some with `Top(...)` or `Take(...)`, or use a `Dropdown` on one page"
                raise DmError(f"This would make {count:,} pages; the limit is {MAX_PAGES:,}.", page.span, hint)
            states = [{page.each: position} for position in range(count)]
        path = _path_maker(page, results, is_first=index == 0)
        routes.append([Route(page_path(program.name, path(state)), program, page, state) for state in states])
    return routes


def require_distinct_routes(routes: Iterable[Route]) -> None:
    """Raise if two pages have the same path. Case is ignored, as it is by many file systems."""
    seen: dict[str, Route] = {}
    errors: list[DmError] = []
    for route in routes:
        first = seen.setdefault(route.path.casefold(), route)
        if first is route:
            continue
        hint = f"the other is at {first.page.span}; give one a different path with `at`"
        if first.page is route.page:
            hint = "loop over `Unique(...)` values, and put what tells the pages apart in `at`"
            if route.page.slug:
                hint = "two values have one slug: remove `slug`, or put what tells the pages apart in `at`"
        span = (route.page.path or route.page.title).span
        if not any(error.span == span for error in errors):
            errors.append(DmError(f"Two pages have the URL `/{route.path.removesuffix('index.html')}`.", span, hint))
    if errors:
        raise DmErrors(errors)


def _path_maker(page: Page, results: ViewResults, is_first: bool) -> Callable[[ParameterState], str]:
    """Return the function that gives a page's path in its program's folder, from `at` or else from the title."""
    if page.path is None and is_first and not page.each:
        return lambda _: ""
    template = page.path or page.title
    parts = template.parts
    if page.path is None:
        if template.values and any(each.is_input for each in template.values.parameters):
            raise DmError("This title depends on an input, so it cannot name the page.", template.span, "add `at`")
        parts = tuple(slugify(part) if isinstance(part, str) else part for part in parts)
    elif unsafe := _UNSAFE_PATH.search("".join(part if isinstance(part, str) else "x" for part in parts)):
        hint = 'write a path inside the program\'s folder, as in "ships/{ship}"'
        raise DmError(f"A page's path cannot hold `{unsafe[0].strip('/')}`.", template.span, hint)
    dataset = (
        Dataset(results.get(ViewRequest(template.values), template.span), VisibleStates()) if template.values else None
    )

    def path(state: ParameterState) -> str:
        row, columns = (dataset.rows(state)[0], dataset.columns) if dataset else ((), ())
        text = "".join(part if isinstance(part, str) else slug(row[part], columns[part], page.slug) for part in parts)
        if page.path is None:
            # A title with no ASCII letter or digit gives an empty path, so it gets a checksum instead.
            return text.strip("-") or slug("".join(map(str, template.parts)), describe_column(Field("title", TEXT)))
        return "/".join(filter(None, text.split("/")))

    return path
