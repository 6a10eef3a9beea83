"""The page for statistics with one row for each country or state: rankings of its figures."""

from __future__ import annotations

from collections.abc import Iterator

from dmgen.language.diagnostics.columns import column_reference
from dmgen.project.scaffold.dashboard import people
from dmgen.project.scaffold.dashboard.column_roles import ColumnRoles, Measure, examples
from dmgen.project.scaffold.dashboard.layout import call, chart_rows, list_of, literal, row, text
from dmgen.project.scaffold.dashboard.series import total_values
from dmgen.project.scaffold.dashboard.tidy import TidyTable
from dmgen.project.scaffold.dashboard.wording import capitalized, input_names, subject_of

_RANKED = 15
_MAX_CHARTS = 4
_MAX_FILTER_VALUES = 12


def ranking_page(table: TidyTable, roles: ColumnRoles, key: str) -> Iterator[str]:
    """Yield the source lines of the page, for a table in which `key` names each row."""
    name, measures = column_reference(key), roles.measures
    totals = total_values(table.sample, key, measures[0])
    conditions = [f"{name} not in totals"] if totals else []
    if totals:
        yield "# These cover several of the others, so sums and rankings leave them out."
        yield f"totals = {list_of(map(literal, totals))}"
    few = (column for column, values in roles.labels.items() if values <= min(_MAX_FILTER_VALUES, table.rows / 3))
    filters = input_names([column for column in few if people.is_impersonal(column, examples(table, column))][:2])
    for column, input_ in filters.items():
        label = text(capitalized(subject_of(column)))
        yield f"input {input_} = {call('Dropdown', f'rows{column_reference(column)}', label=label)}"
        conditions.append(f"{column_reference(column)} in {input_}")
    yield from ("shown = rows" + (f" |> Where({' and '.join(conditions)})" if conditions else ""), "")

    yield from row([_figure(measure, table.rows) for measure in measures[:_MAX_CHARTS]])
    charts = [_ranking(key, measure, table.rows - len(totals)) for measure in measures[:_MAX_CHARTS]]
    if len(measures) > 1 and _RANKED < table.rows <= 5000:
        first, second = measures[1:3] if len(measures) > 2 and measures[0].adds_up else measures[:2]
        charts[_MAX_CHARTS - 1 :] = [_scatter(name, first, second, next(iter(filters), None))]
    yield from chart_rows(charts)


def _figure(measure: Measure, rows: int) -> str:
    aggregate = "Sum" if measure.adds_up else "Mean" if measure.is_flag else "Median"
    format_ = measure.format(sum(map(abs, measure.typical)) / 2 * (rows if measure.adds_up else 1))
    value = f"{aggregate}(shown{column_reference(measure.column)})"
    return call("Value", value, title=text(measure.title(aggregate)), format=text(format_))


def _ranking(key: str, measure: Measure, rows: int) -> str:
    x = column_reference(measure.column)
    return call(
        "Bar",
        f"shown |> Top({_RANKED}, by = {x})" if rows > _RANKED else f"shown |> Sort(Desc({x}))",
        x=x,
        y=column_reference(key),
        horizontal="true",
        x_format=text(measure.format(measure.typical[1])) if measure.is_long or measure.is_share else None,
        title=text(f"{capitalized(measure.phrase)} by {subject_of(key)}"),
        subtitle=text(f"The {_RANKED} highest") if rows > _RANKED else None,
        x_title='""',
        y_title='""',
    )


def _scatter(name: str, x: Measure, y: Measure, color: str | None) -> str:
    return call(
        "Scatter",
        "shown",
        x=column_reference(x.column),
        y=column_reference(y.column),
        color=color and column_reference(color),
        tooltip=name,
        title=text(f"{capitalized(y.phrase)} against {x.phrase}"),
    )
