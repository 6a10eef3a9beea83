"""Puts together the program of a starter dashboard, with a page for each table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from dmgen.catalog.table import LoadedTable
from dmgen.formats.names import LOG_COLUMNS
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.dashboard.column_roles import ColumnRoles, infer_roles
from dmgen.project.scaffold.dashboard.group_charts import time_grain
from dmgen.project.scaffold.dashboard.group_page import GroupPage
from dmgen.project.scaffold.dashboard.group_sizes import MIN_GROUP_SIZE
from dmgen.project.scaffold.dashboard.layout import call, indented, row, text
from dmgen.project.scaffold.dashboard.log_page import log_page
from dmgen.project.scaffold.dashboard.lookups import add_lookups
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.ranking_page import ranking_page
from dmgen.project.scaffold.dashboard.series import Series
from dmgen.project.scaffold.dashboard.series_page import SeriesPage
from dmgen.project.scaffold.dashboard.statistics import find_key
from dmgen.project.scaffold.dashboard.tidy import TidyTable, tidy
from dmgen.project.scaffold.dashboard.wording import capitalized, name_words, row_noun, subject_of, title_of

_MAX_PAGES = 12
_OPENING = "# Edit this file while `dmgen serve --watch` runs, and the page follows."
_GROUPS_ONLY = f"""\
# Anyone may read what a site shows. So this starts with groups of {MIN_GROUP_SIZE} rows or more, and no single rows.
# To publish rows, add a grid such as `Grid(rows |> Select(:a, :b))`."""
_FUNCTIONS = {"Total": "Sum", "Average": "Mean"}
_CHART = re.compile(r"^ *(?:Bar|Line|Histogram|Map)\(", re.MULTILINE)


class StarterProgram(NamedTuple):
    source: str
    # The IDs of the tables whose rows are statistics, and are shown as they are.
    statistics: list[str]
    # Sentences for the user about the columns that were left out. They may quote cells, so no file gets them.
    notes: list[str]


class _Page(NamedTuple):
    table: LoadedTable
    title: str
    body: str
    shows_rows: bool
    notes: Sequence[str] = ()


def starter_program(name: str, tables: Sequence[LoadedTable], queries: Queries) -> StarterProgram:
    """Write a dashboard with a page for each table, starting with those that have most to show."""
    tidied = [tidy(table, queries) for table in tables]
    add_lookups(tidied, queries)
    ranked = sorted(((table, infer_roles(table)) for table in tidied), key=_interest, reverse=True)[:_MAX_PAGES]
    names = _page_names([table.table.id for table, _ in ranked]) if len(tables) > 1 else [name]
    pages = [_page(table, roles, each, queries) for (table, roles), each in zip(ranked, names, strict=True)]
    notes = [note for page in pages for note in page.notes]
    plain = [page for page in pages if not _CHART.search(page.body)]
    if 1 < len(plain) < len(pages):
        pages = [*(page for page in pages if page not in plain), _sizes_page(plain)]
    preamble = [_OPENING, *([] if all(page.shows_rows for page in pages) else [_GROUPS_ONLY])]
    for function, aggregate in _FUNCTIONS.items():
        if any(f"{function}(" in page.body for page in pages):
            preamble.append(
                f"function {function}(values) = If(Count(values) >= {MIN_GROUP_SIZE}, {aggregate}(values), null)"
            )
    blocks = ["\n".join([f"page {text_literal(page.title)} {{", *indented([page.body]), "}"]) for page in pages]
    title = pages[0].title if len(tables) == 1 else title_of(name)
    source = "\n\n".join([f"program {text_literal(title)}", "\n".join(preamble), *blocks]) + "\n"
    return StarterProgram(source, [page.table.id for page in pages if page.shows_rows], notes)


def _interest(pair: tuple[TidyTable, ColumnRoles]) -> tuple[int, int]:
    """Return a sort key: how many kinds of chart the table allows, and then its size."""
    table, roles = pair
    has_categories = any(2 * values <= table.rows for values in roles.labels.values())
    has_amounts = any(measure.adds_up for measure in roles.measures)
    return 2 * bool(roles.times) + has_categories + bool(roles.measures) + has_amounts, table.rows


def _page_names(table_ids: Sequence[str]) -> list[str]:
    """Name each page after the end of its table's ID, with more of the ID where two would have the same address."""
    names: list[str] = []
    for table_id in table_ids:
        parts = table_id.split(".")
        options = [*(" ".join(parts[start:]) for start in reversed(range(len(parts)))), f"{parts[-1]} {len(names) + 1}"]
        names.append(next(each for each in options if name_words(each) not in map(name_words, names)))
    return names


def _page(table: TidyTable, roles: ColumnRoles, name: str, queries: Queries) -> _Page:
    title, key = title_of(name), None
    if tuple(table.table.schema.names[: len(LOG_COLUMNS)]) == LOG_COLUMNS:
        lines = log_page(time_grain(table.sample["time"]) if roles.times else "Day")
    elif not (key := find_key(table, roles, queries)):
        lines = list(GroupPage(table, roles, row_noun(name), queries).lines())
    else:
        if (main := roles.measures[0]).column.lower() == "value" != main.phrase:
            # The table says what it holds, which makes a better title than a name such as API_SP.POP.TOTL_DS2.
            title = capitalized(main.phrase) if "." in name or "api" in name_words(name).split() else title
        page = SeriesPage(table, Series(table, roles, key, queries)).lines() if key.time else None
        lines = list(page or ranking_page(table, roles, key.dimensions[0]))
    unread = [each for each in table.table.ambiguities if each not in table.number_texts][:5]
    said = [table.table.ambiguities[each].message for each in unread]
    if hidden := [*roles.people, *roles.identifiers]:
        columns = ", ".join(hidden)
        said.append(
            f"These columns of {table.table.id} may identify people, clients or rows, and are left out: {columns}."
        )
    reason = "is left out, as its values do not read as dates or numbers in just one way."
    notes = [f"# The column {text_literal(each)} {reason}" for each in unread]
    if key:
        per = " and ".join(subject_of(each) for each in (*key.dimensions, key.time) if each)
        notes.append(
            f"# This table has one row for each {per}, so the page shows its figures as they are.".replace("\n", " ")
        )
    body = "\n".join(lines)
    return _Page(table.table, title, "\n".join([*notes, table.definition(used_by=body), "", body]), bool(key), said)


def _sizes_page(pages: Sequence[_Page]) -> _Page:
    """Return one page with the sizes of the tables that have nothing to chart."""
    figures = [call("Value", f"Count(Table({text_literal(page.table.id)}))", title=text(page.title)) for page in pages]
    rows = [line for first in range(0, len(figures), 4) for line in row(figures[first : first + 4])]
    return _Page(pages[0].table, "Other tables", "\n".join(['"The number of rows in each."', *rows]), False)
