"""The project's files that a site uses: all of sites/_static/, and those under sites/ that a program names."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path

from dmgen.errors import DmError, Span, suggest
from dmgen.language.document import Program, SlugStyle
from dmgen.site.output import Site
from dmgen.site.routes import program_folder


class ProjectFiles:
    """Reads files under sites/. The `restricted` files and folders are treated as if they did not exist."""

    def __init__(self, root: Path, restricted: Collection[Path] = ()) -> None:
        self._root = root
        # Case is ignored, as it is by many file systems.
        self._restricted = {str(path).casefold() for path in restricted}
        self._sites = (root / "sites").resolve()

    def static_files(self) -> dict[str, bytes]:
        folder = self._sites / "_static"
        files = (path for path in sorted(folder.rglob("*")) if self._is_under_sites(path))
        return {path.relative_to(folder).as_posix(): _read_bytes(path) for path in files}

    def read_asset(self, path: str) -> bytes | None:
        """Read a file by its path under sites/. Return None if it does not exist or may not be published."""
        return _read_bytes(self._sites / path) if self._is_accessible(self._sites / path) else None

    def read_text(self, name: str, span: Span) -> str:
        """Read a file that a program names at `span`: beside the program or, with a leading /, under sites/."""
        is_beside = span.source.path.endswith(".dm") and not name.startswith("/")
        folder = (self._root / span.source.path).parent if is_beside else self._sites
        path = folder / name.lstrip("/")
        if not self._is_accessible(path):
            neighbours = (each.name for each in sorted(folder.glob("*.*json")) if self._is_accessible(each))
            hint = suggest(name, neighbours) or "a path starts beside the program, and stays inside sites/"
            raise DmError(f"There is no file `{name[:80]}` under sites/.", span, hint)
        try:
            return _read_bytes(path).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise DmError(f"`{name}` is not UTF-8 text.", span, "save it as UTF-8") from None

    def _is_accessible(self, path: Path) -> bool:
        """Whether a program may read this file. Hidden files and other programs, which may be private, are excluded."""
        if not self._is_under_sites(path):
            return False
        path = path.resolve()
        if any(str(each).casefold() in self._restricted for each in (path, *path.parents)):
            return False
        parts = path.relative_to(self._sites).parts
        return not parts[-1].lower().endswith(".dm") and not any(name.startswith(".") for name in parts)

    def _is_under_sites(self, path: Path) -> bool:
        try:
            return path.is_file() and path.resolve().is_relative_to(self._sites)
        except (OSError, ValueError):
            return False


class SiteLinkTargets:
    """The targets of a program's links. A file under sites/ is published as soon as a link is found to lead to it."""

    def __init__(
        self, program: Program, pages: Mapping[str, SlugStyle | None], files: ProjectFiles, site: Site
    ) -> None:
        self.pages, self._files, self._site = pages, files, site
        self._folder, self._source_folder = program_folder(program), posixpath.dirname(program.name)

    def has(self, path: str) -> bool:
        if path in self.pages or path in self._site.files:
            return True
        if path.startswith("../"):
            return False
        relative = posixpath.relpath(f"/{path}", f"/{self._folder}")
        beside_program = posixpath.normpath(posixpath.join(self._source_folder, relative))
        content = self._files.read_asset(beside_program) or self._files.read_asset(path)
        if content:
            self._site.files[path] = content
        return bool(content)


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DmError(f"Cannot read {path.name}: {error.strerror}.") from None
