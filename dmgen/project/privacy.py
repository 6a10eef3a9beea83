"""Whose a program is, and the line that keeps it private. That is a comment, so it holds in a broken file too."""

from __future__ import annotations

import re
from collections.abc import Mapping

from dmgen.data.accounts import TOKEN_USER

_LINE = re.compile(rb"(?:\r?\n|\A(?:\xef\xbb\xbf)?)# dmgen: private to (\S+)[ \t]*(?:\r?\n\Z|(?=[\r\n])|\Z)")


def private_to(content: bytes) -> str | None:
    found = _LINE.search(content)
    return found[1].decode(errors="replace") if found else None


def owner_of(name: str, content: bytes, owners: Mapping[str, str]) -> str:
    """The server writes the private line itself and strips any other, so no user's text can name another owner."""
    return private_to(content) or owners.get(name, TOKEN_USER)


def with_privacy(content: bytes, user: str | None) -> bytes:
    """Private to this user, or with None public. The line comes last, so that it moves no other."""
    while _LINE.search(content):
        content = _LINE.sub(b"", content)
    return content + f"\n# dmgen: private to {user}\n".encode() if user else content
