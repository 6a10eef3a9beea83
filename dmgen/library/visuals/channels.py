"""Turns a chart's arguments into a table that holds just what the chart shows."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from dmgen.errors import Span
from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.interpolation import split_text
from dmgen.language.evaluation.values import InputValue
from dmgen.library.grouping import group_by
from dmgen.library.visuals.categories import CategoryOrder, category_order
from dmgen.library.visuals.compared_charts import overlays
from dmgen.library.visuals.drill import with_drill
from dmgen.library.visuals.grid import grid
from dmgen.library.visuals.options import (
    check_arguments,
    format_for,
    input_parameter,
    is_color,
    make_visual,
    names_currency,
    parse_options,
)
from dmgen.library.visuals.timeline import Timeline
from dmgen.plan import steps
from dmgen.plan.checks.iso_weeks import require_matching_year
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.exprs import COUNT, case, cast, predicate, text
from dmgen.plan.nodes import Apply, Expr, Literal, Parameter, Plan, Ref, Uses
from dmgen.plan.passes.remove_input import without_input
from dmgen.plan.pivot_columns import pivot_columns
from dmgen.plan.types import DATE, FLOAT, NULL, Type

_MULTI_COLUMN_CHANNELS = ("x", "y", "tooltip")
# By chart, the channels in which even numbers are categories.
_CATEGORY_CHANNELS = {
    **dict.fromkeys(("Bar", "Pie", "Funnel"), ("x", "y", "color")),
    **dict.fromkeys(("Line", "Area"), ("color",)),
    "Heatmap": ("x", "y"),
    "Sankey": ("source", "target"),
}
_ORDERED_CHANNELS = ("x", "y", "color", "facet")
_TIME_SERIES_CHARTS = ("Line", "Area", "Bar")
_ALIASES = {"colour": "color", "lon": "x", "lat": "y"}


class ChartLink(NamedTuple):
    """The option `link` of a chart."""

    # Literal text, and the indices of the columns whose values go between it.
    parts: tuple[str | int, ...]
    # The number of columns that the chart displays. Any further ones only supply values to the link.
    column_count: int
    # Set if those further columns group the rows too: the columns that identify a mark, which they must not split.
    keys: tuple[int, ...] | None
    span: Span


class Channels:
    """Builds a chart: its columns, the channel (x, y, color and so on) that shows each, and its options."""

    def __init__(
        self, call: Call, table: Plan, named: Mapping[str, Argument], channels: Sequence[str], options: Collection[str]
    ) -> None:
        self.call, self.table, self._channels = call, table, channels
        self.named = {_ALIASES.get(name, name): argument for name, argument in named.items()}
        orders = [f"{channel}_order" for channel in channels if channel in _ORDERED_CHANNELS]
        check_arguments(call, self.named, [*channels, *options, *orders, *(["order"] if "x" in channels else [])])
        self.columns: dict[str, Expr] = {}
        # The names of the columns that each channel shows.
        self.names: dict[str, tuple[str, ...]] = {}
        # For each column that a row needs a value in, the number of rows that `require_value` dropped.
        self._dropped: dict[str, Plan] = {}
        self.options = parse_options(self.named)
        if isinstance(self.options.get("palette"), tuple):
            self.options["colors"] = self.options.pop("palette")
        elif isinstance(self.options.get("palette"), dict):
            self.options["named_colours"] = self.options.pop("palette")
        for channel in channels:
            if channel in self.named:
                self._read(channel, self.named[channel])

    def add(self, channel: str, name: str, expr: Expr) -> None:
        if expr.type.kind in ("list", "row"):
            hint = "`Explode` gives a row for each item of a list, and `:a:b` is a field of a row"
            raise self.call.error(f"`{name}` holds a {expr.type.kind}, which a chart cannot show.", hint)
        while self.columns.setdefault(name, expr) != expr:
            name += "_"
        self.names[channel] = (*self.names.get(channel, ()), name)

    def expr(self, channel: str) -> Expr:
        return self.columns[self.names[channel][0]]

    def fill_defaults(self, *channels: str, counted: str | None = None) -> None:
        """Give each unset channel the table's next unused column. If none is left, `counted` counts the rows."""
        columns: list[tuple[str, Expr]] = list(self.table.refs.items())
        unnamed = [channel for channel in channels if channel not in self.names]
        for position, channel in enumerate(channels):
            if channel in self.names:
                continue
            # Prefer a column that the chart does not show at all, to one that it shows only in another channel.
            placed = [_without_day(self.columns[name]) for each in channels for name in self.names.get(each, ())]
            candidates = [*columns[position : position + 1], *columns]
            free = [each for each in candidates if each[1] not in placed]
            unused = [each for each in free if each[1] not in self.columns.values()]
            has_enough_unused = len({name for name, _ in unused}) >= sum(each not in self.names for each in channels)
            if not free and channel != counted:
                message = f"`{self.call.name}` needs a column for `{channel}`, and this table has none left."
                raise self.call.error(message)
            self.add(channel, *((unused if has_enough_unused else free) or [("count", COUNT)])[0])
        for channel in unnamed:
            self._follow_pivot(channel)
        # Columns go in the order of their channels, however the arguments were written.
        first = [name for channel in channels for name in self.names[channel]]
        self.columns = {name: self.columns[name] for name in (*first, *self.columns)}

    def require(self, channel: str, type_: Type = FLOAT) -> None:
        """Require numbers or durations in a channel, or dates if `type_` is temporal. An empty column is cast."""
        for name in self.names.get(channel, ()):
            found = self.columns[name].type
            if found == NULL:
                self.columns[name] = cast(self.columns[name], type_)
            elif not (found.is_temporal if type_.is_temporal else found.is_number or found.kind == "duration"):
                needed, function = ("dates", "ToDate") if type_.is_temporal else ("numbers", "ToNumber")
                message = f"`{self.call.name}` needs {needed} for `{channel}`, but `{name}` holds {found}."
                hint = f"convert it with `{function}`" + ("" if type_.is_temporal else ", or count rows with `Count()`")
                location = self.named.get(channel, self.call)
                raise location.error(found.ambiguity.message if found.ambiguity else message, hint)

    def require_value(self, name: str, has_value: Expr) -> None:
        """Drop the rows that have no usable value in the column `name`, and count them for the note under the chart."""
        self._dropped[name] = steps.summarise(self.table, {}, {"rows": COUNT.with_(where=predicate("not", has_value))})
        self.table = steps.where(self.table, has_value)

    def _plan(self, amount: str) -> Plan:
        """Return the chart's table. If any channel is an aggregate, the others group the rows."""
        if any(expr.uses & Uses.AGGREGATE for expr in self.columns.values()):
            return group_by(self.table, self.columns)
        keys = [self.expr(channel) for channel in ("x", "color", "facet") if channel in self.names]
        require_matching_year(self.table, keys)
        categories = ("facet", "region", *_CATEGORY_CHANNELS.get(self.call.name, ()))
        require_distinct_keys(self.expr(each) for each in categories if each in self.names and each != amount)
        return steps.select(self.table, self.columns)

    def visual(self, amount: str = "y") -> Visual:
        """Return the finished chart. The options `format` and `log` apply to the channel `amount`."""
        if link := self.named.get("link"):
            self.options["link"] = self._link(link)
        plan = self._plan(amount)
        if sum(len(self.names.get(channel, ())) > 1 for channel in "xy") + ("color" in self.names) > 1:
            message = "A chart can take its series from only one of `color`, a list for `x` and a list for `y`."
            raise self.call.error(message)
        options = {f"{amount}_log" if name == "log" else name: value for name, value in self.options.items()}
        for name, argument in self.named.items():
            channel = amount if name == "format" else name.removesuffix("_format")
            if name.endswith("format") and channel in self.names:
                options[f"{channel}_format"] = format_for(argument, plan.refs[self.names[channel][0]].type)
        options |= {"orders": self._orders(amount), "exact_channels": self._exact_channels(amount)}
        tables = {"data": plan} | {f"dropped {name}": count for name, count in self._dropped.items()}
        if select := self.named.get("select"):
            parameter = _selected_parameter(select)
            options["select"] = parameter.name, self._selecting_channel(parameter, select)
            tables = {role: without_input(table, parameter) for role, table in tables.items()}
        kind, amounts = self.call.name, self.names.get(amount, ())
        axis = self.names.get("y" if amount == "x" else "x", tuple(plan.refs))[0]
        series = [name for channel in ("color", "facet") for name in self.names.get(channel, ())]
        timeline = Timeline(tables["data"], axis, series)
        options["totals"] = timeline.totals
        if kind in _TIME_SERIES_CHARTS:
            has_series = "color" in self.names or len(amounts) > 1
            is_stacked = kind != "Line" and has_series and options.get("stack", "stacked") in ("stacked", "percent")
            options["gaps"] = timeline.gaps(amounts, fills_zeros=kind != "Bar", is_stacked=is_stacked)
            if edges := timeline.edges(amounts):
                tables["edges"] = edges
        if compare := self.named.get("compare"):
            versus = self.named.get("versus")
            compared, options["overlays"] = overlays(compare, versus, tables["data"], self.names, options)
            tables |= compared
        visual = make_visual(self.call, self.named, tables, options | {"channels": self.names})
        return with_drill(visual, self.named.get("drill"), grid, selects_columns=plan != self.table)

    def _orders(self, amount: str) -> dict[str, CategoryOrder]:
        """Return the explicit order of each channel. One that shows the same column as another shares its order."""
        by_channel: dict[str, CategoryOrder] = {}
        for name, argument in self.named.items():
            if name != "order" and not name.endswith("_order"):
                continue
            channel = name.removesuffix("_order")
            # A Box has its categories in `x`, whichever argument they came from.
            if name == "order" or (self.call.name == "Box" and channel == "y"):
                channel = "y" if amount == "x" else "x"
            if len(self.names.get(channel, ())) != 1:
                hint = "series that are columns come in the order of their list" if channel != "facet" else None
                raise argument.error(f"`{name}` needs the chart to have one column for `{channel}`.", hint)
            if channel in by_channel:
                raise argument.error(f"The order of `{channel}` is given twice.")
            by_channel[channel] = category_order(argument, self.names[channel][0], self.expr(channel).type)
        by_column = {self.names[channel]: order for channel, order in by_channel.items()}
        sharing = (each for each in _ORDERED_CHANNELS if self.names.get(each) in by_column)
        return {each: by_column[self.names[each]] for each in sharing} | by_channel

    def _exact_channels(self, amount: str) -> list[str]:
        """Return the channels whose labels keep every digit, as their format is one that says which digits to show."""
        formats = ((name, each) for name, each in self.named.items() if name.endswith("format"))
        exact = (name for name, each in formats if not names_currency(each))
        return [amount if name == "format" else name.removesuffix("_format") for name in exact]

    def _link(self, argument: Argument) -> ChartLink:
        """Parse `link`. Its values that the chart does not show become further columns."""
        shown = dict(self.columns)
        parts: list[str | int] = []
        for part in split_text(argument.per_row(self.call.row_scope(self.table, groups=True), "text")):
            if isinstance(part, Expr) and part not in self.columns.values():
                name = part.name if isinstance(part, Ref) else "link"
                self.columns[steps.unused_name(name, self.columns, "_")] = part
            parts.append(part if isinstance(part, str) else list(self.columns.values()).index(part))
        is_aggregate = [bool(expr.uses & Uses.AGGREGATE) for expr in self.columns.values()]
        if any(is_aggregate) and not any(is_aggregate[: len(shown)]):
            raise argument.error("This chart has a mark for each row, so its link cannot use an aggregate.")
        adds_keys = any(is_aggregate) and not all(is_aggregate[len(shown) :])
        keys = tuple(index for index in range(len(shown)) if not is_aggregate[index]) if adds_keys else None
        return ChartLink(tuple(parts), len(shown), keys, argument.span)

    def _follow_pivot(self, channel: str) -> None:
        """If a default column comes from a `Pivot` and some states lack it, use and label each state's column."""
        [name] = self.names[channel]
        pivot = pivot_columns(self.table)
        if not pivot or name not in pivot.names:
            return
        unlisted = self.call.host.inputs_beyond_enumeration(self.table.parameters)
        name_in_state = reduce(without_input, unlisted, pivot.name_at(pivot.names.index(name)))
        names = [each for (each,) in self.call.fetch_in_any_state(name_in_state, self.call.span)]
        if names in ([], [name]):
            return
        if unlisted:
            message = f"The columns of this `Pivot` differ between pages or states, so `{channel}` has no default."
            raise self.call.error(message, "chart the table before the `Pivot`, with its `columns` as `color`")
        branches = [(predicate("eq", steps.cell(name_in_state), text(each)), self.table.refs[each]) for each in names]
        del self.columns[name], self.names[channel]
        self.add(channel, "value", case(branches, Literal(None, branches[0][1].type)))
        label = "color" if self.call.name in _TIME_SERIES_CHARTS and "color" not in self.names else "tooltip"
        if label in self._channels:
            self.add(label, "column", steps.cell(name_in_state))

    def _read(self, channel: str, argument: Argument) -> None:
        scope = self.call.row_scope(self.table, groups=True)
        items = argument.in_scope(scope).items()
        if not items or (len(items) > 1 and channel not in _MULTI_COLUMN_CHANNELS):
            raise argument.error(f"`{channel}` takes one column.")
        for item in items:
            # The argument's name is that of the channel, and must not become the column's name.
            name, expr = item.with_value(item.value).named_per_row(scope)
            literal = expr.value if isinstance(expr, Literal) else None
            if channel == "color" and is_color(literal) and literal not in self.table.refs:
                self.options["colors"] = (literal,)
                return
            if expr.type.kind == "text":
                item.non_constant(scope)
            self.add(channel, name, expr)

    def _selecting_channel(self, parameter: Parameter, argument: Argument) -> str:
        """Return the channel for an input's values: the one with its column's name, or the first of its type."""
        option = parameter.options.fields[0]
        fitting = [
            channel
            for channel in self.names
            if (type_ := self.expr(channel).type).kind == option.type.kind
            or (type_.is_temporal and option.type.is_temporal and parameter.kind == "span")
            or (type_.is_number and option.type.is_number)
            or NULL in (type_, option.type)
            if not self.expr(channel).uses & Uses.AGGREGATE
        ]
        if not fitting:
            raise argument.error(f"This chart shows no {option.type} values, so it cannot choose `{parameter.name}`.")
        positions = {name: position for position, name in enumerate(self.columns)} | {option.name: -1}
        return min(fitting, key=lambda channel: positions[self.names[channel][0]])


def _without_day(expr: Expr) -> Expr:
    """Unwrap `Day` of a date column, which has the same values as the column."""
    is_same = isinstance(expr, Apply) and expr.op == "truncate" and expr.type == expr.args[0].type == DATE
    return expr.operands[0] if is_same else expr


def _selected_parameter(argument: Argument) -> Parameter:
    value = argument.value
    if isinstance(value, InputValue):
        if value.input.kind == "Presets":
            raise argument.error("A chart cannot choose among presets.", "give the `DateRange` a `step` instead")
        if value.input.kind == "Search":
            raise argument.error("A chart cannot set a `Search`.", "let it choose a `Dropdown` or a `MultiSelect`")
    return input_parameter(argument)
