"""`dmgen tables`."""

from __future__ import annotations

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dmgen.cli.common import FORMATS, add_data_options, log, project_of
from dmgen.errors import DmErrors, pluralize

if TYPE_CHECKING:
    from dmgen.plan.types import Record

SUMMARY = "list the tables"
_WIDEST = 100


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("--format", choices=FORMATS[:3], default="table")
    parser.add_argument(
        "--causes", action="store_true", help="tell faults and notes in full, though they may quote hidden cells"
    )


def run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_value
    from dmgen.project.commands.tables import list_tables
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as running:
        listed, faults = list_tables(running)
    if arguments.format == "table":
        print(*_for_people(listed.rows), sep="\n")
    else:
        print_value(listed, arguments.format, sys.stdout, whole=True)
    for table in running.tables.loaded.values() if arguments.causes else ():
        for remark in (*table.notes, *(doubt.message for doubt in table.ambiguities.values())):
            log(f"note: {table.id}: {remark}")
    if faults:
        raise DmErrors(faults)


def _for_people(tables: Sequence[Record]) -> Iterator[str]:
    """A line that starts with each table's ID, and the rest of what is known under it."""
    import shutil
    import textwrap

    from dmgen.views.plain_text import escape_control_characters

    width = min(shutil.get_terminal_size().columns, _WIDEST)
    wrap = textwrap.TextWrapper(width, "    ", "    ", break_on_hyphens=False, break_long_words=False).wrap
    has_own = any(not table[0].startswith("Vega.") for table in tables)
    for table_id, rows, columns, description in tables:
        yield escape_control_characters(table_id) + ("" if rows is None else f"  ({pluralize(rows, 'row')})")
        if has_own and table_id.startswith("Vega."):
            # The built-in tables' columns would push the project's own off the screen.
            continue
        yield from wrap(escape_control_characters(" ".join((description or "").split())))
        # A line may end only between columns.
        yield from (
            line.replace("\0", " ") for line in wrap(re.sub(r"(?<!\),) ", "\0", escape_control_characters(columns)))
        )
