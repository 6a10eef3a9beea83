"""Creates, saves, renames, publishes and deletes the program files under sites/ on behalf of their owners."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import secrets
import shutil
import threading
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException

from dmgen.errors import DmError
from dmgen.project.program_access import private_to, with_owner_line, without_owner_line
from dmgen.project.program_files import ProgramFiles, is_program_name
from dmgen.server.workbench.relinking import Relinker
from dmgen.site.routes import folder_for_name
from dmgen.state import programs as records
from dmgen.state.accounts import TOKEN_USER

_NEW_PROGRAM = b"""program "Untitled"

# To start, try `print Table("Vega.cars")`. Ctrl+Space suggests functions, tables and columns.
"""
_VERSION = re.compile(r"([0-9]{1,18})_\w+")
_MAX_NAME_PARTS, _MAX_PART_BYTES = 4, 60
# The site's own folders, and the names that Windows reserves for devices.
_RESERVED_NAME = re.compile(r"assets|index|con|prn|aux|nul|com\d|lpt\d")


class StoredProgram(NamedTuple):
    """A program's file, as it was when it was read."""

    name: str
    path: Path
    content: bytes
    owner: str
    # The ID of the last move away from this name. It distinguishes this program from others that use the name in turn.
    move_id: int

    @property
    def is_private(self) -> bool:
        return private_to(self.content) is not None

    @property
    def is_new(self) -> bool:
        return without_owner_line(self.content) == _NEW_PROGRAM

    @property
    def text(self) -> str:
        """The text that the editor shows. It omits the owner line, so that no edit can remove that."""
        try:
            return without_owner_line(self.content).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise HTTPException(422, f"sites/{self.name}.dm is not UTF-8 text, so an edit would damage it.") from None

    @property
    def version(self) -> str:
        """A tag that an editor sends back, to identify its program and the text that its edit started from."""
        return f"{self.move_id}_{hashlib.sha256(without_owner_line(self.content)).hexdigest()[:32]}"


class EditConflict(Exception):
    """The file has changed since the editor loaded it."""

    def __init__(self, current: StoredProgram) -> None:
        self.current = current


class ProgramMoved(Exception):
    """The program that an editor has open was renamed or, if `current` is None, deleted."""

    def __init__(self, current: StoredProgram | None) -> None:
        self.current = current


