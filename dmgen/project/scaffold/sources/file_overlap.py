"""Compares two files with the same columns, to tell parts of one table from repeated exports of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.catalog.table import LoadedTable
from dmgen.project.scaffold.dashboard import vocabulary
from dmgen.project.scaffold.dashboard.column_roles import count_distinct, infer_roles
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.tidy import TidyTable, is_number, is_time, tidy
from dmgen.project.scaffold.dashboard.wording import name_words

_MAX_ROWS = 200_000
# The shares of the older file's IDs, or of its whole rows, that the newer one must repeat.
_REPEATED_IDS = 0.2
_REPEATED_ROWS = 0.5
_NEARLY_ALL = 0.95
# Fewer rows may be equal by chance.
_MIN_REPEATED_ROWS = 5
_ID = re.compile(r"(?:(.*) )?(?:id|uuid|no|nr|number|ref|reference)")
# Columns that change from one export to the next, though the record is the same.
_EXPORT_TIME = vocabulary.Words("export(?:ed)?|extract(?:ed)?|snapshot|as of|synced|downloaded|^last")


class Overlap(Enum):
    # The newer file has the older one's rows again.
    REPEATED = auto()
    # A column of dates tells the files' rows apart.
    DATED = auto()
    UNDATED = auto()


def overlap_of(older: LoadedTable, newer: LoadedTable, queries: Queries, *, has_dated_names: bool) -> Overlap:
    """Compare two files. IDs count only between dated ones, since `store_1` and `store_2` each have their own."""
    tables = [tidy(each, queries) for each in (older, newer)]
    shared = [name for name in tables[0].sample.column_names if name in tables[1].sample.column_names]
    names = [name for name in shared if name not in _EXPORT_TIME]
    if not names or not all(table.rows for table in tables):
        return Overlap.UNDATED
    old, new = (_first_rows(table, names, queries) for table in tables)
    times = [name for name in _time_columns(tables[0]) if name in names and old[name].null_count < len(old)]
    if any(_shared_values(old[name], new[name]) < _REPEATED_IDS for name in times):
        return Overlap.DATED
    for name in names if has_dated_names else ():
        # IDs that start again in each file are told apart by their dates, or else by the whole row.
        is_id = _is_id(name, old) and _is_id(name, new) and (times or not _numbers_rows(old[name]))
        if is_id and _repeats(old, new, [name, *times[:1]]) >= _REPEATED_IDS * len(old):
            return Overlap.REPEATED
    repeats = _repeats(old, new, names)
    # Rows that often repeat within a file will repeat between files too.
    are_distinct = count_distinct(old, *names) >= _NEARLY_ALL * len(old)
    is_repeated = repeats >= _REPEATED_ROWS * len(old) if are_distinct else times and repeats >= _NEARLY_ALL * len(old)
    return Overlap.REPEATED if is_repeated and repeats >= _MIN_REPEATED_ROWS else Overlap.UNDATED


def _first_rows(table: TidyTable, names: Sequence[str], queries: Queries) -> pa.Table:
    """Return the rows as text, so that they compare though each file's types were inferred by themselves."""
    steps = f' |> Derive("row of the file" = RowNumber()) |> Where(:"row of the file" <= {_MAX_ROWS})'
    rows = queries.columns(table.definition(), names, steps)
    # An ID may have more digits than a float holds.
    columns = (
        each.cast(pa.float64(), safe=False) if is_number(each.type) and not vocabulary.is_key(name) else each
        for name, each in zip(names, rows.columns, strict=True)
    )
    return pa.table([each.cast(pa.string(), safe=False) for each in columns], names=list(names))


def _time_columns(table: TidyTable) -> list[str]:
    """Return the columns that date a row, including those that have one value in the whole file."""
    sample = table.sample
    constant = (name for name in sample.column_names if is_time(sample[name].type) or vocabulary.YEAR.ends(name))
    names = dict.fromkeys([*infer_roles(table).times, *constant])
    return [name for name in names if name not in vocabulary.SIDE_DATE]


def _is_id(name: str, rows: pa.Table) -> bool:
    """Return whether a column identifies records. A store or a product rightly has a row in each period's file."""
    found = _ID.fullmatch(name_words(name))
    if not found or vocabulary.names_series(found[1] or "") or rows[name].null_count:
        return False
    is_document = name in vocabulary.DOCUMENT
    return is_document or count_distinct(rows, name) >= _NEARLY_ALL * len(rows)


def _numbers_rows(values: pa.ChunkedArray) -> bool:
    return values[0].as_py() in ("0", "1")


def _shared_values(old: pa.ChunkedArray, new: pa.ChunkedArray) -> float:
    return float(pc.mean(pc.is_in(old.drop_null(), new.unique())).as_py())


def _repeats(old: pa.Table, new: pa.Table, names: Sequence[str]) -> int:
    """Return how many of the older rows have a newer one of their own with the same values in these columns."""
    before, after = (Counter(zip(*(rows[name].to_pylist() for name in names), strict=True)) for rows in (old, new))
    return (before & after).total()
