"""Putting a site's files in the output folder, so that a failure or a kill at any moment leaves a whole site."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from dmgen.errors import DmError

# Lists what the last build wrote. It lies in the output and not in the cache, which may be deleted.
MANIFEST = ".dmgen-files"
_STAGING = ".dmgen-draft"


def write_output(out: Path, files: Mapping[str, bytes]) -> list[str]:
    """Make `out` hold these files and none of the last build's others. Gives the paths that were written.

    The caller holds a lock, so that two builds take turns.
    """
    out = out.resolve()
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        return _write(out, files)
    except OSError as error:
        raise DmError(f"The site cannot be written to {out}: {error.strerror or error}.") from None


def _write(out: Path, files: Mapping[str, bytes]) -> list[str]:
    beside, inside = out.with_name(f".{out.name}{_STAGING}"), out / _STAGING
    for left_by_a_kill in (beside, inside):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    ours, present = _read_manifest(out), set(_files_in(out))
    changed = [path for path, content in files.items() if path not in present or (out / path).read_bytes() != content]
    for path in changed:
        in_the_way = {path, *map(str, PurePosixPath(path).parents)} & (present - ours) if present - ours else ()
        for other in in_the_way:
            raise DmError(
                f"{out / other} is in the way, and no build wrote it.", hint="move it, or choose another `--out`"
            )
    stale = (ours & present) - files.keys()
    if not changed and not stale and ours == files.keys():
        return []
    # Swapping the folder changes all pages at once. It must be ours alone, with a place to work beside it.
    is_ours = present <= ours | {MANIFEST} and not Path.cwd().is_relative_to(out) and not os.path.ismount(out)
    swaps = is_ours and os.access(out.parent, os.W_OK) and (len(present.intersection(changed)) > 1 or not present)
    draft = beside if swaps else inside
    try:
        _make_folders(draft, files if swaps else changed)
        for path in changed:
            (draft / path).write_bytes(files[path])
        if swaps:
            for path in files.keys() - set(changed):
                _link_or_copy(out / path, draft / path)
            (draft / MANIFEST).write_bytes(manifest(files))
            _swap(draft, out)
        else:
            _move_in(draft, out, changed, stale, files)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return changed


def _move_in(draft: Path, out: Path, changed: list[str], stale: set[str], files: Mapping[str, bytes]) -> None:
    """Assets are named by their content, so with the pages moved last each page is whole, whether old or new."""
    (draft / "during").write_bytes(manifest([*files, *stale]))
    (draft / "after").write_bytes(manifest(files))
    (draft / "during").replace(out / MANIFEST)
    needed = {str(folder) for path in changed for folder in PurePosixPath(path).parents}
    blocking = {path for path in stale if path in needed or any(str(up) in files for up in PurePosixPath(path).parents)}
    _remove(out, blocking)
    _make_folders(out, changed)
    for path in sorted(changed, key=lambda path: (path.endswith(".html"), (out / path).exists())):
        (draft / path).replace(out / path)
    _remove(out, stale - blocking)
    (draft / "after").replace(out / MANIFEST)


def _remove(out: Path, paths: Iterable[str]) -> None:
    for path in paths:
        (out / path).unlink()
        with suppress(OSError):
            for folder in PurePosixPath(path).parents[:-1]:
                (out / folder).rmdir()


def _swap(draft: Path, out: Path) -> None:
    if out.exists():
        shutil.copymode(out, draft)
        if _exchange_atomically(draft, out):
            return
        aside = draft.with_name(f"{draft.name}-old")
        shutil.rmtree(aside, ignore_errors=True)
        out.rename(aside)
        draft.rename(out)
        aside.rename(draft)
    else:
        draft.rename(out)


def _exchange_atomically(first: Path, second: Path) -> bool:
    """Trade two folders' names in one step, where the system can."""
    if sys.platform not in ("linux", "darwin"):
        return False
    import ctypes

    library, names = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second))
    here, exchange = -100, 2
    if hasattr(library, "renameat2"):
        return bool(library.renameat2(here, names[0], here, names[1], exchange) == 0)
    return hasattr(library, "renamex_np") and library.renamex_np(*names, exchange) == 0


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
    """A link to a folder counts as a file, so that nothing is written or removed through it."""
    for parent, folders, names in os.walk(out):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        inside = Path(parent).relative_to(out).as_posix()
        yield from (name if inside == "." else f"{inside}/{name}" for name in names + links)
        # An empty folder is somebody's too.
        if not folders and not names and inside != ".":
            yield f"{inside}/"
