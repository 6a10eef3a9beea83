"""Sorts a folder's files into tables: files with the same columns and numbered or dated names are one."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from dmgen.catalog.sources.discovery import format_of, is_table_folder, sort_files, visible_entries
from dmgen.errors import DmError
from dmgen.formats.names import CONTAINER_FORMATS, split_extension
from dmgen.project.project import Project
from dmgen.project.scaffold.dashboard.periods import MONTH_NAME
from dmgen.project.scaffold.new_files import NewFiles
from dmgen.project.scaffold.sources.service import unused_name, write_settings

# In a larger folder, files whose names differ only in their numbers are taken to have the same columns.
_MAX_FILES_READ = 100
_MAX_DEPTH = 8
_NOT_DATA = re.compile(r"node_modules|venv|readme\..*|(?:data)?package(?:-lock)?\.json|tsconfig\.json", re.IGNORECASE)
_PROJECT_FOLDERS = ("sources", "sites", "dist", "templates")
# A month's name, a hash or a number.
_SERIAL = re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])){MONTH_NAME}(?![a-z])|[0-9a-f]{{8}}[0-9a-f-]*|\d+")
# `orders (2)` and `orders_v2` are other versions of a file, and not further parts of it.
_VERSION = re.compile(r"\(\d{1,2}\)$|(?<![a-z])(?:v|version|rev|copy)[ _-]?\d{1,2}$", re.IGNORECASE)


class FolderTable(NamedTuple):
    name: str
    # Its files in row order, or the one folder that is the table.
    paths: list[Path]

    @property
    def folder(self) -> Path:
        """The deepest folder that has all the files."""
        return Path(os.path.commonpath([path.parent for path in self.paths]))

    @property
    def prefix(self) -> str:
        """What the files' names start with, up to a number or the end of a word: `orders` for `orders_2024`."""
        stems = [split_extension(path.name)[0] for path in self.paths]
        shared = os.path.commonprefix(stems)  # noqa: RUF071 (names, not paths)
        if any(stem[len(shared) :][:1].isalpha() for stem in stems):
            shared = re.sub(r"[^\W\d_]+$", "", shared)
        return re.sub(r"[\W\d_]+$", "", shared) if len(self.paths) > 1 else shared


def tables_in(folder: Path, root: Path) -> tuple[list[FolderTable], list[str]]:
    """Return the tables in and below a folder, and notes on the files that were merged or left out.

    The own files of the project at `root` do not count.
    """
    paths = sort_files(set(_data_paths(folder, [root / name for name in _PROJECT_FOLDERS], _MAX_DEPTH)))
    copies = _copies(paths)
    paths = [path for path in paths if path not in copies]
    alike: dict[Hashable, list[Path]] = defaultdict(list)
    for path in paths:
        alike[_name_pattern(path) if len(paths) > _MAX_FILES_READ and _may_join(path) else path].append(path)
    firsts = [group[0] for group in alike.values()]
    groups: dict[Hashable, list[Path]] = defaultdict(list)
    for shape, group in zip(_shapes(firsts), alike.values(), strict=True):
        groups[shape] += group
    tables: list[FolderTable] = []
    for group in groups.values():
        table = FolderTable("", group)
        name = table.prefix if table.prefix not in ("", "part", "data") else table.folder.name
        name = name.replace(".", "_").lstrip("_~$") or "data"
        tables.append(table._replace(name=unused_name(name, {each.name.casefold() for each in tables})))
    notes = [
        f"{copy.relative_to(folder)} is left out, as it is identical to {original.relative_to(folder)}."
        for copy, original in copies.items()
    ]
    return tables, [*notes, *(_merge_note(table, folder) for table in tables if len(table.paths) > 1)]


def _merge_note(table: FolderTable, folder: Path) -> str:
    names = [str(path.relative_to(folder)) for path in table.paths]
    listed = names if len(names) <= 4 else [*names[:2], "...", names[-1]]
    return f"The table {table.name} has the rows of {len(names):,} files: {', '.join(listed)}."


def _copies(paths: Sequence[Path]) -> dict[Path, Path]:
    """Return each file that has the same bytes as another, with that one. The shortest name is the original's."""
    sizes = {path: path.stat().st_size for path in paths if path.is_file()}
    files_of_size = Counter(sizes.values())
    originals: dict[bytes, Path] = {}
    copies = {}
    for path in sorted(sizes, key=lambda path: len(str(path))):
        if files_of_size[sizes[path]] > 1:
            with path.open("rb") as file:
                original = originals.setdefault(hashlib.file_digest(file, "sha256").digest(), path)
            if original != path:
                copies[path] = original
    return copies


def _data_paths(folder: Path, skipped: Sequence[Path], depth: int) -> Iterator[Path]:
    for entry in visible_entries(folder):
        path = Path(entry.path)
        if path in skipped or _NOT_DATA.fullmatch(entry.name):
            continue
        if not entry.is_dir():
            yield from [path] if entry.is_file() and format_of(path) else []
        elif is_table_folder(path, visible_entries(path)):
            yield path
        elif depth and not entry.is_symlink():
            yield from _data_paths(path, skipped, depth - 1)


def _may_join(path: Path) -> bool:
    return path.is_file() and format_of(path) not in set(CONTAINER_FORMATS) - {"xlsx"}


def _name_pattern(path: Path) -> str:
    """Return a text that is equal for paths that differ only in their numbers and dates."""
    stem = split_extension(path.name)[0]
    if _VERSION.search(stem):
        return str(path)
    return f"{_SERIAL.sub('#', str(path.parent / stem)).casefold()}.{format_of(path)}"


def _shapes(paths: Sequence[Path]) -> Iterator[Hashable]:
    """Yield a value for each file that is equal for those that make one table."""
    patterns = Counter(map(_name_pattern, paths))
    with TemporaryDirectory(prefix="dmgen-init-") as scratch:
        sections = {str(number): {"path": str(path)} for number, path in enumerate(paths)}
        write_settings(Path(scratch, "sources", "Files"), sections, NewFiles())
        catalog = Project(Path(scratch)).catalog
        for number, path in enumerate(paths):
            format_ = format_of(path)
            if format_ == "access-log" or not _may_join(path) or patterns[_name_pattern(path)] == 1:
                yield format_ if format_ == "access-log" else path
                continue
            try:
                names = catalog.load(f"Files.{number}").schema.names
            except DmError:
                # It is a table by itself, and the error is reported when that is read.
                yield path
                continue
            yield frozenset(names), _name_pattern(path)
