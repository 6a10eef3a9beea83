"""Adds a file or a folder of files as tables. Small data is copied into the project, and large data stays in place."""

from __future__ import annotations

import filecmp
import glob
from collections.abc import Sequence
from pathlib import Path

from dmgen.catalog.sources.discovery import (
    LOCAL_DISK,
    find_files,
    format_of,
    is_table_folder,
    normalize_name,
    visible_entries,
)
from dmgen.errors import DmError
from dmgen.formats.lakes.versions import lake_format
from dmgen.formats.names import EXTENSIONS, split_extension
from dmgen.project.scaffold.new_files import NewFiles
from dmgen.project.scaffold.sources.folder_tables import FolderTable, merge_notes, split_by_period, tables_in
from dmgen.project.scaffold.sources.service import AddedSource, new_service_folder, path_setting, write_settings

_SERVICE = "Data"
# GitHub refuses a larger file.
MAX_COPIED_BYTES = 100_000_000


def add_file(root: Path, file: Path, files: NewFiles) -> AddedSource:
    name = file.name.lstrip("._~$")
    stem, format_ = split_extension(name)
    if not format_of(Path(name)):
        known = ", ".join(f".{extension}" for extension in EXTENSIONS)
        raise DmError(f"The name {file.name} does not show the file's format.", hint=f"end it in one of {known}")
    if format_ and name == file.name and (table_id := _id_in_project(root, file)):
        return AddedSource(stem, [table_id])
    if not format_ or _must_stay([file]):
        stem = stem if format_ else name.partition(".")[0]
        return _add_in_place(root, stem, [FolderTable(stem, [file])], files)
    path = root / "sources" / _SERVICE / name
    if not path.exists():
        files.copy(file, path)
        files.written.append(path)
    elif not filecmp.cmp(path, file, shallow=False):
        raise DmError(f"{path} already exists, with different content.", hint="rename one of the two")
    return AddedSource(stem, [normalize_name(f"{_SERVICE}.{stem}")], notes=[_copy_note("the whole file")])


def add_folder(root: Path, folder: Path, files: NewFiles) -> AddedSource:
    folder = folder.resolve()
    name = split_extension(folder.name)[0].lstrip("._~$") or "data"
    is_one_table = is_table_folder(folder, visible_entries(folder))
    if folder.parent == (root / "sources").resolve():
        return AddedSource(name, [normalize_name(folder.name)])
    if is_one_table and (table_id := _id_in_project(root, folder)):
        return AddedSource(name, [table_id])
    tables, notes = ([FolderTable(name, [folder])], []) if is_one_table else tables_in(folder, root.resolve())
    if not tables:
        known = ", ".join(f".{extension}" for extension in EXTENSIONS)
        raise DmError(f"There is no data file in {folder}.", hint=f"their names end in one of {known}")
    paths = [path for table in tables for path in table.paths]
    if folder.is_relative_to(root.resolve()) or _must_stay(paths):
        reason = "is a table for each period, as only the files' names hold that, and they were not copied."
        notes += (f"{table.name} {reason}" for table in tables if table.periods)
        tables = split_by_period(tables)
        added = _add_in_place(root, name, tables, files)
        added.notes += [*notes, *merge_notes(tables, folder)]
        return added
    service = new_service_folder(root, name)
    for table in tables:
        _copy_table(table, service, files)
    files.written.append(service)
    ids = [normalize_name(f"{service.name}.{table.name}") for table in tables]
    return AddedSource(name, ids, notes=[*notes, *merge_notes(tables, folder), _copy_note("all of the files")])


def _copy_note(what: str) -> str:
    return f"Whoever can read the repository can read {what}."


def _id_in_project(root: Path, path: Path) -> str | None:
    """Return the ID of a file or a folder that is a table of the project already."""
    sources, given = (root / "sources").resolve(), path.parent.resolve() / path.name
    if not given.parent.parent.is_relative_to(sources):
        return None
    return normalize_name(".".join(given.relative_to(sources).with_name(split_extension(given.name)[0]).parts))


def _must_stay(paths: Sequence[Path]) -> bool:
    """Return whether the data is too large to copy, or would not be whole without the files around it."""
    # A database that is in use has its newest rows in a log beside it, and Iceberg's metadata has absolute paths.
    logs = (Path(f"{path}{suffix}") for path in paths for suffix in ("-wal", ".wal"))
    is_iceberg = any(path.is_dir() and lake_format(LOCAL_DISK, path) == "iceberg" for path in paths)
    if is_iceberg or any(log.is_file() and log.stat().st_size for log in logs):
        return True
    size = 0
    for file in (each for path in paths for each in (path.rglob("*") if path.is_dir() else [path])):
        # A copy would follow a link to wherever it leads.
        if (file.is_symlink() and not file.is_file()) or (size := size + file.stat().st_size) > MAX_COPIED_BYTES:
            return True
    return False


def _copy_table(table: FolderTable, service: Path, files: NewFiles) -> None:
    first = table.paths[0]
    extension = first.name.removeprefix(split_extension(first.name)[0])
    if len(table.paths) == 1 and (extension or first.is_dir()):
        files.copy(first, service / f"{table.name}{extension}")
        return
    # A folder that is named like a data file is one table.
    extension = next(each for each, format_ in EXTENSIONS.items() if format_ == format_of(first))
    for path in table.paths:
        partition = f"{table.periods.unit}={table.periods.texts[path]}" if table.periods else ""
        files.copy(path, service / f"{table.name}.{extension}" / partition / path.relative_to(table.folder))


def _add_in_place(root: Path, name: str, tables: Sequence[FolderTable], files: NewFiles) -> AddedSource:
    service = new_service_folder(root, name)
    write_settings(service, {table.name: {"path": _pattern(table, service)} for table in tables}, files)
    added = AddedSource(name, [normalize_name(f"{service.name}.{table.name}") for table in tables])
    if not tables[0].paths[0].resolve().is_relative_to(root.resolve()):
        added.notes.append("The data was not copied, so a build on another machine needs it at the same path.")
    return added


def _pattern(table: FolderTable, service: Path) -> str | list[str]:
    """Return a glob for a table's files, so that later ones join it, or a list if no simple glob fits."""
    if len(table.paths) == 1:
        return path_setting(table.paths[0], service)
    first = table.paths[0].name
    ending = first.removeprefix(split_extension(first)[0])
    for pattern in (f"{deep}{start}*{ending}" for deep in ("", "**/") for start in (glob.escape(table.prefix), "")):
        if set(find_files(table.folder / pattern, any_name=False)) == set(table.paths):
            return f"{path_setting(table.folder, service)}/{pattern}"
    return [path_setting(path, service) for path in table.paths]
