"""Pages that are built when asked for, with the viewer's rights and within the limits of a query."""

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

# MERGED: A mapping that forgets what was put in it longest ago.


K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(Generic[K, V]):
    """Threads may share it. The sizes of its values add up to no more than `room`, unless it has only one."""

    def __init__(self, room: int, size: Callable[[V], int] = lambda _: 1) -> None:
        self._free_space = room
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


_MAX_CACHED_BYTES = 256 * 2**20
_MAX_TRACKED_PAGES = 100
# How long a page may take to ask for the files that it loads as it opens.
_LOADING_SECONDS = 5


class EditorDraft(NamedTuple):
    """The text in an editor, which need not have been saved."""

    program: str
    text: str
    # Those that are building it, so that a newer draft can stop them.
    runs: set[ProjectRun]


class BuiltPage(NamedTuple):
    """With neither a page nor faults, the site has no such page."""

    program: str | None = None
    owner: str | None = None
    html: bytes | None = None
    errors: Sequence[DmError] = ()


@dataclass
class _PageAsset:
    """A file that a viewer's page loads, and how that page was built."""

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
    """No page is kept, so a change of rights holds at once. The steps behind a page come from the cache."""

    def __init__(self, project_of: Callable[[str | None], Project]) -> None:
        self._open_project = project_of
        # What the latest pages load, by viewer and path.
        self._files: BoundedCache[tuple[str | None, str], _PageAsset] = BoundedCache(
            _MAX_CACHED_BYTES, lambda file: len(file.content)
        )
        # By viewer and page: how many are open, and the tables that it read. Watch mode asks if those have changed.
        self.open_pages: Counter[tuple[str | None, str]] = Counter()
        self.tables_read: BoundedCache[tuple[str | None, str], tuple[Catalog, set[str]]] = BoundedCache(
            _MAX_TRACKED_PAGES
        )

    def file(self, user: str | None, path: str) -> bytes | None:
        """Returns a file that one of the viewer's recent pages loads, if they may still read it."""
        if (file := self._files.get((user, path))) is None:
            return None
        # Rows can change hands with no change of any rule. Only a page that is still loading is spared that check,
        # or no page over a table that changes constantly would open.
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
        built, errors = BuiltPage(), list[DmError]()
        with (
            collect_errors(errors),
            ProjectRun(self._open_project(user)) as run,
            _using_draft(run, draft),
            query_limits(run),
        ):
            permissions, assembly = PermissionSnapshot(run), SiteBuilder(run)
            if assembly.excludes_owner(path):
                cure = "Add your name to its `for` list, or join one of its groups in dmgen.toml."
                raise HTTPException(403, f"This program is yours, but it is `for` others. {cure}")
            site, faults, name = assembly.build_page(path)
            if run.project.options.watch:
                self.tables_read.put((user, path), (run.project.catalog, run.tables.requested))
            built = BuiltPage(name, name and assembly.owner(name))
            if name and faults[name]:
                # Raised, so that a run that was stopped is reported as that.
                raise DmErrors(faults[name])
            permissions.add_tables_of(run)
            for other in site.files.keys() - site.pages:
                self._files.put((user, other), _PageAsset(site.files[other], path, draft, permissions))
            return built._replace(html=site.files.get(path))
        return built._replace(errors=errors)


@contextmanager
def _using_draft(run: ProjectRun, draft: EditorDraft | None) -> Iterator[None]:
    runs = draft.runs if draft else set()
    if draft and (file := run.files.find_exact(draft.program)):
        run.files.use_draft(file, draft.text)
    runs.add(run)
    try:
        yield
    except QueryCancelled:
        raise DmError("A newer draft took this one's place.") from None
    finally:
        runs.discard(run)
