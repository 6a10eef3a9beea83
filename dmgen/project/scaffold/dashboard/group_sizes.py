"""Counts group sizes over the whole table, to find the groupings that single out no row and no person."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from dmgen.language.diagnostics.columns import column_reference
from dmgen.plan.types import Record
from dmgen.project.scaffold.dashboard.queries import Queries

# A starter dashboard publishes no figure that comes from fewer rows, or from fewer people.
MIN_GROUP_SIZE = 3
# A column with more than `_MAX_GROUPS` values shows only its `_TOP_VALUES` commonest, and pools the rest.
_MAX_GROUPS = 24
_TOP_VALUES = 11
_MIN_NAMED = 4


class Grouping(NamedTuple):
    """The expression that a chart groups by, and the condition for the rows that it shows."""

    key: str
    condition: str = "true"
    # Whether the chart itself leaves out the groups that are too small in the whole table.
    drops_rare: bool = False


class PooledCategory(NamedTuple):
    column: str
    groups: int
    # The values that are shown by name, while the rest are pooled as `other`. None if nothing is pooled.
    named: list[str] | None = None
    other: str = "Other"
    # Whether `other` has more rows than the first named value, so that its bar would dwarf theirs.
    has_long_tail: bool = False
    # Whether the named values are those with the largest sums, and not those with the most rows.
    is_ranked_by_sum: bool = False


class GroupCell(NamedTuple):
    """The rows that have the same value in each candidate filter, and the same chart key."""

    filters: Record
    key: object
    is_shown: bool
    rows: int
    # For each measure, up to `MIN_GROUP_SIZE` of the people or rows that have a value. The key None counts them all.
    members: dict[str | None, set[object]]


def is_too_small(group: Sequence[GroupCell], measure: str | None) -> bool:
    """Return whether the cells' rows, or their values of the measure, come from too few people or rows."""
    sizes = (len(set().union(*(cell.members[each] for cell in group))) for each in (None, measure))
    return any(0 < size < MIN_GROUP_SIZE for size in sizes)


class GroupSizes:
    """Queries the group sizes of the table `rows`, which `definition` defines, under any subset of `filters`.

    `filters` has an expression for each name. Rows with the same value are in or out together, in every state.
    """

    def __init__(
        self, queries: Queries, definition: str, filters: Mapping[str, str], measures: Sequence[str], person: str | None
    ) -> None:
        self._person = person
        self._queries, self._definition, self._filters, self._measures = queries, definition, filters, measures
        self._cells: dict[Grouping, list[GroupCell]] = {}

    def is_safe(self, axis: Grouping, measure: str | None, filters: Sequence[str] = ()) -> bool:
        """Return whether each group is empty or large enough, in every state of the filters.

        The rows that a chart of a measure leaves out count as a group, because the page's total reveals their sum.
        """
        positions = [list(self._filters).index(column) for column in filters]
        groups = defaultdict(list)
        rare = self.rare_keys(axis) if axis.drops_rare else set()
        for cell in self.cells(axis):
            if (cell.is_shown or measure) and cell.key not in rare:
                groups[cell.is_shown, cell.key, *(cell.filters[position] for position in positions)].append(cell)
        return not any(is_too_small(group, measure) for group in groups.values())

    def rare_keys(self, axis: Grouping) -> set[object]:
        groups = defaultdict(list)
        for cell in self.cells(axis):
            if cell.is_shown:
                groups[cell.key].append(cell)
        return {key for key, group in groups.items() if is_too_small(group, None)}

    def rows_by_key(self, axis: Grouping) -> Counter[object]:
        rows: Counter[object] = Counter()
        for cell in self.cells(axis):
            if cell.is_shown:
                rows[cell.key] += cell.rows
        return rows

    def sums(self, column: str, measure: str) -> dict[object, float]:
        groups = f"rows |> Group(key = {column_reference(column)}, sum = Sum({column_reference(measure)}))"
        return {key: float(str(sum_)) for key, sum_ in self._queries.records(f"{self._definition}\n{groups}")}

    def leaves_out_rows(self, axis: Grouping) -> bool:
        return not all(cell.is_shown for cell in self.cells(axis))

    def cells(self, axis: Grouping) -> list[GroupCell]:
        if axis not in self._cells:
            self._cells[axis] = list(self._query_cells(axis))
        return self._cells[axis]

    @cached_property
    def _with_gaps(self) -> list[str]:
        """The measures that some rows lack. Only their members need counting apart from the rows'."""
        counts = (f"c{at} = Count(where = {column_reference(name)} == null)" for at, name in enumerate(self._measures))
        [row] = self._queries.records(f"{self._definition}\nrows |> Group({', '.join(['n = Count()', *counts])})")
        return [name for name, nulls in zip(self._measures, row[1:], strict=True) if nulls]

    def _query_cells(self, axis: Grouping) -> Iterator[GroupCell]:
        is_shown = f"({axis.condition}) ?? false"
        keys = [*self._filters.values(), f"If({is_shown}, {axis.key}, null)", is_shown]
        member = f'ToText({column_reference(self._person)}) ?? ""' if self._person else "1"
        values = [*keys, member, *(f"If({column_reference(each)} != null, {member}, null)" for each in self._with_gaps)]
        selected = ", ".join(f"c{position} = {value}" for position, value in enumerate(values))
        grouped = [*(f":c{position}" for position in range(len(keys))), "n = Count()"]
        summaries = ("CountDistinct", "Min", "Max") if self._person else ("Count",)
        grouped += (f"{name}{at} = {name}(:c{at})" for at in range(len(keys), len(values)) for name in summaries)
        # Each result row has the keys, the number of rows, and then the summaries of each measure.
        end, width = len(keys), len(summaries)
        starts = {name: end + 1 + width * at for at, name in enumerate([None, *self._with_gaps])}
        query = f"{self._definition}\nrows |> Select({selected}) |> Group({', '.join(grouped)})"
        for row in self._queries.records(query):
            members = {name: _members(*row[start : start + width]) for name, start in starts.items()}
            members = {name: members.get(name, members[None]) for name in (None, *self._measures)}
            yield GroupCell(row[: end - 2], key=row[end - 2], is_shown=row[end - 1], rows=row[end], members=members)


