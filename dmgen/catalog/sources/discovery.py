"""Finds the data files in a service's folder, and the files that a `path` setting matches, in row order."""

from __future__ import annotations

import glob
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from dmgen.formats.lakes.versions import lake_format
from dmgen.formats.names import CONTAINER_FORMATS, split_extension

WILDCARD = re.compile(r"[*?[]")
# logrotate counts up with age: access.log.2.gz is older than access.log.1. With dates, it is the other way round.
_ROTATED = re.compile(r"(.*?)(?:\.(\d{1,4})|[-.](\d{8,10}|\d{4}-\d\d-\d\d[-\d]*))?(?:\.gz)?", re.DOTALL)
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_MAX_DEPTH = 16
_DUCKDB_OFFSET, _DUCKDB_MAGIC = 8, b"DUCK"
# On Windows, the path of file:///C:/data starts at the drive.
_FILE_SCHEME = re.compile(r"^file:(?://)?(?:/(?=[A-Za-z]:))?")


class LocalDisk:
    """The `Storage` of local files."""

    def names_in(self, folder: Path) -> list[str] | None:
        return os.listdir(folder) if os.path.isdir(folder) else None  # noqa: PTH112, PTH208 (faster than pathlib)

    def local_copies(self, paths: Sequence[Path]) -> list[Path]:
        for path in paths:
            path.stat()
        return list(paths)

    def path_of(self, uri: str) -> Path | None:
        path = Path(_FILE_SCHEME.sub("", uri))
        return path if path.is_absolute() else None


LOCAL_DISK = LocalDisk()


def is_hidden(name: str) -> bool:
    """Return whether a file is skipped: a helper, a marker such as _SUCCESS, or a spreadsheet's lock file."""
    return name.startswith((".", "_", "~$"))


def is_hidden_folder(name: str) -> bool:
    """Return whether a folder such as `_temporary` is skipped. A partition such as `_day=1` is not."""
    return is_hidden(name) and not (name.startswith("_") and "=" in name)


def is_skipped(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Return whether a path below a glob's base is hidden, or is in a hidden folder that the glob does not ask for."""
    named = [each for each in pattern if is_hidden(each)]
    folders = (name for name in parts[:-1] if is_hidden_folder(name))
    return is_hidden(parts[-1]) or not all(any(fnmatchcase(name, each) for each in named) for name in folders)


def matched_length(parts: Sequence[str], pattern: Sequence[str]) -> int | None:
    """Return how many leading parts of a path a glob matches: all for the file, and fewer for one of its folders."""
    ends = {0}
    for each in pattern:
        if each == "**":
            ends = set(range(min(ends), len(parts) + 1)) if ends else ends
        else:
            ends = {end + 1 for end in ends if end < len(parts) and fnmatchcase(parts[end], each)}
    return max(ends, default=None)


def normalize_name(name: str) -> str:
    """Return a file name in NFC. macOS stores accents apart from their letters, and keyboards type them together."""
    return name if name.isascii() else unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def is_table_folder(folder: Path, entries: list[os.DirEntry[str]]) -> bool:
    """Return whether a folder is one table, as Spark and Hive write them, or as a Delta or Iceberg table is."""
    folders, format_ = [entry for entry in entries if entry.is_dir()], split_extension(folder.name)[1]
    if lake_format(LOCAL_DISK, folder) or any("=" in entry.name for entry in folders):
        return True
    # A warehouse has a folder NAME.db for each namespace.
    is_namespace = format_ in CONTAINER_FORMATS and any(lake_format(LOCAL_DISK, Path(each.path)) for each in folders)
    return format_ is not None and not is_namespace


def visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        visible = (each for each in entries if not (is_hidden_folder if each.is_dir() else is_hidden)(each.name))
        return sorted(visible, key=lambda entry: entry.name)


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
    pattern = folder / os.path.expanduser(setting)  # noqa: PTH111
    # A lake table may have no files but hidden ones.
    return find_files(pattern, any_name=True) + [pattern] * bool(lake_format(LOCAL_DISK, pattern))


def is_duckdb_file(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(_DUCKDB_OFFSET + len(_DUCKDB_MAGIC))[_DUCKDB_OFFSET:] == _DUCKDB_MAGIC
    return False


def sqlite_file_path(url: str) -> str:
    """Return the path in the URL of a SQLite or DuckDB file."""
    found = re.match(r"(?:sqlite(?:\+pysqlite)?|duckdb|file):/*([^?]*)", url)
    return found[1] if found else url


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
    return {unquote(key): None if value in (HIVE_NULL, "") else unquote(value) for key, value in pairs}


def glob_base(pattern: Path) -> Path:
    """Return the part of a pattern before its first wildcard. A folder that exists may have `[` in its name."""
    if pattern.exists():
        return pattern
    wildcards = [index for index, part in enumerate(pattern.parts) if WILDCARD.search(part)]
    while len(wildcards) > 1 and Path(*pattern.parts[: wildcards[0] + 1]).exists():
        wildcards.pop(0)
    return Path(*pattern.parts[: wildcards[0]]) if wildcards else pattern


def _glob(pattern: Path) -> list[str]:
    base = glob_base(pattern)
    relative = pattern.relative_to(base)
    found = glob.glob(str(relative), root_dir=base, recursive=True) if base != pattern else []  # noqa: PTH207
    visible = []
    for path in map(Path, found):
        # A partition folder may start with `_`, and a file may not.
        parts = (*path.parts, "") if "=" in path.name and (base / path).is_dir() else path.parts
        if path.name not in ("service.toml", "service.py") and not is_skipped(parts, relative.parts):
            visible.append(str(base / path))
    return visible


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
    entries = visible_entries(folder)
    if not prefix and lake_format(LOCAL_DISK, folder):
        yield normalize_name(folder.name), folder
        entries = [entry for entry in entries if entry.is_file() and format_of(Path(entry.name)) != "parquet"]
    for entry in entries:
        path, (stem, format_) = Path(entry.path), split_extension(normalize_name(entry.name))
        if not entry.is_dir():
            if format_ and stem.upper() != "README":
                yield prefix + stem, path
        elif is_table_folder(path, visible_entries(path)):
            yield prefix + stem, path
        elif prefix.count(".") < _MAX_DEPTH and not folder.resolve().is_relative_to(path.resolve()):
            yield from data_files_in(path, f"{prefix}{stem}.")
