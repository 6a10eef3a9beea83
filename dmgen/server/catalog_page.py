"""The catalog: each table's columns, their profile and histograms, and the pages that use it."""

from __future__ import annotations

from typing import Any

from dmgen.errors import DmError, DmErrors
from dmgen.plan.display import as_json
from dmgen.project.run import Run
from dmgen.server.live_site import LiveSite
from dmgen.server.own_pages import own_page
from dmgen.steering.sketches import histogram


def catalog_page(live: LiveSite, table_id: str | None) -> str:
    """One table is profiled at a time, so that the page opens quickly however many there are."""
    used = live.whole[1].tables if live.whole else {}
    ids: list[str] = []
    table, error = None, None
    try:
        with live.new_run() as run:
            ids = sorted(run.project.catalog.ids(), key=lambda each: (each not in used, each.startswith("Vega.")))
            table_id = table_id or ids[0]
            table = _described(run, table_id)
    except (DmError, DmErrors) as fault:
        error = str(fault)
    pages = used.get(table_id or "", [])
    return own_page("catalog.html", ids=ids, chosen=table_id, table=table, pages=pages, error=error)


def _described(run: Run, name: str) -> dict[str, Any]:
    scan = run.tables.scan(name)
    written = as_json(scan.table).replace("{", "{{").replace("}", "}}")
    [profile] = run.answers.printed(run.console(f'Profile(Table({written}, range = "all"))'))
    columns = []
    for row, (column, type_) in zip(profile.rows, scan.fields, strict=True):
        described = dict(zip((field.name for field in profile.fields), row, strict=True))
        bars = histogram(run.sketches.digest(scan.table, column)) if type_.is_number else []
        columns.append(described | {"bars": bars, "doubt": type_.doubt and type_.doubt.message})
    return {"loaded": run.tables.load(scan.table), "rows": run.tables.row_count(scan.table), "columns": columns}
