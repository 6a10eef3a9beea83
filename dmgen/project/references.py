"""Finds the paths in a program's source: its imports, its links, and the chart specs and map shapes that it reads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from dmgen.language.editor.highlighting import scan_tokens
from dmgen.language.syntax.lexer import Token
from dmgen.site.routes import folder_for_name

ReferenceKind = Literal["import", "link", "file"]

_MARKDOWN_TARGET = re.compile(
    r"""(?: \]\(\s* | (?:^|\\n)[ \t]*\[[^\]\n]+\]:[ \t]* ) (?: <([^<>?\#\\\n]*) | ([^\s()?\#\\]*) )""",
    re.MULTILINE | re.VERBOSE,
)
_BEFORE_QUERY = re.compile(r"[^?#]*")
_EXTERNAL = re.compile(r"[A-Za-z][\w+.-]*:|//")


class PathReference(NamedTuple):
    """A path and its offsets in the source. For a link with interpolated values, it is the folders before the first."""

    kind: ReferenceKind
    start: int
    end: int
    path: str
    is_prefix: bool = False

    def page(self, program: str) -> str | None:
        """Return the path from the site's root that this link leads to, when the given program shows it."""
        return _resolve(folder_for_name(program), self.path) if self.kind == "link" else None

    def files(self, program: str) -> list[str]:
        """Return the paths under sites/ that this may refer to in the given program, in the order of lookup."""
        beside, page = _resolve(posixpath.dirname(program), self.path), self.page(program)
        return [beside] if page is None else [beside, page]

    def existing_file(self, sites: Path, program: str) -> str | None:
        """Return the file under sites/ that this refers to or, for a prefix, the folder that holds the files."""
        for path in (each for each in self.files(program) if not each.startswith("..")):
            with suppress(OSError):
                found = sites / path
                exists = found.is_dir() and _holds_only_assets(found) if self.is_prefix else found.is_file()
                if exists:
                    return path
        return None


def references_in(text: str) -> Iterator[PathReference]:
    """Yield the literal paths in a program's source, which may have syntax errors."""
    kinds: list[ReferenceKind | None] = []
    parts: list[Token] = []
    for token, statement, open_brackets in scan_tokens(text):
        if token.type == "TEXT_PART":
            parts.append(token)
        elif token.type == "TEXT_START":
            kinds.append(_kind_of_string(statement[:-1], open_brackets))
            parts = []
        elif token.type in ("VALUE_START", "TEXT_END"):
            if parts:
                yield from _references(parts, kinds[-1], before_value=token.type == "VALUE_START")
            # Text after an interpolated value is not the start of a path.
            kinds[-1], parts = None, []
            if token.type == "TEXT_END":
                kinds.pop()


def called_name(leading: Sequence[Token], open_brackets: Sequence[Token]) -> str:
    """Return the token before the innermost open bracket, which in a call is the function's name, if any."""
    is_inside = open_brackets and open_brackets[-1] in leading[1:]
    return leading[leading.index(open_brackets[-1]) - 1].value if is_inside else ""


def _kind_of_string(leading: Sequence[Token], open_brackets: Sequence[Token]) -> ReferenceKind | None:
    """Return what a string refers to, judging by the tokens before it. None means ordinary text or Markdown."""
    words = [token.value for token in leading[-2:]]
    if words == ["import"]:
        return "import"
    if words == ["link", "="] and open_brackets:
        return "link"
    if not (function := called_name(leading, open_brackets)):
        return None
    is_spec = function == "VegaLite" and (words[-1] != "=" or words[0] == "spec")
    return "file" if is_spec or words == ["shapes", "="] else None


def _references(parts: Sequence[Token], kind: ReferenceKind | None, *, before_value: bool) -> Iterator[PathReference]:
    """Yield the paths in one stretch of literal text."""
    span = parts[0].span.through(parts[-1].span)
    if kind in ("import", "file"):
        if not before_value:
            yield PathReference(kind, span.start, span.end, "".join(part.value for part in parts))
        return
    matches = _MARKDOWN_TARGET.finditer(span.text) if kind is None else [_BEFORE_QUERY.match(span.text)]
    for match in filter(None, matches):
        start, end = match.span(match.lastindex or 0)
        path = span.text[start:end]
        if is_prefix := before_value and end == len(span.text):
            path = path[: path.rfind("/") + 1]
        if path and not _EXTERNAL.match(path):
            yield PathReference("link", span.start + start, span.start + start + len(path), unquote(path), is_prefix)


def _holds_only_assets(folder: Path) -> bool:
    suffixes = {path.suffix for path in folder.rglob("*") if path.is_file()}
    return bool(suffixes) and ".dm" not in suffixes


def _resolve(folder: str, path: str) -> str:
    """Resolve a path from a folder or, with a leading slash, from the root. The root itself is the empty string."""
    joined = posixpath.normpath(posixpath.join("" if path.startswith("/") else folder, path.lstrip("/")))
    return "" if joined == "." else joined
