"""What a build did, for its summary and for `--report`."""

from __future__ import annotations

from typing import Any, NamedTuple


class BuildResult(NamedTuple):
    pages: int
    pages_written: int
    # Each has `name`, `kind`, `seconds`, `rows`, `ran` and `why`.
    steps: list[dict[str, Any]]
    # Each has `program`, `page`, `view`, `columns` and `rows`.
    published: list[dict[str, Any]]
    # What readers of the sources had to say, such as how many lines were skipped.
    notes: list[str]

    def count_steps(self, kind: str, *, ran: bool) -> int:
        return sum(step["kind"] == kind and step["ran"] == ran for step in self.steps)

    def report(self, seconds: float) -> dict[str, Any]:
        return {"queries": self.count_steps("query", ran=True), "seconds": round(seconds, 4), **self._asdict()}
