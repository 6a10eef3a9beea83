"""The line that keeps a program private. It is a comment, so that it holds however broken the rest of the file is."""

from __future__ import annotations

import re

_LINE = re.compile(rb"(?:\r?\n|\A(?:\xef\xbb\xbf)?)# dmgen: private to (\S+)[ \t]*(?:\r?\n\Z|(?=[\r\n])|\Z)")


def private_to(content: bytes) -> str | None:
    found = _LINE.search(content)
    return found[1].decode(errors="replace") if found else None


def with_privacy(content: bytes, user: str | None) -> bytes:
    """Private to this user, or with None public. The line comes last, so that it moves no other."""
    while _LINE.search(content):
        content = _LINE.sub(b"", content)
    return content + f"\n# dmgen: private to {user}\n".encode() if user else content
