"""A source's new records, merged with those that it gave before."""

from __future__ import annotations

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.fetchers.process.records import KEY
from dmgen.fetchers.workspace import Workspace, order_by_key, shared_type


class MergeResult(NamedTuple):
    # The very table that was stored, if nothing changed.
    records: pa.Table
    # The records that are new or have changed.
    changed: pa.Table
    added: int
    removed: int


def merge_records(
    space: Workspace, old: pa.Table | None, new: pa.Table, *, prune: bool, only_new_columns: bool
) -> MergeResult:
    """A record replaces the one with its key, whole."""
    if old is None:
        return MergeResult(new, new, len(new), 0)
    kept = old.filter(pc.invert(pc.is_in(old[KEY], new[KEY])))
    added, removed = len(new) + len(kept) - len(old), len(kept) if prune else 0
    before, after = space.view(old), space.view(new)
    types = {
        name: shared_type([before.columns.get(name), after.columns.get(name)])
        for name in before.columns | after.columns
    }
    same = " AND ".join(
        " IS NOT DISTINCT FROM ".join(space.cast(view.columns.get(name), type_) for view in (before, after))
        for name, type_ in types.items()
    )
    changed = space.select(
        {KEY: after[KEY]}, f"FROM {after.name} ANTI JOIN {before.name} ON {before[KEY]} = {after[KEY]} AND {same}"
    )
    fresh = new.filter(pc.is_in(new[KEY], changed[KEY]))
    # With none of the old records left, the columns are free to take the types of the new.
    if prune or not len(kept):
        is_same = not len(fresh) and not removed and before.fields == after.fields
        return MergeResult(old if is_same else new, fresh, added, removed)
    names = new.column_names if only_new_columns else list(types)
    if not len(fresh) and names == old.column_names:
        return MergeResult(old, fresh, 0, 0)
    selected, halves = {name: f"c{place}" for place, name in enumerate(names)}, []
    for view in (space.view(kept), after):
        values = (f"{space.cast(view.columns.get(name), types[name])} AS {alias}" for name, alias in selected.items())
        halves.append(f"SELECT {', '.join(values)} FROM {view.name}")
    return MergeResult(
        space.select(selected, f"FROM ({' UNION ALL '.join(halves)}) {order_by_key('c0')}"), fresh, added, 0
    )


def merge_keywords(old: pa.Table | None, new: pa.Table, merge: MergeResult) -> pa.Table:
    """The old tags of a changed record go, even if it now has none."""
    if old is None:
        return new
    if not len(merge.changed) and not merge.removed:
        return old
    entities = old["entity"]
    is_kept = pc.and_not(pc.is_in(entities, merge.records[KEY]), pc.is_in(entities, merge.changed[KEY]))
    both = pa.concat_tables([old.filter(is_kept), new])
    # The sort is stable, so each entity's tags keep their ranking.
    return both.take(pc.sort_indices(pc.index_in(both["entity"], merge.records[KEY])))
