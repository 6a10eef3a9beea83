"""The sources that read files. A file is parsed once for each content, and the result is cached."""

from __future__ import annotations

import json
import os
import shutil
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from dmgen.cache.digests import FileContent, digest, hash_file
from dmgen.cache.fingerprints import file_content
from dmgen.cache.store import CacheStore
from dmgen.catalog.access.secrets import expand_variables, public_url
from dmgen.catalog.source import BrokenSource, Source, SourceFields, SourceRows
from dmgen.catalog.sources.discovery import format_of, normalize_name, partition_values
from dmgen.catalog.sources.lakes import LakeTable, enclosing_table, find_matches, snapshot_input
from dmgen.catalog.sources.patterns import LocalPattern, PathPattern, as_url
from dmgen.errors import DmError
from dmgen.formats.lakes.snapshot import LAKE_FORMATS
from dmgen.formats.names import CONTAINER_FORMATS, split_extension
from dmgen.formats.readers import check_read_settings, list_tables, read_table
from dmgen.formats.request import FileChangedError, InputFile, NoColumnsError, ReadRequest
from dmgen.formats.version import readers_version
from dmgen.settings.service import FORMATS, ReadSettings, TableSettings

if TYPE_CHECKING:
    from dmgen.formats.parsed_table import ParsedTable

_MAX_ATTEMPTS = 4
_MAX_SNAPSHOT_BYTES = 1 << 30


@dataclass
class InputSource(Source):
    """A table that is read from files, whether they are local, downloaded or uploaded."""

    _inputs: list[InputFile] | None = field(default=None, init=False)

    @abstractmethod
    def find_inputs(self) -> list[InputFile]:
        """List and hash the table's files, in row order."""

    def inputs(self) -> list[InputFile]:
        if self._inputs is None:
            with self._translating_os_errors():
                self._inputs = self.find_inputs()
        return self._inputs

    def version(self) -> str:
        files = [(each.display_path, each.content.fingerprint, each.partition, each.charset) for each in self.inputs()]
        settings = self.read_settings()
        return digest(readers_version(), self.id, self.settings_location, settings, self.context.timezone, files)

    def rows(self) -> SourceRows:
        """Return the cached table, or parse the files. If they change while they are parsed, try again."""
        # An unchanged build calls only `version`, and loads no pyarrow.
        from dmgen.formats.parsed_table import cache_table, load_cached_table  # noqa: PLC0415

        store = self.context.store
        for attempt in range(_MAX_ATTEMPTS):
            is_copy = attempt > 0 and self._switch_to_snapshots()
            version, inputs = self.version(), self.inputs()
            request = self.read_request(self.read_settings(), sum(each.content.size for each in inputs))
            lake_tables = sum(each.snapshot is not None for each in inputs)
            if self.context.settings.engine != "duckdb" and not lake_tables:
                # Only builds on Spark load its support.
                from dmgen.catalog.spark.placement import place_on_cluster  # noqa: PLC0415

                with self._translating_os_errors():
                    if rows := place_on_cluster(inputs, request, version, self.context):
                        return rows
            if parsed := load_cached_table(version, store):
                return SourceRows(parsed, version, is_fresh=False)
            try:
                with self._translating_os_errors():
                    parsed = (_read_with_lake_tables if lake_tables else read_table)(inputs, request)
            except FileChangedError:
                self._inputs = None
                continue
            except DmError:
                if is_copy or self._is_unchanged():
                    raise
                continue
            # The log reader verifies each block that it reads, and a snapshot stays as it is. Both may well have grown.
            is_stable = request.settings.format == "access-log" or lake_tables == len(inputs)
            if is_stable or is_copy or self._is_unchanged():
                in_place = parsed.parts[0] == inputs[0].path
                if not in_place:
                    cache_table(version, parsed, store)
                return SourceRows(parsed, version, is_fresh=not in_place)
        hint = "build again once they are complete"
        raise DmError(f"The files of {self.id} keep changing while they are read.", hint=hint)

    def read_settings(self) -> ReadSettings:
        """Return the settings for the reader, with the format filled in, and check that they apply to it."""
        format_ = self.settings.format or self._detect_format()
        check_read_settings(format_, self.settings, self.settings_location)
        return replace(ReadSettings(**self.settings.read_options()), format=format_)

    def table_names(self) -> list[str]:
        """Return the names of the tables in a workbook, a database file or a dump."""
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
        by_format = {"parquet" if each.snapshot else format_of(Path(each.display_path)): each for each in self.inputs()}
        if len(self.inputs()) == 1 and (snapshot := self.inputs()[0].snapshot):
            return snapshot.format
        if None in by_format or len(by_format) > 1:
            cause = "its files have different formats"
            if None in by_format:
                cause = f"the name {by_format[None].display_path} does not show its format"
            hint = f"set `format` under {self.settings_location} to one of {', '.join(FORMATS)}"
            raise DmError(f"{self.id} cannot be read: {cause}.", hint=hint)
        return next(iter(by_format)) or ""

    def _switch_to_snapshots(self) -> bool:
        """Read copies of the files from here on, so that they need to stay the same only while they are copied."""
        if self.context.settings.engine != "duckdb" or self.read_settings().format in ("access-log", "sqlite"):
            return False
        if any(each.snapshot for each in self.inputs()):
            return False
        with self._translating_os_errors():
            copies = _snapshot_files(self.inputs(), self.context.store)
        self._inputs = copies
        return copies is not None

    def _is_unchanged(self) -> bool:
        """List and hash the files again, and return whether they are the same as before."""
        before, self._inputs = self.inputs(), None
        return before == self.inputs()

    @contextmanager
    def _translating_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            name = Path(error.filename).name if isinstance(error.filename, str) else self.id
            raise DmError(f"Cannot read {name} for {self.id}: {error.strerror or error}.") from None


