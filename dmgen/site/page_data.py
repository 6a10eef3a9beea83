"""Splits a page's rows between the page itself and files that it loads when it needs them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from dmgen.graph.result import ParameterState
from dmgen.site.output import Site
from dmgen.views.view_data import Dataset, JsonRow
from dmgen.views.visibility import StateKey

# In bytes: the other states that a page may hold itself, a file of several states, and rows that get their own file.
_MAX_INLINE_BYTES = 12_000
_PACK_BYTES = 150_000
_SEPARATE_FILE_BYTES = 40_000
_REFERENCE_BYTES = 40


class PageData:
    """Slices are named "feed:key", where the key is the inputs' state numbers. Those of partial rows gain an "m"."""

    def __init__(self) -> None:
        self._dataset_count = 0
        self._default_slices: dict[str, Sequence[JsonRow]] = {}
        # Views that follow the same inputs share their files, so that one change loads one file.
        self._other_slices: dict[str, list[tuple[StateKey, str, Sequence[JsonRow]]]] = defaultdict(list)

    def add(self, feeds: Sequence[Dataset], state: ParameterState) -> int:
        """Gives the number of the first feed."""
        first = self._dataset_count
        for number, feed in enumerate(feeds, first):
            default = feed.key(state)
            self._default_slices[_slice_name(number, default)] = feed.rows(state)
            if feed.depends_on_inputs:
                later = self._other_slices[",".join(each.name for each in feed.inputs)]
                later += [
                    (key, _slice_name(number, key), rows)
                    for key, rows in feed.rows_by_state(state).items()
                    if key != default
                ]
                later += [
                    (key, _slice_name(f"{number}m", key), rows)
                    for key, rows in feed.partial_rows_by_state(state).items()
                ]
        self._dataset_count += len(feeds)
        return first

    def publish(self, site: Site | None) -> dict[str, Any]:
        """What the page holds. With no site to add files to, that is everything."""
        slices = {name: _rows_or_path(rows, site) for name, rows in self._default_slices.items()}
        packs = {}
        for inputs, entries in self._other_slices.items():
            total = sum(
                _REFERENCE_BYTES + (size if (size := _estimated_bytes(rows)) <= _SEPARATE_FILE_BYTES else 0)
                for *_, rows in entries
            )
            if site is None or total <= _MAX_INLINE_BYTES:
                slices |= {name: _rows_or_path(rows, site) for _, name, rows in entries}
                continue
            buckets: list[dict[str, Any]] = [{} for _ in range(1 + total // _PACK_BYTES)]
            for key, name, rows in entries:
                buckets[_key_hash(key) % len(buckets)][name] = _rows_or_path(rows, site)
            packs[inputs] = [site.add_data("data", bucket) for bucket in buckets]
        return {"slices": slices, "packs": packs}


def _slice_name(feed: int | str, key: StateKey) -> str:
    return f"{feed}:{','.join(map(str, key))}"


def _key_hash(key: StateKey) -> int:
    """templates/scripts/data.js finds a state's file by the same sum."""
    total = 0
    for number in key:
        total = (total * 1009 + number + 1) % 1_000_003
    return total


def _estimated_bytes(rows: Sequence[JsonRow]) -> int:
    """Judged from a few of them."""
    sample = rows[:: 1 + len(rows) // 4]
    return len(repr(sample)) * len(rows) // len(sample) if rows else 0


def _rows_or_path(rows: Sequence[JsonRow], site: Site | None) -> Sequence[JsonRow] | str:
    """The rows or, where they are many, the path of a file of their own."""
    return site.add_data("data", rows) if site and _estimated_bytes(rows) > _SEPARATE_FILE_BYTES else rows
