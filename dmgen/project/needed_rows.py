"""Evaluates programs until the tables that they were given hold all that they use. See `TableLoader`."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from dmgen.catalog.selection import EVERYTHING, RowExtent, Selection
from dmgen.errors import DmError, DmErrors, Span
from dmgen.graph.tables import TableLoader
from dmgen.plan.tree import Node
from dmgen.project.program_files import ProgramFiles

T = TypeVar("T")


def evaluate_with_needed_rows(evaluate: Callable[[], T], tables: TableLoader, files: ProgramFiles, text: str = "") -> T:
    """Return the result of `evaluate`, with every plan in it ready to run. `text` is source that is in no file."""
    while True:
        with tables.planning() as given:
            try:
                result = evaluate()
            except (DmError, DmErrors):
                # The error may be due to the missing rows. There are no plans to go by, so go by the names.
                source = "\n".join(
                    [text, *files.parsed_texts(), *(each.row_rule.text for each in given if each.row_rule)]
                )
                for table in {each.id: each for each in given if each.selection != EVERYTHING}.values():
                    tables.add_need(table.id, Selection.of(RowExtent.NONE, _named_in(source, table.full_schema.names)))
                if tables.select_needs(given):
                    raise
                continue
        if any(table.selection != EVERYTHING for table in given):
            tables.add_needs_of(_nodes_in(result))
        if tables.select_needs(given):
            return result


def _named_in(source: str, names: list[str]) -> Iterator[str]:
    return (name for name in names if re.search(rf"(?<!\w){re.escape(name.strip())}(?!\w)", source, re.IGNORECASE))


def _nodes_in(document: object) -> Iterator[Node]:
    """Yield the plans, expressions and parameters of an evaluated program, wherever its blocks hold them."""
    pending = [document]
    while pending:
        match value := pending.pop():
            case Node():
                yield value
            case Span():
                pass
            case Mapping():
                pending += value.values()
            case tuple() | list() | frozenset():
                pending += value
            case _ if dataclasses.is_dataclass(value):
                pending += [getattr(value, field.name) for field in dataclasses.fields(value)]
