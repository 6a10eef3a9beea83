"""Writes the pages of one `page` statement, and records what they publish."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dmgen.plan.types import Field, period_type
from dmgen.site.navigation import PageLink, Section, breadcrumbs
from dmgen.site.output import PublishedView, Site
from dmgen.site.parts import ControlsPart, PageRenderer
from dmgen.site.prepare import PreparedPage
from dmgen.site.routes import Route, program_folder, relative_root
from dmgen.site.shell import PageWriter
from dmgen.views.chart import ChartView
from dmgen.views.columns import describe_column
from dmgen.views.readable import display_formatter
from dmgen.views.view import RenderContext, ViewContext


def write_pages(
    prepared: PreparedPage,
    routes: Sequence[Route],
    entries: Sequence[PageLink],
    section: Section,
    stage: ViewContext,
    shell: PageWriter,
    site: Site,
    only: str | None,
) -> None:
    program, page = routes[0].program, routes[0].page
    charts = [view for view in prepared.view_numbers if isinstance(view, ChartView)]
    needs_vega = bool(charts) or any(feed.merged_inputs for view in prepared.view_numbers for feed in view.datasets)
    draws = only is None and (not page.each or stage.theme.draw_for_pages)
    if only is None and not draws:
        for chart in charts:
            chart.check_drawable()
    sources = _source_notes(prepared, stage)
    source_note = shell.macros.sources(sources)
    shared = {
        "model": shell.shared_data("model", prepared.model()),
        "folder": program_folder(program),
        "shared": [each.name for each in program.inputs],
    }
    for position, route in enumerate(routes):
        if only not in (None, route.path):
            continue
        state, chosen = prepared.defaults(route.state)
        sheet = PageRenderer(
            RenderContext(state, chosen, relative_root(route.path), shell.macros, draws), prepared.view_numbers
        )
        heading, content = sheet.text(prepared.title), sheet.render(prepared.parts)
        # An input whose branch this page lacks still has a state.
        if unplaced := [control for control in prepared.controls.values() if control not in sheet.bound_views]:
            content += shell.macros.unseen(ControlsPart(unplaced).html(sheet))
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
        PublishedView(program.name, name, id_, columns, sum(feed.row_count for feed in view.datasets))
        for id_, view in prepared.views
        if (columns := list(dict.fromkeys(each for feed in view.datasets for each in feed.column_names)))
    ]


def _source_notes(prepared: PreparedPage, stage: ViewContext) -> list[dict[str, Any]]:
    """Each table that the page shows something of, once for each of its ranges."""
    notes = {
        (note.id, note.range): note for plan in dict.fromkeys(prepared.plans) for note in stage.results.sources(plan)
    }
    write = display_formatter(describe_column(Field("day", period_type("day"))), stage.locale)
    return [
        {"id": note.id, "origin": note.origin, "description": note.description, "notes": note.notes}
        | {"range": note.range and [write(end.isoformat()) for end in (note.range.first, note.range.last) if end]}
        for note in notes.values()
    ]
