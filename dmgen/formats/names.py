"""Rules for names: the format that a file extension stands for, and the names of columns."""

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
    "geojson": "geojson",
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
    "duckdb": "duckdb",
    "ddb": "duckdb",
    "sql": "sql",
    "log": "access-log",
    "xlog": "xlog",
}
BINARY_FORMATS = ("parquet", "arrow", "xlsx", "sqlite", "duckdb")
# A file in one of these formats holds several named tables.
CONTAINER_FORMATS = ("xlsx", "sqlite", "duckdb", "sql")
# Spark and Hive write Parquet timestamps as INT96, in UTC. This alias of UTC marks columns whose file states no zone.
INT96_ZONE = "Etc/Zulu"
# The key of the metadata that says that a column of dates is written as months or years.
WRITTEN_GRAIN = b"dmgen.written_grain"
# The key of the metadata that holds the error for grouping or joining by a column of numbers.
KEY_ERROR = b"dmgen.key_error"


def split_extension(name: str) -> tuple[str, str | None]:
    """Return a file's name without its extensions, and the format that they stand for, if any."""
    is_gzipped = name.lower().endswith(".gz")
    stem, _, extension = (name[:-3] if is_gzipped else name).rpartition(".")
    format_ = EXTENSIONS.get(extension.lower())
    if not stem or not format_ or (is_gzipped and format_ in BINARY_FORMATS):
        return name, None
    return stem, format_


def unique_column_names(given: Iterable[str | None]) -> list[str]:
    """Make names unique and non-empty: a second `a` becomes `a_2`, and an unnamed third column `column_3`."""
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
