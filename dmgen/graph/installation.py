"""What besides a project decides a build's results: dmgen's own code and the versions of its libraries."""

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
    """A digest that is the same for two installations of the same versions. Asking each library would take longer
    than an unchanged build does, so versions are read from the names of their folders."""
    package = Path(dmgen.__file__).parent
    # In a checkout the templates lie beside the package, and in a wheel inside it.
    folders = [package] if (package / "templates").is_dir() else [package, package.parent / "templates"]
    return digest(sys.version_info[:2], installed_versions(), [folder_fingerprints(folder) for folder in folders])
