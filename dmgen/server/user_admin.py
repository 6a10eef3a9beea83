"""Adds and removes user accounts for `dmgen user`, so that a new user never inherits a removed user's access."""

from __future__ import annotations

import itertools
import re
from contextlib import suppress
from pathlib import Path

from starlette.exceptions import HTTPException

from dmgen.errors import DmError, SourceText
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.program_access import audience_of, header_of, private_to, with_owner_line
from dmgen.project.program_files import ProgramFiles
from dmgen.server.workbench.program_store import ProgramStore, write_temporary_file
from dmgen.settings.project import load_settings
from dmgen.state import accounts
from dmgen.state.programs import deleted_programs, replace_in_trash, set_owner
from dmgen.state.uploads import revoke_shares
from dmgen.state.user_data import has_user_data, move_user_data


def require_usable_name(root: Path, name: str, *, returning: bool) -> None:
    """Raise if the name is invalid or clashes, or if project files still grant access to a removed user of it."""
    accounts.require_user_name(name)
    settings = load_settings(root)
    settings.check_not_a_group(name, "choose another name")
    accounts.require_same_case(name, [*settings.users, *accounts.account_names(root), accounts.TOKEN_USER])
    if returning or name == accounts.TOKEN_USER or accounts.find_account(root, name):
        return
    # Format 1 of the accounts store did not record removals, so leftover data also counts as evidence of one.
    if (accounts.was_removed(root, name) or has_user_data(root, name)) and (files := files_granting(root, name)):
        message = f"A new `{name}` would get what these files grant to the removed one: {', '.join(files)}."
        raise DmError(message, hint="take the name out of them first, or add `--returning` if it is the same person")


def add_user(root: Path, name: str, password_hash: str, *, returning: bool) -> str | None:
    """Set a user's password. If a removed user had this name, move their data to another name and return that.

    A `returning` user is that removed user, and gets the data back instead.
    """
    former = None
    if name != accounts.TOKEN_USER and not accounts.find_account(root, name):
        is_reused = not returning and has_user_data(root, name)
        # A user in dmgen.toml can receive shares before having a password. Other shares were for an earlier user.
        if is_reused or name not in load_settings(root).users:
            revoke_shares(root, name, keep_group=False)
        if is_reused:
            _reassign_user_data(root, name, former := _former_name(root, name))
    accounts.set_password(root, name, password_hash)
    return former


def remove_user(root: Path, name: str) -> None:
    """Delete the account, and revoke what others shared with the user. Their own programs and uploads stay."""
    name = accounts.remove_account(root, name)
    if name == accounts.TOKEN_USER:
        return
    is_group = False
    with suppress(DmError):
        is_group = name in load_settings(root).groups
    revoke_shares(root, name, keep_group=is_group)
    if not is_group:
        _remove_from_audiences(root, name)
    # After a fresh clone only the files name their owners, but `add_user` looks in the stores.
    files = ProgramFiles(root)
    for path in files.all_paths():
        if files.owner(path) == name:
            set_owner(root, files.name(path), name)


def files_granting(root: Path, name: str) -> list[str]:
    """Return the project's own files that may give this name access. dmgen does not edit those."""
    files, quoted = ProgramFiles(root), re.compile(rf"""["']{re.escape(name)}["']""".encode())
    found = []
    with suppress(DmError):
        if (user := load_settings(root).users.get(name)) and user.groups:
            found.append(root / "dmgen.toml")
    services = (path for path in sorted(root.glob("sources/*/service.*")) if path.is_file())
    found += [path for path in services if quoted.search(path.read_bytes())]
    for path in files.all_paths():
        with suppress(DmError):
            tests_viewer = b"$User.id" in files.content(path) and quoted.search(files.content(path))
            is_named = tests_viewer or name in (audience_of(files.read(path)) or ())
            if is_named and files.owner(path) == accounts.TOKEN_USER:
                found.append(path)
    return [path.relative_to(root).as_posix() for path in found]


def _former_name(root: Path, name: str) -> str:
    """Return an unused name, such as alice-former, for the data of a removed user."""
    settings, files = load_settings(root), ProgramFiles(root)
    users = [*settings.users, *accounts.account_names(root), *map(files.owner, files.all_paths())]
    taken = {each.lower() for each in [*users, *settings.groups]}
    # The name is shortened so that the result is a valid user name.
    names = (f"{name[:28]}-former{number if number > 1 else ''}" for number in itertools.count(1))
    return next(each for each in names if each.lower() not in taken and not has_user_data(root, each))


def _reassign_user_data(root: Path, name: str, former: str) -> None:
    # The files change first. If this is interrupted, the stores still show the next `add_user` that work remains.
    files = ProgramFiles(root)
    for path in files.all_paths():
        if files.owner(path) == name:
            content, target = files.content(path), path.resolve()
            content = with_owner_line(content, former, private=private_to(content) is not None)
            write_temporary_file(target, content).replace(target)
    _remove_from_audiences(root, name)
    move_user_data(root, name, former)


def _remove_from_audiences(root: Path, name: str) -> None:
    """Remove the name from the `for` lists of other users' programs, including those in the trash."""
    files, store = ProgramFiles(root), ProgramStore(root)
    for path in files.all_paths():
        with suppress(DmError, HTTPException):
            if (owner := files.owner(path)) not in (accounts.TOKEN_USER, name):
                stored = store.load(owner, files.name(path))
                store.save(owner, stored.name, _without_viewer(files, stored.text, name, owner), stored.version)
    for entry_id, owner, content in deleted_programs(root):
        with suppress(UnicodeDecodeError):
            text = content.decode("utf-8-sig")
            if owner != name and (changed := _without_viewer(files, text, name, owner)) != text:
                replace_in_trash(root, entry_id, changed.encode())


def _without_viewer(files: ProgramFiles, text: str, name: str, owner: str) -> str:
    """Return a program's text without this name in its `for` list. If no name is left, the list names the owner."""
    module = files.parse(SourceText("", text))
    header, audience = header_of(module), audience_of(module) or ()
    if not (header and header.audience and name in audience):
        return text
    others = ", ".join(text_literal(each) for each in audience if each != name) or text_literal(owner)
    return f"{text[: header.audience.span.start]}[{others}]{text[header.audience.span.end :]}"
