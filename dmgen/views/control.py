"""The view of an input: its options and its HTML control. The page script's input/ reads and sets it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dmgen.graph.parameters import default_choice
from dmgen.graph.result import ParameterState
from dmgen.graph.view_results import ViewRequest
from dmgen.language.document import Input
from dmgen.plan.states import state_number
from dmgen.plan.types import BOOL, TEXT, Field, Record
from dmgen.plan.value_format import DisplayColumn, display_formatter, label_formatter, plain_text
from dmgen.views.columns import default_title, describe_column
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset, JsonRow, json_row_converter

# An option's columns: whether it is a default, its URL key and its label. A step of a range also has an end.
_OPTION_FIELDS = (Field("default", BOOL), *(Field(name, TEXT) for name in ("key", "label", "end_key", "end_label")))
_UNIT_NAMES = {"min": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}


class InputView(View):
    """An input's control. Its one dataset holds the options."""

    script = "input"

    def __init__(self, block: Input, context: ViewContext) -> None:
        self.input, self._locale = block, context.locale
        self.label = block.label or default_title(block.name)
        # Whether no view on the page depends on it. The page says so, or a viewer would think that it filters.
        self.is_unused = False
        options = context.results.options(block.parameter, block.span, context.consent)
        options = context.guarded_result(options, ViewRequest(block.parameter.options, context.consent), block.span)
        convert = json_row_converter(options.fields)
        self._column = describe_column(options.fields[0])
        if self._column["kind"] == "int":
            # The steps of a range may be years.
            self._column["number"]["groupFrom"] = 5
        slices = {}
        for key, rows in options.slices.items():
            selected = set(default_choice(block.parameter, rows))
            slices[key] = [(position in selected, *each) for position, each in enumerate(self._options(convert(rows)))]
        fields = _OPTION_FIELDS if block.parameter.kind == "span" else _OPTION_FIELDS[:3]
        self.datasets = [Dataset(replace(options, fields=fields, slices=slices), context.visible_states)]
        # Days are picked from a calendar, and other steps from a list.
        self._uses_date_picker = block.kind == "DateRange" and self._column.get("grain") == "day"

    def script_options(self) -> Mapping[str, Any]:
        block, column = self.input, self._column
        options = {"name": block.name, "kind": block.parameter.kind, "column": column}
        if not self.datasets[0].live_inputs:
            return options
        # The page computes the options' values, so it must also make their keys and labels, and find the default.
        field = block.parameter.options.fields[0]
        defaults = [value for (value,) in json_row_converter([field])([(each,) for each in block.parameter.default])]
        presets = {row[1]: row[2] for rows in self.datasets[0].all_states for row in rows if block.kind == "Presets"}
        labels = {"presetLabels": presets} if presets else {}
        return options | labels | {"hasWholeNumbers": block.has_whole_numbers, "defaultValues": defaults}

    def default_state(self, state: ParameterState) -> int:
        """Return the number of the default state, given the states of the parameters that the options depend on."""
        selected = [position for position, option in enumerate(self.datasets[0].rows(state)) if option[0]]
        return state_number(self.input.parameter.kind, selected)

    def default_keys(self, state: ParameterState) -> list[str]:
        """Return the URL keys of the default options. A span has none, because the page script highlights it."""
        is_span = self.input.parameter.kind == "span"
        return [option[1] for option in self.datasets[0].rows(state) if option[0] and not is_span]

    def html(self, context: RenderContext) -> str:
        block, label, options = self.input, self.label, self.datasets[0].rows(context.state)
        macros = context.macros
        if block.kind == "Toggle":
            html = macros.toggle(block.name, label, bool(options) and options[1][0])
        elif block.parameter.kind == "span":
            selected = [option for option in options if option[0]] or options
            # Projects may replace the macro, so its arguments are fixed. Whether the end is excluded is therefore
            # appended to the last step.
            last = [(*option, block.kind == "Range" and not block.has_whole_numbers) for option in selected[-1:]]
            html = macros.span(block.name, label, options, selected[:1], last, self._uses_date_picker)
        else:
            html = macros.select(block.name, label, options, block.parameter.kind)
        return str(html)

    def _options(self, rows: Sequence[JsonRow]) -> list[Record]:
        """Return the URL key and the label of each option."""
        column = self._column
        if self.input.kind == "Presets":
            return [(row[0], _preset_label(row[0])) for row in rows]
        if self.input.parameter.kind != "span":
            label = label_formatter(column, self._locale)
            return [(option_key(row[0], column), label(row[0])) for row in rows]
        display = display_formatter(column, self._locale)
        # A URL names a quarter by its first month.
        key = partial(plain_text, column=column | {"grain": "month"} if column.get("grain") == "quarter" else column)

        def last_value(start: Any, end: Any) -> Any:
            """Return the last value in a step. A step of fractions has none, so its excluded end stands in."""
            return start if "grain" in column else int(end) - 1 if self.input.has_whole_numbers else end

        return [(key(start), display(start), key(end), display(last_value(start, end))) for start, end, *_ in rows]


def option_key(value: Any, column: DisplayColumn) -> str:
    """Return an option's key in a URL. The empty string there means All, so "~" marks null and the empty string."""
    if value is None:
        return "~null"
    text = plain_text(value, column)
    return "~" + text if text[:1] in ("", "~") else text


def _preset_label(name: str) -> str:
    duration = re.fullmatch(r"(\d+)(min|h|d|w|mo|y)", name)
    if not duration:
        return f"Last {name}" if name else "All"
    count, unit = duration[1], _UNIT_NAMES[duration[2]]
    return f"Last {unit}" if count == "1" else f"Last {count} {unit}s"
