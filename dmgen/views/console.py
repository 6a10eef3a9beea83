"""Console: what a program printed."""

from __future__ import annotations

from dmgen.language.document import Program
from dmgen.plan.display import as_text
from dmgen.plan.types import Field
from dmgen.steering.answer import Answer
from dmgen.views.feed import Feed
from dmgen.views.view import Place, Stage, View

MAX_ROWS_SHOWN = 2000


class Console(View):
    script = "console"

    def __init__(self, program: Program, stage: Stage) -> None:
        self._printed = stage.answers.printed(program)
        # The last thing printed is the view's data.
        self.feeds = [
            Feed(Answer(tuple(each.fields), (), {(): each.rows[:MAX_ROWS_SHOWN]}), stage.reach)
            for each in self._printed
        ][::-1]

    def html(self, place: Place) -> str:
        outputs = [
            {
                "is_table": each.shape != "scalar",
                "fields": each.fields,
                "rows": [list(map(_cell, row, each.fields)) for row in each.rows[:MAX_ROWS_SHOWN]],
                "left_out": max(0, len(each.rows) - MAX_ROWS_SHOWN),
            }
            for each in self._printed
        ]
        html: str = place.macros.console(outputs)
        return html


def _cell(value: object, field: Field) -> str:
    return "null" if value is None else as_text(value, field.type)
