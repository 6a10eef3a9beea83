"""The programs under sites/, as their owners make, save, rename, publish and delete them."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException

from dmgen.errors import DmError
from dmgen.project.program_access import private_to, with_owner_line, without_owner_line
from dmgen.project.program_files import ProgramFiles, is_program_name
from dmgen.server.workbench.relinking import Relinker
from dmgen.state import programs as records
from dmgen.state.accounts import TOKEN_USER

_NEW_PROGRAM = b"""program "Untitled"

# To start, try `print Table("Vega.cars")`. Ctrl+Space suggests functions, tables and columns.
"""
_VERSION = re.compile(r"([0-9]{1,18})_\w+")


class StoredProgram(NamedTuple):
    """A program's file at one moment."""

    name: str
    path: Path
    content: bytes
    owner: str
    # The last move away from this name, which tells this program from others that have had the name or will have it.
    move_id: int

    @property
    def is_private(self) -> bool:
        return private_to(self.content) is not None

    @property
    def is_new(self) -> bool:
        return without_owner_line(self.content) == _NEW_PROGRAM

    @property
    def text(self) -> str:
        """As the editor shows it: without the line that says whose it is, which no edit should lose."""
        try:
            return without_owner_line(self.content).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise HTTPException(422, f"sites/{self.name}.dm is not UTF-8 text, so an edit would damage it.") from None

    @property
    def version(self) -> str:
        """An editor sends this back to say which program it has open, and which text its edit started from."""
        return f"{self.move_id}_{hashlib.sha256(without_owner_line(self.content)).hexdigest()[:32]}"


class EditConflict(Exception):
    """The file is no longer the one that an edit started from."""

    def __init__(self, current: StoredProgram) -> None:
        self.current = current


class ProgramMoved(Exception):
    """The program that an editor has open was renamed or, if `current` is None, deleted."""

    def __init__(self, current: StoredProgram | None) -> None:
        self.current = current


