"""The line that says whose a program is, and if it is private. It is a comment, so it holds in a broken file too."""

from __future__ import annotations

import re

from dmgen.data.accounts import TOKEN_USER

_OWNER_LINE = re.compile(
    rb"(?:\r?\n|\A(?:\xef\xbb\xbf)?)# dmgen: (private to|shared by) (\S+)[ \t]*(?:\r?\n\Z|(?=[\r\n])|\Z)"
)


def private_to(content: bytes) -> str | None:
    return _user_in_owner_line(content, b"private to")


def named_owner(content: bytes) -> str | None:
    """The server writes the line itself and strips any other, so no user's text can name another owner."""
    return private_to(content) or _user_in_owner_line(content, b"shared by")


def with_owner_line(content: bytes, user: str, *, private: bool) -> bytes:
    """The line comes last, so that it moves no other. The project's own public programs have none."""
    line = f"\n# dmgen: {'private to' if private else 'shared by'} {user}\n" if private or user != TOKEN_USER else ""
    return without_owner_line(content) + line.encode()


def without_owner_line(content: bytes) -> bytes:
    while _OWNER_LINE.search(content):
        content = _OWNER_LINE.sub(b"", content)
    return content


def _user_in_owner_line(content: bytes, words: bytes) -> str | None:
    lines = _OWNER_LINE.finditer(content) if b"# dmgen: " in content else ()
    return next((line[2].decode(errors="replace") for line in lines if line[1] == words), None)
