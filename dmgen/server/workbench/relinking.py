"""Rewrites the imports, links and file paths in a program so that they mean the same after a rename."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from dmgen.language.syntax.quoting import text_literal
from dmgen.project.program_files import is_program_name
from dmgen.project.references import PathReference, references_in
from dmgen.server.live.site_builder import programs_at
from dmgen.site.routes import folder_for_name


class Relinker(NamedTuple):
    """The rename of one file from `old` to `new`. `programs` are the names of the programs before it."""

    sites: Path
    programs: Collection[str]
    old: str
    new: str

    def rewrite(self, name: str, text: str) -> str:
        """Return the text of the file that was called `name` before the rename, with its paths updated."""
        for reference in reversed(list(references_in(text))):
            if (path := self._new_path(name, reference)) is not None:
                text = text[: reference.start] + path + text[reference.end :]
        return text

    def _new_path(self, name: str, reference: PathReference) -> str | None:
        """Return the path to write instead, or None if the written one is still right."""
        moved = self.new if name == self.old else name
        if reference.kind == "import":
            [target] = reference.files(name)
            target = f"{self.new}.dm" if target == f"{self.old}.dm" else target
            if target in reference.files(moved) or target.startswith("../"):
                return None
            return _escaped(posixpath.relpath(f"/{target}", f"/{posixpath.dirname(moved)}"))
        # A link in an imported file is relative to whichever program imports it.
        if reference.kind == "link" and not (is_program_name(name) or reference.path.startswith("/")):
            return None
        if file := reference.existing_file(self.sites, name):
            if file in reference.files(moved):
                return None
            return _escaped(f"/{file}") if reference.kind == "file" else _link(file + "/" * reference.is_prefix)
        if (page := reference.page(name)) is None or page.startswith(".."):
            return None
        page = self._renamed_page(page)
        if page == reference.page(moved) or not is_program_name(self.new):
            return None
        return _link(page + "/" * bool(page and reference.path.endswith("/")))

    def _renamed_page(self, page: str) -> str:
        """Return a page's path after the rename, which changes only the pages of the renamed program."""
        # Unlike Path.is_file, this accepts a name that is too long for the file system.
        is_static = os.path.isfile(self.sites / "_static" / page)  # noqa: PTH113
        if is_static or programs_at(f"{page}/", self.programs)[:1] != [self.old]:
            return page
        inner = page.removeprefix(folder_for_name(self.old)).lstrip("/")
        return posixpath.join(folder_for_name(self.new), inner).rstrip("/")


def _escaped(path: str) -> str:
    return text_literal(path)[1:-1]


def _link(path: str) -> str:
    """Return a link from the site's root. Letters of any script stay readable."""
    return "/" + re.sub(r"[^\w/]", lambda match: quote(match[0]), path)
