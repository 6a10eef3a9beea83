"""A console's reply as HTML."""

from __future__ import annotations

from dmgen.project.restricted_files import restricted_files
from dmgen.project.run import ProjectRun
from dmgen.project.session import MAX_CONSOLE_ROWS, ConsoleResult
from dmgen.site.fragment import render_fragment
from dmgen.site.own_files import ProjectFiles
from dmgen.steering.statements import PrintedValue
from dmgen.views.console import printed_html
from dmgen.views.plain_text import row_count_summary

_MAX_DISPLAYED_ROWS = 200


def _result_html(run: ProjectRun, reply: ConsoleResult) -> str:
    parts = []
    for value in reply.values:
        if isinstance(value, PrintedValue):
            parts.append(
                printed_html(
                    value,
                    _MAX_DISPLAYED_ROWS,
                    row_count_summary(len(value.rows), _MAX_DISPLAYED_ROWS, MAX_CONSOLE_ROWS),
                )
            )
        else:
            files = ProjectFiles(run.project.root, restricted_files(run))
            drawn = render_fragment(value, run.results, run.steps, run.project.settings, run.project.root, files)
            parts.append(f'<div class="drawn">{drawn}</div>')
    return "".join(parts)
