"""Writes the pages of one `page` statement, and records what they publish."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dmgen.plan.types import Field, period
from dmgen.site.navigation import Entry, Section, breadcrumbs
from dmgen.site.output import Published, Site
from dmgen.site.parts import Controls, Sheet
from dmgen.site.prepare import PreparedPage
from dmgen.site.routes import Route, folder_of, way_up
from dmgen.site.shell import Shell
from dmgen.views.chart import Chart
from dmgen.views.columns import describe
from dmgen.views.readable import writer
from dmgen.views.view import Place, Stage


def write_pages(
    prepared: PreparedPage,
    routes: Sequence[Route],
    entries: Sequence[Entry],
    section: Section,
    stage: Stage,
    shell: Shell,
    site: Site,
    only: str | None,
) -> None:
    program, page = routes[0].program, routes[0].page
    charts = [view for view in prepared.view_numbers if isinstance(view, Chart)]
    needs_vega = bool(charts) or any(feed.merged_inputs for view in prepared.view_numbers for feed in view.datasets)
    draws = only is None and (not page.each or stage.theme.draw_for_pages)
    if only is None and not draws:
        for chart in charts:
            chart.check_drawable()
    sources = _sources(prepared, stage)
    source_note = shell.macros.sources(sources)
    shared = {
        "model": shell.shared_data("model", prepared.model()),
        "folder": folder_of(program),
        "shared": [each.name for each in program.inputs],
    }
    for position, route in enumerate(routes):
        if only not in (None, route.path):
            continue
        state, chosen = prepared.defaults(route.state)
        sheet = Sheet(Place(state, chosen, way_up(route.path), shell.macros, draws), prepared.view_numbers)
        heading, content = sheet.text(prepared.title), sheet.render(prepared.parts)
        # An input whose branch this page lacks still has a state.
        if unplaced := [control for control in prepared.controls.values() if control not in sheet.bound_views]:
            content += shell.macros.unseen(Controls(unplaced).html(sheet))
        shell.write(
            route.path,
            "page.html",
            shared | sheet.data.publish(None if shell.single_file else site),
            needs_vega,
            title=prepared.title.plain_text(state),
            heading=heading,
            content=content,
            section=section,
            breadcrumbs=breadcrumbs(shell.home, section, entries[position]),
            previous=entries[position - 1] if position else None,
            next=entries[position + 1] if position + 1 < len(entries) else None,
            sources=source_note,
            drawn=draws and bool(charts),
        )
    for table in dict.fromkeys(source["id"] for source in sources):
        site.tables.setdefault(table, []).extend(route.path for route in routes)
    name = routes[0].path if not page.each else (page.path or page.title).span.text.strip('"')
    site.published += [
        Published(program.name, name, id_, columns, sum(feed.row_count for feed in view.datasets))
        for id_, view in prepared.views
        if (columns := list(dict.fromkeys(each for feed in view.datasets for each in feed.column_names)))
    ]


def _sources(prepared: PreparedPage, stage: Stage) -> list[dict[str, Any]]:
    """Each table that the page shows something of, once for each of its ranges."""
    notes = {
        (note.id, note.range): note for plan in dict.fromkeys(prepared.plans) for note in stage.results.sources(plan)
    }
    write = writer(describe(Field("day", period("day"))), stage.locale)
    return [
        {"id": note.id, "origin": note.origin, "description": note.description, "notes": note.notes}
        | {"range": note.range and [write(end.isoformat()) for end in (note.range.first, note.range.last) if end]}
        for note in notes.values()
    ]
