"""The programs under sites/, as their owners make, save, rename, publish and delete them."""

from __future__ import annotations

import hashlib
import itertools
import os
import secrets
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException

from dmgen.data import programs as records
from dmgen.data.accounts import TOKEN_USER
from dmgen.project.privacy import private_to, with_owner_line, without_owner_line
from dmgen.project.programs import ProgramFiles

_STARTER = b"""program "Untitled"

# To start, try `print Table("Vega.cars")`. Ctrl+Space suggests functions, tables and columns.
"""


class Stored(NamedTuple):
    """A program's file at one moment."""

    name: str
    path: Path
    content: bytes
    owner: str

    @property
    def is_private(self) -> bool:
        return private_to(self.content) is not None

    @property
    def text(self) -> str:
        """As the editor shows it: without the line that says whose it is, which no edit should lose."""
        try:
            return without_owner_line(self.content).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise HTTPException(422, f"sites/{self.name}.dm is not UTF-8 text, so an edit would damage it.") from None

    @property
    def version(self) -> str:
        return hashlib.sha256(without_owner_line(self.content)).hexdigest()[:32]


class Conflict(Exception):
    """The file is no longer the one that an edit started from."""

    def __init__(self, current: Stored) -> None:
        self.current = current


class Shelf:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._sites = root / "sites"
        self._lock = threading.RLock()

    def owned(self, user: str, name: str) -> Stored:
        """Only a file that a listing of sites/ finds can be named, so no name leads elsewhere."""
        files = ProgramFiles(self._root, user)
        if (path := files.named(name)) is None:
            raise HTTPException(404, f"There is no program `{name[:200]}`.")
        content = files.content(path)
        if (owner := files.owner(path)) != user:
            raise HTTPException(403, "Only a program's owner edits it.")
        return Stored(name, path, content, owner)

    def create(self, user: str, is_free: Callable[[str], bool]) -> str:
        return self._add(user, "untitled", _STARTER, is_free)

    def save(self, user: str, name: str, text: str, version: str) -> Stored:
        with self._lock:
            old = self.owned(user, name)
            if text == old.text:
                return old
            if version != old.version:
                raise Conflict(old)
            written = text.replace("\n", "\r\n") if b"\r\n" in old.content else text
            return self._replace(old, with_owner_line(written.encode(), user, private=old.is_private))

    def set_private(self, user: str, name: str, *, private: bool) -> None:
        with self._lock:
            old = self.owned(user, name)
            self._replace(old, with_owner_line(old.content, user, private=private))

    def rename(self, user: str, name: str, renamed: str, is_free: Callable[[str], bool]) -> None:
        with self._lock:
            old, path = self.owned(user, name), self._sites / f"{renamed}.dm"
            if not (is_free(renamed) and self._is_vacant(path)):
                raise HTTPException(409, f"The name `{renamed}` is taken.")
            # Whenever this stops, the file has its owner.
            records.set_owner(self._root, renamed, records.owners(self._root).get(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            old.path.rename(path)
            records.set_owner(self._root, name, None)
            records.move_added(self._root, name, renamed)

    def delete(self, user: str, name: str) -> None:
        with self._lock:
            old = self.owned(user, name)
            records.put_in_trash(self._root, user, name, old.content)
            old.path.unlink()
            records.set_owner(self._root, name, None)
            records.move_added(self._root, name, None)

    def restore(self, user: str, number: str, is_free: Callable[[str], bool]) -> None:
        """It comes back as it was, under another name if its own has been taken."""
        with self._lock:
            entry = next((each for each in records.trash(self._root, user) if str(each.id) == number), None)
            if entry is None:
                raise HTTPException(404, "That program is not in the trash.")
            self._add(user, entry.program, entry.content, is_free, private=private_to(entry.content) is not None)
            records.take_from_trash(self._root, entry)

    def _add(self, user: str, wanted: str, content: bytes, is_free: Callable[[str], bool], private: bool = True) -> str:
        with self._lock:
            stem = wanted if is_free(wanted) else wanted.rpartition("/")[2]
            names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
            name = next(name for name in names if self._is_vacant(self._sites / f"{name}.dm") and is_free(name))
            path = self._sites / f"{name}.dm"
            records.set_owner(self._root, name, None if user == TOKEN_USER else user)
            path.parent.mkdir(parents=True, exist_ok=True)
            _written(path, with_owner_line(content, user, private=private)).replace(path)
            return name

    def _replace(self, old: Stored, content: bytes) -> Stored:
        path = old.path.resolve()
        draft = _written(path, content)
        try:
            shutil.copymode(path, draft)
            # Writing takes a while, and an editor on this machine takes no lock.
            if (now := path.read_bytes()) != old.content:
                raise Conflict(old._replace(content=now))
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


def _written(beside: Path, content: bytes) -> Path:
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
