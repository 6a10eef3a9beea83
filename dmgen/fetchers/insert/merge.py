"""Merges a source's new records and keyword tags with its stored ones."""

from __future__ import annotations

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.fetchers.process.records import KEY
from dmgen.fetchers.workspace import Workspace, order_by_key, shared_type


class MergeResult(NamedTuple):
    # The stored table itself if nothing changed, so that it is not written again.
    records: pa.Table
    # The records that are new or have changed.
    changed: pa.Table
    added: int
    removed: int


def merge_records(
    db: Workspace, old: pa.Table | None, new: pa.Table, *, prune: bool, only_new_columns: bool
) -> MergeResult:
    """Replace each stored record that has a new one with the same key. `prune` removes all the other stored ones."""
    if old is None:
        return MergeResult(new, new, len(new), 0)
    untouched = old.filter(pc.invert(pc.is_in(old[KEY], new[KEY])))
    added, removed = len(new) + len(untouched) - len(old), len(untouched) if prune else 0
    before, after = db.view(old), db.view(new)
    all_names = before.columns | after.columns
    types = {name: shared_type([before.columns.get(name), after.columns.get(name)]) for name in all_names}
    same = " AND ".join(
        " IS NOT DISTINCT FROM ".join(db.cast(view.columns.get(name), type_) for view in (before, after))
        for name, type_ in types.items()
    )
    differing = f"FROM {after.name} ANTI JOIN {before.name} ON {before[KEY]} = {after[KEY]} AND {same}"
    changed = new.filter(pc.is_in(new[KEY], db.select({KEY: after[KEY]}, differing)[KEY]))
    # If no stored record is left, the columns can take the types of the new records.
    if prune or not len(untouched):
        is_same = not len(changed) and not removed and before.fields == after.fields
        return MergeResult(old if is_same else new, changed, added, removed)
    names = new.column_names if only_new_columns else list(types)
    if not len(changed) and names == old.column_names:
        return MergeResult(old, changed, 0, 0)
    selected, halves = {name: f"c{index}" for index, name in enumerate(names)}, []
    for view in (db.view(untouched), after):
        values = (f"{db.cast(view.columns.get(name), types[name])} AS {alias}" for name, alias in selected.items())
        halves.append(f"SELECT {', '.join(values)} FROM {view.name}")
    records = db.select(selected, f"FROM ({' UNION ALL '.join(halves)}) {order_by_key('c0')}")
    return MergeResult(records, changed, added, 0)


def merge_keywords(old: pa.Table | None, new: pa.Table, merge: MergeResult) -> pa.Table:
    """Replace the tags of the changed records, even with none, and drop those of the removed records."""
    if old is None:
        return new
    if not len(merge.changed) and not merge.removed:
        return old
    entities = old["entity"]
    is_kept = pc.and_not(pc.is_in(entities, merge.records[KEY]), pc.is_in(entities, merge.changed[KEY]))
    both = pa.concat_tables([old.filter(is_kept), new])
    # The sort is stable, so each entity's tags keep their ranking.
    return both.take(pc.sort_indices(pc.index_in(both["entity"], merge.records[KEY])))
