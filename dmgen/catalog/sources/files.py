"""Tables in local files, parsed once for each content."""

from __future__ import annotations

import json
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from dmgen.cache.digests import FileContent, digest, hash_file
from dmgen.cache.fingerprints import file_content
from dmgen.cache.store import CacheStore
from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.source import BrokenSource, Source, SourceFields, SourceRows
from dmgen.catalog.sources.discovery import find_files, format_of, glob_base, normalize_name, partition_values
from dmgen.errors import DmError
from dmgen.formats.names import CONTAINER_FORMATS, split_extension
from dmgen.formats.readers import check_read_settings, list_tables, read_table
from dmgen.formats.request import FileChangedError, InputFile, NoColumnsError
from dmgen.formats.version import readers_version
from dmgen.settings.service import FORMATS, ReadSettings, TableSettings

if TYPE_CHECKING:
    from dmgen.formats.parsed_table import ParsedTable


# MERGED: Copies of files that keep being replaced.


_MAX_SNAPSHOT_BYTES = 1 << 30


def _snapshot_files(inputs: list[InputFile], store: CacheStore) -> list[InputFile] | None:
    """None if one was being written to. One that is replaced whole stays open as it was."""
    if sum(each.content.size for each in inputs) > _MAX_SNAPSHOT_BYTES:
        return None
    copies = []
    for each in inputs:
        with each.path.open("rb") as file:
            before = os.fstat(file.fileno())
            copy = store.add_file(partial(_copy_file, file))
            after = os.fstat(file.fileno())
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            return None
        copies.append(replace(each, path=copy, content=hash_file(copy, after.st_size)))
    return copies


def _copy_file(file: BinaryIO, path: Path) -> None:
    import shutil

    file.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(file, copy)


_MAX_ATTEMPTS = 4


@dataclass
class InputSource(Source):
    """A table that is read from files, wherever they came from."""

    _inputs: list[InputFile] | None = field(default=None, init=False)

    @abstractmethod
    def find_inputs(self) -> list[InputFile]: ...

    def inputs(self) -> list[InputFile]:
        if self._inputs is None:
            with self._translating_os_errors():
                self._inputs = self.find_inputs()
        return self._inputs

    def version(self) -> str:
        files = [(each.display_path, each.content.fingerprint, each.partition, each.charset) for each in self.inputs()]
        return digest(
            readers_version(), self.id, self.settings_location, self.read_settings(), self.context.timezone, files
        )

    def rows(self) -> SourceRows:
        from dmgen.formats.parsed_table import cache_table, load_cached_table

        store = self.context.store
        for attempt in range(_MAX_ATTEMPTS):
            is_copy = attempt > 0 and self._switch_to_snapshots()
            version, inputs = self.version(), self.inputs()
            request = self.read_request(self.read_settings(), sum(each.content.size for each in inputs))
            if self.context.settings.engine != "duckdb":
                from dmgen.catalog.spark.placement import place_on_cluster

                with self._translating_os_errors():
                    if placed := place_on_cluster(inputs, request, version, self.context):
                        return placed
            if parsed := load_cached_table(version, store):
                return SourceRows(parsed, version, is_fresh=False)
            try:
                with self._translating_os_errors():
                    parsed = read_table(inputs, request)
            except FileChangedError:
                self._inputs = None
                continue
            except DmError:
                if is_copy or self._is_unchanged():
                    raise
                continue
            # A log checks each piece as it reads it, and may well have grown since.
            if request.settings.format == "access-log" or is_copy or self._is_unchanged():
                in_place = parsed.parts[0] == inputs[0].path
                if not in_place:
                    cache_table(version, parsed, store)
                return SourceRows(parsed, version, is_fresh=not in_place)
        raise DmError(
            f"The files of {self.id} keep changing while they are read.", hint="build again once they are whole"
        )

    def read_settings(self) -> ReadSettings:
        settings = {each.name: getattr(self.settings, each.name) for each in fields(ReadSettings)}
        reading = ReadSettings(**{**settings, "format": self.settings.format or self._detect_format()})
        check_read_settings(reading.format or "", reading, self.settings_location)
        return reading

    def table_names(self) -> list[str]:
        """What a workbook, a database file or a dump holds."""
        source, store = self.inputs()[0], self.context.store
        key = digest("tables in", readers_version(), source.content.fingerprint, self.read_settings())
        if record := store.get(key):
            return list(json.loads(record))
        with self._translating_os_errors():
            names = list_tables(source, self.read_request(self.read_settings(), source.content.size))
        if self._is_unchanged():
            store.put(key, json.dumps(names).encode())
        return names

    def _detect_format(self) -> str:
        if self.settings.log_format:
            return "access-log"
        named = {format_of(Path(each.display_path)): each for each in self.inputs()}
        if None in named or len(named) > 1:
            cause = (
                f"the name {named[None].display_path} does not tell" if None in named else "its files do not agree on"
            )
            hint = f"set `format` under {self.settings_location} to one of {', '.join(FORMATS)}"
            raise DmError(f"{self.id} cannot be read: {cause} its format.", hint=hint)
        return next(iter(named)) or ""

    def _switch_to_snapshots(self) -> bool:
        """Files that changed while they were parsed need then hold still only while they are copied."""
        if self.context.settings.engine != "duckdb" or self.read_settings().format in ("access-log", "sqlite"):
            return False
        with self._translating_os_errors():
            copies = _snapshot_files(self.inputs(), self.context.store)
        self._inputs = copies
        return copies is not None

    def _is_unchanged(self) -> bool:
        before, self._inputs = self.inputs(), None
        return before == self.inputs()

    @contextmanager
    def _translating_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            name = Path(error.filename).name if isinstance(error.filename, str) else self.id
            raise DmError(f"Cannot read {name} for {self.id}: {error.strerror or error}.") from None


