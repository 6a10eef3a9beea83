"""Finds the data files that a service's code names, which the code may filter for each user."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from dmgen.cache.folders import entries_under

# A string may be a path, a glob, or SQL that holds one.
_WORD = re.compile(r"""[^\s'"()=,;]+""")
_EXTENSION = re.compile(r"\.[A-Za-z]")
# A field of `str.format` or of the % operator.
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%[sd]")


class _CodeReferences:
    """The strings in the Python files of one service. The code is parsed, and never run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        sources = (path for path in entries_under(folder) if path.suffix == ".py")
        texts = {_FORMAT_FIELD.sub("*", text).replace("\\", "/") for path in sources for text in _strings_in(path)}
        words = {word for text in texts for word in _WORD.findall(text) if "." in word or "/" in word}
        self._names = {each.rstrip("/").rpartition("/")[2] for each in texts | words}
        self._services = {part for each in texts | words for part in each.split("/")}

    def covers(self, found: Path) -> bool:
        """Whether the code names this file under sources/, a pattern that it fits, or a folder that holds it."""
        service, *inner = found.relative_to(self._folder.parent).parts
        if service != self._folder.name and service not in self._services:
            return False
        # A bare extension is the end of a name that the code puts together.
        patterns = (f"*{name}" if name.startswith(".") else name for name in self._names if _EXTENSION.search(name))
        return not self._names.isdisjoint(inner) or any(fnmatch(found.name, each) for each in patterns)


def _strings_in(path: Path) -> Iterator[str]:
    """Yield the string literals other than docstrings, with `*` for each field of an f-string."""
    with suppress(OSError):
        source = path.read_bytes()
        try:
            pending: list[ast.AST] = [ast.parse(source)]
        except (SyntaxError, ValueError, RecursionError):
            # A mistake in the code must not open its files.
            pending = [ast.Constant(text) for text in re.split("['\"]", source.decode(errors="replace"))]
        while pending:
            match node := pending.pop():
                case ast.Expr(value=ast.Constant()):
                    pass
                case ast.Constant(value=str(text)):
                    yield text
                case ast.JoinedStr(values=parts):
                    yield "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts)
                    pending += [part for part in parts if isinstance(part, ast.FormattedValue)]
                case _:
                    pending += ast.iter_child_nodes(node)
