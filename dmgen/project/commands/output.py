"""Writes a site to the output folder, so that a failure or a kill at any point leaves a complete site there."""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from dmgen.errors import DmError

# Lists the files that the last build wrote. It is in the output folder, because the cache may be deleted.
MANIFEST = ".dmgen-files"
_STAGING = ".dmgen-draft"


def write_output(out: Path, files: Mapping[str, bytes]) -> list[str]:
    """Write the files that differ, remove the last build's other files, and return the paths that were written.

    The caller must hold the lock on `out`.
    """
    out = out.resolve()
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        return _write(out, files)
    except OSError as error:
        raise DmError(f"The site cannot be written to {out}: {error.strerror or error}.") from None


def _write(out: Path, files: Mapping[str, bytes]) -> list[str]:
    beside, inside = out.with_name(f".{out.name}{_STAGING}"), out / _STAGING
    for leftover in (beside, inside):
        shutil.rmtree(leftover, ignore_errors=True)
    ours, present = _read_manifest(out), set(_files_in(out))
    changed = [path for path, content in files.items() if path not in present or (out / path).read_bytes() != content]
    foreign = present - ours
    for path in changed if foreign else ():
        for obstacle in foreign & {path, *map(str, PurePosixPath(path).parents)}:
            hint = "move it, or choose another `--out`"
            raise DmError(f"{out / obstacle} is in the way, and no build wrote it.", hint=hint)
    stale = (ours & present) - files.keys()
    if not changed and not stale and ours == files.keys():
        return []
    # Swapping the folder changes all pages at once. It must hold only our files, and its parent must be writable.
    is_ours = present <= ours | {MANIFEST} and not Path.cwd().is_relative_to(out) and not os.path.ismount(out)
    swaps = is_ours and os.access(out.parent, os.W_OK) and (len(present.intersection(changed)) > 1 or not present)
    staging = beside if swaps else inside
    try:
        _make_folders(staging, files if swaps else changed)
        for path in changed:
            (staging / path).write_bytes(files[path])
        if swaps:
            for path in files.keys() - set(changed):
                _link_or_copy(out / path, staging / path)
            (staging / MANIFEST).write_bytes(manifest(files))
            _swap(staging, out)
        else:
            _move_in(staging, out, changed, stale, files)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return changed


def _move_in(staging: Path, out: Path, changed: list[str], stale: set[str], files: Mapping[str, bytes]) -> None:
    """Move files in one at a time. Assets are named by content and pages go last, so every page stays complete."""
    (staging / "during").write_bytes(manifest([*files, *stale]))
    (staging / "after").write_bytes(manifest(files))
    (staging / "during").replace(out / MANIFEST)
    needed = {str(folder) for path in changed for folder in PurePosixPath(path).parents}
    # A stale file must go first if a new folder takes its name, or if a new file takes the name of its folder.
    blocking = {path for path in stale if path in needed or any(str(up) in files for up in PurePosixPath(path).parents)}
    _remove(out, blocking)
    _make_folders(out, changed)
    for path in sorted(changed, key=lambda path: (path.endswith(".html"), (out / path).exists())):
        (staging / path).replace(out / path)
    _remove(out, stale - blocking)
    (staging / "after").replace(out / MANIFEST)


def _remove(out: Path, paths: Iterable[str]) -> None:
    for path in paths:
        (out / path).unlink()
        with suppress(OSError):
            for folder in PurePosixPath(path).parents[:-1]:
                (out / folder).rmdir()


def _swap(staging: Path, out: Path) -> None:
    if out.exists():
        shutil.copymode(out, staging)
        if _exchange_atomically(staging, out):
            return
        aside = staging.with_name(f"{staging.name}-old")
        shutil.rmtree(aside, ignore_errors=True)
        out.rename(aside)
        staging.rename(out)
        aside.rename(staging)
    else:
        staging.rename(out)


def _exchange_atomically(first: Path, second: Path) -> bool:
    """Swap the names of two folders in one system call, and return whether that was possible."""
    if sys.platform not in ("linux", "darwin"):
        return False
    library, names = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second))
    at_fdcwd, rename_exchange = -100, 2
    if hasattr(library, "renameat2"):
        return bool(library.renameat2(at_fdcwd, names[0], at_fdcwd, names[1], rename_exchange) == 0)
    return hasattr(library, "renamex_np") and library.renamex_np(*names, rename_exchange) == 0


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)


def _make_folders(root: Path, paths: Iterable[str]) -> None:
    for folder in {"", *(path.rpartition("/")[0] for path in paths)}:
        (root / folder).mkdir(parents=True, exist_ok=True)


def manifest(paths: Iterable[str]) -> bytes:
    return json.dumps(sorted(paths), indent=0).encode()


def _read_manifest(out: Path) -> set[str]:
    try:
        return set(map(str, json.loads((out / MANIFEST).read_bytes())))
    except (OSError, ValueError, TypeError):
        return set()


def _files_in(out: Path) -> Iterator[str]:
    """List a folder's files. A link to a folder counts as a file, so that nothing is changed through it."""
    for parent, folders, names in os.walk(out):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        inside = Path(parent).relative_to(out).as_posix()
        yield from (name if inside == "." else f"{inside}/{name}" for name in names + links)
        # An empty folder is listed too, so that a build does not remove it.
        if not folders and not names and inside != ".":
            yield f"{inside}/"
