"""Lists the tables of a user, for `$User.tables` and `$Dev.tables`."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.catalog.selection import NOTHING
from dmgen.errors import DmError
from dmgen.plan.types import Record
from dmgen.project.project import Project
from dmgen.state.accounts import TOKEN_USER
from dmgen.state.likes import liked_tables
from dmgen.threads import map_in_threads


def sort_table_ids(project: Project, ids: Sequence[str]) -> list[str]:
    """Sort table IDs with the viewer's liked tables first, and the built-in ones last."""
    liked = liked_tables(project.root, project.viewer.id)
    return sorted(ids, key=lambda each: (each not in liked, each.startswith("Vega."), each))


def viewer_tables(project: Project, warnings: list[str]) -> list[Record]:
    """Return a row for each table. An unreadable table has no columns, and an unreachable service adds a warning."""
    catalog = project.catalog

    def service_rows(service: str) -> list[Record]:
        rows: list[Record] = []
        for table_id in catalog.ids([service]):
            try:
                columns = catalog.load(table_id, NOTHING).full_schema.names
            except DmError:
                columns = None
            rows.append((table_id, service, catalog.source(table_id).settings.description or None, columns))
        return rows

    rows = {row[0]: row for listed in map_in_threads(service_rows, catalog.services.names()) for row in listed}
    warnings += [f"the list of tables may be incomplete: {error.message}" for error in catalog.errors()]
    return [rows[table_id] for table_id in sort_table_ids(project, list(rows))]


def owner_tables(project: Project, name: str, viewer_rows: list[Record]) -> list[Record]:
    """Return the tables of a program's owner, with only the ID of those that the viewer may not read.

    The token holder's programs list the viewer's tables.
    """
    owner = None if name == TOKEN_USER else project.users().get(name)
    if owner is None or owner == project.viewer:
        return viewer_rows
    known = {row[0]: row for row in viewer_rows}
    ids = sort_table_ids(project, project.catalog_for(owner).ids())
    return [known.get(each, (each, each.partition(".")[0], None, None)) for each in ids]
