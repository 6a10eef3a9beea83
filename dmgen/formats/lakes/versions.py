"""Recognises a lake table and finds the files that define its current version, without loading its library."""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from dmgen.errors import DmError
from dmgen.formats.lakes.snapshot import DELTA_LOG, ICEBERG_METADATA, LAKE_FORMATS, Storage

# Every build imports this module, so its patterns are compiled only when they are used.
_DELTA_LOG_FILE = r"(\d{20})\.(?:json|checkpoint\.(?:.+\.)?(?:parquet|json))"
_LAST_CHECKPOINT = "_last_checkpoint"
# Without a catalog the names are v1, v2 and so on. A catalog writes 00001-UUID.
_ICEBERG_METADATA_FILE = r"(?:v(\d+)|(\d+)-[^.]+)(?:\.gz)?\.metadata\.json(?:\.gz)?"
_VERSION_HINT = "version-hint.text"


def lake_format(storage: Storage, folder: Path, formats: tuple[str, ...] = LAKE_FORMATS) -> str | None:
    """Return the format of the table whose root is this folder, if it is one of `formats`."""
    if "delta" in formats and storage.names_in(folder / DELTA_LOG) is not None:
        return "delta"
    names = storage.names_in(folder / ICEBERG_METADATA) if "iceberg" in formats else None
    return "iceberg" if any(map(_match_metadata, names or ())) else None


def is_iceberg_metadata(path: Path) -> bool:
    return bool(_match_metadata(path.name)) and path.parent.name == ICEBERG_METADATA


def current_metadata(storage: Storage, root: Path, format_: str) -> list[Path]:
    """Return the files that define the table's current version. Raise ValueError if that is not clear."""
    if format_ == "delta":
        return _delta_log(storage, root / DELTA_LOG)
    return [root / ICEBERG_METADATA / _iceberg_metadata(storage, root / ICEBERG_METADATA)]


def read_metadata_file(path: Path) -> bytes:
    """Return the JSON in an Iceberg metadata file, which may be gzipped."""
    data = path.read_bytes()
    return zlib.decompress(data, wbits=31) if data.startswith(b"\x1f\x8b") else data


def _match_metadata(name: str) -> re.Match[str] | None:
    return re.fullmatch(_ICEBERG_METADATA_FILE, name)


def _delta_log(storage: Storage, log: Path) -> list[Path]:
    """Return the last checkpoint and the commits since."""
    names = storage.names_in(log) or []
    versions = {name: int(found[1]) for name in sorted(names) if (found := re.fullmatch(_DELTA_LOG_FILE, name))}
    if not versions:
        raise ValueError(f"its {DELTA_LOG} has no commit")
    checkpoints, start = {version for name, version in versions.items() if ".checkpoint." in name}, 0
    if _LAST_CHECKPOINT in names:
        # The file is only a shortcut, and may be half written.
        with suppress(ValueError, LookupError, TypeError):
            last = json.loads(storage.local_copies([log / _LAST_CHECKPOINT])[0].read_bytes())["version"]
            start = last if last in checkpoints else 0
    return [log / name for name, version in versions.items() if version >= start]


def _iceberg_metadata(storage: Storage, folder: Path) -> str:
    names = storage.names_in(folder) or []
    matches = filter(None, map(_match_metadata, sorted(names)))
    versions = {found[0]: int(found[1] or found[2]) for found in matches}
    if _VERSION_HINT in names and (hint := storage.local_copies([folder / _VERSION_HINT])[0].read_text().strip()):
        versions = _hinted_versions(hint, versions)
    # The last file of any line of commits has a number that repeats, or that no other follows.
    counts = Counter(versions.values())
    last = [name for name, version in versions.items() if counts[version] > 1 or not counts[version + 1]]
    if len(last) == 1:
        return last[0]
    copies = storage.local_copies([folder / name for name in last])
    return _newest({name: _summary(copy) for name, copy in zip(last, copies, strict=True)}, versions)


def _hinted_versions(hint: str, versions: dict[str, int]) -> dict[str, int]:
    """Return the files that a version hint allows."""
    named = {
        name: version
        for name, version in versions.items()
        if hint in (name, name.partition(".")[0]) or (hint.isdecimal() and int(hint) == version)
    }
    if not named:
        raise ValueError(f"its {_VERSION_HINT} names a version that has no metadata file")
    # Where files are named v1, v2 and so on, creating the file is the commit, and the hint may lag behind.
    numbered = {name: version for name, version in versions.items() if name.startswith("v")}
    return numbered if numbered.keys() & named else named


def _summary(path: Path) -> dict[str, Any]:
    metadata = json.loads(read_metadata_file(path))
    earlier = {entry["metadata-file"].rpartition("/")[2] for entry in metadata.get("metadata-log", ())}
    return {"table": metadata.get("table-uuid"), "updated": metadata["last-updated-ms"], "earlier": earlier}


def _newest(summaries: dict[str, dict[str, Any]], versions: dict[str, int]) -> str:
    """Choose among the files of failed commits, and those of a dropped table that had the same folder."""
    table = max(summaries.values(), key=lambda summary: summary["updated"])["table"]
    superseded = {name for summary in summaries.values() for name in summary["earlier"]}
    names = [name for name, summary in summaries.items() if summary["table"] == table and name not in superseded]
    highest = max(versions[name] for name in names)
    first, *others = (name for name in names if versions[name] == highest)
    if others:
        message = f"Only its catalog knows whether {first} or {others[0]} is an Iceberg table's current version."
        raise DmError(message, hint=f"set `path` to that file, or write its name into metadata/{_VERSION_HINT}")
    return first
