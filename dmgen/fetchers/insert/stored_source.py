"""Reads and writes the stored data of one source. Every entity table is derived from this data alone."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from dmgen.state.entities import EntityStore


class SourceState(NamedTuple):
    """The settings that a source was last processed with, and its cursor. The field names are stored as JSON keys."""

    category: str
    key: str
    text: Sequence[str]
    # For each linking column: the linked entity's category, and the tag that it gains.
    links: Mapping[str, Sequence[str]]
    # A digest of the settings that decide the keyword tags.
    tagging: str
    # A digest of the settings for which `cursor` and `schema` are valid.
    reading: str
    cursor: Sequence[str] | None
    # The source's columns before the transform, as an Arrow IPC schema in hexadecimal.
    schema: str | None


class StoredSource(NamedTuple):
    state: SourceState
    records: pa.Table | None
    keywords: pa.Table | None


def stored_states(store: EntityStore) -> dict[str, SourceState]:
    return {name: SourceState(**json.loads(state)) for name, state in store.states().items()}


def read_source(store: EntityStore, source: str) -> StoredSource | None:
    state = stored_states(store).get(source)
    return state and StoredSource(state, store.read("records", source), store.read("keywords", source))


def write_source(store: EntityStore, source: str, stored: StoredSource | None, before: StoredSource | None) -> None:
    store.set_state(source, stored and json.dumps(stored.state._asdict()))
    for kind in ("records", "keywords"):
        table = getattr(stored, kind, None)
        if table is None:
            store.remove(kind, source)
        elif table is not getattr(before, kind, None):
            store.write(kind, source, table)
