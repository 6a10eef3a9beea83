"""The rows of `$User.tables` and `$Dev.tables`."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.errors import DmError
from dmgen.plan.types import Record
from dmgen.project.project import Project
from dmgen.state.accounts import TOKEN_USER
from dmgen.state.likes import liked_tables
from dmgen.threads import map_in_threads


def sort_table_ids(project: Project, ids: Sequence[str]) -> list[str]:
    """Those that the viewer likes first, and the built-in ones last."""
    liked = liked_tables(project.root, project.viewer.id)
    return sorted(ids, key=lambda each: (each not in liked, each.startswith("Vega."), each))


def viewer_tables(project: Project, notes: list[str]) -> list[Record]:
    """A table that cannot be read has no columns, and a service that cannot be listed gets a note."""
    catalog = project.catalog

    def described(service: str) -> list[Record]:
        rows: list[Record] = []
        for table_id in catalog.ids([service]):
            try:
                columns = catalog.load(table_id).schema.names
            except DmError:
                columns = None
            rows.append((table_id, service, catalog.source(table_id).settings.description or None, columns))
        return rows

    rows = {row[0]: row for listed in map_in_threads(described, catalog.services.names()) for row in listed}
    notes += [f"the list of tables may lack some: {fault.message}" for fault in catalog.errors()]
    return [rows[table_id] for table_id in sort_table_ids(project, list(rows))]


def owner_tables(project: Project, name: str, viewers: list[Record]) -> list[Record]:
    """Only the ID of a table that the viewer may not read. A program of the project's own lists the viewer's own."""
    owner = None if name == TOKEN_USER else project.users().get(name)
    if owner in (None, project.viewer):
        return viewers
    assert owner
    known = {row[0]: row for row in viewers}
    ids = sort_table_ids(project, project.catalog_for(owner).ids())
    return [known.get(each, (each, each.partition(".")[0], None, None)) for each in ids]
