"""The version of the readers, which is part of the cache key of every parsed table."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from dmgen import __version__
from dmgen.cache.digests import digest
from dmgen.cache.folders import folder_fingerprints
from dmgen.cache.imported_code import installed_versions

_LIBRARIES = ("adbc_driver_", "chardet-", "deltalake-", "pyarrow-", "pyiceberg-", "python_calamine-")


@cache
def readers_version() -> str:
    """Return a digest of the readers' source code and of their libraries' versions.

    dmgen's version number is not enough, because different installations from git share one.
    """
    libraries = [name for name in installed_versions() if name.startswith(_LIBRARIES)]
    return digest(__version__, folder_fingerprints(Path(__file__).parent, ".py"), libraries)
