"""The store of programs' owners, renames and trash, and of the programs that users add to their home pages."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Literal, NamedTuple

from dmgen.state.database import StateDatabase

PROGRAMS = StateDatabase(
    "programs",
    [
        """create table owners (program text primary key, user text not null);
        create table added (user text, program text, primary key (user, program));
        create table trash (
            id integer primary key autoincrement, user text not null, program text not null, deleted real not null,
            content blob not null
        )""",
        """alter table trash add column reason text not null default 'deleted';
        create table moves (id integer primary key autoincrement, source text not null, target text not null);
        create index moves_by_source on moves (source)""",
    ],
)

# Why a text is in the trash. An ordinary save leaves an "earlier" version. The last two are sides of a save conflict.
TrashReason = Literal["deleted", "earlier", "overwritten", "unsaved"]

# Of the earlier versions that are older than this, only the first of each day is kept.
_EVERY_VERSION_SECONDS = 7 * 86400


class TrashedProgram(NamedTuple):
    """A program's text in the trash. `deleted` is a Unix time."""

    id: int
    program: str
    deleted: float
    content: bytes
    reason: TrashReason


def owners(root: Path) -> dict[str, str]:
    """Return each program's owner. A program that was not created in the workbench has no entry."""
    return dict(PROGRAMS.rows(root, "select program, user from owners"))


def set_owner(root: Path, program: str, user: str | None) -> None:
    with PROGRAMS.writing(root) as store:
        store.execute("delete from owners where program = ?", [program])
        if user:
            store.execute("insert into owners values (?, ?)", [program, user])


def added_programs(root: Path, user: str) -> set[str]:
    return {program for (program,) in PROGRAMS.rows(root, "select program from added where user = ?", user)}


def set_added(root: Path, user: str, program: str, *, added: bool) -> None:
    with PROGRAMS.writing(root) as store:
        store.execute("delete from added where (user, program) = (?, ?)", [user, program])
        if added:
            store.execute("insert into added values (?, ?)", [user, program])


def trash_location(entry_id: int) -> str:
    """Return the placeholder name of a deleted program in the trash. No real name starts with a slash."""
    return f"/trash/{entry_id}"


def record_move(root: Path, source: str, target: str) -> None:
    """Record that a program was renamed, deleted or restored, so that home pages and open editors follow it."""
    with PROGRAMS.writing(root) as store:
        store.execute("delete from added where program = ?", [target])
        store.execute("update added set program = ? where program = ?", [target, source])
        store.execute("insert into moves values (null, ?, ?)", [source, target])


def move_versions(root: Path, user: str, source: str, target: str) -> None:
    """Move a renamed program's earlier versions to its new name, except those of a deleted predecessor."""
    deleted_id = "select coalesce(max(id), 0) from trash where (user, program, reason) = (:user, :source, 'deleted')"
    versions = f"(user, program, reason) = (:user, :source, 'earlier') and id > ({deleted_id})"
    values = {"user": user, "source": source, "target": target}
    with PROGRAMS.writing(root) as store:
        store.execute(f"update trash set program = :target where {versions}", values)


def last_move_from(root: Path, program: str) -> int:
    """Return the ID of the last move away from this name, or 0. It distinguishes programs that had the name."""
    rows = PROGRAMS.rows(root, "select max(id) from moves where source = ?", program)
    return (rows and rows[0][0]) or 0


def current_location(root: Path, program: str, move_id: int) -> str:
    """Follow later moves to find the current name of the program that had this name just after the given move."""
    query = "select id, target from moves where source = ? and id > ? order by id limit 1"
    while rows := PROGRAMS.rows(root, query, program, move_id):
        move_id, program = rows[0]
    return program


def trashed_programs(root: Path, user: str) -> list[TrashedProgram]:
    """Return the user's trash, newest first."""
    query = "select id, program, deleted, content, reason from trash where user = ? order by id desc"
    return [TrashedProgram(*row) for row in PROGRAMS.rows(root, query, user)]


def trash_counts(root: Path, user: str) -> dict[TrashReason, int]:
    return dict(PROGRAMS.rows(root, "select reason, count(*) from trash where user = ? group by reason", user))


def put_in_trash(root: Path, user: str, program: str, content: bytes, reason: TrashReason = "deleted") -> int:
    """Add a text to the trash and return its ID. Duplicate and old earlier versions are pruned."""
    with PROGRAMS.writing(root) as store:
        same_text = "delete from trash where (user, program, content, reason) = (?, ?, ?, 'earlier')"
        store.execute(same_text, [user, program, content])
        versions = "trash where (user, program, reason) = (:user, :program, 'earlier')"
        daily = f"select min(id) from {versions} group by date(deleted, 'unixepoch')"
        pruning = {"user": user, "program": program, "cutoff": time.time() - _EVERY_VERSION_SECONDS}
        store.execute(f"delete from {versions} and deleted < :cutoff and id not in ({daily})", pruning)
        values = [user, program, time.time(), content, reason]
        entry_id = store.execute("insert into trash values (null, ?, ?, ?, ?, ?)", values).lastrowid
    assert entry_id is not None
    return entry_id


def deleted_programs(root: Path) -> list[tuple[int, str, bytes]]:
    """Return the ID, the owner and the text of every user's deleted programs."""
    return PROGRAMS.rows(root, "select id, user, content from trash where reason = 'deleted'")


def replace_in_trash(root: Path, entry_id: int, content: bytes) -> None:
    with PROGRAMS.writing(root) as store:
        store.execute("update trash set content = ? where id = ?", [content, entry_id])


def remove_from_trash(root: Path, entry: TrashedProgram) -> None:
    with PROGRAMS.writing(root) as store:
        store.execute("delete from trash where id = ?", [entry.id])
        store.execute("delete from added where program = ?", [trash_location(entry.id)])
