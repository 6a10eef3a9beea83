"""Records the last build, so that the next can see that nothing has changed without loading the language or engine."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from dmgen.cache.digests import digest, has_change_time, stat_signature
from dmgen.cache.folders import folder_fingerprints
from dmgen.catalog.selection import Selection
from dmgen.errors import DmError
from dmgen.graph.installation import installation_digest
from dmgen.project.project import Project


class BuildResult(NamedTuple):
    """What a build did, for its summary. The fields are keys of the JSON that `--report` writes."""

    pages: int
    pages_written: int
    # Each has `name`, `kind`, `seconds`, `rows`, `ran` and `why`.
    steps: list[dict[str, Any]]
    # Each has `program`, `page`, `view`, `columns` and `rows`.
    published: list[dict[str, Any]]
    # Each has `program`, `page`, `views`, `grouped`, `rows` and `columns`. A column has `name`, `form` and `bytes`.
    stored_tables: list[dict[str, Any]]
    # Warnings, such as how many lines of a source were skipped.
    notes: list[str]

    def count_steps(self, kind: str, *, ran: bool) -> int:
        return sum(step["kind"] == kind and step["ran"] == ran for step in self.steps)

    def report(self, seconds: float) -> dict[str, Any]:
        return {"queries": self.count_steps("query", ran=True), "seconds": round(seconds, 4), **self._asdict()}


class LastBuild:
    """The record of the last build into `out`. Create it first, so that an edit during a build counts as a change."""

    def __init__(self, project: Project, out: Path) -> None:
        self._project = project
        self._out = out
        root, options = project.root, project.options
        self._key = f"last build into {os.path.relpath(out, root)}"
        files = [folder_fingerprints(root / "sites"), folder_fingerprints(root / "templates")]
        self._inputs = digest(
            installation_digest(), files, project.settings, options.now, options.single_file, root.name, project.viewer
        )

    def result_if_unchanged(self) -> BuildResult | None:
        """Return the last build's result, if neither its inputs nor its output files have changed."""
        record = json.loads(self._project.store.get(self._key) or "null")
        if not record or record["inputs"] != self._inputs:
            return None
        catalog = self._project.catalog
        try:
            for table, (known, selection) in record["tables"].items():
                if catalog.fingerprint(table, Selection.from_json(selection)) != known:
                    return None
            if not all(self._is_intact(path, *known) for path, known in record["outputs"].items()):
                return None
        except (DmError, OSError):
            return None
        last = BuildResult(*record["result"])
        steps = [step | {"ran": False, "seconds": 0, "why": "nothing has changed"} for step in last.steps]
        return last._replace(pages_written=0, steps=steps)

    def save(self, result: BuildResult, tables: Mapping[str, str], files: Mapping[str, bytes]) -> None:
        """Record a build with its tables' fingerprints. If that fails, the next build is simply a full one."""
        outputs, catalog = {}, self._project.catalog
        parts = {name: (known, catalog.selections[catalog.source(name).id]) for name, known in tables.items()}
        with suppress(OSError):
            for path, content in files.items():
                # Read the file back, because a concurrent build may have replaced it.
                with (self._out / path).open("rb") as file:
                    outputs[path] = (stat_signature(os.fstat(file.fileno())).decode(), xxh3_128_hexdigest(content))
                    if file.read() != content:
                        return
            record = {"inputs": self._inputs, "tables": parts, "outputs": outputs, "result": result}
            self._project.store.put(self._key, json.dumps(record).encode())

    def _is_intact(self, path: str, known_signature: str, fingerprint: str) -> bool:
        status = os.stat(f"{self._out}/{path}")  # noqa: PTH116 (faster than pathlib, for a site of many files)
        if has_change_time() and stat_signature(status).decode() == known_signature:
            return True
        return xxh3_128_hexdigest((self._out / path).read_bytes()) == fingerprint