class _ListedFile(NamedTuple):
    """A file or a lake table that a `path` matches."""

    path: Path
    display_path: str
    partition: dict[str, str | None]
    # Tells it from another file that takes its name.
    inode: int
    pattern: PathPattern
    lake_table: LakeTable | None


@dataclass
class FileSource(InputSource):
    """A table in the files of its `path` setting, on disk or in an object store, or in a service's folder."""

    # The folder that `path` is relative to.
    folder: Path
    # The file or folder that gave the table its name, where there is no `path`.
    discovered_path: Path | None = None
    _located: list[PathPattern] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.is_polled = any(map(as_url, self.settings.path))

    def origin(self) -> str:
        # A URL may have a login before its bucket.
        declared = (Path(public_url(path) if "@" in path and "://" in path else path) for path in self.settings.path)
        paths = [self.discovered_path] if self.discovered_path else declared
        inner = self.settings.table or self.settings.sheet
        return ", ".join(path.name for path in paths) + (f" ({inner})" if inner else "")

    def watched_paths(self) -> list[Path]:
        with suppress(DmError, OSError):
            patterns = [pattern for pattern in self._path_patterns() if isinstance(pattern, LocalPattern)]
            paths = [pattern.base for pattern in patterns]
            # A commit to a lake table may change no file that the pattern matches.
            roots = [table.root for pattern in patterns if (table := enclosing_table(pattern))]
            return [*paths, *(path.resolve() for path in paths if path.is_symlink()), *roots]
        return []

    def find_inputs(self) -> list[InputFile]:
        # Log rotation may rename files between the listing and the hashing, so list them again afterwards.
        for attempts_left in reversed(range(_MAX_ATTEMPTS)):
            try:
                listed = self._list_files()
                inputs = self._as_inputs(listed)
                if not attempts_left or len(listed) == 1 or listed == self._list_files():
                    break
            except FileNotFoundError:
                if not attempts_left:
                    raise
                for pattern in self._located:
                    pattern.forget()
        # A lake table's data files are fetched later. Until they are, --offline must find the version before.
        has_lake_table = any(each.snapshot for each in inputs)
        for pattern in self._located:
            pattern.record(only_if_unchanged=has_lake_table)
        return inputs

    def rows(self) -> SourceRows:
        rows = super().rows()
        for pattern in self._located:
            pattern.record(only_if_unchanged=False)
        return rows

    def _patterns(self) -> list[tuple[str, Path]]:
        """Return each path as the settings have it, and as a pattern to search for."""
        if self.discovered_path:
            return [(self.discovered_path.name, self.discovered_path)]
        expanded = {path: Path(expand_variables(path, self.settings_location)) for path in self.settings.path}
        return [(template, self.folder / path.expanduser()) for template, path in expanded.items()]

    def _path_patterns(self) -> list[PathPattern]:
        self._located = self._located or [self._locate(template, path) for template, path in self._patterns()]
        return self._located

    def _locate(self, template: str, local_path: Path) -> PathPattern:
        if self.discovered_path or not as_url(template):
            return LocalPattern(template, local_path, self.context.root)
        from dmgen.catalog.sources.stores.pattern import StorePattern  # noqa: PLC0415 (only a store needs it)

        return StorePattern(template, expand_variables(template, self.settings_location), self)

    def _list_files(self) -> list[_ListedFile]:
        listed: dict[object, _ListedFile] = {}
        for pattern in self._path_patterns():
            if not (matches := find_matches(pattern, self.settings.format)):
                raise self._no_match_error(pattern)
            for path, table in matches:
                if not table and self.settings.format in LAKE_FORMATS:
                    message = f"{pattern.display_path(path)} is not in a table of the format `{self.settings.format}`."
                    raise DmError(message, hint=f"see `format` under {self.settings_location}")
                identity, inode = pattern.identify(path)
                if table and identity in listed and (earlier := listed[identity].lake_table):
                    table = table._replace(selections=earlier.selections + table.selections)
                partition = partition_values(path / "file" if table else path, pattern.base)
                listed[identity] = _ListedFile(path, pattern.display_path(path), partition, inode, pattern, table)
        return list(listed.values())

    def _no_match_error(self, pattern: PathPattern) -> DmError:
        if not self.settings.format and pattern.find_files(any_name=True):
            hint = f"set `format` under {self.settings_location} to one of {', '.join(FORMATS)}"
            return DmError(f"{self.id} cannot be read: no name in `{pattern.template}` shows a format.", hint=hint)
        if pattern.lacks_bucket():
            hint = f"check its name in `path` under {self.settings_location}, and the store's account and endpoint"
            return DmError(f"{self.id} cannot be read: the bucket of `{pattern.template}` does not exist.", hint=hint)
        return no_match_error(self, pattern.template)

    def _as_inputs(self, listed: list[_ListedFile]) -> list[InputFile]:
        inputs = []
        # Neighbouring files are asked for together, so that a store sends them in parallel.
        for (pattern, table), group in groupby(listed, lambda each: (each.pattern, each.lake_table)):
            files = list(group)
            if table:
                snapshot = snapshot_input(table, pattern.storage, files[0].display_path, self, not self.discovered_path)
                inputs.append(replace(snapshot, partition=files[0].partition))
                continue
            for file, copy in zip(files, pattern.storage.local_copies([each.path for each in files]), strict=True):
                inputs.append(InputFile(copy, file.display_path, self._content(copy), file.partition))
        return inputs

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


