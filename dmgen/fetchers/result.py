"""What a fetch tells of itself."""

from __future__ import annotations

from dataclasses import dataclass, field

from dmgen.errors import DmError, pluralize


class EntityNotFound(DmError):
    """No source of a fetcher has the entity that was asked for."""


@dataclass
class FetchResult:
    fetcher: str
    records: int = 0
    added: int = 0
    updated: int = 0
    removed: int = 0
    # Whether any entity table did.
    changed: bool = False
    # False if a source may have had more records than it gave.
    is_complete: bool = True
    # The keys that came back, where one entity was asked for.
    keys: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add_counts(self, records: int, added: int, updated: int, removed: int) -> None:
        self.records += records
        self.added += added
        self.updated += updated
        self.removed += removed

    def summary(self) -> str:
        return "\n".join([str(self), *(f"  note: {note}" for note in self.warnings)])

    def __str__(self) -> str:
        counts = {"new": self.added, "changed": self.updated, "removed": self.removed}
        told = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        rest = told or ("the tags changed" if self.changed else "nothing changed")
        return f"{self.fetcher}: {pluralize(self.records, 'record')}; {rest}"
