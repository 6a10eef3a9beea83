"""Users' uploaded files, whom each is shared with, and their trash. The files are in data/uploads/."""

from __future__ import annotations

import itertools
import json
import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dmgen.state.database import StateDatabase, data_folder

if TYPE_CHECKING:
    from sqlite3 import Connection

UPLOADS = StateDatabase(
    "uploads",
    [
        """create table uploads (
            owner text, name text collate nocase, file text not null, original text not null, reading text not null,
            shared text not null default '[]', primary key (owner, name)
        )""",
        # Format 1 does not say whether a name in `shared` is a user or a group, so it counts as both.
        """alter table uploads rename column shared to users;
        alter table uploads add column groups text not null default '[]';
        update uploads set groups = users;
        create table trash (
            id integer primary key autoincrement, deleted real not null, owner text not null, name text not null,
            file text not null, original text not null, reading text not null, users text not null, groups text not null
        )""",
    ],
)
# What the tables `uploads` and `trash` both hold.
_COLUMNS = "owner, name, file, original, reading, users, groups"


class Upload(NamedTuple):
    owner: str
    name: str
    # A file never changes: a new upload of the table gets a new one.
    path: Path
    # Its name on the owner's machine.
    original: str
    # How the owner said to read it, by the keys of service.toml.
    read_options: dict[str, object]
    # Whom it is shared with. They are apart, so that a later user or group of the same name gains nothing.
    users: Sequence[str] = ()
    groups: Sequence[str] = ()

    @property
    def id(self) -> str:
        return f"User.{self.owner}.{self.name}"

    @property
    def shared(self) -> list[str]:
        return list(dict.fromkeys([*self.users, *self.groups]))


class TrashedUpload(NamedTuple):
    id: int
    upload: Upload
    deleted: float


class UploadNameTaken(Exception):
    """The owner has a table of this name, and has not agreed to replace it."""

    def __init__(self, existing: Upload) -> None:
        self.existing = existing


def uploads_folder(root: Path) -> Path:
    folder = data_folder(root) / "uploads"
    folder.mkdir(exist_ok=True)
    # data/ may be the project's own folder, which others can read.
    folder.chmod(0o700)
    return folder


def uploads_for(root: Path, user: str | None, groups: Collection[str] = ()) -> list[Upload]:
    """Returns the user's own uploads, and those that are shared with them."""
    if user is None:
        return []
    every = (_from_row(root, row) for row in UPLOADS.rows(root, f"select {_COLUMNS} from uploads order by 1, 2"))
    return [each for each in every if user in (each.owner, *each.users) or not set(groups).isdisjoint(each.groups)]


def find_upload(root: Path, owner: str, name: str) -> Upload | None:
    with UPLOADS.reading(root) as store:
        return _find(store, root, owner, name)


def save_upload(root: Path, upload: Upload, *, replace: bool = False) -> None:
    """Moves the file into data/uploads/. A table that it replaces goes to the trash, and passes on its shares."""
    folder = uploads_folder(root)
    with upload.path.open("rb+") as file:
        os.fsync(file.fileno())
    with UPLOADS.writing(root) as store:
        if old := _find(store, root, upload.owner, upload.name):
            if not replace:
                raise UploadNameTaken(old)
            _move_to_trash(store, old)
            upload = upload._replace(users=old.users, groups=old.groups)
        _insert(store, upload)
        upload.path.replace(folder / upload.path.name)


def share_upload(root: Path, upload: Upload, users: Sequence[str], groups: Sequence[str]) -> None:
    with UPLOADS.writing(root) as store:
        values = [json.dumps(list(users)), json.dumps(list(groups)), upload.owner, upload.name]
        store.execute("update uploads set users = ?, groups = ? where (owner, name) = (?, ?)", values)


def revoke_shares(root: Path, name: str, *, keep_group: bool) -> None:
    """Takes a user's name out of every share, also in the trash. `keep_group` spares a group of the same name."""
    if not UPLOADS.path(root).exists():
        return
    with UPLOADS.writing(root) as store:
        for table, column in itertools.product(["uploads", "trash"], ["users"] if keep_group else ["users", "groups"]):
            others = f"select json_group_array(value) from json_each({column}) where value != ?"
            store.execute(f"update {table} set {column} = ({others})", [name])


def trash_upload(root: Path, upload: Upload) -> None:
    with UPLOADS.writing(root) as store:
        _move_to_trash(store, upload)


def trashed_uploads(root: Path, user: str) -> list[TrashedUpload]:
    """Returns the user's removed and replaced uploads, newest first."""
    rows = UPLOADS.rows(root, f"select id, deleted, {_COLUMNS} from trash where owner = ? order by id desc", user)
    return [TrashedUpload(number, _from_row(root, row), deleted) for number, deleted, *row in rows]


def restore_upload(root: Path, entry: TrashedUpload) -> Upload | None:
    """Restores an upload as it was. If its name is taken it gets another, and is private. None if it is gone."""
    upload = entry.upload
    with UPLOADS.writing(root) as store:
        if not store.execute("delete from trash where id = ?", [entry.id]).rowcount:
            return None
        numbers = itertools.count(2)
        while _find(store, root, upload.owner, upload.name):
            upload = upload._replace(name=f"{entry.upload.name}_{next(numbers)}", users=(), groups=())
        _insert(store, upload)
    return upload


def erase_upload(root: Path, entry: TrashedUpload) -> None:
    with UPLOADS.writing(root) as store:
        was_in_trash = store.execute("delete from trash where id = ?", [entry.id]).rowcount
    if was_in_trash:
        entry.upload.path.unlink(missing_ok=True)


def _find(store: Connection, root: Path, owner: str, name: str) -> Upload | None:
    row = store.execute(f"select {_COLUMNS} from uploads where (owner, name) = (?, ?)", [owner, name]).fetchone()
    return _from_row(root, row) if row else None


def _from_row(root: Path, row: Sequence[str]) -> Upload:
    owner, name, file, original, *as_json = row
    return Upload(owner, name, root / "data" / "uploads" / file, original, *map(json.loads, as_json))


def _insert(store: Connection, upload: Upload) -> None:
    as_json = map(json.dumps, [upload.read_options, upload.users, upload.groups])
    values = [upload.owner, upload.name, upload.path.name, upload.original, *as_json]
    store.execute(f"insert into uploads ({_COLUMNS}) values (?, ?, ?, ?, ?, ?, ?)", values)


def _move_to_trash(store: Connection, upload: Upload) -> None:
    copy = f"insert into trash (deleted, {_COLUMNS}) select ?, {_COLUMNS} from uploads where file = ?"
    store.execute(copy, [time.time(), upload.path.name])
    store.execute("delete from uploads where file = ?", [upload.path.name])
