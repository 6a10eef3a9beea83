"""Finds the data files in a service's folder, and the files that a `path` setting matches, in row order."""

from __future__ import annotations

import glob
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from dmgen.formats.names import split_extension

_WILDCARD = re.compile(r"[*?[]")
# logrotate counts up with age: access.log.2.gz is older than access.log.1. With dates, it is the other way round.
_ROTATED = re.compile(r"(.*?)(?:\.(\d{1,4})|[-.](\d{8,10}|\d{4}-\d\d-\d\d[-\d]*))?(?:\.gz)?", re.DOTALL)
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_MAX_DEPTH = 16


def is_hidden(name: str) -> bool:
    """Return whether a file is skipped: a helper, a marker such as _SUCCESS, or a spreadsheet's lock file."""
    return name.startswith((".", "_", "~$"))


def normalize_name(name: str) -> str:
    """Return a file name in NFC. macOS stores accents apart from their letters, and keyboards type them together."""
    return name if name.isascii() else unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def is_table_folder(folder: Path, entries: list[os.DirEntry[str]]) -> bool:
    """Return whether a folder is one table, as Spark and Hive write them."""
    return split_extension(folder.name)[1] is not None or any("=" in entry.name and entry.is_dir() for entry in entries)


def visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((entry for entry in entries if not is_hidden(entry.name)), key=lambda entry: entry.name)


def find_files(pattern: Path, any_name: bool) -> list[Path]:
    """Return the files that a path or a glob matches. In a folder only data files count, unless `any_name` is set."""
    matches = [pattern] if pattern.exists() else map(Path, _glob(pattern))
    files: set[Path] = set()
    for match in matches:
        found = (each for each in _files_under(match) if any_name or format_of(each)) if match.is_dir() else [match]
        files.update(found)
    return sort_files(files)


def files_at(folder: Path, setting: str, *, is_database: bool) -> list[Path]:
    """Return every file that a `path` or a `database` in this folder's settings may refer to."""
    if is_database:
        return [folder / sqlite_file_path(setting), Path("/", sqlite_file_path(setting))]
    return find_files(folder / os.path.expanduser(setting), any_name=True)  # noqa: PTH111


def sqlite_file_path(url: str) -> str:
    return re.sub(r"^(sqlite|file):/*", "", url)


def sort_files(files: set[Path]) -> list[Path]:
    # While a file is being compressed, both it and its unfinished .gz exist.
    complete = [path for path in files if not (path.suffix == ".gz" and path.with_suffix("") in files)]
    return sorted(complete, key=_sort_key)


def format_of(path: Path) -> str | None:
    """Return the format that a file's name shows, even with a rotation suffix as in access.log.1."""
    return split_extension(path.name)[1] or split_extension(_split_rotation(path.name)[0])[1]


def partition_values(path: Path, base: Path) -> dict[str, str | None]:
    """Return the column values that folders such as `year=2016` give, for the folders below `base`."""
    folders = [name for name in path.parts[len(base.parts) : -1] if "=" in name[1:]]
    pairs = (name.split("=", 1) for name in folders)
    return {unquote(key): None if value in (HIVE_NULL, "NULL", "") else unquote(value) for key, value in pairs}


def glob_base(pattern: Path) -> Path:
    """Return the part of a pattern before its first wildcard. A folder that exists may have `[` in its name."""
    if pattern.exists():
        return pattern
    wildcards = [index for index, part in enumerate(pattern.parts) if _WILDCARD.search(part)]
    while len(wildcards) > 1 and Path(*pattern.parts[: wildcards[0] + 1]).exists():
        wildcards.pop(0)
    return Path(*pattern.parts[: wildcards[0]]) if wildcards else pattern


def _glob(pattern: Path) -> list[str]:
    base = glob_base(pattern)
    found = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True) if base != pattern else []  # noqa: PTH207
    skipped = ("service.toml", "service.py")
    return [str(base / each) for each in found if not is_hidden(Path(each).name) and Path(each).name not in skipped]


def _files_under(folder: Path, enclosing: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files in a folder. Links are followed, except those such as `latest` that would repeat files."""
    enclosing = (*enclosing, folder.resolve())
    for entry in visible_entries(folder):
        path = Path(entry.path)
        if entry.is_file():
            yield path
        elif entry.is_dir() and not (entry.is_symlink() and _overlaps(path.resolve(), enclosing)):
            yield from _files_under(path, enclosing)


def _overlaps(folder: Path, others: tuple[Path, ...]) -> bool:
    return any(folder.is_relative_to(other) or other.is_relative_to(folder) for other in others)


def _split_rotation(name: str) -> tuple[str, tuple[int, int, str]]:
    """Split a rotated log's name into its stem and a key that sorts older files first."""
    found = _ROTATED.fullmatch(name)
    assert found
    stem, number, day = found.groups()
    return stem, (0, -int(number), "") if number else (1, 0, day) if day else (2, 0, "")


def _sort_key(path: Path) -> tuple[object, ...]:
    """Sort by name, with 2 before 10, and a rotated log's oldest file first."""
    stem, age = _split_rotation(path.name)
    pieces = re.split(r"([0-9]+)", (path.parent / stem).as_posix())
    return [piece.zfill(20) if index % 2 else piece for index, piece in enumerate(pieces)], age, str(path)


def data_files_in(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Yield the table name and path of each data file. Subfolders become dotted prefixes."""
    for entry in visible_entries(folder):
        path, (stem, format_) = Path(entry.path), split_extension(normalize_name(entry.name))
        if not entry.is_dir():
            if format_ and stem.upper() != "README":
                yield prefix + stem, path
        elif is_table_folder(path, visible_entries(path)):
            yield prefix + stem, path
        elif prefix.count(".") < _MAX_DEPTH and not folder.resolve().is_relative_to(path.resolve()):
            yield from data_files_in(path, f"{prefix}{stem}.")
