"""The files of a site, as they are made."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from dmgen.views.view_data import script_json


class PublishedView(NamedTuple):
    """What one view puts on the site, over all its pages and states."""

    program: str
    page: str
    view: str
    columns: list[str]
    rows: int


@dataclass
class Site:
    # By POSIX path in the output.
    files: dict[str, bytes] = field(default_factory=dict)
    pages: list[str] = field(default_factory=list)
    published: list[PublishedView] = field(default_factory=list)
    # The pages that use each table.
    tables: dict[str, list[str]] = field(default_factory=dict)

    def add_asset(self, name: str, content: bytes) -> str:
        """Its path holds a digest of its content, so that a host may let browsers keep it for good."""
        stem, _, extension = name.rpartition(".")
        path = f"assets/{stem}-{hashlib.blake2b(content, digest_size=6).hexdigest()}.{extension}"
        self.files[path] = content
        return path

    def add_data(self, name: str, value: object) -> str:
        """Data goes in a script, because a page that is opened from a file may load scripts and nothing else."""
        return self.add_asset(f"{name}.js", f"dmgen.receive({script_json(value)})".encode())
