"""Finds the Delta and Iceberg tables that a `path` names or reaches into, so that their removed files are not read."""

from __future__ import annotations

import glob
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from dmgen.cache.digests import FileContent, digest
from dmgen.cache.fingerprints import cached_fingerprint
from dmgen.catalog.source import Source
from dmgen.catalog.sources.discovery import is_skipped, matched_length
from dmgen.catalog.sources.patterns import PathPattern
from dmgen.formats.lakes.snapshot import DELTA_LOG, LAKE_FORMATS, Snapshot, Storage, reporting_errors
from dmgen.formats.lakes.versions import current_metadata, is_iceberg_metadata, lake_format
from dmgen.formats.request import InputFile

_DATA_SUFFIXES = (".parquet", ".orc")
# A path that names one of these folders asks for the files in it, and not for the table's rows.
_INTERNAL_FOLDERS = frozenset([DELTA_LOG, "_change_data"])


class Selection(NamedTuple):
    """The data files of a table that a glob matches."""

    glob: tuple[str, ...] = ()
    # The folders between the glob's base and the table's root.
    prefix: tuple[str, ...] = ()

    def matches(self, parts: tuple[str, ...]) -> bool:
        return matched_length(self.prefix + parts, self.glob) is not None


class LakeTable(NamedTuple):
    root: Path
    format: str
    selections: tuple[Selection, ...] = (Selection(),)
    # The Iceberg metadata file that `path` names, in place of the current one.
    metadata_file: Path | None = None


def find_matches(pattern: PathPattern, format_: str | None) -> list[tuple[Path, LakeTable | None]]:
    """Return the files that a pattern matches, with each lake table in place of its files. `format_` is the setting."""
    formats = LAKE_FORMATS if format_ in (None, "parquet") else tuple({format_} & set(LAKE_FORMATS))
    if formats and not pattern.glob:
        if not pattern.is_single_file():
            if found := lake_format(pattern.storage, pattern.base, formats):
                return [(pattern.base, LakeTable(pattern.base, found))]
        elif "iceberg" in formats and is_iceberg_metadata(pattern.path):
            return [(pattern.path, LakeTable(pattern.path.parents[1], "iceberg", metadata_file=pattern.path))]
        else:
            formats = ()
    files = pattern.find_files(any_name=bool(format_))
    tables = _tables_of(files, pattern, formats) if formats else {}
    if not tables:
        return [(file, None) for file in files]
    matches = {}
    for file in files:
        table = next((tables[folder] for folder in file.parents if folder in tables), None)
        matches[table.root if table else file] = table
    return list(matches.items())


def enclosing_table(pattern: PathPattern, formats: tuple[str, ...] = LAKE_FORMATS) -> LakeTable | None:
    """Return the table that the pattern's base is in, with the pattern as its selection."""
    base = pattern.real_folder(pattern.base)
    for folder in (base, *base.parents):
        if folder.name and (found := lake_format(pattern.storage, folder, formats)):
            inside = map(glob.escape, base.relative_to(folder).parts)
            return LakeTable(folder, found, (Selection((*inside, *pattern.glob)),))
    return None


def snapshot_input(table: LakeTable, storage: Storage, name: str, source: Source, is_declared: bool) -> InputFile:
    """Return the table's current snapshot as one input. Its data files never change, so its metadata identifies it."""
    with reporting_errors(name, table.format):
        paths = [table.metadata_file] if table.metadata_file else current_metadata(storage, table.root, table.format)
    metadata = {path.name: copy for path, copy in zip(paths, storage.local_copies(paths), strict=True)}
    fingerprints = [(file, cached_fingerprint(copy, source.context.store)) for file, copy in metadata.items()]
    access = is_declared, source.settings.has_rules
    content = FileContent(1, bytes.fromhex(digest(fingerprints, table.selections, access)))
    check = partial(_check_outside_file, source.context.root / "sources", *access)
    snapshot = Snapshot(table.format, storage, table.root, metadata, partial(_is_selected, table), check)
    return InputFile(table.root, name, content, snapshot=snapshot)


def _check_outside_file(sources_folder: Path, is_declared: bool, has_rules: bool, file: Path) -> None:
    """Refuse a data file that may belong to another table too, since `GuardedFiles` reads no lake table's metadata."""
    # A path in a store is relative.
    if not file.is_absolute() or not file.resolve().is_relative_to(sources_folder.resolve()):
        return
    if not is_declared:
        raise ValueError("it refers to files outside its folder, so a table must declare it as its `path`")
    if has_rules and not is_skipped(file.resolve().relative_to(sources_folder.resolve()).parts, ()):
        raise ValueError("it has rules, but some of its files are outside its folder, as open tables under sources/")


def _is_selected(table: LakeTable, path: Path) -> bool:
    parts = path.relative_to(table.root).parts if path.is_relative_to(table.root) else path.parts
    return any(selection.matches(parts) for selection in table.selections)


def _tables_of(files: list[Path], pattern: PathPattern, formats: tuple[str, ...]) -> dict[Path, LakeTable]:
    """Return the tables whose rows the files are, by their root or, for one that encloses it, by the pattern's base."""
    base = pattern.base

    @cache
    def table_around(folder: Path) -> tuple[Path, LakeTable] | None:
        if folder == base:
            table = enclosing_table(pattern, formats)
            return (base, table) if table else None
        if found := lake_format(pattern.storage, folder, formats):
            return folder, LakeTable(folder, found, (Selection(pattern.glob, folder.relative_to(base).parts),))
        return table_around(folder.parent)

    data_folders = {file.parent for file in files if file.name.endswith(_DATA_SUFFIXES)}
    found = [table_around(folder) for folder in data_folders if _INTERNAL_FOLDERS.isdisjoint(folder.parts)]
    # An Iceberg table may have no data file in its folder. It counts if the pattern matches the whole folder.
    others = filter(None, map(table_around, {file.parent for file in files if is_iceberg_metadata(file)}))
    return dict([*filter(None, found), *(each for each in others if each[1].selections[0].matches(()))])
