"""`dmgen init --from`: adds a file, a folder or a URL as tables, and writes a starter dashboard for them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from dmgen.catalog.catalog import Catalog
from dmgen.catalog.sources.files import FileSource
from dmgen.catalog.table import LoadedTable
from dmgen.errors import DmError
from dmgen.formats.lakes.snapshot import LAKE_FORMATS
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun
from dmgen.project.scaffold.dashboard.program import starter_program
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.new_files import NewFiles
from dmgen.project.scaffold.sources.local import add_file, add_folder
from dmgen.project.scaffold.sources.service import AddedSource

_URL = re.compile(r"[A-Za-z][\w+.-]+://|\$\{\w+\}$")
# Each table is read whole, to choose its charts.
_MAX_TABLES_READ = 40
# A warehouse's staging tables repeat the rows of its finished ones.
_STAGING = re.compile(r"\.(?:stg|staging)[._]", re.IGNORECASE)


def init_from_source(root: Path, source: str, files: NewFiles, progress: Callable[[str], None]) -> AddedSource:
    files.make_folder(root)
    files.expect(root / ".dmgen")
    added = _add_source(root, source, files)
    with _environment(added.secrets), ProjectRun(Project(root, ProjectOptions(progress=progress))) as run:
        tables = _load_tables(run.project.catalog, added)
        added.extras |= _lake_extras(run.project.catalog, tables)
        program = starter_program(added.name, tables, Queries(run))
    files.write(_unused_program_path(root / "sites", added.name), program.source)
    added.notes += program.notes
    if program.statistics:
        names = ", ".join(program.statistics)
        added.notes.append(f"The site shows only groups. The rows of {names} are periods or groups, and are shown.")
    else:
        added.notes.append("The site shows only groups of rows.")
    return added


def _add_source(root: Path, source: str, files: NewFiles) -> AddedSource:
    if _URL.match(source):
        from dmgen.project.scaffold.sources.remote import add_url  # noqa: PLC0415 (a file needs no database driver)

        return add_url(root, source, files)
    if os.path.isdir(source):  # noqa: PTH112 (a Path would take "" for the current folder)
        return add_folder(root, Path(source), files)
    if Path(source).is_file():
        return add_file(root, Path(source), files)
    # A mistyped URL may hold a password.
    if re.search(r"[@=]|:.*:", source):
        hint = "a database is written as postgresql://user:password@host/name"
        raise DmError("--from names no file or folder, and is not a URL.", hint=hint)
    raise DmError(f"There is no file or folder {source}.")


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables that were not set, for a while."""
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]


def _load_tables(catalog: Catalog, added: AddedSource) -> list[LoadedTable]:
    """Return the tables that can be read, and note the others. If none can, raise the first error."""
    known = catalog.ids({each.partition(".")[0] for each in added.table_ids})
    ids = []
    for table_id in added.table_ids:
        inner = [each for each in known if each.startswith(f"{table_id}.") and each not in added.table_ids]
        ids += inner if len(inner) > 1 or (inner and table_id not in known) else [table_id]
    ids = [each for each in ids if not _STAGING.search(each)] or ids
    if len(ids) > _MAX_TABLES_READ:
        added.notes.append(f"The dashboard draws on {_MAX_TABLES_READ} of the {len(ids):,} tables.")
        ids = ids[:_MAX_TABLES_READ]
    tables, errors = [], {}
    for table_id in ids:
        try:
            tables.append(catalog.load(table_id))
        except DmError as error:
            errors[table_id] = error
    if not tables:
        raise _with_usable_hint(next(iter(errors.values())), added)
    added.notes += (f"{table_id} has no page. {error.message}" for table_id, error in errors.items())
    return tables


def _with_usable_hint(error: DmError, added: AddedSource) -> DmError:
    """Reword a hint that points to settings, since a failed `init` leaves none behind."""
    if error.hint and "service.toml" in error.hint:
        by_hand = f"run `dmgen init` without --from, add the table yourself, and {error.hint}"
        pattern = 'give --from one object, or a pattern for those of one format, such as "s3://bucket/folder/*.csv"'
        error.hint = f"{pattern}; or {by_hand}" if added.is_in_store and "`format`" in error.hint else by_hand
    return error


def _lake_extras(catalog: Catalog, tables: Sequence[LoadedTable]) -> set[str]:
    """Return the extras that these tables' lake formats need. They have the formats' names."""
    sources = (catalog.source(table.id) for table in tables)
    return set(LAKE_FORMATS) & {each.read_settings().format for each in sources if isinstance(each, FileSource)}


def _unused_program_path(sites: Path, name: str) -> Path:
    slug = "-".join(re.findall(r"[^\W_]+", name.lower())) or "data"
    path, number = sites / "index.dm", 0
    while path.exists():
        number += 1
        path = sites / (f"{slug}.dm" if number == 1 else f"{slug}-{number}.dm")
    return path
