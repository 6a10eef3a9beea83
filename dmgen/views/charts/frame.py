"""The Frame that a chart function receives: its channels as Vega-Lite encodings, and facts about its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from dmgen.errors import DmError
from dmgen.plan.locale import Locale
from dmgen.plan.name_hints import is_identifier_column
from dmgen.plan.value_format import DisplayColumn, axis_value, label_formatter
from dmgen.views.charts import axes
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.titles import is_aggregate, is_obvious
from dmgen.views.charts.wording import omission_sentence
from dmgen.views.short_numbers import Magnitude, magnitudes
from dmgen.views.view_data import Dataset, JsonRow
from dmgen.views.words import Translator

# The form in which a column's values reach Vega: category labels, numbers, numbers above zero, display text, or raw.
# "short" is display text that is rounded to fit beside a mark.
FieldUse = Literal["label", "number", "positive", "text", "short", "raw"]

MAX_SERIES = 100
# With this encoding, Vega reuses a mark's element when the rows change, which is faster than creating it again.
KEY_ENCODING: Spec = {"key": {"field": "key", "type": "nominal"}}
# The colour for null. It is visible in both the light and the dark theme.
GREY = "#9aa1ad"


class OmissionRule(TypedDict):
    """A reason why a row is not drawn in full. The note under the chart counts the rows that it applies to."""

    # The index of the column that is tested.
    column: int
    test: Literal["missing", "not positive", "negative", "outside", "unknown"]
    # Whether the row is taken out before the chart is drawn.
    drops: bool
    # The sentence for the note, with the placeholders that wording.py describes.
    sentence: str
    title: str
    # For "outside": the range, the column that ends a bin, and the columns that identify a stack.
    bounds: NotRequired[list[float]]
    end: NotRequired[int]
    stack: NotRequired[list[int]]
    # For "unknown": the labels that can be drawn, and the column whose value the note gives for each of the others.
    known: NotRequired[dict[str, int]]
    valueColumn: NotRequired[int]


def may_have_other_groups(dataset: Dataset) -> bool:
    """Whether the page may compute groups that no state of the build has."""
    # The All state has every group, unless the author consents to a step that hides some.
    query = dataset.result.query
    return bool(query and (query.consent or any(each.default for each in query.inputs)))


@dataclass
class Frame:
    """A chart's table, and the encodings for its channels. docs/charts.md lists the members that are public.

    Channels are named after the chart's arguments ("x", "y", "color"), and so are the fields of `data`. An "amount" is
    a number or a duration. Asking for an encoding also records the fields that it needs.
    """

    data: Spec
    columns: Sequence[DisplayColumn]
    # The indices of each channel's columns. Where there are several, each is a series.
    channels: Mapping[str, Sequence[int]]
    options: Mapping[str, Any]
    # The rows of every state and page, so that the chart's layout stays the same when they change.
    states: Sequence[Sequence[JsonRow]]
    locale: Locale
    translate: Translator
    # The colour that stands for large amounts.
    accent: str
    # Reads a file that the program names.
    read_file: Callable[[str], str]
    # Returns the labels that a channel can have, including in the states that only the page computes.
    possible_labels: Callable[[str], list[str]]
    # Whether there are such states, and whether they may have groups that none of `states` has.
    has_live_states: bool = False
    may_have_other_groups: bool = False
    # The most rows that it can draw in a state that the page computes.
    row_limit: int = 50_000
    # Set where its first or last period may be incomplete. The field `partial` of `data` marks those rows.
    period_edges: Dataset | None = None
    # Set within a Layer: whether each column is a series, and whether the shared x axis is categorical.
    columns_are_series: bool = False
    has_category_x: bool = False
    # The Vega data sources of the layers that share the x axis, if there are several.
    shared_x_data: Sequence[str] = ()
    # What the author wrote in the chart's title and subtitle.
    heading: str = ""
    # The channels whose categories have an explicit order. The field `CHANNEL_rank` of `data` holds it.
    ordered_channels: Sequence[str] = ()
    # How labels in the form "short" write large numbers.
    label_magnitudes: list[Magnitude] = field(default_factory=list)
    # Whether it only annotates the other charts of a Layer.
    is_annotation: bool = False
    # The channel and the form of each field of `data`.
    fields: dict[str, tuple[str, FieldUse]] = field(default_factory=dict)
    # What a tooltip describes: the mark under the pointer, every series at its x, or the nearest point.
    hover: Literal["mark", "x", "nearest"] = "mark"
    # For the note about omitted rows: what a mark is called, the channel that gives its length and how that is stacked,
    # the channel that shades it, and the rules that are specific to this kind of chart.
    mark_name: str = "row"
    measure_channel: str | None = None
    stack: str | None = None
    shade_channel: str | None = None
    is_map: bool = False
    omission_rules: list[OmissionRule] = field(default_factory=list)

    def has(self, channel: str) -> bool:
        return channel in self.channels

    def column(self, channel: str) -> DisplayColumn:
        return self.columns[self.channels[channel][0]]

    def is_amount(self, channel: str) -> bool:
        return "number" in self.column(channel) or self.column(channel)["kind"] == "duration"

    def is_time(self, channel: str) -> bool:
        return "grain" in self.column(channel)

    @property
    def has_series(self) -> bool:
        return self.has("color") or self.columns_are_series or any(len(each) > 1 for each in self.channels.values())

    @property
    def additive_columns(self) -> list[int]:
        """The indices of the displayed columns that are counts or sums, and so can be added up."""
        displayed = {index for channel, each in self.channels.items() if channel != "tooltip" for index in each}
        totals = self.options.get("totals", ())
        columns = enumerate(self.columns)
        return [index for index, each in columns if index in displayed and each["name"] in totals and "number" in each]

    def values(self, channel: str) -> list[Any]:
        """Return the channel's distinct values over all states, in the order of their first appearance."""
        found = (row[index] for index in self.channels[channel] for rows in self.states for row in rows)
        return list(dict.fromkeys(found))

    def values_expression(self, channel: str) -> str:
        """Return a Vega expression for the list of the channel's values in the state that is drawn."""
        return f"pluck(data('{self.data['name']}'), '{channel}')"

    def extent_expression(self, channel: str) -> str:
        """Return a Vega expression for the least and the greatest value that any layer draws on the channel's axis."""
        extents = [f"extent(pluck(data('{name}'), '{channel}'))" for name in self._data_on_axis(channel)]
        return f"extent([{', '.join(f'{each}[0], {each}[1]' for each in extents)}])" if extents[1:] else extents[0]

    def count_expression(self, channel: str) -> str:
        """Return a Vega expression, for use in a scale, for the number of the axis's categories that are drawn."""
        counts = (f"length(domain('distinct_{name}_{channel}'))" for name in self._data_on_axis(channel))
        return f"max(1, {', '.join(counts)})"

    def labels(self, channel: str) -> list[str]:
        return list(map(label_formatter(self.column(channel), self.locale), self.values(channel)))

    def extent(self, channel: str) -> tuple[float, float]:
        sizes = [axis_value(value, self.column(channel)) or 0 for value in self.values(channel) if value is not None]
        return min(sizes, default=0), max(sizes, default=0)

    def most(self, channel: str | None = None) -> int:
        """Return the largest number of rows, or of a channel's distinct values, in any one state."""
        if channel is None:
            return max(map(len, self.states), default=0)
        index = self.channels[channel][0]
        return max((len({row[index] for row in rows}) for rows in self.states), default=0)

    def require_at_most(self, limit: int, noun: str, channel: str | None = None, hint: str | None = None) -> None:
        if channel is None:
            self.row_limit = min(limit, self.row_limit)
        if (count := self.most(channel)) > limit:
            hint = hint or "summarise it first, with `Group(...)` or `y = Count()`, or keep the largest with `Top(...)`"
            raise DmError(f"This chart would have {count:,} {noun}; it can show {limit:,}.", hint=hint)

    def has_duplicates(self, *channels: str) -> bool:
        """Whether any state has two rows in one facet with the same values for these channels."""
        positions = [self.channels[channel][0] for channel in (*channels, "facet") if self.has(channel)]
        return any(len({tuple(row[index] for index in positions) for row in rows}) < len(rows) for rows in self.states)

    def require_one_row_for(self, *channels: str) -> None:
        """Raise if two rows would be drawn in the same position, where one would hide the other."""
        if self.has_duplicates(*channels):
            names = " and ".join(f"`{self.column(channel)['name']}`" for channel in channels)
            hint = "show an aggregate, such as `Count()` or `Mean(:amount)`"
            raise DmError(f"Several rows have the same {names}, and this chart could show only one.", hint=hint)

    def require_not_negative(self, channel: str, hint: str) -> None:
        """Raise on a negative amount. One that only the page computes is left out there, with a note."""
        for index in self.channels[channel]:
            column = self.columns[index]
            if any((axis_value(row[index], column) or 0) < 0 for rows in self.states for row in rows):
                raise DmError(f"`{column['name']}` has negative values, which this chart cannot show.", hint=hint)
            self.omit(index, "negative", "negative")

    def omit(self, index: int, test: Literal["negative", "outside", "unknown"], reason: str) -> OmissionRule:
        """Add a rule that leaves out the rows that match a test of the column at this index. See wording.py."""
        sentence, title = omission_sentence("not shown", reason, self.translate), self.columns[index]["title"]
        self.omission_rules.append(OmissionRule(column=index, test=test, drops=True, sentence=sentence, title=title))
        return self.omission_rules[-1]

    def use(self, channel: str, use: FieldUse, name: str | None = None) -> str:
        """Add a field to `data` that holds the channel in this form, and return its name."""
        self.fields[name or channel] = channel, use
        return name or channel

    def text(self, channel: str) -> Spec:
        """Return an encoding of the channel's values as display text."""
        return {"field": self.use(channel, "text", f"{channel}_text"), "type": "nominal"}

    def short_text(self, channel: str) -> Spec:
        """Return an encoding of amounts as text beside their marks. Thousands drop decimals, and millions more."""
        largest = max(map(abs, self.extent(channel))) if self.is_amount(channel) else 0
        formats = (self.columns[index].get("number", {}) for index in self.channels[channel])
        is_exact = channel in self.options.get("exact_channels", ()) or not all(each.get("grouped") for each in formats)
        if is_exact or largest < 1000:
            return self.text(channel)
        sizes = magnitudes(self.locale, 1000) if largest >= 10**6 else []
        # An axis writes thousands with a small k.
        self.label_magnitudes = [each._replace(unit=each.unit.replace("K", "k")) for each in sizes]
        return {"field": self.use(channel, "short", f"{channel}_text"), "type": "nominal"}

    def title(self, channel: str) -> str | None:
        """Return the title of the channel's axis or legend, or None if the chart is clear without one."""
        if f"{channel}_title" in self.options:
            return self.options[f"{channel}_title"] or None
        if len(self.channels[channel]) > 1:
            return None
        column, times = self.column(channel), [each for each in "xy" if self.has(each) and self.is_time(each)]
        aggregates = [each for each in "xy" if self.has(each) and is_aggregate(self.column(each))]
        is_clear = channel in ("x", "y") and is_obvious(
            column, self.heading, is_only_time_axis=times == [channel], is_only_amount=aggregates == [channel]
        )
        return None if is_clear else column["title"]

    def encode(self, channel: str) -> Spec:
        """Return an encoding for x or y that suits the channel's type."""
        if channel == "x" and self.has_category_x:
            return self.category(channel)
        if self.is_time(channel):
            return self.time(channel)
        return self.amount(channel) if self.is_amount(channel) else self.category(channel)

    def category(self, channel: str, along: str | None = None, **scale: Any) -> Spec:
        """Return an encoding of categories in the table's order. `along` is the screen axis, if not the channel's."""
        if (along or channel) == "y":
            axis = axes.category_y_axis()
        else:
            axis = axes.category_x_axis(self.labels(channel), may_skip=self.column(channel)["kind"] != "text")
        encoding: Spec = {"field": self.use(channel, "label"), "type": "nominal", "sort": None}
        if channel in self.ordered_channels:
            encoding |= {"sort": self.explicit_sort(channel), "scale": scale}
        else:
            # Without an explicit domain, Vega would keep the order of the previous state.
            encoding["scale"] = {"domain": {"expr": self.values_expression(channel)}} | scale
        return encoding | {"title": self.title(channel), "axis": axis}

    def explicit_sort(self, channel: str) -> Spec | None:
        return {"field": f"{channel}_rank", "op": "min"} if channel in self.ordered_channels else None

    def amount(self, channel: str, along: str | None = None, zero: bool = True) -> Spec:
        """Return an encoding of numbers or durations. With `zero`, the scale includes zero."""
        column = self.column(channel)
        if not self.is_amount(channel) and column["kind"] != "null":
            message = f"`{column['name']}` holds {column['kind']} values, and this chart needs numbers for `{channel}`."
            hint = f"count the rows with `{channel} = Count()`, or convert the column with `ToNumber`"
            raise DmError(message, hint=hint)
        logarithmic = self.options.get(f"{channel}_log", False)
        is_quantity = not is_identifier_column(column["name"])
        # `nice` takes as many steps as the axis has ticks, so that the axis ends on one.
        scale: Spec = {"type": "log"} if logarithmic else {"zero": zero and is_quantity, "nice": is_quantity and 5}
        axis = axes.number_axis(column, self.extent(channel), along or channel, self.locale, logarithmic)
        encoding = {"field": self.use(channel, "positive" if logarithmic else "number"), "type": "quantitative"}
        return encoding | {"title": self.title(channel), "scale": scale | self._scale_domain(channel), "axis": axis}

    def time(self, channel: str, along: str | None = None) -> Spec:
        axis = axes.time_axis(self.column(channel), self.extent_expression(channel), along or channel, self.locale)
        encoding = {"field": self.use(channel, "number"), "type": "temporal", "title": self.title(channel)}
        return encoding | {"scale": {"type": "utc"} | self._scale_domain(channel), "axis": axis}

    def color(self, channel: str = "color", symbol: str = "circle") -> Spec:
        """Return an encoding with a colour for each series, or the chart's one colour if it has no series."""
        if not self.has(channel) and not self.has_series:
            return {"value": (self.options.get("colors") or ["var(--series-1)"])[0]}
        if self.has(channel):
            hint = "keep the largest series with `Top(...)`, or leave out `color`"
            self.require_at_most(MAX_SERIES, "colours", channel, hint)
            self.use(channel, "label", "series")
            names = self.labels(channel)
        else:
            names = [self.columns[index]["title"] for each in self.channels.values() for index in each]
        legend = axes.series_legend(names, symbol) if self.options.get("legend", True) else None
        scale = {"domain": {"expr": "series"}}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend, "title": None}

    def shade(self, channel: str = "color") -> Spec:
        """Return a continuous colour encoding. The default scale fades to transparent, so it suits both themes."""
        encoding = self.amount(channel, zero=False)
        self.shade_channel = channel
        low, high = self.extent(channel)
        red, green, blue = bytes.fromhex(self.accent[1:])
        # Labels must stay readable on the strongest shade.
        max_alpha = 0.75 if self.options.get("labels") else 1
        faint, strong = (f"rgba({red},{green},{blue},{alpha})" for alpha in (0.13, max_alpha))
        scale: Spec = {"range": [faint, strong], "interpolate": "rgb"}
        is_logarithmic = encoding["scale"].get("type") == "log"
        # Values well on both sides of zero get a diverging scale.
        if is_diverging := min(-low, high) > 0.15 * max(-low, high) and not is_logarithmic:
            scale |= {"range": ["#e8710a", "rgba(140,148,160,0.15)", strong], "domainMid": 0}
        if "ramp" in self.options:
            scale = {"scheme": self.options["ramp"]}
        elif len(self.options.get("colors", ())) > 1:
            scale = {"range": list(self.options["colors"]), "interpolate": "rgb"}
        extent = self.extent_expression(channel)
        legend = axes.gradient_legend(encoding.pop("axis")["labelExpr"], f"isValid({extent}[0])", self.translate)
        legend |= axes.gradient_size(self.title(channel))
        if not is_logarithmic:
            is_whole = self.column(channel)["kind"] == "int"
            legend |= axes.gradient_ticks(extent, is_whole=is_whole, is_diverging=is_diverging)
        encoding["scale"] |= scale | {"nice": False}
        return encoding | {"legend": legend if self.options.get("legend", True) else None}

    def cell_colour(self, channel: str = "color") -> Spec:
        """Return the colour encoding of a filled cell or region: shades for amounts, and else a colour per category."""
        return self.shade(channel) if self.is_amount(channel) else self.color(channel, symbol="square")

    def described(self, opacity: float = 1) -> Spec:
        """Return the encodings that describe a mark to screen readers, and fade it when it is not selected."""
        encodings: Spec = {"description": {"field": "about"}} | KEY_ENCODING
        if "select" in self.options:
            encodings["opacity"] = {"condition": {"test": "datum.off", "value": 0.25}, "value": opacity}
        return encodings

    def incomplete_opacity(self) -> Spec:
        """Return the encoding that fades the marks of an incomplete period."""
        opacity = {"condition": {"test": "datum.partial", "value": 0.4}, "value": 1}
        return {"fillOpacity": opacity} if self.period_edges else {}

    def clipped(self) -> Spec:
        """Return the mark properties that keep marks inside an axis range that the author set."""
        return {"clip": True} if any(f"{channel}_range" in self.options for channel in "xy") else {}

    def bounds(self, channel: str) -> list[float]:
        """Return the ends of the range that the author set for an axis, if any."""
        if f"{channel}_range" not in self.options or (column := self.column(channel))["kind"] == "null":
            return []
        ends = self.options[f"{channel}_range"]
        expected = "date" if "grain" in column else "number" if "number" in column else "duration"
        # Dates and durations are in ISO 8601.
        kinds = ("number" if not isinstance(end, str) else "duration" if "P" in end else "date" for end in ends)
        if any(kind != expected for kind in kinds):
            raise DmError(f"`{channel}_range` must be a range of {column['kind']} values, like `{channel}`.")
        return [axis_value(end, column) or 0 for end in ends]

    def _data_on_axis(self, channel: str) -> Sequence[str]:
        return (self.shared_x_data if channel == "x" else ()) or [self.data["name"]]

    def _scale_domain(self, channel: str) -> Spec:
        return {"domain": bounds, "nice": False} if (bounds := self.bounds(channel)) else {}
