"""A console's reply as HTML."""

from __future__ import annotations

from dmgen.project.run import Run
from dmgen.project.session import MOST_ROWS, Reply
from dmgen.site.fragment import render_fragment
from dmgen.steering.statements import Printed
from dmgen.views.console import printed_html

_ROWS_SHOWN = 200


def reply_html(run: Run, reply: Reply) -> str:
    parts = []
    for value in reply.values:
        if isinstance(value, Printed):
            parts.append(printed_html(value, _ROWS_SHOWN, _rest(value)))
        else:
            drawn = render_fragment(value, run.answers, run.steps, run.project.settings, run.project.root)
            parts.append(f'<div class="drawn">{drawn}</div>')
    return "".join(parts)


def _rest(value: Printed) -> str:
    count = len(value.rows)
    if count <= _ROWS_SHOWN:
        return "" if count else "No rows."
    return f"The first {_ROWS_SHOWN} of {f'more than {MOST_ROWS:,}' if count > MOST_ROWS else f'{count:,}'} rows."
