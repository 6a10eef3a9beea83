"""`dmgen user`: manages the accounts of `dmgen serve`."""

from __future__ import annotations

import sys
from argparse import Namespace
from getpass import getpass
from pathlib import Path

from dmgen.cli.common import Subparsers, add_command, add_root_option, log
from dmgen.errors import DmError
from dmgen.state.accounts import account_names, find_account

_ACTIONS = {
    "add": "set a user's password, which is asked for or read from a pipe",
    "remove": "remove a user's password, sign them out, and unshare what is shared with them",
    "list": "list the users who have a password",
}


def add_commands(commands: Subparsers) -> None:
    user = add_command(commands, "user", "manage who may sign in to `dmgen serve`", _user)
    actions = user.add_subparsers(dest="action", metavar="ACTION", required=True)
    for action, summary in _ACTIONS.items():
        parser = actions.add_parser(action, help=summary)
        add_root_option(parser)
        if action != "list":
            parser.add_argument("name", metavar="NAME")
        if action == "add":
            help_text = "this is the removed user of that name, who gets their programs and uploads back"
            parser.add_argument("--returning", action="store_true", help=help_text)


def _user(arguments: Namespace) -> None:
    if not arguments.root.is_dir():
        raise DmError(f"There is no folder {arguments.root}.", hint="`dmgen init DIR` starts a project")
    if arguments.action == "add":
        _add(arguments.root, arguments.name, returning=arguments.returning)
    elif arguments.action == "remove":
        _remove(arguments.root, arguments.name)
    else:
        for name in account_names(arguments.root):
            print(name, file=arguments.output)


def _add(root: Path, name: str, *, returning: bool) -> None:
    from dmgen.server import user_admin
    from dmgen.server.auth.passwords import hash_password

    user_admin.require_usable_name(root, name, returning=returning)
    is_new = find_account(root, name) is None
    former = user_admin.add_user(root, name, hash_password(_read_password()), returning=returning)
    log(f"{name} can now sign in.")
    if former:
        log(f"The programs and uploads of the earlier {name} now belong to {former}.")
        log(f"  To reach them, sign in as that user after `dmgen user add {former} --returning`.")
    if is_new and (files := user_admin.files_granting(root, name)):
        log(f"This user gets whatever these files grant to `{name}`: {', '.join(files)}.")


def _remove(root: Path, name: str) -> None:
    from dmgen.server import user_admin

    user_admin.remove_user(root, name)
    log(f"{name} can no longer sign in, and what was shared with them is unshared. Their programs and uploads stay.")
    if files := user_admin.files_granting(root, name):
        log(f"The name cannot go to a new person while these files grant something to it: {', '.join(files)}.")


def _read_password() -> str:
    if sys.stdin.isatty():
        try:
            if (password := getpass("Password: ")) != getpass("Once more: "):
                raise DmError("The two passwords differ.")
        except EOFError:
            password = ""
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    if not password:
        raise DmError("The password is empty.", hint="type one, or pipe it in as one line")
    return password