class ProgramStore:
    """Edits program files, one change at a time. Whatever a change overwrites or removes goes to the trash first."""

    def __init__(self, root: Path, has_pages_in: Callable[[str], bool] = lambda folder: False) -> None:
        self._root = root
        self._has_pages_in = has_pages_in
        self._sites = root / "sites"
        self._lock = threading.RLock()

    def load(self, user: str, name: str, version: str = "") -> StoredProgram:
        """Return the user's program. Given an editor's `version`, raise ProgramMoved if it was renamed or deleted."""
        with self._lock:
            # The name is looked up in a listing of sites/, so it cannot lead outside that folder.
            files, tag = ProgramFiles(self._root, user), _VERSION.fullmatch(version)
            location = records.current_location(self._root, name, int(tag[1])) if tag else name
            if (path := files.find_exact(location)) is None:
                raise ProgramMoved(None) if tag else HTTPException(404, f"There is no program `{name[:200]}`.")
            if files.owner(path) != user:
                raise ProgramMoved(None) if location != name else HTTPException(403, "Only a program's owner edits it.")
            stored = self._read(files, path)
            if location != name:
                raise ProgramMoved(stored)
            return stored

    def create(self, user: str) -> str:
        return self.add(user, "untitled", _NEW_PROGRAM)

    def add(self, user: str, preferred: str, content: bytes, *, private: bool = True) -> str:
        """Write a new file under the preferred name, or under a numbered variant of it, and return the name."""
        with self._lock:
            stem = preferred if self._is_available(user, preferred) else preferred.rpartition("/")[2]
            # Outside its `_` folder, a file that was only imported would get pages.
            if is_program_name(stem) and not is_program_name(preferred):
                stem = f"_{stem}"
            names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
            vacant = (name for name in names if self._is_vacant(self._sites / f"{name}.dm"))
            name = next(name for name in vacant if self._is_available(user, name))
            path = self._sites / f"{name}.dm"
            records.set_owner(self._root, name, None if user == TOKEN_USER else user)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_temporary_file(path, with_owner_line(content, user, private=private)).replace(path)
            return name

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

    def discard(self, user: str, name: str, text: str) -> None:
        """Put an editor's unsaved text in the trash."""
        records.put_in_trash(self._root, user, self.load(user, name).name, text.encode(), "unsaved")

    def set_private(self, user: str, name: str, version: str, *, private: bool) -> None:
        with self._lock:
            old = self.load(user, name, version)
            self._replace(old, with_owner_line(old.content, user, private=private))

    def rename(self, old: StoredProgram, new_name: str, audience: Collection[str] | None) -> None:
        """Move the file, and update the paths that the move would break.

        The new name is written only into the files of users who may see the program: all, or those of `audience`.
        """
        with self._lock:
            old, path = self.load(old.owner, old.name, old.version), self._sites / f"{new_name}.dm"
            user, name = old.owner, old.name
            # Other users' links to the program would then point at the files in that folder, and so publish them.
            takes_folder = user != TOKEN_USER and any(map(Path.is_file, (self._sites / new_name).rglob("*")))
            if takes_folder or not (self._is_available(user, new_name) and self._is_vacant(path)):
                raise HTTPException(409, f"The name `{new_name}` is taken.")
            programs = filter(is_program_name, map(ProgramFiles(self._root).name, self._editable_paths()))
            relinker = Relinker(self._sites, list(programs), name, new_name)
            # In this order the file always has an owner, even if the rename is interrupted.
            records.set_owner(self._root, new_name, records.owners(self._root).get(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            old.path.rename(path)
            records.set_owner(self._root, name, None)
            records.record_move(self._root, name, new_name)
            records.move_versions(self._root, user, name, new_name)
            self._relink(relinker, [user] if old.is_private else audience)

    def delete(self, user: str, name: str, version: str) -> None:
        with self._lock:
            old = self.load(user, name, version)
            entry_id = records.put_in_trash(self._root, user, name, old.content)
            old.path.unlink()
            records.set_owner(self._root, name, None)
            records.record_move(self._root, name, records.trash_location(entry_id))

    def restore(self, user: str, entry_id: str) -> None:
        """Restore a deleted program as it was, or any other text in the trash as a new private program."""
        with self._lock:
            entry = self._trash_entry(user, entry_id)
            is_private = entry.reason != "deleted" or private_to(entry.content) is not None
            name = self.add(user, entry.program, entry.content, private=is_private)
            records.record_move(self._root, records.trash_location(entry.id), name)
            records.remove_from_trash(self._root, entry)

    def erase(self, user: str, entry_id: str) -> None:
        with self._lock:
            records.remove_from_trash(self._root, self._trash_entry(user, entry_id))

    def _trash_entry(self, user: str, entry_id: str) -> records.TrashedProgram:
        for entry in records.trashed_programs(self._root, user):
            if str(entry.id) == entry_id:
                return entry
        raise HTTPException(404, "That program is not in the trash.")

    def _read(self, files: ProgramFiles, path: Path) -> StoredProgram:
        name = files.name(path)
        move_id = records.last_move_from(self._root, name)
        return StoredProgram(name, path, files.content(path), files.owner(path), move_id)

    def _editable_paths(self) -> list[Path]:
        """Return every user's files, except symbolic links, whose text belongs to another file."""
        return [path for path in ProgramFiles(self._root).all_paths() if not path.is_symlink()]

    def _relink(self, relinker: Relinker, owners: Collection[str] | None) -> None:
        files = ProgramFiles(self._root)
        for path in self._editable_paths():
            # A file that cannot be read or written, or that changes on disk meanwhile, is skipped.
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

    def _replace(self, old: StoredProgram, content: bytes) -> StoredProgram:
        """Replace the file atomically, or raise EditConflict if it has changed since it was read."""
        path = old.path.resolve()
        temporary = write_temporary_file(path, content)
        try:
            shutil.copymode(path, temporary)
            # A desktop editor takes no lock, and may have saved while the temporary file was written.
            if (on_disk := path.read_bytes()) != old.content:
                raise EditConflict(old._replace(content=on_disk))
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
        return old._replace(content=content)

    def _is_available(self, user: str, name: str) -> bool:
        """Return whether a user may take this name. Its URLs must not overlap those of other pages."""
        parts = name.split("/")
        # A build copies the files in sites/_static/ unchanged, which would publish the program's source.
        if parts[0].casefold() == "_static":
            return False
        if user == TOKEN_USER and parts[-1] == "index":
            return not folder_for_name(name) or not (self._sites / f"{folder_for_name(name)}.dm").exists()
        outer = ["/".join(parts[:count]) for count in range(1, len(parts))]
        return not (
            any(map(_RESERVED_NAME.fullmatch, parts))
            or any((self._sites / name).rglob("*.dm"))
            or (self._sites / "_static" / name).exists()
            or any((self._sites / f"{folder}.dm").exists() for folder in outer)
            or self._has_pages_in(name)
        )

    def _is_vacant(self, path: Path) -> bool:
        """Return whether no file has this path, ignoring case as many file systems do. Raise if a parent is a link."""
        folders = [folder for folder in path.parents if self._sites in folder.parents]
        if any(folder.is_symlink() or folder.is_file() for folder in folders):
            raise HTTPException(409, f"sites/{path.parent.relative_to(self._sites).as_posix()} is not a plain folder.")
        return not any(each.name.casefold() == path.name.casefold() for each in path.parent.glob("*"))


def normalize_program_name(text: str) -> str:
    """Turn "Sales / Q3 report" into sales/q3-report. A leading `_` stays, as it keeps a file out of the site."""
    parts = unicodedata.normalize("NFC", text).lower().removesuffix(".dm").split("/")
    parts = [re.sub(r"\W+", "-", part).lstrip("-").rstrip("-_") for part in parts]
    if not all(parts) or len(parts) > _MAX_NAME_PARTS or any(len(part.encode()) > _MAX_PART_BYTES for part in parts):
        rule = f"each with a letter or digit and up to {_MAX_PART_BYTES} long"
        raise HTTPException(422, f"A program's name has up to {_MAX_NAME_PARTS} parts with / between them, {rule}.")
    return "/".join(parts)


def write_temporary_file(beside: Path, content: bytes) -> Path:
    """Write and sync a file next to `beside`, under a name that builds and the file watcher ignore."""
    temporary = beside.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        temporary.unlink(missing_ok=True)
        raise
    return temporary
