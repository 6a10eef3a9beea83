"""The page for statistics over time: the latest figures, and a line for each country, product or other series."""

from __future__ import annotations

from collections.abc import Iterator

from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.dashboard import vocabulary
from dmgen.project.scaffold.dashboard.column_roles import Measure
from dmgen.project.scaffold.dashboard.date_presets import presets_for
from dmgen.project.scaffold.dashboard.layout import call, chart_rows, indented, list_of, literal, row, text
from dmgen.project.scaffold.dashboard.series import Series
from dmgen.project.scaffold.dashboard.tidy import TidyTable, is_whole
from dmgen.project.scaffold.dashboard.wording import capitalized, input_names, subject_of

_MAX_FIGURES = 4
_MAX_CHARTS = 6
# The most series that have a figure each.
_MAX_EACH = 6
# With more series than this, the page starts with the leading ones.
_MAX_LINES = 10
_LEADERS = 6
_RANKED = 15


def _dated(words: str) -> str:
    """Return a text literal of these words and the latest period."""
    return text_literal(words).removesuffix('"') + ', {latest}"'


class SeriesPage:
    def __init__(self, table: TidyTable, series: Series) -> None:
        self._series = series
        self._time = column_reference(series.time)
        self._entity = column_reference(series.entity) if series.entity else None
        self._inputs = input_names(series.dimensions)
        self._summed = [name for name in series.dimensions if name != series.entity and name not in series.choices]
        is_years = is_whole(table.sample[series.time].type)
        # Years before 1000 or so are no dates, and stay numbers.
        self._has_dates = not is_years or series.span_days < 900 * 365
        if self._has_dates and is_years:
            table.derive(series.time, f'Year(ToDate({self._time}, "%Y"))')
        elif not is_years and series.period in ("Month", "Quarter", "Year") and not table.derives(series.time):
            table.derive(series.time, f"{series.period}({self._time})")
        self._is_numbered = bool(series.entity and is_whole(table.sample[series.entity].type))
        if series.entity and self._is_numbered:
            table.derive(series.entity, f"ToText({self._entity})")
        step = {"Week": 7, "Month": 30, "Quarter": 91, "Year": 365}.get(series.grain or "", series.step_days)
        self._presets = presets_for(series.span_days, step) if self._has_dates else None
        # Daily sales are read as a total of the chosen days, and monthly or yearly figures as their latest value.
        self._shows_totals = series.step_days < 28 and series.is_flow(series.main) and not series.is_mixed
        self._base = "chosen" if self._summed or series.choices else "rows"
        self._shown = "shown" if series.entity or self._presets else self._base

    def lines(self) -> Iterator[str]:
        yield from self._filters()
        yield from self._definitions()
        yield ""
        yield from self._figures()
        yield from chart_rows(list(self._charts()))
        yield from self._other_measures()
        if self._series.step_days >= 365:
            # The figures name their year, which says more than "Data through" its first month.
            yield "Freshness(false)"

    def _filters(self) -> Iterator[str]:
        series, conditions = self._series, {}
        for column, name in self._inputs.items():
            default = None
            if column == series.entity:
                function = "MultiSelect"
                if series.entities > _MAX_LINES:
                    leaders = series.leaders(_LEADERS)
                    default = list_of(literal(str(each) if self._is_numbered else each) for each in leaders)
            elif column in series.choices:
                function, default = "Choice", literal(series.choices[column])
            else:
                function = "Dropdown"
            label = text(capitalized(subject_of(column)))
            yield f"input {name} = {call(function, f'rows{column_reference(column)}', default=default, label=label)}"
            conditions[column] = f"{column_reference(column)} {'==' if function == 'Choice' else 'in'} {name}"
        shown = [conditions.pop(series.entity)] if series.entity else []
        if self._presets:
            yield self._presets.input(series.time)
            shown.append(f"{self._time} in when")
        if conditions:
            yield f"chosen = rows |> Where({' and '.join(conditions.values())})"
        if shown:
            yield f"shown = {self._base} |> Where({' and '.join(shown)})"

    def _definitions(self) -> Iterator[str]:
        series, time = self._series, self._time
        if series.totals:
            yield "# These cover several of the others, so sums and rankings leave them out."
            yield f"totals = {list_of(map(literal, series.totals))}"
        parts = [f"{self._entity} not in totals"] if series.totals else []
        if self._shows_totals:
            conditions = [*([f"{time} in when"] if self._presets else []), *parts]
            yield f"now = {self._base}" + (f" |> Where({' and '.join(conditions)})" if conditions else "")
            return
        known = f"rows |> Where({column_reference(series.main.column)} != null)"
        if series.choices_end_apart:
            yield f"latest = Max((chosen |> Where({column_reference(series.main.column)} != null)){time})"
        elif series.full_size:
            yield "# The newest period has few figures so far."
            yield f"latest = Max(({known} |> Distinct({time}) |> Where(:count >= {series.full_size})){time})"
        else:
            yield f"latest = Max(({known}){time})" if series.has_gaps(series.main) else f"latest = Max(rows{time})"
        if self._grand_total:
            parts = []
        earlier = "latest - 1y" if self._goes_back_a_year else f"Max((rows |> Where({time} < latest)){time})"
        yield f"now = {self._base} |> Where({' and '.join([f'{time} == latest', *parts])})"
        if self._compares:
            yield f"before = {self._base} |> Where({' and '.join([f'{time} == {earlier}', *parts])})"

    @property
    def _grand_total(self) -> str | None:
        """The entity that covers all the others, such as `World`."""
        totals = self._series.totals
        is_part = totals and vocabulary.is_country_group(totals[0]) and not vocabulary.is_total(totals[0])
        return totals[0] if totals and not is_part else None

    @property
    def _periods_back(self) -> int:
        """How far back the latest figure is compared. Months and quarters have seasons, so they go back a year."""
        step = self._series.step_days
        return round(365 / step) if 28 <= step <= 92 and self._series.span_days >= 365 else 1

    @property
    def _goes_back_a_year(self) -> bool:
        return self._has_dates and (self._periods_back > 1 or self._series.period == "Year")

    @property
    def _every(self) -> str:
        """The subtitle of a figure for all entities."""
        return _dated(f"Across every {subject_of(self._series.entity or '')}")

    @property
    def _has_figure_each(self) -> bool:
        series = self._series
        return series.is_mixed or (bool(self._entity) and series.entities <= _MAX_EACH and len(series.measures) == 1)

    @property
    def _compares(self) -> bool:
        is_one_series = not self._entity or self._grand_total or self._has_figure_each
        is_balanced = self._series.is_balanced(self._periods_back) and not self._series.choices_end_apart
        return bool(is_one_series or is_balanced)

    def _figures(self) -> Iterator[str]:
        series, measures = self._series, self._series.measures[:_MAX_FIGURES]
        if self._shows_totals:
            yield from row([self._total_figure(measure) for measure in measures])
        elif self._has_figure_each:
            figure = self._latest_figure(series.main, '"{each}"', "each")
            entities = f"Unique(rows{self._entity})"
            if series.entities > _MAX_EACH:
                entities = list_of(map(literal, series.leaders(_MAX_FIGURES)))
            yield from (
                "Row {",
                f"  for each in {entities} {{",
                *indented(indented([figure])),
                "  }",
                "}",
            )
        else:
            entity = literal(self._grand_total) if self._grand_total else None
            figures = [self._latest_figure(measure, None, entity) for measure in measures]
            yield from row([*figures, *(self._extremes() if len(measures) == 1 and not self._summed else ())])

    def _extremes(self) -> Iterator[str]:
        """Yield the range of one series over time, or that of many in the latest period."""
        main = self._series.main
        where = f"{self._entity} not in totals" if self._grand_total else None
        values = f"{'now' if self._entity else self._shown}{column_reference(main.column)}"
        for aggregate, title in (("Max", "Highest"), ("Median", "Median"), ("Min", "Lowest")):
            subtitle = self._every if self._entity else None
            value = call(aggregate, values, where=where)
            yield call("Value", value, title=text(title), subtitle=subtitle, format=self._format(main))

    def _total_figure(self, measure: Measure) -> str:
        aggregate = "Sum" if self._series.is_flow(measure) else "Mean"
        return call(
            "Value",
            f"{aggregate}({'now' if self._series.totals or self._series.entities > _MAX_LINES else self._shown}"
            f"{column_reference(measure.column)})",
            title=text(measure.title(aggregate)),
            format=self._format(measure, len(self._series.dimensions) * 10 + 30 if aggregate == "Sum" else 1),
            compare=self._presets.earlier.format("when") if self._presets else None,
            down_is_good=measure.down_is_good if self._presets else None,
        )

    def _latest_figure(self, measure: Measure, title: str | None, entity: str | None) -> str:
        """Return the latest value of one entity or, with none, the sum or the mean of all."""
        is_of_all = bool(self._entity and not entity)
        aggregate = "First" if not (is_of_all or self._summed) else "Sum" if measure.adds_up else "Mean"
        if aggregate == "Sum" and self._series.has_gaps(measure) and measure != self._series.main:
            aggregate = "Mean"

        def value(table: str) -> str:
            where = f"{self._entity} == {entity}" if entity else None
            return call(aggregate, table + column_reference(measure.column), where=where)

        subtitle = _dated(self._grand_total) if self._grand_total and not title else '"{latest}"'
        earlier = "a year" if self._goes_back_a_year else f"the {(self._series.period or 'period').lower()}"
        return call(
            "Value",
            value("now"),
            title=title or text(measure.title(aggregate)),
            subtitle=self._every if is_of_all else subtitle,
            format=self._format(measure, self._series.entities if aggregate == "Sum" else 1),
            compare=value("before") if self._compares else None,
            versus=text(f"vs {earlier} before") if self._compares else None,
            down_is_good=measure.down_is_good if self._compares else None,
        )

    def _format(self, measure: Measure, rows: int = 1) -> str | None:
        return text(measure.format(max(map(abs, measure.typical)) * rows))

    def _charts(self) -> Iterator[str]:
        series = self._series
        count = _MAX_CHARTS - 1 if self._entity else _MAX_CHARTS
        first, *others = (self._line(measure) for measure in series.measures[:count])
        yield first
        if self._entity:
            yield self._ranking()
        yield from others
        if len(series.measures) <= 2 and not series.dimensions and series.step_days <= 31 and series.span_days >= 700:
            yield from self._seasons()

    def _line(self, measure: Measure) -> str:
        series, table, y = self._series, self._shown, column_reference(measure.column)
        title = capitalized(measure.phrase)
        if series.grain or self._summed:
            adds_up = series.is_flow(measure) if series.grain else measure.adds_up
            aggregate = "Sum" if adds_up else "Mean"
            table += f" |> Where({y} != null)" if series.has_gaps(measure) else ""
            y, title = f"{aggregate}({y})", measure.title(aggregate)
        title += f" by {unit.lower()}" if (unit := series.grain or series.period) else " over time"
        return self._line_call(table, y, text_literal(title), text(".0%") if measure.is_share else None)

    def _line_call(self, table: str, y: str, title: str, format_: str | None = None) -> str:
        x = f"{self._series.grain}({self._time})" if self._series.grain else self._time
        return call("Line", table, x=x, y=y, color=self._entity, title=title, y_title='""', y_format=format_)

    def _ranking(self) -> str:
        series, main = self._series, self._series.main
        table, x = "now", column_reference(main.column)
        table += f" |> Where({self._entity} not in totals)" if self._grand_total and not self._shows_totals else ""
        if self._summed or self._shows_totals:
            table += f" |> Group({self._entity}, {x[1:]} = Sum({x}))"
        is_cut = series.entities - len(series.totals) > _RANKED
        table += f" |> Top({_RANKED}, by = {x})" if is_cut else f" |> Sort(Desc({x}))"
        when = "{latest}" if not self._shows_totals else ""
        subtitle = ", ".join(filter(None, [f"The {_RANKED} highest" if is_cut else "", when]))
        return call(
            "Bar",
            table,
            x=x,
            y=self._entity,
            horizontal="true",
            x_format=self._format(main) if main.is_long or main.is_share else None,
            title=text(f"{capitalized(main.phrase)} by {subject_of(series.entity or '')}"),
            subtitle=f'"{subtitle}"' if subtitle else None,
            x_title='""',
            y_title='""',
        )

    def _seasons(self) -> Iterator[str]:
        main, time = self._series.main, self._time
        aggregate = "Sum" if self._series.is_flow(main) and self._series.step_days < 28 else "Mean"
        yield call(
            "Line",
            f"rows |> Where(Year({time}) > Year(Max(rows{time})) - 5y)",
            x=f'Format({time}, "%b")',
            y=f"{aggregate}({column_reference(main.column)})",
            color=f'Format({time}, "%Y")',
            title='"Recent years, month by month"',
            x_title='""',
            y_title=text(capitalized(main.phrase)),
        )

    def _other_measures(self) -> Iterator[str]:
        """Let viewers choose among the measures that have no chart of their own."""
        if len(others := self._series.measures[_MAX_CHARTS - bool(self._entity) :]) > 1:
            options = list_of(literal(each.column) for each in others[:40])
            yield from ("", f"input measure = {call('Choice', options, label=text('Another measure'))}")
            y = 'Mean(:"{measure}")' if self._series.grain or self._summed else ':"{measure}"'
            yield self._line_call(self._shown, y, '"Mean {measure}"' if y.startswith("Mean") else '"{measure}"')