@dataclass
class FileSource(InputSource):
    # What `path` is relative to.
    folder: Path
    # The file or folder that gave the table its name, where there is no `path`.
    discovered_path: Path | None = None

    def origin(self) -> str:
        written = (
            [self.discovered_path.name] if self.discovered_path else [Path(path).name for path in self.settings.path]
        )
        inner = self.settings.table or self.settings.sheet
        return ", ".join(written) + (f" ({inner})" if inner else "")

    def watched_paths(self) -> list[Path]:
        with suppress(DmError):
            paths = [glob_base(pattern) for _, pattern in self._patterns()]
            return [*paths, *(path.resolve() for path in paths if path.is_symlink())]
        return []

    def find_inputs(self) -> list[InputFile]:
        # A rotation renames files between the listing and the hashing, so the listing must hold afterwards too.
        for attempt in range(_MAX_ATTEMPTS, 0, -1):
            try:
                listed = self._list_files()
                inputs = [
                    InputFile(path, shown, self._content(path), partition) for path, shown, partition, _ in listed
                ]
                if attempt == 1 or len(listed) == 1 or listed == self._list_files():
                    break
            except FileNotFoundError:
                if attempt == 1:
                    raise
        return inputs

    def _patterns(self) -> list[tuple[str, Path]]:
        if self.discovered_path:
            return [(self.discovered_path.name, self.discovered_path)]
        return [
            (path, self.folder / Path(expand_variables(path, self.settings_location)).expanduser())
            for path in self.settings.path
        ]

    def _list_files(self) -> list[tuple[Path, str, dict[str, str | None], int]]:
        listed = {}
        for written, pattern in self._patterns():
            if not (files := find_files(pattern, any_name=bool(self.settings.format))):
                raise DmError(
                    f"{self.id} has no file: nothing matches `{written}`.",
                    hint=f"see `path` under {self.settings_location}",
                )
            base = glob_base(pattern)
            for path in files:
                inside = path.is_relative_to(self.context.root)
                shown = path.relative_to(self.context.root) if inside else path.name if "${" in written else path
                safe = Path(shown).as_posix().encode(errors="backslashreplace").decode()
                listed[path.resolve()] = (path, safe, partition_values(path, base), path.stat().st_ino)
        return list(listed.values())

    def _content(self, path: Path) -> FileContent:
        if not path.is_file():
            raise DmError(f"{path.name} is not a regular file, so {self.id} cannot be read from it.")
        content = file_content(path, self.context.store)
        # SQLite's newest rows may be in its write-ahead log alone.
        with suppress(FileNotFoundError):
            log = path.resolve().with_name(f"{path.resolve().name}-wal")
            if size := log.stat().st_size:
                newest = bytes.fromhex(digest(content.fingerprint, hash_file(log, size).fingerprint))
                return FileContent(content.size, newest)
        return content


# MERGED: A workbook, a database file or a dump stands for the tables in it.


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


def parsed_rows(source: Source | None) -> ParsedTable | None:
    """Return None where there are no rows."""
    try:
        parsed = source.rows().parsed if source else None
    except NoColumnsError:
        return None
    return parsed if parsed and row_count(parsed) else None


def row_count(parsed: ParsedTable | None) -> int:
    import pyarrow.parquet as pq

    return sum(pq.read_metadata(part).num_rows for part in parsed.parts) if parsed else 0
