"""The version of the readers, which is part of the cache key of every parsed table."""

from __future__ import annotations

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from dmgen import __version__
from dmgen.cache.digests import digest, hash_file

_LIBRARIES = ("adbc_driver_", "chardet-", "pyarrow-", "python_calamine-")


@cache
def readers_version() -> str:
    """Return a digest of the readers' source code and of their libraries' versions.

    dmgen's version number is not enough, because different installations from git share one.
    """
    code = [hash_file(path, path.stat().st_size).blocks for path in sorted(Path(__file__).parent.rglob("*.py"))]
    # The folder names of installed packages include their versions. importlib.metadata would take 30 ms.
    spec = find_spec("pyarrow")
    installed = os.listdir(Path(spec.origin).parent.parent) if spec and spec.origin else []  # noqa: PTH208
    return digest(__version__, code, sorted(name for name in installed if name.startswith(_LIBRARIES)))
