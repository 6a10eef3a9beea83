"""The files of a site, which are held in memory while it is rendered."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dmgen.views.view_data import script_json


class PublishedView(NamedTuple):
    """What one view publishes, over all its pages and states. The build report lists it."""

    program: str
    page: str
    view: str
    columns: list[str]
    rows: int


@dataclass
class Site:
    """A rendered site."""

    # The content of each file, by its POSIX path in the output.
    files: dict[str, bytes] = field(default_factory=dict)
    pages: list[str] = field(default_factory=list)
    published: list[PublishedView] = field(default_factory=list)
    # The tables that pages store for their own queries, as the build report lists them.
    stored_tables: list[dict[str, Any]] = field(default_factory=list)
    # The pages that use each table.
    tables: dict[str, list[str]] = field(default_factory=dict)

    def add_asset(self, name: str, content: bytes) -> str:
        """Add a file and return its path, which holds a digest of the content so that browsers can cache it forever."""
        stem, _, extension = name.rpartition(".")
        path = f"assets/{stem}-{hashlib.blake2b(content, digest_size=6).hexdigest()}.{extension}"
        self.files[path] = content
        return path

    def add_data(self, name: str, value: object) -> str:
        """Add JSON data as a script, because a page that is opened from file:// cannot fetch anything else."""
        return self.add_asset(f"{name}.js", f"dmgen.receive({script_json(value)})".encode())
