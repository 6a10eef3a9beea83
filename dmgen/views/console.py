"""The Console view, which shows what a program printed."""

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

    def __init__(self, program: Program, context: ViewContext) -> None:
        self._printed = context.results.run_statements(program)
        # The page script takes a view's first dataset for its data, which here is the last value printed.
        self.datasets = [
            Dataset(ViewResult(tuple(each.fields), (), {(): each.rows[:MAX_ROWS]}), context.visible_states)
            for each in self._printed
        ][::-1]

    def html(self, context: RenderContext) -> str:
        outputs = []
        for each in self._printed:
            omitted = len(each.rows) - MAX_ROWS
            footer = f"… and {omitted:,} more rows. <code>dmgen run</code> prints them all." if omitted > 0 else ""
            outputs.append(Markup(printed_html(each, MAX_ROWS, footer)))
        html: str = context.macros.console(outputs)
        return html


def printed_html(value: PrintedValue, max_rows: int, footer: str) -> str:
    """Render a printed value. `footer` is the HTML that says how many rows are left out."""
    if value.shape == "scalar":
        return f"<pre>{_cell_html(value.rows[0][0] if value.rows else None, value.fields[0])}</pre>"
    classes = [' class="number"' if field.type.is_number else "" for field in value.fields]
    head = "".join(
        f'<th scope="col"{align}>{escape(field.name)}</th>' for field, align in zip(value.fields, classes, strict=True)
    )
    rows = (zip(row, value.fields, classes, strict=True) for row in value.rows[:max_rows])
    body = "</tr><tr>".join(
        "".join(f"<td{align}>{_cell_html(cell, field)}</td>" for cell, field, align in row) for row in rows
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body and f'<tr>{body}</tr>'}</tbody></table>"
    return f"{table}<p>{footer}</p>" if footer else table


def _cell_html(value: object, field: Field) -> str:
    return "null" if value is None else escape(as_text(value, field.type))
