"""The store of user accounts and their active sign-ins."""

from __future__ import annotations

import re
import time
from collections.abc import Collection
from pathlib import Path

from dmgen.errors import DmError
from dmgen.state.database import StateDatabase

# The user that the server's token signs in as. It also owns the project's own programs, which no other user created.
TOKEN_USER = "owner"
# A user name appears in table IDs and file names, which ignore letter case.
USER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")

ACCOUNTS = StateDatabase(
    "accounts",
    [
        """create table users (name text primary key collate nocase, password_hash text not null);
        create table sign_ins (key_hash text primary key, user text not null, expires real not null)""",
        "create table removed (name text primary key)",
    ],
)


def account_names(root: Path) -> list[str]:
    return [name for (name,) in ACCOUNTS.rows(root, "select name from users order by name")]


def find_account(root: Path, name: str) -> tuple[str, str] | None:
    """Return the stored spelling of a user's name, and their password hash. The lookup ignores letter case."""
    return next(iter(ACCOUNTS.rows(root, "select name, password_hash from users where name = ?", name)), None)


def was_removed(root: Path, name: str) -> bool:
    """Return whether a user of this name has ever been removed."""
    return bool(ACCOUNTS.rows(root, "select 1 from removed where name = ?", name))


def require_user_name(name: str) -> None:
    if not USER_NAME.fullmatch(name):
        raise DmError(f"`{name[:60]}` cannot be a user's name.", hint="use up to 40 ASCII letters, digits, - and _")


def require_same_case(name: str, users: Collection[str]) -> None:
    """Raise if the name differs from an existing user's only in letter case."""
    for other in () if name in users else users:
        if other.lower() == name.lower():
            raise DmError(f"`{name}` differs from the user `{other}` only in letter case.")


def set_password(root: Path, name: str, password_hash: str) -> None:
    """Create an account or change its password, and sign the user out everywhere."""
    require_user_name(name)
    with ACCOUNTS.writing(root) as store:
        require_same_case(name, [TOKEN_USER, *(each for (each,) in store.execute("select name from users"))])
        store.execute("insert or replace into users values (?, ?)", [name, password_hash])
        store.execute("delete from sign_ins where user = ?", [name])


def remove_account(root: Path, name: str) -> str:
    """Delete an account and its sign-ins, and return the stored spelling of its name."""
    if not (found := find_account(root, name)):
        raise DmError(f"There is no user `{name}` with a password.")
    with ACCOUNTS.writing(root) as store:
        store.execute("delete from users where name = ?", [found[0]])
        store.execute("delete from sign_ins where user = ?", [found[0]])
        store.execute("insert or ignore into removed values (?)", [found[0]])
    return found[0]


def record_sign_in(root: Path, key_hash: str, user: str, password_hash: str, seconds: float) -> None:
    """Record a sign-in, unless the password was changed or removed while it was being verified."""
    with ACCOUNTS.writing(root) as store:
        store.execute("delete from sign_ins where expires < ?", [time.time()])
        insert = "insert into sign_ins select ?, name, ? from users where name = ? and password_hash = ?"
        store.execute(insert, [key_hash, time.time() + seconds, user, password_hash])


def signed_in_user(root: Path, key_hash: str) -> str | None:
    found = ACCOUNTS.rows(root, "select user from sign_ins where key_hash = ? and expires > ?", key_hash, time.time())
    return found[0][0] if found else None


def delete_sign_in(root: Path, key_hash: str) -> None:
    with ACCOUNTS.writing(root) as store:
        store.execute("delete from sign_ins where key_hash = ?", [key_hash])
