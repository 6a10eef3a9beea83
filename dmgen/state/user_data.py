"""Finds and moves all the rows that the stores hold for one user: uploads, programs, trash, home page and likes."""

from __future__ import annotations

from pathlib import Path

from dmgen.state.likes import LIKES
from dmgen.state.programs import PROGRAMS
from dmgen.state.uploads import UPLOADS

# Each store's tables that have rows for a user, and the column that names the user.
_TABLES = [
    (UPLOADS, ("uploads", "trash"), "owner"),
    (LIKES, ("likes",), "user"),
    (PROGRAMS, ("owners", "added", "trash"), "user"),
]


def has_user_data(root: Path, user: str) -> bool:
    return any(
        store.rows(root, f"select 1 from {table} where {column} = ? limit 1", user)
        for store, tables, column in _TABLES
        for table in tables
    )


def move_user_data(root: Path, user: str, new_name: str) -> None:
    """Move a user's rows to a new name. An upload's ID includes its owner's name, so likes of it are updated too."""
    with LIKES.writing(root) as connection:
        new_id = ":new || substr(table_id, length(:old) + 1)"
        rename = f"update or replace likes set table_id = {new_id} where instr(table_id, :old) = 1"
        connection.execute(rename, {"old": f"User.{user}.", "new": f"User.{new_name}."})
    for store, tables, column in _TABLES:
        with store.writing(root) as connection:
            for table in tables:
                connection.execute(f"update {table} set {column} = ? where {column} = ?", [new_name, user])
