"""A console's reply as HTML."""

from __future__ import annotations

from dmgen.project.restricted_files import restricted_files
from dmgen.project.run import Run
from dmgen.project.session import MOST_ROWS, Reply
from dmgen.site.fragment import render_fragment
from dmgen.site.own_files import OwnFiles
from dmgen.steering.statements import Printed
from dmgen.views.console import printed_html
from dmgen.views.plain_text import counted_rows

_ROWS_SHOWN = 200


def reply_html(run: Run, reply: Reply) -> str:
    parts = []
    for value in reply.values:
        if isinstance(value, Printed):
            parts.append(printed_html(value, _ROWS_SHOWN, counted_rows(len(value.rows), _ROWS_SHOWN, MOST_ROWS)))
        else:
            files = OwnFiles(run.project.root, restricted_files(run))
            drawn = render_fragment(value, run.results, run.steps, run.project.settings, run.project.root, files)
            parts.append(f'<div class="drawn">{drawn}</div>')
    return "".join(parts)
