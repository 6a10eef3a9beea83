"""Reads the rows of one table from a SQL dump."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from dmgen.errors import DmError, pluralize, suggest
from dmgen.formats.inference.chunk import Chunk, FieldPath, SourceType
from dmgen.formats.inference.column_tree import apply_null_setting
from dmgen.formats.inference.typed_table import ChunkJob
from dmgen.formats.names import unique_column_names
from dmgen.formats.request import InputFile, ReadRequest, quote_value
from dmgen.formats.sql_dumps.clauses import ColumnDefinition, parse_action, parse_bracketed_list
from dmgen.formats.sql_dumps.column_values import (
    Conventions,
    UndecodableError,
    is_bit_field,
    normalize_times,
    source_type,
    to_array,
)
from dmgen.formats.sql_dumps.decoding import stated_encoding
from dmgen.formats.sql_dumps.definitions import TableDefinition, dump_tables, may_conflict
from dmgen.formats.sql_dumps.literals import (
    Keyword,
    NotLiteralError,
    RowValues,
    Value,
    parse_copy_row,
    parse_value_rows,
)
from dmgen.formats.sql_dumps.statements import DumpStatement, split_statements, unquote_identifier
from dmgen.plan.types import matching_names

_CELLS_PER_CHUNK = 400_000
_CHARACTERS_PER_CHUNK = 32 << 20
_VALUES = re.compile(r"(?i)\s*(?:OVERRIDING\s+\w+\s+VALUE\s+)?VALUES?\b")


def read_dump(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    """Yield the chunks of the table that the settings name, or of the dump's only table."""
    name, table = _choose_table(source, request)
    rows = _TableRows(source, request, name, table)
    family = table.with_descendants()
    for member in family:
        if member.needs_database:
            raise rows.needs_database_error(member.needs_database)
    if table.filled_through:
        cause = f"{source.display_path} does not say which rows belong to the partition `{name}`."
        raise DmError(cause, hint=f"read `{table.filled_through.name}`, which has them all")
    runs = sorted(((run, member) for member in family for run in member.row_statements), key=lambda each: each[0].start)
    statements = enumerate(split_statements(source, request))
    for run, member in runs:
        for number, statement in statements:
            if number in run:
                yield from rows.add(statement, member)
            if number == run[-1]:
                break
    if not rows.columns:
        raise DmError(f"The table `{name}` in {source.display_path} has no columns.")
    yield rows.flush()
    if rows.computed_count:
        values = pluralize(rows.computed_count, "value")
        notes.append(f"{source.name}: {values} that the database would compute read as empty")


def _choose_table(source: InputFile, request: ReadRequest) -> tuple[str, TableDefinition]:
    """Return the table that the settings name. Its case matters only where two tables differ by nothing else."""
    tables, wanted = dump_tables(source, request), request.settings.table
    if wanted in tables:
        return wanted, tables[wanted]
    names = [name for name in tables if not wanted or name.lower() == wanted.lower()]
    if len(names) == 1:
        return names[0], tables[names[0]]
    if wanted:
        raise DmError(f"{source.display_path} has no table `{wanted}`.", hint=suggest(wanted, tables, "tables"))
    hint = request.setting_hint("table") if names else None
    raise DmError(f"{source.display_path} has {len(names)} tables.", hint=hint)


