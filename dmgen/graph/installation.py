"""The digest of dmgen's code and its libraries' versions, which is a part of every cache key."""

from __future__ import annotations

import sys
from functools import cache
from pathlib import Path

import dmgen
from dmgen.cache.digests import digest
from dmgen.cache.folders import folder_fingerprints
from dmgen.cache.imported_code import installed_versions


@cache
def installation_digest() -> str:
    """Return a digest that is equal for two installations of the same versions."""
    package = Path(dmgen.__file__).parent
    # In a checkout the templates lie beside the package, and in a wheel inside it.
    folders = [package] if (package / "templates").is_dir() else [package, package.parent / "templates"]
    # Versions come from folder names, because asking each library would take longer than an unchanged build.
    return digest(sys.version_info[:2], installed_versions(), [folder_fingerprints(folder) for folder in folders])
