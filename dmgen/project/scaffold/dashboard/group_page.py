"""The page for a table of records, such as people or orders. No filter, figure or chart singles out a row."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.dashboard import group_charts as charts
from dmgen.project.scaffold.dashboard import people, vocabulary
from dmgen.project.scaffold.dashboard.amounts import correct_amounts
from dmgen.project.scaffold.dashboard.column_roles import ColumnRoles, count_distinct, days_of, determines, examples
from dmgen.project.scaffold.dashboard.date_presets import Presets, presets_for
from dmgen.project.scaffold.dashboard.group_charts import GroupChart, Summary
from dmgen.project.scaffold.dashboard.group_sizes import (
    MIN_GROUP_SIZE,
    Grouping,
    GroupSizes,
    PooledCategory,
    pool_rare_values,
)
from dmgen.project.scaffold.dashboard.layout import call, chart_rows, list_of, literal, row, text
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.statistics import private_parties
from dmgen.project.scaffold.dashboard.tidy import Step, TidyTable, is_number, is_text
from dmgen.project.scaffold.dashboard.wording import capitalized, input_names, subject_of

_WHOLE_TABLE = Grouping("0")
_MAX_MEASURES = 4
_MAX_CATEGORIES = 4
_MAX_CHARTS = 7
# The limit on the combinations of values in the candidate filter columns.
_MAX_FILTER_CELLS = 400
_FEW_VALUES = 24
# A column with more values is a category only if its name or its values show places, groups or things.
_MAX_UNNAMED_VALUES = 60
_MAX_NAMED_VALUES = 5_000
# A column with fewer people probably lists those in charge, such as managers, and not the subjects of the rows.
_MIN_SUBJECTS = 8
_GRAIN_DAYS = {"Hour": 0, "Day": 1, "Week": 7, "Month": 30, "Year": 365}

# For one position on the page, the charts that are safe there without filters, the best first.
Slot = list[GroupChart]


class GroupPage:
    def __init__(self, table: TidyTable, roles: ColumnRoles, noun: str, queries: Queries) -> None:
        self._table, self._roles, self._queries, self._count = table, roles, queries, Summary(noun)
        parties = {name: roles.labels.pop(name) for name in private_parties(table, roles)}
        roles.people += parties
        party = max(
            (name for name in parties if parties[name] >= MIN_GROUP_SIZE), key=parties.__getitem__, default=None
        )
        self._person = _subject_column(table, roles) or party or table.row_column
        correct_amounts(table, roles, queries)
        self._note = self._keep_one_unit()
        self._times = {name: charts.time_grain(table.sample[name]) for name in roles.times[:3]}
        # A number with few values says more as a category, unless it is the only measure.
        measures = [each for each in roles.measures if not self._is_category(each.column)][: 2 * _MAX_MEASURES]
        sizes = GroupSizes(queries, table.definition(), {}, [each.column for each in measures], self._person)
        self._summaries = [Summary.of(each) for each in measures if sizes.is_safe(_WHOLE_TABLE, each.column)]
        del self._summaries[_MAX_MEASURES:]
        self._main = self._summaries[0] if self._summaries else self._count
        self._categories = self._pool_categories()
        self._presets = self._date_presets()
        # The column that the date filter tests.
        self._day = self._day_column() if self._presets else None
        self._sizes = self._filtered_sizes()

    def lines(self) -> Iterator[str]:
        slots = list(islice(filter(None, self._slots()), _MAX_CHARTS))
        filters = self._best_filters(slots)
        following = [next((chart for chart in slot if chart.is_safe(self._sizes, filters)), None) for slot in slots]
        others = [_chart_call(slot[0], "rows", {}) for slot, chart in zip(slots, following, strict=True) if not chart]
        shown = [chart for chart in following if chart]
        reason = "# Under the filters, some groups of these charts would be too small."
        yield from filter(None, [self._note])
        if 2 * len(others) > len(slots):
            # The filters reach few charts, so they come after the overview.
            yield from (*self._figures((), None), reason, *chart_rows(others))
            yield from ("", '"## In detail"', *self._section(filters, shown, has_figures=False)) if shown else ()
        else:
            yield from self._section(filters, shown, has_figures=True)
            yield from ("", reason, '"## All rows, unfiltered"', *chart_rows(others)) if others else ()

    def _section(self, filters: Sequence[str], shown: Sequence[GroupChart], *, has_figures: bool) -> Iterator[str]:
        """Yield the inputs for these columns, and the figures and charts that follow them."""
        presets = self._presets if self._day in filters else None
        inputs = input_names(name for name in filters if name != self._day)
        conditions = [f"{column_reference(column)} in {name}" for column, name in inputs.items()]
        if presets:
            yield presets.input(filters[-1])
            conditions.insert(0, f"{column_reference(filters[-1])} in when")
        for column, name in inputs.items():
            label = text(capitalized(subject_of(column)))
            yield f"input {name} = {call('Dropdown', f'rows{column_reference(column)}', label=label)}"
        if filters:
            yield from (f"shown = rows |> Where({' and '.join(conditions)})", "")
        yield from self._figures(filters, presets) if has_figures else ()
        yield from chart_rows([_chart_call(chart, "shown" if filters else "rows", inputs) for chart in shown])

    def _figures(self, filters: Sequence[str], presets: Presets | None) -> list[str]:
        safe = (each for each in self._summaries if self._sizes.is_safe(_WHOLE_TABLE, each.column, filters))
        figures = [self._count, *safe]
        if not self._summaries and self._sizes.is_safe(_WHOLE_TABLE, None, filters):
            figures += map(Summary.of, self._roles.constants[:_MAX_MEASURES])
        return row([self._figure(each, "shown" if filters else "rows", presets) for each in figures])

    def _keep_one_unit(self) -> str | None:
        """Keep to the commonest currency or unit, as amounts in different ones do not add up. Return a note."""
        table, roles = self._table, self._roles
        units = (name for name in roles.labels if subject_of(name) in ("currency", "currency code", "uom", "variable"))
        if not roles.measures or not (name := next(units, None)):
            return None
        value = Counter(table.sample[name].drop_null().to_pylist()).most_common(1)[0][0]
        table.steps.append(Step(f"Where({column_reference(name)} == {literal(value)})"))
        del roles.labels[name]
        # The value comes from the data, so it goes in braces, where it stays text.
        return (
            f'"Only the rows whose {text_literal(subject_of(name))[1:-1]} is {{First(rows{column_reference(name)})}}."'
        )

    def _is_category(self, column: str) -> bool:
        is_main = column == self._roles.measures[0].column
        return column in self._roles.discrete and not is_main and not vocabulary.is_known_measure(column)

    def _pool_categories(self) -> list[PooledCategory]:
        """Choose the categories, and add the steps that make them text and pool their rare values."""
        table = self._table
        columns = _category_columns(table, self._roles, self._main.column)
        columns += [name for name in self._roles.discrete if self._is_category(name)]
        del columns[3 * _MAX_CATEGORIES :]
        for name in columns:
            if is_number(table.sample[name].type):
                table.derive(name, f"ToText({column_reference(name)})")
        measures = [each.column or "" for each in self._summaries[:1]]
        sizes = GroupSizes(self._queries, table.definition(), {}, measures, self._person)
        found = (pool_rare_values(name, sizes, self._main.column, not self._main.is_mean) for name in columns)
        categories = list(islice(filter(None, found), _MAX_CATEGORIES))
        for each in categories:
            if each.named:
                column, named = column_reference(each.column), list_of(map(text_literal, each.named))
                table.derive(each.column, f"If({column} in {named}, {column}, {text_literal(each.other)})")
        return categories

    def _date_presets(self) -> Presets | None:
        for column, grain in islice(self._times.items(), 1):
            if grain and column not in vocabulary.SIDE_DATE:
                days = days_of(self._table.sample[column])
                return presets_for(days[-1] - days[0], _GRAIN_DAYS[grain])
        return None

    def _day_column(self) -> str:
        """Return a column of the days of the first time. Presets of times would differ by slivers of a day."""
        column = next(iter(self._times))
        if not pa.types.is_timestamp(self._table.sample[column].type):
            return column
        self._table.derive(day := self._table.unused_name("day"), f"Day({column_reference(column)})")
        return day

    def _filtered_sizes(self) -> GroupSizes:
        """Prepare to count groups under the candidate filters, and note those in `_candidates`."""
        usable = (each for each in self._categories if all(self._divides(each, it) for it in self._summaries))
        categories = [each for each in usable if not each.has_long_tail][:3]
        while math.prod(each.groups + 1 for each in categories) > _MAX_FILTER_CELLS:
            categories.pop()
        self._candidates = {each.column: column_reference(each.column) for each in categories}
        if self._presets and self._day:
            self._candidates[self._day] = self._span_key(self._day, self._presets)
        measures = [each.column or "" for each in self._summaries]
        return GroupSizes(self._queries, self._table.definition(), self._candidates, measures, self._person)

    def _span_key(self, column: str, presets: Presets) -> str:
        """Return an expression that tells apart the stretches between the ends of the presets and the spans before."""
        date, ends = column_reference(column), set()
        for option in presets.options:
            spans = ("when", presets.earlier.format("when"))
            values = ", ".join(
                f"{end}{at} = ToText(({span}):{end})" for at, span in enumerate(spans) for end in ("start", "end")
            )
            declaration = f"input when = DateRange(rows{date}, presets = [{option}])"
            query = f'{self._table.definition()}\n{declaration}\nRows(["n"], [1]) |> Select({values})'
            ends |= {str(end) for end in self._queries.records(query)[0]}
        return f"If({date} == null, -1, {' + '.join(f'If({date} >= @{end}, 1, 0)' for end in sorted(ends))})"

    def _slots(self) -> Iterator[Slot]:
        main, others, categories = self._main, self._summaries[1:], self._categories
        # Of tickets or trips, how many there are matters before how long they take.
        counts_first = main.is_mean and (main.column or "") in vocabulary.DURATION
        if (
            counts_first
            and (counts := self._over_time(self._count))
            and (self._varies(counts[0]) or self._roles.identifiers)
        ):
            yield counts
            yield self._over_time(main)
        else:
            counts_first = False
            yield self._over_time(main) or self._over_time(self._count)
        if (lon := self._roles.longitude) and (lat := self._roles.latitude):
            points = self._table.sample.select([lon, lat])
            yield self._if_safe(charts.density_map(points, self._count, self._person, self._sizes))
        for position, category in enumerate(categories):
            # A page of means shows the sizes of some groups too.
            sizes = self._by_category(category, self._count) if main.is_mean and position % 2 else []
            summary = next((each for each in self._summaries if self._divides(category, each)), self._count)
            yield sizes if sizes and self._varies(sizes[0]) else self._by_category(category, summary)
        yield [] if main.measure and main.measure.is_part else self._spread(main)
        if main.is_mean and not counts_first and (counts := self._over_time(self._count)) and self._varies(counts[0]):
            yield counts if self._over_time(main) else []
        for summary in others:
            has_category = categories and self._divides(categories[0], summary)
            by_category = self._by_category(categories[0], summary) if has_category else []
            yield self._over_time(summary) or by_category or self._spread(summary)
            if summary.measure and summary.measure.is_part and self._over_time(summary):
                yield by_category
        if len(categories) == 1 and main.is_mean:
            yield self._by_category(categories[0], self._count)
        if not self._times and others and (second := others[0].measure) and (bins := self._spread(others[0])):
            mean = Summary.of(main.measure._replace(amount_rank=None)) if main.measure else main
            yield self._if_safe(charts.relation_chart(bins[0], second, mean))
        for column, grain in islice(self._times.items(), 1):
            days = days_of(values := self._table.sample[column])
            if grain and len(days) >= 28 and days[-1] - days[0] < 2 * len(days):
                has_hours = pa.types.is_timestamp(values.type) and len(set((days % 1).round(2))) > 4
                yield from map(self._if_safe, charts.cycle_charts(column, has_hours, main))

    def _divides(self, category: PooledCategory, summary: Summary) -> bool:
        """Return whether a measure can be split by a category. An order's total has a country, but no product."""
        owner = summary.measure and summary.measure.once_per
        return not owner or determines(
            self._table.sample.filter(pc.is_valid(self._table.sample[owner])), [owner], category.column
        )

    def _varies(self, chart: GroupChart) -> bool:
        """Return whether a chart's groups differ in size, as those of events do and those of daily readings do not."""
        sizes = sorted(self._sizes.rows_by_key(chart.axis).values())
        return sizes[-1] > 1.2 * sizes[len(sizes) // 2]

    def _if_safe(self, chart: GroupChart | None) -> Slot:
        return [chart] if chart and chart.is_safe(self._sizes) else []

    def _over_time(self, summary: Summary) -> Slot:
        """Return the best chart, and coarser ones that may suit the filters while they still have 8 periods."""
        found = list(islice(charts.time_charts(dict(self._times), summary, self._sizes), 6))
        return found[:1] + [chart for chart in found[1:] if len(self._sizes.rows_by_key(chart.axis)) >= 8]

    def _by_category(self, category: PooledCategory, summary: Summary) -> Slot:
        keeps_order = is_number(self._table.sample[category.column].type)
        chart = charts.category_chart(category, summary, self._main, keeps_order=keeps_order)
        if not summary.measure:
            # Equal bars say nothing. The pooled rest is no value of the column, so it does not count.
            counts = self._sizes.rows_by_key(chart.axis)
            sizes = [size for key, size in counts.items() if not category.named or key != category.other]
            if len(sizes) > 1 and len(set(sizes)) == 1:
                return []
        return self._if_safe(chart)

    def _spread(self, summary: Summary) -> Slot:
        return self._if_safe(summary.measure and charts.histogram(summary.measure, self._count, self._sizes))

    def _best_filters(self, slots: Sequence[Slot]) -> Sequence[str]:
        """Choose the most filters that the first chart and most others are safe under, or else the safest one."""

        def score(filters: Sequence[str]) -> tuple[bool, int, bool, int]:
            follows = [any(chart.is_safe(self._sizes, filters) for chart in slot) for slot in slots]
            is_good = all(follows[:1]) and 3 * sum(follows) >= 2 * len(follows)
            return (
                is_good,
                len(filters) if is_good else -len(filters),
                is_good and self._day in filters,
                sum(follows),
            )

        choices = (each for size in (3, 2, 1) for each in combinations(self._candidates, size))
        allowed = (each for each in choices if len(each) < 3 or self._day in each)
        safe = (each for each in allowed if self._sizes.is_safe(_WHOLE_TABLE, self._main.column, each))
        return max(safe, key=score, default=())

    def _figure(self, summary: Summary, table: str, presets: Presets | None) -> str:
        format_ = None
        if measure := summary.measure:
            format_ = measure.format(sum(map(abs, measure.typical)) / 2 * (1 if summary.is_mean else self._table.rows))
        compare = presets.earlier.format("when") if presets else None
        return call(
            "Value",
            summary.expression(table),
            title=text(summary.label),
            format=text(format_),
            compare=compare,
            down_is_good=measure.down_is_good if measure and compare else None,
        )


def _chart_call(chart: GroupChart, table: str, inputs: dict[str, str]) -> str:
    return call(chart.function, table + chart.steps, **chart.arguments, select=inputs.get(chart.selects or ""))


def _subject_column(table: TidyTable, roles: ColumnRoles) -> str | None:
    """Return the column of the people that the rows are about, if each may have several rows."""
    sample = table.sample
    main = roles.measures[0].column if roles.measures else None
    distinct = {
        name: len(sample[name].drop_null().unique()) for name in (*roles.people, *roles.identifiers, *roles.labels)
    }
    repeating = [name for name in distinct if 1 < distinct[name] < len(sample) - sample[name].null_count]
    many = [name for name in repeating if distinct[name] >= _MIN_SUBJECTS]
    # A column that determines the main measure identifies its subject, as an employee number does in a payroll.
    keys = (name for name in repeating if name in roles.people or name in many)
    subjects = [name for name in many if name in roles.people]
    subjects = subjects or [name for name in keys if main and determines(sample, [name], main)]
    return max(subjects, key=distinct.__getitem__, default=None)


def _category_columns(table: TidyTable, roles: ColumnRoles, main: str | None) -> list[str]:
    """Return the columns that can be categories, the best first."""
    sample, found = table.sample, list[str]()

    def is_named(name: str) -> bool:
        return people.holds_groups(name, examples(table, name)) or name in vocabulary.THING

    def order(name: str) -> tuple[bool, ...]:
        is_sparse = 2 * sample[name].null_count > len(sample)
        is_plain = is_text(sample[name].type)
        return is_sparse, vocabulary.is_key(name), roles.labels[name] > _FEW_VALUES, not is_named(name), not is_plain

    for name in sorted(roles.labels, key=order)[: 6 * _MAX_CATEGORIES]:
        values, texts = roles.labels[name], examples(table, name)
        rows = len(sample) - sample[name].null_count
        # Many values with few rows each probably identify people or things.
        is_small = values <= _MAX_UNNAMED_VALUES and values**2 <= 3 * rows
        # If each group has one value of the measure, like a person's salary, its mean would reveal that.
        if not (is_small or (is_named(name) and values <= min(rows / 2, _MAX_NAMED_VALUES))) or (
            main and determines(sample, [name], main)
        ):
            continue
        is_repeat = any(count_distinct(sample, name, other) == values == roles.labels[other] for other in found)
        is_lopsided = pc.max(pc.value_counts(sample[name]).field("counts")).as_py() > 0.98 * len(sample)
        if max(map(len, texts)) < 80 and not is_repeat and not is_lopsided:
            found.append(name)
    return found
