"""One table's page in a starter dashboard: its filters, figures and charts, none of which singles out a row."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.lexer import RESERVED_WORDS, STATEMENT_KEYWORDS
from dmgen.language.syntax.literals import LITERAL_WORDS
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.charts import StarterChart, StarterMeasure, category_chart, histogram, time_charts
from dmgen.project.scaffold.column_roles import ColumnRoles, name_words, title_of
from dmgen.project.scaffold.group_sizes import Grouping, GroupSizes, PooledCategory, RunQuery, pool_rare_values

_RESERVED_NAMES = {*RESERVED_WORDS, *STATEMENT_KEYWORDS, *LITERAL_WORDS, "rows", "shown"}
_WHOLE_TABLE = Grouping("0")
_MAX_MEASURES = 4
_MAX_CATEGORIES = 4
_MAX_CHARTS = 6
# The limit on the combinations of values in the candidate filter columns.
_MAX_FILTER_CELLS = 1_000


def page_lines(table: str, roles: ColumnRoles, query: RunQuery) -> Iterator[str]:
    """Yield the source lines of the page's body. `table` is the statement that defines `rows`."""
    columns = list(roles.measures)[: 2 * _MAX_MEASURES]
    sizes = GroupSizes(query, table, [], columns, roles.person)
    measures = [StarterMeasure(each, roles.measures[each]) for each in columns if sizes.is_safe(_WHOLE_TABLE, each)]
    measures = measures[:_MAX_MEASURES]
    main = measures[0] if measures else StarterMeasure()
    found = (pool_rare_values(column, sizes, main.column) for column in roles.categories[: 3 * _MAX_CATEGORIES])
    categories = list(islice(filter(None, found), _MAX_CATEGORIES))
    definition = "\n".join([table, *(_pooling_step(each) for each in categories if each.named)])
    candidates = categories[:3]
    while math.prod(each.groups for each in candidates) > _MAX_FILTER_CELLS:
        candidates.pop()
    possible_filters = [each.column for each in candidates]
    sizes = GroupSizes(query, definition, possible_filters, [each.column or "" for each in measures], roles.person)

    slots = _chart_slots(roles, categories, measures, sizes)
    filters = _best_filters(possible_filters, measures, slots, sizes)
    inputs = _input_names(filters)
    shown = "shown" if inputs else "rows"
    yield from (*definition.split("\n"), "")
    for column, name in inputs.items():
        yield f"input {name} = Dropdown(rows{column_reference(column)}, label = {text_literal(title_of(column))})"
    if inputs:
        conditions = " and ".join(f"{column_reference(column)} in {name}" for column, name in inputs.items())
        yield from (f"shown = rows |> Where({conditions})", "")
    figures = [StarterMeasure(), *(each for each in measures if sizes.is_safe(_WHOLE_TABLE, each.column, filters))]
    yield from _layout_row([f"Value({each.expression(shown)}, title = {text_literal(each.label)})" for each in figures])

    filtered = [next((chart for chart in slot if chart.is_safe(sizes, filters)), None) for slot in slots]
    yield from _layout_rows([_chart_call(chart, shown, inputs) for chart in filtered if chart])
    if unfiltered := [slot[0] for slot, chart in zip(slots, filtered, strict=True) if not chart]:
        yield from ("", "# Under the filters, some groups of these charts would be too small.")
        yield '"## All rows, unfiltered"'
        yield from _layout_rows([_chart_call(chart, "rows", {}) for chart in unfiltered])


def _pooling_step(category: PooledCategory) -> str:
    column, named = column_reference(category.column), ", ".join(map(text_literal, category.named or ()))
    return f"  |> Derive({column[1:]} = If({column} in [{named}], {column}, {text_literal(category.other)}))"


def _chart_slots(
    roles: ColumnRoles, categories: Sequence[PooledCategory], measures: Sequence[StarterMeasure], sizes: GroupSizes
) -> list[list[StarterChart]]:
    """Return, for each position on the page, the charts that are safe there without filters, the best first."""
    main, *others = measures or [StarterMeasure()]

    def over_time(measure: StarterMeasure) -> list[StarterChart]:
        """Return the best chart, and coarser ones that may suit the filters while they still have 8 periods."""
        charts = list(islice(time_charts(roles, measure, sizes), 8))
        return charts[:1] + [chart for chart in charts[1:] if len(sizes.rows_by_key(chart.axis)) >= 8]

    def by_category(column: str, measure: StarterMeasure) -> list[StarterChart]:
        return [chart for chart in [category_chart(column, measure)] if chart.is_safe(sizes)]

    def spread(measure: StarterMeasure) -> list[StarterChart]:
        chart = measure.column and histogram(measure.column, roles.typical_ranges[measure.column], sizes)
        return [chart] if chart else []

    def slots() -> Iterator[list[StarterChart]]:
        yield over_time(main) or over_time(StarterMeasure())
        for position, category in enumerate(categories):
            # A page of means shows the sizes of some groups too.
            yield by_category(category.column, StarterMeasure() if main.aggregate == "Mean" and position % 2 else main)
        yield spread(main)
        for measure in others:
            yield over_time(measure) or (categories and by_category(categories[0].column, measure)) or spread(measure)

    return list(islice(filter(None, slots()), _MAX_CHARTS))


def _best_filters(
    columns: Sequence[str],
    measures: Sequence[StarterMeasure],
    slots: Sequence[Sequence[StarterChart]],
    sizes: GroupSizes,
) -> Sequence[str]:
    """Choose up to two filters that the first chart and most others are safe under, or else the one safest filter."""

    def score(filters: Sequence[str]) -> tuple[bool, int, int]:
        follows = [any(chart.is_safe(sizes, filters) for chart in slot) for slot in slots]
        is_good = all(follows[:1]) and 3 * sum(follows) >= 2 * len(follows)
        return is_good, len(filters) if is_good else -len(filters), sum(follows)

    main = measures[0].column if measures else None
    choices = chain(combinations(columns, 2), combinations(columns, 1))
    return max((each for each in choices if sizes.is_safe(_WHOLE_TABLE, main, each)), key=score, default=())


def _input_names(columns: Sequence[str]) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for column in columns:
        name = name_words(column).replace(" ", "_")
        usable = name.isascii() and name.isidentifier() and name not in _RESERVED_NAMES and name not in inputs.values()
        inputs[column] = name if usable else f"choice_{len(inputs) + 1}"
    return inputs


def _chart_call(chart: StarterChart, table: str, inputs: dict[str, str]) -> str:
    select = f", select = {inputs[chart.selects]}" if chart.selects in inputs else ""
    return f"{chart.function}({table}{chart.arguments}{select})"


def _layout_rows(charts: list[str]) -> Iterator[str]:
    """Lay out two charts to a row. With an odd number, the first chart has a row to itself."""
    odd = len(charts) % 2
    yield from _layout_row(charts[:odd]) if odd else ()
    for first in range(odd, len(charts), 2):
        yield from _layout_row(charts[first : first + 2])


def _layout_row(blocks: list[str]) -> list[str]:
    lines = "\n".join(blocks).split("\n")
    return ["Row {", *(f"  {line}" for line in lines), "}"] if len(blocks) > 1 else lines
