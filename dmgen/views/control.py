"""An input's control. templates/scripts/inputs.js reads and sets it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dmgen.graph.result import ParameterState
from dmgen.language.document import Input
from dmgen.plan.states import state_number
from dmgen.plan.types import BOOL, TEXT, Field, Record
from dmgen.plan.value_format import DisplayColumn, display_formatter, label_formatter, plain_text
from dmgen.views.columns import default_title, describe_column
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset, JsonRow, json_row_converter

# What the page knows of an option: its text in URLs, its label, and for a step of a range the same for its end.
_OPTION_FIELDS = (Field("default", BOOL), *(Field(name, TEXT) for name in ("key", "label", "end_key", "end_label")))
_UNIT_NAMES = {"min": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}


class InputView(View):
    script = "input"

    def __init__(self, block: Input, stage: ViewContext) -> None:
        self.input, self._locale = block, stage.locale
        self.label = block.label or default_title(block.name)
        # Whether nothing on the page follows it. A reader must not take the page's numbers for those of its choice.
        self.is_unused = False
        options = stage.guarded_result(
            stage.results.options(block.parameter, block.span), block.parameter.options, block.span
        )
        convert = json_row_converter(options.fields)
        self._column = describe_column(options.fields[0])
        if self._column["kind"] == "int":
            # The steps of a range may be years.
            self._column["number"]["groupFrom"] = 5
        slices = {}
        for key, rows in options.slices.items():
            state = dict(zip(options.parameters, key, strict=True))
            chosen = set(stage.results.default_choice(block.parameter, state, block.span))
            slices[key] = [(position in chosen, *each) for position, each in enumerate(self._options(convert(rows)))]
        fields = _OPTION_FIELDS if block.parameter.kind == "span" else _OPTION_FIELDS[:3]
        self.datasets = [Dataset(replace(options, fields=fields, slices=slices), stage.visible_states)]
        # Days are picked from a calendar; other steps from a list.
        self._uses_date_picker = block.kind == "DateRange" and self._column.get("grain") == "day"

    def script_options(self) -> Mapping[str, Any]:
        return {"name": self.input.name, "kind": self.input.parameter.kind, "column": self._column}

    def default_state(self, state: ParameterState) -> int:
        chosen = [position for position, option in enumerate(self.datasets[0].rows(state)) if option[0]]
        return state_number(self.input.parameter.kind, chosen)

    def default_keys(self, state: ParameterState) -> list[str]:
        """A span has none: the page marks it."""
        is_span = self.input.parameter.kind == "span"
        return [option[1] for option in self.datasets[0].rows(state) if option[0] and not is_span]

    def html(self, place: RenderContext) -> str:
        block, label, options = self.input, self.label, self.datasets[0].rows(place.state)
        macros = place.macros
        if block.kind == "Toggle":
            html = macros.toggle(block.name, label, bool(options) and options[1][0])
        elif block.parameter.kind == "span":
            chosen = [option for option in options if option[0]] or options
            # Projects may replace the macro, so its arguments stay, and the last step says if its end is excluded.
            last = [(*option, block.kind == "Range" and not block.has_whole_numbers) for option in chosen[-1:]]
            html = macros.span(block.name, label, options, chosen[:1], last, self._uses_date_picker)
        else:
            html = macros.select(block.name, label, options, block.parameter.kind)
        return str(html)

    def _options(self, rows: Sequence[JsonRow]) -> list[Record]:
        column = self._column
        if self.input.kind == "Presets":
            return [(row[0], _preset_label(row[0])) for row in rows]
        if self.input.parameter.kind != "span":
            label = label_formatter(column, self._locale)
            return [(option_key(row[0], column), label(row[0])) for row in rows]
        write = display_formatter(column, self._locale)
        # A URL names a quarter by its first month.
        in_url = column | {"grain": "month"} if column.get("grain") == "quarter" else column

        def last(start: Any, end: Any) -> Any:
            """The last value that a step includes. A step of fractions has none, so it shows its excluded end."""
            return start if "grain" in column else int(end) - 1 if self.input.has_whole_numbers else end

        return [
            (plain_text(start, in_url), write(start), plain_text(end, in_url), write(last(start, end)))
            for start, end, *_ in rows
        ]


def option_key(value: Any, column: DisplayColumn) -> str:
    """An option in a URL. The empty text there means All, so "~" marks null and the empty text."""
    if value is None:
        return "~null"
    text = plain_text(value, column)
    return "~" + text if text[:1] in ("", "~") else text


def _preset_label(name: str) -> str:
    span = re.fullmatch(r"(\d+)(min|h|d|w|mo|y)", name)
    if not span:
        return f"Last {name}" if name else "All"
    return f"Last {_UNIT_NAMES[span[2]]}" if span[1] == "1" else f"Last {span[1]} {_UNIT_NAMES[span[2]]}s"
