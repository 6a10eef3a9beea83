"""The view of an input: its options and its HTML control. The page script's input/ reads and sets it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

from dmgen.errors import DmError
from dmgen.graph.parameters import default_choice
from dmgen.graph.result import ParameterState
from dmgen.graph.view_results import ViewRequest
from dmgen.language.document import Input
from dmgen.plan.nodes import Literal
from dmgen.plan.states import state_number
from dmgen.plan.text_search import MAX_SEARCH_LENGTH
from dmgen.plan.types import BOOL, INT, TEXT, Field, Record, list_of
from dmgen.plan.value_format import DisplayColumn, display_formatter, label_formatter, plain_text
from dmgen.views.columns import default_title, describe_column
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset, JsonRow, json_row_converter

_MAX_BUTTONS = 50
# An option's columns: whether it is a default, its URL key and its label.
_OPTION_FIELDS = (Field("default", BOOL), Field("key", TEXT), Field("label", TEXT))
# A step of a range also has an end and, if the range has presets, the positions of those that include it.
# The position after the last preset's marks a step that is before the data.
_END_FIELDS = (Field("end_key", TEXT), Field("end_label", TEXT))
_PRESETS_FIELD = Field("presets", list_of(INT))
# A slider lists only its first, its default and its last value, each with its position among all.
_POSITION_FIELD = Field("position", INT)


class InputView(View):
    """An input's control. Its one dataset holds the options."""

    script = "input"

    def __init__(self, block: Input, context: ViewContext) -> None:
        self.input, self._locale, self._translate = block, context.locale, context.translate
        self.label = block.label or default_title(block.name)
        # Whether no view on the page depends on it. The page says so, or a viewer would think that it filters.
        self.is_unused = False
        options = context.results.options(block.parameter, block.span, context.consent)
        options = context.guarded_result(options, ViewRequest(block.parameter.options, context.consent), block.span)
        self._convert = json_row_converter(options.fields)
        self._column = describe_column(options.fields[0], format_=block.format)
        if self._column["kind"] == "int" and not block.format:
            # The steps of a range may be years.
            self._column["number"]["groupFrom"] = 5
        slices = {key: self._option_rows(rows) for key, rows in options.slices.items()}
        self.datasets = [Dataset(replace(options, fields=self._fields(), slices=slices), context.visible_states)]
        if block.has_buttons and (count := self.datasets[0].max_rows) > _MAX_BUTTONS:
            message = f"`{block.name}` has {count:,} options, and a group of buttons can have {_MAX_BUTTONS}."
            raise DmError(message, block.span, "leave out `style`, and viewers get a list that they can search")

    @property
    def _default_preset(self) -> str | None:
        default = self.input.parameter.default
        return default[0] if self.input.presets and len(default) == 1 else None

    def script_options(self) -> Mapping[str, Any]:
        block, parameter = self.input, self.input.parameter
        options: dict[str, Any] = {"name": block.name, "label": self.label, "kind": parameter.kind}
        options["column"] = self._column
        if block.presets:
            options |= {"presets": block.presets, "defaultPreset": self._default_preset}
        if block.kind == "Slider":
            options["step"] = self._slider_step()
        if block.kind == "Range":
            options["excludesEnd"] = not block.has_whole_numbers
        if self.datasets[0].live_inputs and self._default_preset is None:
            # The page computes the options' values, so it must also find the default among them.
            convert = json_row_converter(parameter.options.fields[:1])
            options["defaultValues"] = [value for (value,) in convert([(each,) for each in parameter.default])]
        return options

    def default_state(self, state: ParameterState) -> int:
        """Return the number of the default state, given the states of the parameters that the options depend on."""
        options, is_slider = self.datasets[0].rows(state), self.input.kind == "Slider"
        selected = [option[3] if is_slider else position for position, option in enumerate(options) if option[0]]
        return state_number(self.input.parameter.kind, selected)

    def default_keys(self, state: ParameterState) -> list[str]:
        """Return the URL keys of the default options. A span has none, because the page script highlights it."""
        is_span = self.input.parameter.kind == "span"
        return [option[1] for option in self.datasets[0].rows(state) if option[0] and not is_span]

    def html(self, context: RenderContext) -> str:
        block, macros, options = self.input, context.macros, self.datasets[0].rows(context.state)
        selected = [option for option in options if option[0]]
        in_words = ", ".join(option[2] for option in selected)
        if block.kind == "Toggle":
            is_on = bool(options) and options[1][0]
            html = macros.toggle(block.name, self.label, is_on)
            in_words = self._translate("Yes") if is_on else self._translate("No")
        elif block.kind == "Slider":
            html = macros.slider(block.name, self.label, options, selected, self._slider_step())
        elif block.kind == "Search":
            html = macros.search_field(block.name, self.label, in_words, MAX_SEARCH_LENGTH)
        elif block.parameter.kind == "span":
            html, in_words = self._span_html(macros, options, selected)
        else:
            macro = macros.buttons if block.has_buttons else macros.select
            html = macro(block.name, self.label, options, block.parameter.kind)
        return str(html) + str(macros.applied(in_words or self._translate("All")))

    def _span_html(self, macros: Any, options: Sequence[JsonRow], selected: Sequence[JsonRow]) -> tuple[str, str]:
        """Return the control of a span, and the span in words, which are empty for All."""
        block = self.input
        shown = selected or [each for each in options if not (block.presets and len(block.presets) in each[5])]
        excludes_end = block.kind == "Range" and not block.has_whole_numbers
        # Projects may replace the macro, so its arguments are fixed. Whether the end is excluded is therefore
        # appended to the last step.
        first, last = shown[:1], [(*option[:5], excludes_end) for option in shown[-1:]]
        # Days are picked from a calendar, and other steps from a list.
        by_day = self._column.get("grain") == "day"
        in_words = ""
        if selected and excludes_end:
            in_words = self._translate("{first} to under {last}", first=first[0][2], last=last[0][4])
        elif selected:
            in_words = self._translate("{first} to {last}", first=first[0][2], last=last[0][4])
        if not block.presets:
            return macros.span(block.name, self.label, options, first, last, by_day), in_words
        preset = self._matching_preset(options) if selected else ""
        if preset:
            in_words = f"{dict(block.presets)[preset]} ({in_words})"
        return macros.preset_span(block.name, self.label, block.presets, preset, first, last, by_day), in_words

    def _matching_preset(self, options: Sequence[JsonRow]) -> str | None:
        """Return the name of the preset that has exactly the default's steps, if there is one."""
        names = (name for number, (name, _) in enumerate(self.input.presets) if _is_default_span(options, number))
        return self._default_preset or next(names, None)

    def _slider_step(self) -> str:
        step = self.input.parameter.step
        assert isinstance(step, Literal)
        return plain_text(step.value, self._column)

    def _fields(self) -> tuple[Field, ...]:
        if self.input.parameter.kind == "span":
            return (*_OPTION_FIELDS, *_END_FIELDS, *([_PRESETS_FIELD] if self.input.presets else []))
        return (*_OPTION_FIELDS, _POSITION_FIELD) if self.input.kind == "Slider" else _OPTION_FIELDS

    def _option_rows(self, rows: Sequence[Record]) -> list[Record]:
        selected = set(default_choice(self.input.parameter, rows))
        if self.input.kind != "Slider":
            described = self._describe(self._convert(rows))
            return [(position in selected, *each) for position, each in enumerate(described)]
        positions = sorted({0, *selected, len(rows) - 1}) if rows else []
        described = self._describe(self._convert([rows[position] for position in positions]))
        return [(position in selected, *each, position) for position, each in zip(positions, described, strict=True)]

    def _describe(self, rows: Sequence[JsonRow]) -> list[Record]:
        """Return the URL key and the label of each option, and the other columns of a step."""
        block, column = self.input, self._column
        if block.kind == "Presets":
            labels = dict(block.presets) | {"": self._translate("All")}
            return [(row[0], labels[row[0]]) for row in rows]
        if block.kind == "Search":
            return [(text, text) for (text,) in rows]
        display = display_formatter(column, self._locale)
        if block.parameter.kind != "span":
            label = display if block.kind == "Slider" else label_formatter(column, self._locale)
            return [(option_key(row[0], column), label(row[0])) for row in rows]
        # A URL names a quarter by its first month.
        key = partial(plain_text, column=column | {"grain": "month"} if column.get("grain") == "quarter" else column)

        def step(start: Any, end: Any, *is_in_preset: bool) -> Record:
            presets = [[number for number, is_in in enumerate(is_in_preset) if is_in]] if block.presets else []
            return key(start), display(start), key(end), display(self._last_value(start, end)), *presets

        return [step(*row) for row in rows]

    def _last_value(self, start: Any, end: Any) -> Any:
        """Return the last value in a step. A step of fractions has none, so its excluded end stands in."""
        if self._column.get("grain") == "week":
            return (date.fromisoformat(end) - timedelta(days=1)).isoformat()
        return start if "grain" in self._column else int(end) - 1 if self.input.has_whole_numbers else end


def option_key(value: Any, column: DisplayColumn) -> str:
    """Return an option's key in a URL. The empty string there means All, so "~" marks null and the empty string."""
    if value is None:
        return "~null"
    text = plain_text(value, column)
    return "~" + text if text[:1] in ("", "~") else text


def _is_default_span(steps: Sequence[JsonRow], preset: int) -> bool:
    return all(step[0] == (preset in step[5]) for step in steps)
