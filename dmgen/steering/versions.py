"""What besides a project decides a build's results: dmgen's own code and the versions of its libraries."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import dmgen
from dmgen.cache.digests import digest, hash_file


@cache
def installation() -> str:
    """A digest that is the same for two installations of the same versions. Asking each library would take longer
    than an unchanged build does, so versions are read from the names of their folders."""
    versions = []
    for folder in sys.path:
        with suppress(OSError):
            versions += [name for name in os.listdir(folder) if name.endswith(".dist-info")]  # noqa: PTH208
    package = Path(dmgen.__file__).parent
    # In a checkout the templates lie beside the package, and in a wheel inside it.
    folders = [package] if (package / "templates").is_dir() else [package, package.parent / "templates"]
    return digest(sys.version_info[:2], sorted(versions), [contents(folder) for folder in folders])


def contents(folder: Path) -> list[tuple[str, str]]:
    """The path and fingerprint of each file under a folder."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        found += [
            (f"{parent[len(str(folder)) :]}/{name}", "link") for name in folders if Path(parent, name).is_symlink()
        ]
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                found.append((str(path)[len(str(folder)) :], hash_file(path, path.stat().st_size).fingerprint))
    return sorted(found)