def declares_source(table: TableSettings) -> bool:
    """Return whether settings say where a table comes from, as opposed to describing one that exists anyway."""
    return bool(table.path or table.url or table.database)


def no_match_error(source: Source, pattern: str) -> DmError:
    hint = f"see `path` under {source.settings_location}"
    return DmError(f"{source.id} has no file: nothing matches `{pattern}`.", hint=hint)


def container_format(source: Source) -> str | None:
    """Return the format of a source that stands for several tables: a workbook, a database file or a dump."""
    if not isinstance(source, FileSource) or source.settings.table or source.settings.sheet:
        return None
    name = source.discovered_path.name if source.discovered_path else source.settings.path[0]
    format_ = source.settings.format or split_extension(name)[1]
    return format_ if format_ in CONTAINER_FORMATS else None


def tables_inside(
    container: FileSource, name: str, declared: Mapping[str, TableSettings], source_fields: SourceFields
) -> list[Source]:
    """Return the tables of the container called `name`. Its rules apply to each table that sets none of its own."""
    is_workbook = container_format(container) == "xlsx"
    try:
        if not (names := container.table_names()):
            raise DmError(f"{container.origin()} holds no tables.")
    except DmError as error:
        # The error may quote the cells of any table inside, so it is redacted if one of them has rules.
        restricted = (table for each, table in declared.items() if each.startswith(f"{name}.") and table.hides_cells)
        settings = container.settings.inherit_rules(replace(next(restricted, container.settings), allow=None))
        return [BrokenSource(container.id, settings, container.settings_location, container.context, error)]
    sources: list[Source] = []
    for inner in names:
        full_name = f"{name}.{normalize_name(inner)}"
        table_id, table, location, _ = source_fields(full_name)
        if not declares_source(table):
            settings = table.inherit_rules(container.settings) if full_name in declared else container.settings
            settings = replace(settings, path=container.settings.path, format=container.settings.format)
            settings = replace(settings, sheet=inner) if is_workbook else replace(settings, table=inner)
            sources.append(replace(container, id=table_id, settings=settings, settings_location=location))
    if is_workbook or (not container.discovered_path and len(names) == 1):
        # The file's own name is a second name for its first table.
        first = source_fields(f"{name}.{normalize_name(names[0])}")[1]
        sources.insert(0, replace(container, settings=container.settings.inherit_rules(first)))
    return sources


def parsed_rows(source: Source | None) -> ParsedTable | None:
    """Read a source, and return None if it has no rows."""
    try:
        parsed = source.rows().parsed if source else None
    except NoColumnsError:
        return None
    return parsed if parsed and row_count(parsed) else None


def row_count(parsed: ParsedTable | None) -> int:
    # An unchanged build loads this module, but no pyarrow.
    import pyarrow.parquet as pq  # noqa: PLC0415

    return sum(pq.read_metadata(part).num_rows for part in parsed.parts) if parsed else 0


def _read_with_lake_tables(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    from dmgen.formats.lakes.reader import read_with_lake_tables  # noqa: PLC0415 (only lake tables need it)

    return read_with_lake_tables(inputs, request)


def _snapshot_files(inputs: list[InputFile], store: CacheStore) -> list[InputFile] | None:
    """Copy files into the cache. Return None if they are too large, or if one was written to meanwhile.

    A file that is replaced as a whole does no harm, since the open file keeps its old content.
    """
    if sum(file.content.size for file in inputs) > _MAX_SNAPSHOT_BYTES:
        return None
    copies = []
    for original in inputs:
        with original.path.open("rb") as file:
            before = os.fstat(file.fileno())
            copy = store.add_file(partial(_copy_file, file))
            after = os.fstat(file.fileno())
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            return None
        copies.append(replace(original, path=copy, content=hash_file(copy, after.st_size)))
    return copies


def _copy_file(file: BinaryIO, path: Path) -> None:
    file.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(file, copy)
