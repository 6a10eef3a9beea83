"""The data that a fetch received, as a catalog source, so that fetchers and tables use the same format readers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dmgen.catalog.source import Source


class ReceivedData(NamedTuple):
    source: Source | None
    # Why records may be missing, if it is not certain that the source's end was reached.
    uncertainty: str | None = None
    # The fields present in each record, if the records were requested by key.
    fields: Sequence[Sequence[str]] | None = None
