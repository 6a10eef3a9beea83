"""The grid of the rows behind a view's marks or cells. The page script's drill/ opens it in a dialog."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dmgen.errors import DmError
from dmgen.language.document import Drill
from dmgen.plan.checks.disclosure import consent_in
from dmgen.plan.nodes import Consent, Literal
from dmgen.plan.types import Field
from dmgen.views.grid import GridView
from dmgen.views.view import RenderContext, ViewContext
from dmgen.views.view_data import json_row_converter


class DrillView(GridView):
    """The rows behind all the marks of one layer of a view. The page shows those of one mark at a time."""

    def __init__(self, drill: Drill, layer: int, context: ViewContext) -> None:
        if max(context.consent, consent_in(drill.grid.tables["data"])) < Consent.ROWS:
            hint = (
                'if viewers may have them, add `publish "rows"` at the top of the program, or `publish = "rows"` here'
            )
            raise DmError("`drill` puts single rows into the site, where anyone can read them.", drill.grid.span, hint)
        super().__init__(drill.grid, context)
        self._drill, self._layer = drill, layer

    @property
    def scripts(self) -> Sequence[str]:
        return [*super().scripts, "drill"]

    def script_options(self) -> Mapping[str, Any]:
        cells = {
            name: [(position, _json_value(value)) for position, value in tests]
            for name, tests in self._drill.cells.items()
        }
        return {**super().script_options(), "drill": {"layer": self._layer, "keys": self._drill.keys, "cells": cells}}

    def html(self, context: RenderContext) -> str:
        head = context.macros.grid_head(list(zip(self._columns, self._cells, strict=False)))
        html: str = context.macros.grid(head, "", "", None, True)
        return html


def _json_value(literal: Literal) -> Any:
    return json_row_converter([Field("value", literal.type)])([(literal.value,)])[0][0]
