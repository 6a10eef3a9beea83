"""A project's data/ folder, which may hold the project's own files beside dmgen's."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

STORES = ("accounts", "automation", "entities", "likes", "programs", "uploads")
# Glob patterns for all that dmgen writes in data/. While SQLite writes, it has a journal beside the store.
STATE_FILE_PATTERNS = (*(f"{name}.sqlite*" for name in STORES), "automation.lock", "uploads")


def data_folder(root: Path) -> Path:
    """Prepares data/ for a write: git ignores dmgen's files in it, whatever the project's .gitignore says.

    A new folder is private to its owner. One that is there already keeps its permissions.
    """
    folder = root / "data"
    folder.mkdir(mode=0o700, exist_ok=True)
    gitignore = folder / ".gitignore"
    patterns = [f"/{pattern}" for pattern in STATE_FILE_PATTERNS]
    # dmgen used to write a lone `*`, which hides the project's own files too.
    if not gitignore.exists() or gitignore.read_bytes().splitlines() == [b"*"]:
        gitignore.write_text("\n".join(["/.gitignore", *patterns, ""]), encoding="utf-8")
    else:
        add_to_gitignore(gitignore, patterns)
    return folder


def add_to_gitignore(path: Path, patterns: Iterable[str]) -> bool:
    """Appends the patterns that the file lacks, and returns whether there were any."""
    before = path.read_bytes() if path.exists() else b""
    listed = {line.strip(b"/ ") for line in before.splitlines()}
    missing = "".join(f"{pattern}\n" for pattern in patterns if pattern.strip("/").encode() not in listed)
    if missing:
        with path.open("ab") as file:
            file.write((b"\n" if before and not before.endswith(b"\n") else b"") + missing.encode())
    return bool(missing)
