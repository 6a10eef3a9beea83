"""Splits a page's rows between the page itself and data files that it loads on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from dmgen.graph.result import ParameterState
from dmgen.site.output import Site
from dmgen.views.view_data import Dataset, JsonRow
from dmgen.views.visibility import StateKey

# A page holds the rows of its other states itself, up to this size.
_MAX_INLINE_BYTES = 12_000
_PACK_BYTES = 150_000
# A slice larger than this gets a file to itself, and only the path stays in the page or the pack.
_SEPARATE_FILE_BYTES = 40_000
_REFERENCE_BYTES = 40
# The same, for the default slice of a view that is hidden at first.
_SEPARATE_HIDDEN_BYTES = 1_000


class PageData:
    """The rows of one page.

    A slice is the rows of one dataset in one state. It is named "number:key", from the dataset's number and the inputs'
    state numbers, as in "3:0,2". With a "t" after the number, it lists the stored tables that the query reads in that
    state. A pack is a file of several slices.
    """

    def __init__(self) -> None:
        self._dataset_count = 0
        self._default_slices: dict[str, Sequence[JsonRow]] = {}
        self._hidden_slices: dict[str, Sequence[JsonRow]] = {}
        # Views that depend on the same inputs share their packs, so that one change loads one file.
        self._other_slices: dict[str, list[tuple[StateKey, str, Sequence[JsonRow]]]] = defaultdict(list)

    def add(self, datasets: Sequence[Dataset], state: ParameterState, *, is_hidden: bool = False) -> int:
        """Add a view's datasets, and return the number of the first."""
        first, defaults = self._dataset_count, self._hidden_slices if is_hidden else self._default_slices
        for number, dataset in enumerate(datasets, first):
            default = dataset.key(state)
            defaults[_slice_name(number, default)] = () if dataset.is_partial else dataset.rows(state)
            if dataset.depends_on_inputs:
                others = self._other_slices[",".join(each.name for each in dataset.inputs)]
                complete = {} if dataset.is_partial else dataset.rows_by_state(state)
                tables = dataset.tables_by_state(state)
                others += [(key, _slice_name(number, key), rows) for key, rows in complete.items() if key != default]
                others += [(key, _slice_name(f"{number}t", key), rows) for key, rows in tables.items()]
        self._dataset_count += len(datasets)
        return first

    def publish(self, site: Site | None) -> dict[str, Any]:
        """Add the data files to the site, and return what the page itself holds. Without a site, that is everything."""
        slices = {name: _rows_or_path(rows, site) for name, rows in self._default_slices.items()}
        slices |= {
            name: _rows_or_path(rows, site, _SEPARATE_HIDDEN_BYTES) for name, rows in self._hidden_slices.items()
        }
        packs = {}
        for inputs, entries in self._other_slices.items():
            sizes = (_estimated_bytes(rows) for *_, rows in entries)
            total = sum(_REFERENCE_BYTES + (size if size <= _SEPARATE_FILE_BYTES else 0) for size in sizes)
            if site is None or total <= _MAX_INLINE_BYTES:
                slices |= {name: _rows_or_path(rows, site) for _, name, rows in entries}
                continue
            buckets: list[dict[str, Any]] = [{} for _ in range(1 + total // _PACK_BYTES)]
            for key, name, rows in entries:
                buckets[_key_hash(key) % len(buckets)][name] = _rows_or_path(rows, site)
            packs[inputs] = [site.add_data("data", bucket) for bucket in buckets]
        return {"slices": slices, "packs": packs}


def _slice_name(dataset: int | str, key: StateKey) -> str:
    return f"{dataset}:{','.join(map(str, key))}"


def _key_hash(key: StateKey) -> int:
    """Hash a state to choose its pack. The page script's logic/tables.js computes the same hash."""
    total = 0
    for number in key:
        total = (total * 1009 + number + 1) % 1_000_003
    return total


def _estimated_bytes(rows: Sequence[JsonRow]) -> int:
    sample = rows[:: 1 + len(rows) // 4]
    return len(repr(sample)) * len(rows) // len(sample) if rows else 0


def _rows_or_path(
    rows: Sequence[JsonRow], site: Site | None, limit: int = _SEPARATE_FILE_BYTES
) -> Sequence[JsonRow] | str:
    """Return the rows or, if they are many, the path of a file that holds them."""
    return site.add_data("data", rows) if site and _estimated_bytes(rows) > limit else rows
