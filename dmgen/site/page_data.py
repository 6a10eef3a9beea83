"""Splits a page's rows between the page itself and files that it loads when it needs them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from dmgen.site.output import Site
from dmgen.steering.answer import State
from dmgen.views.feed import Feed
from dmgen.views.reach import Key
from dmgen.views.wire import Row

# In bytes: the other states that a page may hold itself, a file of several states, and rows that get their own file.
_IN_PAGE = 12_000
_IN_PACK = 150_000
_ALONE = 40_000
_REFERENCE = 40


class PageData:
    """Slices are named "feed:key", where the key is the inputs' state numbers. Those of partial rows gain an "m"."""

    def __init__(self) -> None:
        self._dataset_count = 0
        self._default_slices: dict[str, Sequence[Row]] = {}
        # Views that follow the same inputs share their files, so that one change loads one file.
        self._other_slices: dict[str, list[tuple[Key, str, Sequence[Row]]]] = defaultdict(list)

    def add(self, feeds: Sequence[Feed], state: State) -> int:
        """Gives the number of the first feed."""
        first = self._dataset_count
        for number, feed in enumerate(feeds, first):
            default = feed.key(state)
            self._default_slices[_name(number, default)] = feed.rows(state)
            if feed.depends_on_inputs:
                later = self._other_slices[",".join(each.name for each in feed.inputs)]
                later += [
                    (key, _name(number, key), rows) for key, rows in feed.rows_by_state(state).items() if key != default
                ]
                later += [
                    (key, _name(f"{number}m", key), rows) for key, rows in feed.partial_rows_by_state(state).items()
                ]
        self._dataset_count += len(feeds)
        return first

    def publish(self, site: Site | None) -> dict[str, Any]:
        """What the page holds. With no site to add files to, that is everything."""
        slices = {name: _placed(rows, site) for name, rows in self._default_slices.items()}
        packs = {}
        for inputs, entries in self._other_slices.items():
            total = sum(_REFERENCE + (size if (size := _size(rows)) <= _ALONE else 0) for *_, rows in entries)
            if site is None or total <= _IN_PAGE:
                slices |= {name: _placed(rows, site) for _, name, rows in entries}
                continue
            buckets: list[dict[str, Any]] = [{} for _ in range(1 + total // _IN_PACK)]
            for key, name, rows in entries:
                buckets[_bucket(key) % len(buckets)][name] = _placed(rows, site)
            packs[inputs] = [site.add_data("data", bucket) for bucket in buckets]
        return {"slices": slices, "packs": packs}


def _name(feed: int | str, key: Key) -> str:
    return f"{feed}:{','.join(map(str, key))}"


def _bucket(key: Key) -> int:
    """templates/scripts/data.js finds a state's file by the same sum."""
    total = 0
    for number in key:
        total = (total * 1009 + number + 1) % 1_000_003
    return total


def _size(rows: Sequence[Row]) -> int:
    """Judged from a few of them."""
    sample = rows[:: 1 + len(rows) // 4]
    return len(repr(sample)) * len(rows) // len(sample) if rows else 0


def _placed(rows: Sequence[Row], site: Site | None) -> Sequence[Row] | str:
    """The rows or, where they are many, the path of a file of their own."""
    return site.add_data("data", rows) if site and _size(rows) > _ALONE else rows
