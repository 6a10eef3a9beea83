"""`dmgen tables`: lists the tables that the viewer may read."""

from __future__ import annotations

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence

from dmgen.errors import DmError, collect_errors, pluralize
from dmgen.graph.checks_and_prints import PrintedValue
from dmgen.plan.types import INT, TEXT, Field, Record
from dmgen.project.run import ProjectRun
from dmgen.project.user_tables import sort_table_ids
from dmgen.views.plain_text import escape_control_characters

_FIELDS = (Field("id", TEXT), Field("rows", INT), Field("columns", TEXT), Field("description", TEXT))
_MAX_LINE_WIDTH = 100


def list_tables(run: ProjectRun) -> tuple[PrintedValue, list[DmError]]:
    """Return a row for each of the viewer's tables, and the errors of those that cannot be read."""
    errors = run.project.catalog.errors()
    rows: list[Record] = []
    for table_id in sort_table_ids(run.project, run.project.catalog.ids()):
        rows.append((table_id, None, "", "cannot be read"))
        with collect_errors(errors):
            columns = ", ".join(f"{name} ({type_})" for name, type_ in run.row_security.table(table_id).plan.fields)
            rows[-1] = (table_id, run.row_security.row_count(table_id), columns, run.tables.load(table_id).description)
    return PrintedValue("table", _FIELDS, rows), errors


def format_table_list(tables: Sequence[Record]) -> Iterator[str]:
    """Yield lines for a terminal: each table's ID, with its description and columns indented below it."""
    width = min(shutil.get_terminal_size().columns, _MAX_LINE_WIDTH)
    wrap = textwrap.TextWrapper(width, "    ", "    ", break_on_hyphens=False, break_long_words=False).wrap
    has_project_tables = any(not table[0].startswith("Vega.") for table in tables)
    for table_id, rows, columns, description in tables:
        yield escape_control_characters(table_id) + ("" if rows is None else f"  ({pluralize(rows, 'row')})")
        if has_project_tables and table_id.startswith("Vega."):
            # The built-in tables' columns would push the project's tables off the screen.
            continue
        yield from wrap(escape_control_characters(" ".join((description or "").split())))
        # NUL stands in for the spaces inside an entry, so that lines break only between columns.
        unbreakable = re.sub(r"(?<!\),) ", "\0", escape_control_characters(columns))
        yield from (line.replace("\0", " ") for line in wrap(unbreakable))
