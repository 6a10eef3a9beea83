"""`dmgen init --from FILE`: adds the file as a table, and writes a starter dashboard for it."""

from __future__ import annotations

import filecmp
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dmgen.catalog.catalog import Catalog
from dmgen.catalog.sources.discovery import normalize_name
from dmgen.catalog.table import LoadedTable
from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.formats.names import EXTENSIONS, LOG_COLUMNS, split_extension
from dmgen.graph.checks_and_prints import run_statements
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun
from dmgen.project.scaffold.column_roles import ColumnRoles, infer_roles, title_of
from dmgen.project.scaffold.group_sizes import MIN_GROUP_SIZE, RunQuery
from dmgen.project.scaffold.page import page_lines

_SERVICE = "Data"
_MAX_PAGES = 12

_PREAMBLE = f"""\
# Edit this file while `dmgen serve --watch` runs, and the page follows.
# Anyone may read what a site shows. So this starts with groups of {MIN_GROUP_SIZE} rows or more, and no single rows.
# To publish rows, add a grid such as `Grid(rows |> Select(:a, :b))`.
function Total(values) = If(Count(values) >= {MIN_GROUP_SIZE}, Sum(values), null)
function Average(values) = If(Count(values) >= {MIN_GROUP_SIZE}, Mean(values), null)"""

_LOG_PAGE = """\
missing = rows |> Where(:status == 404)

Row {{
  Value(Count(rows), title = "Requests")
  Value(CountDistinct(rows:address), title = "Addresses")
  Value(Count(rows, where = :status >= 400) / Count(rows), title = "Failed", format = "percent")
  Value(Total(rows:bytes) / 1_000_000, title = "Sent", format = "#,##0.0 MB")
}}
Row(widths = [2, 1]) {{
  Line(rows, x = {grain}(:time), y = Count(), y_title = "Requests", title = "Requests by {period}")
  Bar(Distinct(rows:status), y_title = "Requests", title = "Status codes")
}}
Row {{
  Grid(Distinct(rows:path) |> Where(:count >= {min_count}) |> Take(10), title = "Most requested",
    subtitle = "{min_count} times or more")
  Grid(Distinct(missing:path) |> Where(:count >= {min_count}) |> Take(10), title = "Not found",
    subtitle = "{min_count} times or more")
}}"""


def init_from_file(root: Path, data_file: Path) -> list[Path]:
    """Return the files written. Nothing is overwritten, and nothing is left behind if the file cannot be read."""
    source = _source_path(root, data_file)
    parts = source.relative_to(root / "sources").with_name(split_extension(source.name)[0]).parts
    program = _unused_program_path(root / "sites", parts[-1])
    copied = not source.exists()
    if copied:
        source.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(data_file, source)
    try:
        with ProjectRun(Project(root)) as run:
            tables = list(_load_tables(run.project.catalog, normalize_name(".".join(parts))))
            text = starter_program(
                parts[-1], tables, lambda query: run_statements(run.evaluate_query(query), run.results)[-1].rows
            )
    except (DmError, DmErrors):
        if copied:
            source.unlink()
            with suppress(OSError):
                source.parent.rmdir()
        raise
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(text, encoding="utf-8")
    return [source, program] if copied else [program]


def starter_program(name: str, tables: list[LoadedTable], query: RunQuery) -> str:
    """Return the source of a dashboard with a page for each table, starting with those that have most to show."""
    ranked = sorted(((infer_roles(table), table) for table in tables), key=lambda each: each[0].interest, reverse=True)
    pages = []
    for roles, table in ranked[:_MAX_PAGES]:
        title = title_of(name if len(tables) == 1 else table.id.rpartition(".")[2])
        body = (f"  {line}".rstrip() for line in _page(table, roles, query))
        pages.append("\n".join([f"page {text_literal(title)} {{", *body, "}"]))
    return "\n\n".join([f"program {text_literal(title_of(name))}", _PREAMBLE, *pages]) + "\n"


def _page(table: LoadedTable, roles: ColumnRoles, query: RunQuery) -> Iterator[str]:
    definition = f"rows = Table({text_literal(table.id)})"
    yield from (f"# {ambiguity.message}" for ambiguity in list(table.ambiguities.values())[:5])
    if tuple(table.schema.names[: len(LOG_COLUMNS)]) == LOG_COLUMNS:
        grain = roles.times[0][1] if roles.times else "Day"
        yield definition
        yield from _LOG_PAGE.format(grain=grain, period=grain.lower(), min_count=MIN_GROUP_SIZE).split("\n")
    else:
        yield from page_lines(definition, roles, query)


def _source_path(root: Path, data_file: Path) -> Path:
    """Return where the data file belongs under sources/, which is where it is if it is a table already."""
    if not data_file.is_file():
        raise DmError(f"There is no file {data_file}.")
    name = data_file.name.lstrip("._~$")
    if not split_extension(name)[1]:
        known = ", ".join(f".{extension}" for extension in EXTENSIONS)
        raise DmError(f"The name {data_file.name} does not show the file's format.", hint=f"end it in one of {known}")
    sources, given = (root / "sources").resolve(), data_file.parent.resolve() / data_file.name
    if given.parent.parent.is_relative_to(sources) and name == data_file.name:
        return root / "sources" / given.relative_to(sources)
    path = root / "sources" / _SERVICE / name
    if path.exists() and not filecmp.cmp(path, data_file, shallow=False):
        raise DmError(f"{path} already exists, with different content.", hint="rename one of the two")
    return path


def _unused_program_path(sites: Path, name: str) -> Path:
    slug = "-".join(re.findall(r"[^\W_]+", name.lower())) or "data"
    path, number = sites / "index.dm", 0
    while path.exists():
        number += 1
        path = sites / (f"{slug}.dm" if number == 1 else f"{slug}-{number}.dm")
    return path


def _load_tables(catalog: Catalog, table_id: str) -> Iterator[LoadedTable]:
    """Yield the file's table or, if it holds several tables, those that can be read."""
    inner = [each for each in catalog.ids() if each.startswith(f"{table_id}.")]
    ids = inner if len(inner) > 1 or (inner and table_id not in catalog.ids()) else [table_id]
    errors: list[DmError] = []
    for each in ids:
        with collect_errors(errors):
            yield catalog.load(each)
    if len(errors) == len(ids):
        raise errors[0]