def _members(count: int, *extremes: object) -> set[object]:
    """Return a cell's members. One or two people are identified, because other cells may have the same people."""
    if extremes and 0 < count <= len(extremes):
        return set(extremes)
    return {object() for _ in range(min(count, MIN_GROUP_SIZE))}


def pool_rare_values(column: str, sizes: GroupSizes, measure: str | None, adds_up: bool) -> PooledCategory | None:
    """Pool a column's rare values into one group that is large enough. Return None if too little is left.

    Of many values, those with the most rows keep their names, or those with the largest sums if the measure adds up.
    """
    cells = sorted(sizes.cells(Grouping(column_reference(column))), key=lambda cell: (-cell.rows, str(cell.key)))
    common = [cell for cell in cells if not is_too_small([cell], measure)]
    if len(common) == len(cells) <= _MAX_GROUPS:
        return PooledCategory(column, len(cells)) if len(cells) > 1 else None
    # If most rows have a rare value, the column identifies rows and is not a category.
    if 2 * sum(cell.rows for cell in common) < sum(cell.rows for cell in cells):
        return None
    named = [cell for cell in common if isinstance(cell.key, str) and cell.key != "Other"]
    by_sum = bool(measure and adds_up and len(named) >= _MAX_GROUPS)
    if measure and by_sum:
        sums = sizes.sums(column, measure)
        named.sort(key=lambda cell: -sums[cell.key])
    named, other = named[:_TOP_VALUES] if len(named) >= _MAX_GROUPS else named, "Other"
    if named and is_too_small([cell for cell in cells if cell not in named], measure):
        only_blanks = all(cell.key is None for cell in cells if cell not in named)
        other = f"{named.pop().key} {'or blank' if only_blanks else 'and others'}"
    if not named or (len(cells) > _MAX_GROUPS and len(named) < _MIN_NAMED):
        return None
    rest = sum(cell.rows for cell in cells) - sum(cell.rows for cell in named)
    has_long_tail = len(cells) > _MAX_GROUPS and other == "Other" and rest > named[0].rows
    return PooledCategory(column, len(named) + 1, [str(cell.key) for cell in named], other, has_long_tail, by_sum)
