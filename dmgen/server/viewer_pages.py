"""Pages that are built when asked for, with the viewer's rights and within the limits of a query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dmgen.catalog.catalog import Catalog
from dmgen.data.programs import owners
from dmgen.errors import DmError, DmErrors
from dmgen.project.limited import limited
from dmgen.project.privacy import owner_of
from dmgen.project.project import Project
from dmgen.project.run import Run
from dmgen.server.assembly import Assembly, programs_at
from dmgen.server.recent import Recent
from dmgen.steering.queries import Cancelled
from dmgen.views.links import DeadLink

_KEPT_BYTES = 256 * 2**20
_KEPT_READINGS = 100


class Draft(NamedTuple):
    """The text in an editor, which need not have been saved."""

    program: str
    text: str
    # Those that are building it, so that a newer draft can stop them.
    runs: set[Run]


class Built(NamedTuple):
    """With neither a page nor faults, the site has no such page."""

    program: str | None = None
    owner: str | None = None
    html: bytes | None = None
    faults: Sequence[DmError] = ()


class ViewerPages:
    """No page is kept, so a change of rights holds at once. The steps behind a page come from the cache."""

    def __init__(self, project_of: Callable[[str | None], Project]) -> None:
        self._project_of = project_of
        # What the latest pages load, by viewer and path.
        self.files: Recent[tuple[str | None, str], bytes] = Recent(_KEPT_BYTES, len)
        # By viewer and page: how many are open, and the tables that it read. Watch mode asks if those have changed.
        self.open_pages: Counter[tuple[str | None, str]] = Counter()
        self.readings: Recent[tuple[str | None, str], tuple[Catalog, set[str]]] = Recent(_KEPT_READINGS)

    def build(self, user: str | None, path: str, draft: Draft | None = None) -> Built:
        try:
            with Run(self._project_of(user)) as run, limited(run):
                if draft and (file := run.files.named(draft.program)):
                    draft.runs.add(run)
                    run.files.stand_in(file, draft.text)
                built = self._build(Assembly(run), user, path)
                if run.project.options.watch:
                    self.readings.put((user, path), (run.project.catalog, run.tables.asked_for))
                return built
        except DmError as error:
            return Built(faults=[error])
        except DmErrors as several:
            return Built(faults=several.errors)
        except Cancelled:
            return Built(faults=[DmError("A newer draft took this one's place.")])

    def _build(self, assembly: Assembly, user: str | None, path: str) -> Built:
        holders: list[str | None] = [*programs_at(path, assembly.paths.keys() | assembly.faults.keys())]
        files, users_own = assembly.run.files, owners(assembly.run.project.root)
        if not holders and path == "index.html":
            assembly.evaluate(name for name in assembly.paths if name not in users_own)
        # The list of programs and the pages in sites/_static/ are no program's.
        for name in holders or [None]:
            assembly.evaluate(filter(None, [name]))
            owner = owner_of(name, files.content(file), users_own) if name and (file := files.named(name)) else None
            site = None if name in assembly.faults else assembly.render(path)
            if site and name and name in assembly.faults and (named := _named_in(assembly, name)):
                # It may link to their inner pages.
                assembly = Assembly(assembly.run)
                assembly.evaluate([name, *named])
                site = assembly.render(path)
            if name and name in assembly.faults:
                return Built(name, owner, faults=DmErrors(assembly.faults[name]).errors)
            if site and path in site.files:
                for other in site.files.keys() - site.pages:
                    self.files.put((user, other), site.files[other])
                return Built(name, owner, site.files[path])
        return Built()


def _named_in(assembly: Assembly, name: str) -> list[str]:
    """The other programs into whose folders this one's dead links lead."""
    paths = [error.path for error in assembly.faults[name] if isinstance(error, DeadLink)]
    return [other for path in paths for other in programs_at(f"{path}/", assembly.paths) if other != name]
