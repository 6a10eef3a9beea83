"""A workbook, a database file or a dump stands for the tables in it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from dmgen.catalog.files import FileSource
from dmgen.catalog.finding import normalize_name
from dmgen.catalog.source import BrokenSource, Source, SourceFields
from dmgen.errors import DmError
from dmgen.formats.names import CONTAINER_FORMATS, split_extension
from dmgen.settings.service import TableSettings


def container_format(source: Source) -> str | None:
    if not isinstance(source, FileSource) or source.settings.table or source.settings.sheet:
        return None
    name = source.discovered_path.name if source.discovered_path else source.settings.path[0]
    kind = source.settings.format or split_extension(name)[1]
    return kind if kind in CONTAINER_FORMATS else None


def tables_inside(
    outer: FileSource, name: str, declared: Mapping[str, TableSettings], identity: SourceFields
) -> list[Source]:
    """`name` is the file's within its service. Its rules hold for each table that sets none of its own."""
    is_workbook = container_format(outer) == "xlsx"
    try:
        if not (names := outer.table_names()):
            raise DmError(f"{outer.origin()} holds no tables.")
    except DmError as error:
        hiding = (table for each, table in declared.items() if each.startswith(f"{name}.") and table.hides_cells)
        settings = outer.settings.inherit_rules(replace(next(hiding, outer.settings), allow=None))
        return [BrokenSource(outer.id, settings, outer.settings_location, outer.context, error)]
    sources: list[Source] = []
    for inner in names:
        full_name = f"{name}.{normalize_name(inner)}"
        table_id, table, home, _ = identity(full_name)
        if not (table.path or table.url or table.database):
            own = table.inherit_rules(outer.settings) if full_name in declared else outer.settings
            own = replace(own, path=outer.settings.path, format=outer.settings.format)
            own = replace(own, sheet=inner) if is_workbook else replace(own, table=inner)
            sources.append(replace(outer, id=table_id, settings=own, settings_location=home))
    if is_workbook or (not outer.discovered_path and len(names) == 1):
        # The file's own name is a second name for its first table.
        first = identity(f"{name}.{normalize_name(names[0])}")[1]
        sources.insert(0, replace(outer, settings=outer.settings.inherit_rules(first)))
    return sources
