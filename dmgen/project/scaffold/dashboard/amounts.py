"""Keeps a page of records from adding up what does not add up: repeated totals, stocks, and income with expenses."""

from __future__ import annotations

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.dashboard import vocabulary
from dmgen.project.scaffold.dashboard.column_roles import ColumnRoles, Measure, count_distinct, determines, examples
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.tidy import TidyTable
from dmgen.project.scaffold.dashboard.wording import name_words, phrase_of

_MAX_AMOUNTS = 8
_MAX_IDS = 8
# Equal values are no coincidence if chance makes them less likely than this.
_CHANCE = 0.001


def correct_amounts(table: TidyTable, roles: ColumnRoles, queries: Queries) -> None:
    """Change the measures that a plain sum would get wrong, and add the steps that they need."""
    roles.measures = [
        _corrected(table, roles, each) if each.adds_up else each for each in roles.measures[:_MAX_AMOUNTS]
    ]
    if _split_by_direction(table, roles):
        table.take_sample(queries)


def _corrected(table: TidyTable, roles: ColumnRoles, measure: Measure) -> Measure:
    sample, name = table.sample, measure.column
    if roles.times and vocabulary.is_stock(measure.phrase):
        return measure._replace(amount_rank=None)
    ids = [*roles.identifiers, *roles.people, *filter(vocabulary.is_key, roles.labels)][:_MAX_IDS]
    owners = [each for each in ids if _repeats_within(sample, each, name)]
    for owner in owners:
        rows = sample.filter(pc.is_valid(sample[owner]))
        # The lines of an order share its date.
        if determines(rows, [owner], roles.times[0]) if roles.times else owner in vocabulary.DOCUMENT:
            key, value = column_reference(owner), column_reference(name)
            table.derive(name, f"If({key} == null or RowNumber(per = {key}) == 1, {value}, null)")
            return measure._replace(once_per=owner)
    # A subscriber pays the same amount again and again, but a project has its budget only once.
    return measure._replace(amount_rank=None) if owners and name not in vocabulary.PAYMENT else measure


def _repeats_within(sample: pa.Table, key: str, column: str) -> bool:
    """Return whether rows with the same key have the same value, more often than chance explains."""
    rows = sample.select([key, column]).filter(pc.is_valid(sample[key]))
    repeats = len(rows) - count_distinct(rows, key)
    if not repeats or not determines(rows, [key], column):
        return False
    counts = pc.value_counts(rows[column]).field("counts").to_pylist()
    chance_of_a_match = sum(count * (count - 1) for count in counts) / (len(rows) * (len(rows) - 1))
    return bool(chance_of_a_match**repeats < _CHANCE)


def _split_by_direction(table: TidyTable, roles: ColumnRoles) -> bool:
    """Give income and expenses a measure each, if only a column such as `type` tells them apart."""
    main = roles.measures[0] if roles.measures else None
    # Signed amounts add up to a balance.
    if not main or not main.adds_up or main.typical[0] < 0:
        return False
    opposed = (name for name in roles.labels if vocabulary.has_opposites(examples(table, name)))
    if not (direction := next(opposed, None)):
        return False
    parts, key, amount = [], column_reference(direction), column_reference(main.column)
    for value, _ in Counter(table.sample[direction].drop_null().to_pylist()).most_common():
        if vocabulary.is_direction(value):
            name = table.unused_name(name_words(value).replace(" ", "_") + "_amount")
            table.derive(name, f"If({key} == {text_literal(value)}, {amount}, null)")
            phrase = phrase_of(value) if name_words(main.column) == "amount" else f"{main.phrase} ({phrase_of(value)})"
            parts.append(main._replace(column=name, phrase=phrase, is_part=True))
    roles.measures = [*parts, *(each for each in roles.measures if not each.adds_up)]
    del roles.labels[direction]
    return True
