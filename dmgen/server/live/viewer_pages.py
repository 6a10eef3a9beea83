"""Builds pages on request, with the viewer's permissions and under the server's query limits."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from starlette.exceptions import HTTPException

from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.graph.queries import QueryCancelled
from dmgen.project.project import Project
from dmgen.project.query_limits import query_limits
from dmgen.project.run import ProjectRun
from dmgen.server.live.permissions import PermissionSnapshot
from dmgen.server.live.site_builder import SiteBuilder

_MAX_CACHED_BYTES = 256 * 2**20
_MAX_TRACKED_PAGES = 100
# How long a browser may take to request the assets of a page that it is opening.
_LOADING_SECONDS = 5

# A viewer, and a path of the site.
_ViewerPath = tuple[str | None, str]
K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(Generic[K, V]):
    """A thread-safe map that evicts its oldest entries when their sizes exceed `capacity`. The newest always stays."""

    def __init__(self, capacity: int, size: Callable[[V], int] = lambda _: 1) -> None:
        self._free_space = capacity
        self._size = size
        self._values: dict[K, V] = {}
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            return self._values.get(key)

    def put(self, key: K, value: V) -> None:
        with self._lock:
            self._evict(key)
            self._values[key] = value
            self._free_space -= self._size(value)
            while self._free_space < 0 and len(self._values) > 1:
                self._evict(next(iter(self._values)))

    def remove(self, key: K) -> None:
        with self._lock:
            self._evict(key)

    def _evict(self, key: K) -> None:
        if key in self._values:
            self._free_space += self._size(self._values.pop(key))


class EditorDraft(NamedTuple):
    """The text in an editor, which may be unsaved."""

    program: str
    text: str
    # The runs that are building this draft, so that a newer draft can cancel them.
    runs: set[ProjectRun]


class BuiltPage(NamedTuple):
    """The result of building one page. If it has neither HTML nor errors, the page does not exist."""

    program: str | None = None
    owner: str | None = None
    html: bytes | None = None
    errors: Sequence[DmError] = ()


@dataclass
class _PageAsset:
    """A file that a viewer's page loads, with what is needed to check its permissions and to build it again."""

    content: bytes
    page: str
    draft: EditorDraft | None
    permissions: PermissionSnapshot
    built_at: float = field(default_factory=time.monotonic)
    was_served: bool = False

    @property
    def is_part_of_loading(self) -> bool:
        return not self.was_served and time.monotonic() - self.built_at < _LOADING_SECONDS


class ViewerPages:
    """Builds viewers' pages, and holds the assets that those pages load.

    No page is cached, so a change of permissions applies at once. The queries behind a page use the build cache.
    """

    def __init__(self, open_project: Callable[[str | None], Project]) -> None:
        self._open_project = open_project
        self._files = BoundedCache[_ViewerPath, _PageAsset](_MAX_CACHED_BYTES, lambda file: len(file.content))
        # How many browser tabs show each page, and the tables that it read. --watch polls those tables.
        self.open_pages: Counter[_ViewerPath] = Counter()
        self.tables_read = BoundedCache[_ViewerPath, tuple[Catalog, set[str]]](_MAX_TRACKED_PAGES)

    def file(self, user: str | None, path: str) -> bytes | None:
        """Return a file that one of the viewer's recent pages loads, if they may still read it."""
        if (file := self._files.get((user, path))) is None:
            return None
        # A change to the data alone can hide rows from the viewer, so the page is rebuilt to check. A page that is
        # still loading is exempt, or no page over a table that changes constantly would ever open.
        if (file.permissions.depends_on_data and not file.is_part_of_loading) or file.permissions.is_revoked():
            with suppress(HTTPException):
                self.build(user, file.page, file.draft and file.draft._replace(runs=set()))
            if (rebuilt := self._files.get((user, path))) is file or rebuilt is None:
                self._files.remove((user, path))
                return None
            file = rebuilt
        file.was_served = True
        return file.content

    def build(self, user: str | None, path: str, draft: EditorDraft | None = None) -> BuiltPage:
        page, errors = BuiltPage(), list[DmError]()
        with (
            collect_errors(errors),
            ProjectRun(self._open_project(user)) as run,
            _using_draft(run, draft),
            query_limits(run),
        ):
            permissions, builder = PermissionSnapshot(run), SiteBuilder(run)
            if builder.excludes_owner(path):
                hint = "Add your name to its `for` list, or join one of its groups in dmgen.toml."
                raise HTTPException(403, f"This program is yours, but it is `for` others. {hint}")
            site, program_errors, name = builder.build_page(path)
            if run.project.options.watch:
                self.tables_read.put((user, path), (run.project.catalog, run.tables.requested))
            page = BuiltPage(name, name and builder.owner(name))
            if name and program_errors[name]:
                # Raising lets `query_limits` report a run that timed out as such.
                raise DmErrors(program_errors[name])
            permissions.add_tables_of(run)
            for asset in site.files.keys() - site.pages:
                self._files.put((user, asset), _PageAsset(site.files[asset], path, draft, permissions))
            return page._replace(html=site.files.get(path))
        return page._replace(errors=errors)


@contextmanager
def _using_draft(run: ProjectRun, draft: EditorDraft | None) -> Iterator[None]:
    """Make the run read the draft in place of the saved file, and let a newer draft cancel the run."""
    runs = draft.runs if draft else set()
    if draft and (file := run.files.find_exact(draft.program)):
        run.files.use_draft(file, draft.text)
    runs.add(run)
    try:
        yield
    except QueryCancelled:
        raise DmError("A newer draft replaced this one.") from None
    finally:
        runs.discard(run)
