"""The store of users' uploads, with their shares and their trash. The files themselves are in data/uploads/."""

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
# The columns that the tables `uploads` and `trash` have in common.
_COLUMNS = "owner, name, file, original, reading, users, groups"


class Upload(NamedTuple):
    """An uploaded file, which programs read as the table User.<owner>.<name>."""

    owner: str
    name: str
    # The file never changes. Replacing the table stores a new file.
    path: Path
    # The file's name on the owner's machine.
    original: str
    # The owner's settings for parsing it, with the keys of service.toml.
    read_options: dict[str, object]
    # Who it is shared with. The lists are separate, so that a later user or group of the same name gains no access.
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
    """Return the user's own uploads, and those that are shared with them."""
    if user is None:
        return []
    every = (_from_row(root, row) for row in UPLOADS.rows(root, f"select {_COLUMNS} from uploads order by 1, 2"))
    return [each for each in every if user in (each.owner, *each.users) or not set(groups).isdisjoint(each.groups)]


def find_upload(root: Path, owner: str, name: str) -> Upload | None:
    with UPLOADS.reading(root) as store:
        return _find(store, root, owner, name)


def save_upload(root: Path, upload: Upload, *, replace: bool = False) -> None:
    """Move a staged file into data/uploads/. A table that it replaces goes to the trash, and passes on its shares."""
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
    """Remove a name from every share, including those in the trash. `keep_group` exempts a group of that name."""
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
    """Return the user's removed and replaced uploads, newest first."""
    rows = UPLOADS.rows(root, f"select id, deleted, {_COLUMNS} from trash where owner = ? order by id desc", user)
    return [TrashedUpload(number, _from_row(root, row), deleted) for number, deleted, *row in rows]


def restore_upload(root: Path, entry: TrashedUpload) -> Upload | None:
    """Restore an upload, or return None if it has left the trash. If its name is taken, it is renamed and unshared."""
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
