"""The store of the tables that each user likes."""

from __future__ import annotations

from pathlib import Path

from dmgen.state.database import StateDatabase

LIKES = StateDatabase("likes", ["create table likes (user text, table_id text, primary key (user, table_id))"])


def liked_tables(root: Path, user: str | None) -> set[str]:
    return {each for (each,) in LIKES.rows(root, "select table_id from likes where user = ?", user)} if user else set()


def set_liked(root: Path, user: str, table_id: str, *, liked: bool) -> None:
    with LIKES.writing(root) as store:
        store.execute("delete from likes where (user, table_id) = (?, ?)", [user, table_id])
        if liked:
            store.execute("insert into likes values (?, ?)", [user, table_id])
