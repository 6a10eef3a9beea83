"""What a typed copy depends on besides its source: the code that read it."""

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
    """Installations from git share a version number, so the readers' own text counts too."""
    code = [hash_file(path, path.stat().st_size).blocks for path in sorted(Path(__file__).parent.rglob("*.py"))]
    # The folders of installed packages carry their versions. importlib.metadata would take 30 ms to tell.
    spec = find_spec("pyarrow")
    installed = os.listdir(Path(spec.origin).parent.parent) if spec and spec.origin else []  # noqa: PTH208
    return digest(__version__, code, sorted(name for name in installed if name.startswith(_LIBRARIES)))