class ProgramStore:
    """Whatever a change overwrites or removes goes to the trash first."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._sites = root / "sites"
        self._lock = threading.RLock()

    def load(self, user: str, name: str, version: str = "") -> StoredProgram:
        """Return the user's program. With an editor's `version`, raise Moved if that program no longer has the name."""
        with self._lock:
            # Only a file that a listing of sites/ finds can be named, so no name leads elsewhere.
            files, opened = ProgramFiles(self._root, user), _VERSION.fullmatch(version)
            location = records.current_location(self._root, name, int(opened[1])) if opened else name
            if (path := files.find_exact(location)) is None:
                raise ProgramMoved(None) if opened else HTTPException(404, f"There is no program `{name[:200]}`.")
            if files.owner(path) != user:
                raise ProgramMoved(None) if location != name else HTTPException(403, "Only a program's owner edits it.")
            stored = self._read(files, path)
            if location != name:
                raise ProgramMoved(stored)
            return stored

    def create(self, user: str, is_free: Callable[[str], bool]) -> str:
        return self._add(user, "untitled", _NEW_PROGRAM, is_free)

    def save(
        self, user: str, name: str, text: str, version: str, reason: records.TrashReason = "earlier"
    ) -> StoredProgram:
        """Store a text. `reason` is how the trash lists the text that it replaces."""
        with self._lock:
            old = self.load(user, name, version)
            if text == old.text:
                return old
            if version.partition("_")[2] != old.version.partition("_")[2]:
                raise EditConflict(old)
            return self._write_text(old, text, reason)

    def save_copy(self, user: str, name: str, text: str, is_free: Callable[[str], bool]) -> str:
        """Store a text as a new private program, under this name or one like it, and return the name."""
        return self._add(user, name, text.encode(), is_free)

    def discard(self, user: str, name: str, text: str) -> None:
        """Put an editor's unsaved text in the trash."""
        records.put_in_trash(self._root, user, self.load(user, name).name, text.encode(), "unsaved")

    def set_private(self, user: str, name: str, version: str, *, private: bool) -> None:
        with self._lock:
            old = self.load(user, name, version)
            self._replace(old, with_owner_line(old.content, user, private=private))

    def rename(
        self, old: StoredProgram, renamed: str, is_free: Callable[[str], bool], audience: Collection[str] | None
    ) -> None:
        """Move the file, and update the paths that the move would break.

        The new name is written only into the files of users who may see the program: all, or those of `audience`.
        """
        with self._lock:
            old, path = self.load(old.owner, old.name, old.version), self._sites / f"{renamed}.dm"
            user, name = old.owner, old.name
            # Others' links to the program would come to name the files in such a folder, and so publish them.
            takes_folder = user != TOKEN_USER and any(map(Path.is_file, (self._sites / renamed).rglob("*")))
            if takes_folder or not (is_free(renamed) and self._is_vacant(path)):
                raise HTTPException(409, f"The name `{renamed}` is taken.")
            programs = filter(is_program_name, map(ProgramFiles(self._root).name, self._editable_paths()))
            relinker = Relinker(self._sites, list(programs), name, renamed)
            # Whenever this stops, the file has its owner.
            records.set_owner(self._root, renamed, records.owners(self._root).get(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            old.path.rename(path)
            records.set_owner(self._root, name, None)
            records.record_move(self._root, name, renamed)
            records.move_versions(self._root, user, name, renamed)
            self._relink(relinker, [user] if old.is_private else audience)

    def delete(self, user: str, name: str, version: str) -> None:
        with self._lock:
            old = self.load(user, name, version)
            entry_id = records.put_in_trash(self._root, user, name, old.content)
            old.path.unlink()
            records.set_owner(self._root, name, None)
            records.record_move(self._root, name, records.trash_location(entry_id))

    def restore(self, user: str, number: str, is_free: Callable[[str], bool]) -> None:
        """A deleted program comes back as it was, and any other text as a new private program."""
        with self._lock:
            entry = self._trash_entry(user, number)
            is_private = entry.reason != "deleted" or private_to(entry.content) is not None
            name = self._add(user, entry.program, entry.content, is_free, private=is_private)
            records.record_move(self._root, records.trash_location(entry.id), name)
            records.remove_from_trash(self._root, entry)

    def erase(self, user: str, number: str) -> None:
        with self._lock:
            records.remove_from_trash(self._root, self._trash_entry(user, number))

    def _trash_entry(self, user: str, number: str) -> records.TrashedProgram:
        entry = next((each for each in records.trashed_programs(self._root, user) if str(each.id) == number), None)
        if entry is None:
            raise HTTPException(404, "That program is not in the trash.")
        return entry

    def _read(self, files: ProgramFiles, path: Path) -> StoredProgram:
        name = files.name(path)
        return StoredProgram(
            name, path, files.content(path), files.owner(path), records.last_move_from(self._root, name)
        )

    def _editable_paths(self) -> list[Path]:
        """Return every user's files, except links, whose text belongs to another file."""
        return [path for path in ProgramFiles(self._root).all_paths() if not path.is_symlink()]

    def _relink(self, relinker: Relinker, owners: Collection[str] | None) -> None:
        files = ProgramFiles(self._root)
        for path in self._editable_paths():
            # A file that cannot be read or written, or that is being edited on disk just now, is left as it is.
            with suppress(DmError, HTTPException, EditConflict, OSError):
                stored = self._read(files, path)
                if owners is None or stored.owner in owners:
                    text = relinker.rewrite(relinker.old if stored.name == relinker.new else stored.name, stored.text)
                    if text != stored.text:
                        self._write_text(stored, text, "earlier")

    def _write_text(self, old: StoredProgram, text: str, reason: records.TrashReason) -> StoredProgram:
        if not old.is_new:
            records.put_in_trash(self._root, old.owner, old.name, old.content, reason)
        written = text.replace("\n", "\r\n") if b"\r\n" in old.content else text
        return self._replace(old, with_owner_line(written.encode(), old.owner, private=old.is_private))

    def _add(self, user: str, wanted: str, content: bytes, is_free: Callable[[str], bool], private: bool = True) -> str:
        with self._lock:
            stem = wanted if is_free(wanted) else wanted.rpartition("/")[2]
            # Outside its `_` folder, a file that was only imported would get pages.
            if is_program_name(stem) and not is_program_name(wanted):
                stem = f"_{stem}"
            names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
            name = next(name for name in names if self._is_vacant(self._sites / f"{name}.dm") and is_free(name))
            path = self._sites / f"{name}.dm"
            records.set_owner(self._root, name, None if user == TOKEN_USER else user)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_temporary_file(path, with_owner_line(content, user, private=private)).replace(path)
            return name

    def _replace(self, old: StoredProgram, content: bytes) -> StoredProgram:
        path = old.path.resolve()
        draft = write_temporary_file(path, content)
        try:
            shutil.copymode(path, draft)
            # Writing takes a while, and an editor on this machine takes no lock.
            if (now := path.read_bytes()) != old.content:
                raise EditConflict(old._replace(content=now))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        return old._replace(content=content)

    def _is_vacant(self, path: Path) -> bool:
        """No link may lie on the way, and letter case does not count, as it does not on many file systems."""
        folders = [folder for folder in path.parents if self._sites in folder.parents]
        if any(folder.is_symlink() or folder.is_file() for folder in folders):
            raise HTTPException(409, f"sites/{path.parent.relative_to(self._sites).as_posix()} is not a plain folder.")
        return not any(each.name.casefold() == path.name.casefold() for each in path.parent.glob("*"))


def write_temporary_file(beside: Path, content: bytes) -> Path:
    """A whole file on disk, under a name that builds and the watcher pass over."""
    draft = beside.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    return draft
