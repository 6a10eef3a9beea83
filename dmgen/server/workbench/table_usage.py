"""Which programs use a table. It goes by their text, as running them all would be slow and could send messages."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dmgen.errors import DmError, Span
from dmgen.language.syntax import ast
from dmgen.language.syntax.ast import Module
from dmgen.project.program_files import ProgramFiles
from dmgen.project.run import ProjectRun
from dmgen.server.live.site_builder import programs_at
from dmgen.server.site_routes import program_url


class TableUsage(NamedTuple):
    """A program that uses a table."""

    name: str
    title: str
    owner: str
    address: str
    # Its pages on the public site that show the table.
    pages: Sequence[str]


def programs_using(run: ProjectRun, table_id: str, public_pages: Mapping[str, Sequence[str]]) -> list[TableUsage]:
    """Returns those that the viewer may run, or owns. `public_pages` has each table's pages on the built site."""
    files, found = run.files, []
    files.skip_outside_links()
    paths = {files.name(path): path for path in files.paths if files.is_program(path)}
    pages: dict[str, list[str]] = {}
    for page in public_pages.get(table_id, ()):
        pages.setdefault(next(iter(programs_at(page, paths)), ""), []).append(page)
    for name, path in paths.items():
        with suppress(DmError):
            is_known = run.viewer_may_see(path) or files.owner(path) == run.project.viewer.id
            if is_known and (
                name in pages or any(_mentions_table(each, table_id) for each in _with_imports(files, path))
            ):
                found.append(
                    TableUsage(name, run.title(path), files.owner(path), program_url(name), pages.get(name, []))
                )
    return found


def _with_imports(files: ProgramFiles, path: Path) -> Iterator[Module]:
    pending, seen = [files.read(path)], set()
    while pending:
        if (module := pending.pop()).source.path not in seen:
            seen.add(module.source.path)
            yield module
            for statement in module.statements:
                with suppress(DmError):
                    if isinstance(statement, ast.ImportStmt):
                        pending.append(files.imported(module.source, statement.path.plain or ""))


def _mentions_table(module: Module, table_id: str) -> bool:
    """An ID may reach `Table` through a variable, so every text counts. A value inside one may stand for anything."""
    pending: list[object] = [module.statements]
    while pending:
        if isinstance(node := pending.pop(), ast.TextExpr) and _may_match(node, table_id):
            return True
        if isinstance(node, tuple | list) and not isinstance(node, Span):
            pending += node
    return False


def _may_match(text: ast.TextExpr, table_id: str) -> bool:
    if text.plain is not None:
        return text.plain.strip().casefold() == table_id.casefold()
    # Only a text that starts with a service's name is taken for an ID.
    start, end = text.parts[0], text.parts[-1]
    if not isinstance(start, str) or "." not in start:
        return False
    pattern = f"{re.escape(start)}.*{re.escape(end) if isinstance(end, str) else ''}"
    return re.fullmatch(pattern, table_id, re.IGNORECASE) is not None
