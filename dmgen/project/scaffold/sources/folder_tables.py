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
from dmgen.project.run import ProjectRun
from dmgen.project.scaffold.dashboard.periods import MONTH_NAME
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.new_files import NewFiles
from dmgen.project.scaffold.sources.file_overlap import Overlap, overlap_of
from dmgen.project.scaffold.sources.file_periods import FilePeriods, periods_of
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
    # The period of each file, if only its path says which that is.
    periods: FilePeriods | None = None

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
    """Return the tables in and below a folder, and notes on the files that were left out.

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
    notes = [
        f"{copy.relative_to(folder)} is left out, as it is identical to {original.relative_to(folder)}."
        for copy, original in copies.items()
    ]
    for group in groups.values():
        table = FolderTable("", group)
        name = table.prefix if table.prefix not in ("", "part", "data") else table.folder.name
        table = _without_repeats(table._replace(name=_table_name(name, tables)))
        if len(table.paths) < len(group):
            older = _listed([path for path in group if path not in table.paths], folder)
            notes.append(
                f"The table {table.name} is only {_listed(table.paths, folder)}, the newest of {len(group):,} files"
                f" that repeat rows or IDs. Left out: {older}."
            )
        tables.append(table)
    return tables, notes


def split_by_period(tables: Sequence[FolderTable]) -> list[FolderTable]:
    """Make a table of each period's files, newest first, where the period cannot become a column."""
    result = [table for table in tables if not table.periods]
    for table in tables:
        by_period = defaultdict(list)
        for path, period in table.periods.texts.items() if table.periods else ():
            by_period[period].append(path)
        for period in sorted(by_period, reverse=True):
            result.append(FolderTable(_table_name(f"{table.name}_{period}", result), by_period[period]))
    return result


def merge_notes(tables: Sequence[FolderTable], folder: Path) -> Iterator[str]:
    for table in tables:
        if len(table.paths) > 1:
            note = f"The table {table.name} has the rows of {len(table.paths):,} files: {_listed(table.paths, folder)}."
            yield note + (f" Its column {table.periods.unit} comes from their names." if table.periods else "")


def _table_name(wanted: str, tables: Sequence[FolderTable]) -> str:
    return unused_name(wanted.replace(".", "_").lstrip("_~$") or "data", {each.name.casefold() for each in tables})


def _listed(paths: Sequence[Path], folder: Path) -> str:
    names = [str(path.relative_to(folder)) for path in paths]
    return ", ".join(names if len(names) <= 4 else [*names[:2], "...", names[-1]])


def _without_repeats(table: FolderTable) -> FolderTable:
    """Keep only the newest of repeated exports, and give files with no dates inside the periods in their paths."""
    if len(table.paths) == 1 or format_of(table.paths[0]) == "access-log":
        return table
    periods = periods_of(table.paths, table.folder)
    paths = sorted(table.paths, key=periods.texts.__getitem__) if periods else table.paths
    # Files of one period are its parts, so the newest is compared with the same part of the period before.
    newest = [path for path in paths if periods and periods.texts[path] == periods.texts[paths[-1]]] or paths[-1:]
    pair = [paths[-1 - len(newest)], paths[-1]]
    with TemporaryDirectory(prefix="dmgen-init-") as scratch, ProjectRun(_project_of(pair, scratch)) as run:
        try:
            older, newer = (run.project.catalog.load(f"Files.{number}") for number in (0, 1))
            overlap = overlap_of(older, newer, Queries(run), has_dated_names=bool(periods))
        except DmError:
            # The error is reported when the table is read.
            return table
    if overlap is Overlap.REPEATED:
        return table._replace(paths=newest)
    if overlap is Overlap.DATED or not periods:
        return table
    is_taken = periods.unit in (name.strip().lower() for name in newer.schema.names)
    return table._replace(periods=periods._replace(unit=f"file_{periods.unit}") if is_taken else periods)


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


def _project_of(paths: Sequence[Path], scratch: str) -> Project:
    """Return a project in which these files are the tables `Files.0`, `Files.1` and so on."""
    sections = {str(number): {"path": str(path)} for number, path in enumerate(paths)}
    write_settings(Path(scratch, "sources", "Files"), sections, NewFiles())
    return Project(Path(scratch))


def _shapes(paths: Sequence[Path]) -> Iterator[Hashable]:
    """Yield a value for each file that is equal for those that make one table."""
    patterns = Counter(map(_name_pattern, paths))
    with TemporaryDirectory(prefix="dmgen-init-") as scratch:
        catalog = _project_of(paths, scratch).catalog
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
