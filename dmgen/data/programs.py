"""What the files under sites/ do not say: who owns each program, who added it to their home page, and the trash."""

from __future__ import annotations

import time
from pathlib import Path
from typing import NamedTuple

from dmgen.data.database import Database

PROGRAMS = Database(
    "programs",
    [
        """create table owners (program text primary key, user text not null);
        create table added (user text, program text, primary key (user, program));
        create table trash (
            id integer primary key autoincrement, user text not null, program text not null, deleted real not null,
            content blob not null
        )"""
    ],
)


class Deleted(NamedTuple):
    id: int
    program: str
    deleted: float
    content: bytes


def owners(root: Path) -> dict[str, str]:
    """By program name. A program that was not made in the workbench has no entry."""
    return dict(PROGRAMS.rows(root, "select program, user from owners"))


def set_owner(root: Path, program: str, user: str | None) -> None:
    with PROGRAMS.writing(root) as store:
        store.execute("delete from owners where program = ?", [program])
        if user:
            store.execute("insert into owners values (?, ?)", [program, user])


def added_programs(root: Path, user: str) -> set[str]:
    return {program for (program,) in PROGRAMS.rows(root, "select program from added where user = ?", user)}


def set_added(root: Path, user: str, program: str, *, added: bool) -> None:
    change = (
        "insert or ignore into added values (?, ?)" if added else "delete from added where (user, program) = (?, ?)"
    )
    with PROGRAMS.writing(root) as store:
        store.execute(change, [user, program])


def move_added(root: Path, program: str, renamed: str | None) -> None:
    """Home pages follow a program to its new name, or lose it."""
    with PROGRAMS.writing(root) as store:
        if renamed:
            store.execute("update or replace added set program = ? where program = ?", [renamed, program])
        store.execute("delete from added where program = ?", [program])


def trash(root: Path, user: str) -> list[Deleted]:
    query = "select id, program, deleted, content from trash where user = ? order by id desc"
    return [Deleted(*row) for row in PROGRAMS.rows(root, query, user)]


def put_in_trash(root: Path, user: str, program: str, content: bytes) -> None:
    with PROGRAMS.writing(root) as store:
        store.execute("insert into trash values (null, ?, ?, ?, ?)", [user, program, time.time(), content])


def take_from_trash(root: Path, entry: Deleted) -> None:
    with PROGRAMS.writing(root) as store:
        store.execute("delete from trash where id = ?", [entry.id])
