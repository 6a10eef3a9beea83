"""The data files that users have uploaded, and whom each is shared with. The files are in data/uploads/."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from dmgen.data.database import Database, data_folder

UPLOADS = Database(
    "uploads",
    [
        """create table uploads (
            owner text, name text collate nocase, file text not null, original text not null, reading text not null,
            shared text not null default '[]', primary key (owner, name)
        )"""
    ],
)


class Upload(NamedTuple):
    owner: str
    name: str
    # A file never changes: a new upload of the table gets a new one.
    path: Path
    # Its name on the owner's machine.
    original: str
    # How the owner said to read it, by the keys of service.toml.
    reading: dict[str, object]
    # Users and groups.
    shared: Sequence[str] = ()

    @property
    def id(self) -> str:
        return f"User.{self.owner}.{self.name}"


def uploads_folder(root: Path) -> Path:
    folder = data_folder(root) / "uploads"
    folder.mkdir(exist_ok=True)
    return folder


def uploads_for(root: Path, user: str | None, groups: Collection[str] = ()) -> list[Upload]:
    """The user's own, and those that are shared with them."""
    if user is None:
        return []
    rows = UPLOADS.rows(root, "select owner, name, file, original, reading, shared from uploads order by 1, 2")
    every = (
        Upload(owner, name, root / "data" / "uploads" / file, original, json.loads(reading), json.loads(shared))
        for owner, name, file, original, reading, shared in rows
    )
    return [each for each in every if each.owner == user or not {user, *groups}.isdisjoint(each.shared)]


def keep_upload(root: Path, upload: Upload) -> None:
    """Its file moves into data/uploads/. It takes the place of the owner's table of that name, and stays shared."""
    folder = uploads_folder(root)
    with upload.path.open("rb+") as file:
        os.fsync(file.fileno())
    with UPLOADS.writing(root) as store:
        key = [upload.owner, upload.name]
        old = store.execute("select file, shared from uploads where (owner, name) = (?, ?)", key).fetchone()
        details = [upload.path.name, upload.original, json.dumps(upload.reading), old[1] if old else "[]"]
        store.execute("insert or replace into uploads values (?, ?, ?, ?, ?, ?)", [*key, *details])
        upload.path.replace(folder / upload.path.name)
    if old:
        (folder / old[0]).unlink(missing_ok=True)


def share_upload(root: Path, upload: Upload, readers: Sequence[str]) -> None:
    with UPLOADS.writing(root) as store:
        values = [json.dumps(list(readers)), upload.owner, upload.name]
        store.execute("update uploads set shared = ? where (owner, name) = (?, ?)", values)


def remove_upload(root: Path, upload: Upload) -> None:
    with UPLOADS.writing(root) as store:
        store.execute("delete from uploads where file = ?", [upload.path.name])
    upload.path.unlink(missing_ok=True)
