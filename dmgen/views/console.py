"""Console: what a program printed."""

from __future__ import annotations

from html import escape

from markupsafe import Markup

from dmgen.graph.checks_and_prints import PrintedValue
from dmgen.graph.result import ViewResult
from dmgen.language.document import Program
from dmgen.plan.types import Field
from dmgen.plan.value_format import as_text
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset

MAX_ROWS = 2000


class ConsoleView(View):
    script = "console"

    def __init__(self, program: Program, stage: ViewContext) -> None:
        self._printed = stage.results.run_statements(program)
        # The last thing printed is the view's data.
        self.datasets = [
            Dataset(ViewResult(tuple(each.fields), (), {(): each.rows[:MAX_ROWS]}), stage.visible_states)
            for each in self._printed
        ][::-1]

    def html(self, place: RenderContext) -> str:
        outputs = []
        for each in self._printed:
            left_out = len(each.rows) - MAX_ROWS
            rest = f"… and {left_out:,} more rows. <code>dmgen run</code> prints them all." if left_out > 0 else ""
            outputs.append(Markup(printed_html(each, MAX_ROWS, rest)))
        html: str = place.macros.console(outputs)
        return html


def printed_html(value: PrintedValue, most_rows: int, rest: str) -> str:
    """`rest` is the HTML that says what is left out."""
    if value.shape == "scalar":
        return f"<pre>{_cell_html(value.rows[0][0] if value.rows else None, value.fields[0])}</pre>"
    aligned = [' class="number"' if field.type.is_number else "" for field in value.fields]
    head = "".join(
        f'<th scope="col"{align}>{escape(field.name)}</th>' for field, align in zip(value.fields, aligned, strict=True)
    )
    rows = (zip(row, value.fields, aligned, strict=True) for row in value.rows[:most_rows])
    body = "</tr><tr>".join(
        "".join(f"<td{align}>{_cell_html(cell, field)}</td>" for cell, field, align in row) for row in rows
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body and f'<tr>{body}</tr>'}</tbody></table>"
    return f"{table}<p>{rest}</p>" if rest else table


def _cell_html(value: object, field: Field) -> str:
    return "null" if value is None else escape(as_text(value, field.type))
