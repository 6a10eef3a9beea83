"""What the store holds of one source. Every entity table is made from these alone."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from dmgen.state.entities import EntityStore


class SourceState(NamedTuple):
    """The settings that the records were last processed with, and how far the source has been read."""

    category: str
    key: str
    text: Sequence[str]
    # Each linking column, with the other entity's category and the tag that it gains.
    links: Mapping[str, Sequence[str]]
    # A digest of what decides the keyword tags of a text.
    tagging: str
    # A digest of the settings under which the cursor and the schema hold.
    reading: str
    cursor: Sequence[str] | None
    # The source's own columns, as an Arrow IPC schema in hexadecimal.
    schema: str | None


class StoredSource(NamedTuple):
    state: SourceState
    records: pa.Table | None
    keywords: pa.Table | None


def stored_states(parts: EntityStore) -> dict[str, SourceState]:
    return {name: SourceState(**json.loads(state)) for name, state in parts.states().items()}


def read_source(parts: EntityStore, source: str) -> StoredSource | None:
    state = stored_states(parts).get(source)
    return state and StoredSource(state, parts.read("records", source), parts.read("keywords", source))


def write_source(parts: EntityStore, source: str, holding: StoredSource | None, before: StoredSource | None) -> None:
    parts.set_state(source, holding and json.dumps(holding.state._asdict()))
    for kind in ("records", "keywords"):
        table = getattr(holding, kind, None)
        if table is None:
            parts.remove(kind, source)
        elif table is not getattr(before, kind, None):
            parts.write(kind, source, table)
