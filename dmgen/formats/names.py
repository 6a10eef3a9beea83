"""What a file's name says of its format, and what columns are called."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

# Every access log starts with these columns.
LOG_COLUMNS = ("time", "address", "user", "method", "url", "path", "status", "bytes", "referrer", "agent")

EXTENSIONS = {
    "csv": "csv",
    "tsv": "tsv",
    "json": "json",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "parquet": "parquet",
    "arrow": "arrow",
    "feather": "arrow",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
    "xls": "xlsx",
    "ods": "xlsx",
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
    "db": "sqlite",
    "sql": "sql",
    "log": "access-log",
    "xlog": "xlog",
}
BINARY_FORMATS = ("parquet", "arrow", "xlsx", "sqlite")
# A file of one of these holds several tables, each with a name.
CONTAINER_FORMATS = ("xlsx", "sqlite", "sql")
# Spark and Hive write Parquet times as INT96, in UTC. This name for UTC tells that the file itself does not say so.
INT96_ZONE = "Etc/Zulu"


def split_extension(name: str) -> tuple[str, str | None]:
    """A file's name without its extensions, and the format that they stand for."""
    zipped = name.lower().endswith(".gz")
    stem, _, extension = (name[:-3] if zipped else name).rpartition(".")
    found = EXTENSIONS.get(extension.lower())
    if not stem or not found or (zipped and found in BINARY_FORMATS):
        return name, None
    return stem, found


def unique_column_names(given: Iterable[str | None]) -> list[str]:
    """Names that are distinct and not empty: a second `a` is `a_2`, and a nameless third column is `column_3`."""
    wanted = [name and unicodedata.normalize("NFC", name) for name in given]
    taken = set(wanted)
    repeats: dict[str, int] = {}
    names = []
    for position, name in enumerate(wanted, 1):
        chosen = stem = name or f"column_{position}"
        if not name or stem in repeats:
            while chosen in taken:
                repeats[stem] = repeats.get(stem, 1) + 1
                chosen = f"{stem}_{repeats[stem]}"
        repeats.setdefault(stem, 1)
        taken.add(chosen)
        names.append(chosen)
    return names
