"""The result of running a fetcher."""

from __future__ import annotations

from dataclasses import dataclass, field

from dmgen.errors import DmError, pluralize


class EntityNotFound(DmError):
    """No source of a fetcher has the entity that was asked for."""


@dataclass
class FetchResult:
    """The counts of the records that one run of a fetcher read and stored, over all its sources."""

    fetcher: str
    records: int = 0
    added: int = 0
    updated: int = 0
    removed: int = 0
    # Whether any entity table changed.
    changed: bool = False
    # False if a source may have more records than it returned.
    is_complete: bool = True
    # The keys that the sources returned, if one entity was requested.
    keys: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def summary(self) -> str:
        return "\n".join([str(self), *(f"  note: {warning}" for warning in self.warnings)])

    def __str__(self) -> str:
        counts = {"new": self.added, "changed": self.updated, "removed": self.removed}
        changes = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        rest = changes or ("the tags changed" if self.changed else "nothing changed")
        return f"{self.fetcher}: {pluralize(self.records, 'record')}; {rest}"
