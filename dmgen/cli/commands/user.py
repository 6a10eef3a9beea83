"""`dmgen user`."""

from __future__ import annotations

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from dmgen.cli.common import tell
from dmgen.errors import DmError

SUMMARY = "manage who may sign in to `dmgen serve`"
_ACTIONS = {
    "add": "set a user's password, which is asked for or read from a pipe",
    "remove": "take a user's password away, and sign them out",
    "list": "list the users who have a password",
}


def declare(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for action, summary in _ACTIONS.items():
        own = actions.add_parser(action, help=summary)
        own.add_argument("-C", dest="root", metavar="DIR", type=Path, default=SUPPRESS, help="the project's folder")
        if action != "list":
            own.add_argument("name", metavar="NAME")


def run(arguments: Namespace) -> None:
    from dmgen.data import accounts
    from dmgen.server.passwords import hash_password

    root = arguments.root
    if not root.is_dir():
        raise DmError(f"There is no folder {root}.", hint="`dmgen init DIR` starts a project")
    if arguments.action == "add":
        accounts.require_user_name(arguments.name)
        accounts.set_password(root, arguments.name, hash_password(_password()))
        tell(f"{arguments.name} can now sign in.")
    elif arguments.action == "remove":
        accounts.remove_account(root, arguments.name)
        tell(f"{arguments.name} can no longer sign in. Their programs and uploads stay.")
    else:
        for name in accounts.account_names(root):
            print(name)


def _password() -> str:
    from getpass import getpass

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