class _TableRows:
    """Collects the rows of one table from its statements, and rejects those that only a database could apply."""

    def __init__(self, source: InputFile, request: ReadRequest, name: str, table: TableDefinition) -> None:
        self._location = f"{source.display_path}, line"
        self._request = request
        self._name = name
        self._table = table
        self._rows: list[RowValues] = []
        self._lines: list[int] = []
        self._size = 0
        self._row_count = 0
        self._last_auto_increment = 0
        self._conventions = Conventions(encoding=stated_encoding(source, request) or "utf-8")
        self.columns = table.columns
        self.computed_count = 0
        keys = (_positions(key, table.columns) for key in table.keys if table.may_conflict)
        self._keys = [_UniqueKey([at for at in key if at is not None]) for key in keys if key and None not in key]

    def add(self, statement: DumpStatement, target: TableDefinition) -> Iterator[ChunkJob]:
        """Add the rows of an INSERT or a COPY into `target`, which is the table or one of its descendants."""
        action = parse_action(statement)
        listed, position = parse_bracketed_list(statement, action.end if action else 0)
        names = [unquote_identifier(name) for name in listed]
        yield from self._prepare(statement, names if target is self._table or not self._table.columns else [])
        rows = self._parse_rows(statement, position, target)
        if not (first := next(rows, None)):
            return
        self.columns = self.columns or [ColumnDefinition("")] * len(first[1])
        width, order, defaults = self._arrangement(target, names, len(first[1]))
        in_order = order == list(range(width))
        checks_keys = bool(self._keys) and may_conflict(statement)
        has_defaults = statement.copy_rows is None and "default" in statement.text.lower()
        for line, cells in chain([first], rows):
            if len(cells) != width:
                counts = f"{pluralize(len(cells), 'value')} for {pluralize(width, 'column')}"
                raise DmError(f"{self._location} {line} has {counts}.")
            if not in_order:
                cells = [Keyword.DEFAULT if at is None else cells[at] for at in order]
            if has_defaults or not in_order:
                pairs = zip(cells, defaults, strict=True)
                cells = [self._default(column) if cell is Keyword.DEFAULT else cell for cell, column in pairs]
            if self._keys and any(key.repeats(cells, check=checks_keys) for key in self._keys):
                raise self.needs_database_error(statement)
            self._rows.append(cells)
            self._lines.append(line)
            self._row_count += 1
            if len(self._rows) * len(cells) >= _CELLS_PER_CHUNK:
                yield self.flush()

    def flush(self) -> ChunkJob:
        """Return a job for the rows that were collected since the last call."""
        rows, lines = self._rows, self._lines
        self._rows, self._lines, self._size = [], [], 0
        names = unique_column_names(column.name for column in self.columns)
        cells = list(zip(*rows, strict=True)) or [()] * len(names)
        dump, settings, arrays = self._conventions, self._request.settings, {}
        source_types: dict[FieldPath, SourceType] = {}
        for name, column, values in zip(names, self.columns, cells, strict=True):
            declared = next((settings.types[key] for key in matching_names(name, settings.types)), None)
            try:
                arrays[name] = to_array(values, column.type, dump, declared)
            except UndecodableError as error:
                cause = f"{self._location} {lines[error.index]} is not {dump.encoding} text."
                raise DmError(cause, hint=f"save it as UTF-8, or {self._request.setting_hint('encoding')}") from None
            if column.type.startswith(("date", "timestamp")) and declared != "text":
                times = apply_null_setting(arrays[name], settings.null)
                arrays[name] = normalize_times(times, column.type, dump, self._request.timezone)
            source_types[name,] = source_type(column.type, dump)
        return partial(Chunk, arrays, self._location, np.array(lines, np.int64), source_types)

    def needs_database_error(self, statement: DumpStatement, position: int = 0) -> DmError:
        line = statement.line + statement.text.count("\n", 0, position)
        rest = " ".join(statement.text[position : position + 200].split())
        if not rest:
            return DmError(f"{self._location} {line} is cut short.")
        cause = f"{self._location} {line} needs a database to compute the rows of `{self._name}`: {quote_value(rest)}."
        hint = "a dump is read, never run: load it into a database, and dump that again or read it with `database`"
        return DmError(cause, hint=hint)

    def _prepare(self, statement: DumpStatement, names: list[str]) -> Iterator[ChunkJob]:
        """Take on a statement's conventions and new columns. The rows before it become a chunk if those differ."""
        new = [
            ColumnDefinition(name)
            for name, at in zip(names, _positions(names, self.columns), strict=True)
            if at is None
        ]
        dump = self._conventions
        if self._rows and (new or statement.time_zone != dump.time_zone or self._size > _CHARACTERS_PER_CHUNK):
            yield self.flush()
        is_exact = dump.has_exact_decimals or statement.mysql or statement.copy_rows is not None
        self._conventions = Conventions(statement.mysql, is_exact, statement.time_zone, dump.encoding)
        self.columns = [*self.columns, *new]
        self._size += len(statement.copy_rows or statement.text)

    def _arrangement(
        self, target: TableDefinition, names: list[str], count: int
    ) -> tuple[int, list[int | None], list[ColumnDefinition]]:
        """Return how many values a row must have, where each column's value is, and whose default applies to it."""
        own = self.columns if target is self._table or not target.columns else target.columns
        # SQLite leaves out generated columns without listing the others.
        stored = [at for at, column in enumerate(own) if not column.is_generated]
        given = _positions(names, own) if names else stored if count == len(stored) else range(len(own))
        index_in_row = {at: index for index, at in enumerate(given)}
        places = range(len(own)) if own is self.columns else _positions([each.name for each in self.columns], own)
        order = [None if at is None else index_in_row.get(at) for at in places]
        defaults = [column if at is None else own[at] for at, column in zip(places, self.columns, strict=True)]
        return len(given), order, defaults

    def _parse_rows(
        self, statement: DumpStatement, position: int, target: TableDefinition
    ) -> Iterator[tuple[int, RowValues]]:
        if statement.copy_rows is not None:
            if not re.compile(r"(?i)\s*FROM\s+stdin\s*\Z").match(statement.text, position):
                raise self.needs_database_error(statement, position)
            for line, row in enumerate(statement.copy_rows.split("\n")[:-1], statement.line):
                yield line, parse_copy_row(row.removesuffix("\r"))
            return
        if not (found := _VALUES.match(statement.text, position)):
            raise self.needs_database_error(statement, position)
        as_ints = statement.mysql and any(is_bit_field(column.type, mysql=True) for column in target.columns)
        line, counted_to = statement.line, 0
        try:
            for start, cells in parse_value_rows(statement.text, found.end(), statement.mysql, as_ints):
                line, counted_to = line + statement.text.count("\n", counted_to, start), start
                yield line, cells
        except NotLiteralError as error:
            raise self.needs_database_error(statement, error.position) from None

    def _default(self, column: ColumnDefinition) -> Value:
        # Auto-increment values are known only while no row has supplied its own.
        if column.is_auto_increment and self._last_auto_increment == self._row_count:
            self._last_auto_increment += 1
            return str(self._last_auto_increment)
        self.computed_count += column.is_computed
        return column.default


def _positions(names: list[str], columns: list[ColumnDefinition]) -> list[int | None]:
    """Return the index of the column with each name. Case matters only where two columns differ by nothing else."""
    if names == [column.name for column in columns]:
        return [*range(len(names))]
    exact = {column.name: index for index, column in enumerate(columns)}
    folded = {name.lower(): index for name, index in exact.items()}
    return [exact.get(name, folded.get(name.lower())) for name in names]


class _UniqueKey:
    """Detects a row that repeats a key, which a database would have replaced or skipped.

    It stores hashes in an array, at eight bytes a row, until a statement needs to look them up.
    """

    def __init__(self, positions: Sequence[int]) -> None:
        self._positions = positions
        self._pending = array("q")
        self._seen: set[int] = set()

    def repeats(self, cells: RowValues, *, check: bool) -> bool:
        """Record the row's key. With `check`, also return whether an earlier row had it."""
        values = tuple([cells[position] for position in self._positions])
        if None in values:
            return False
        if check:
            self._seen.update(self._pending)
            del self._pending[:]
        self._pending.append(hash(values))
        return check and hash(values) in self._seen
