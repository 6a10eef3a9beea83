"""Reads the rows of one table from a SQL dump."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from dmgen.errors import DmError, pluralize, suggest
from dmgen.formats.arrays import normalize_nfc, string_array
from dmgen.formats.inference.chunk import Chunk, FieldPath, SourceType
from dmgen.formats.inference.typed_table import ChunkJob
from dmgen.formats.names import unique_column_names
from dmgen.formats.request import InputFile, ReadRequest, quote_value
from dmgen.formats.sql_dumps.definitions import (
    ColumnDefinition,
    TableAction,
    column_definitions,
    dump_table_names,
    parse_action,
    parse_bracketed_list,
    unique_keys,
)
from dmgen.formats.sql_dumps.literals import NotLiteralError, RowValues, parse_copy_row, parse_value_rows
from dmgen.formats.sql_dumps.statements import DumpStatement, split_statements, unquote_identifier

_CELLS_PER_CHUNK = 400_000
_VALUES = re.compile(r"(?i)\s*(?:OVERRIDING\s+\w+\s+VALUE\s+)?VALUES?\b")
_CHANGES_COLUMNS = re.compile(
    r"(?i)RENAME\b|(?:ADD|DROP)\s+(?!CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|KEY|INDEX|CHECK|FULLTEXT|SPATIAL)"
)
_TEXT_TYPE = re.compile(r"\W?(?:n?(?:var)?char|\w*text|clob|enum|set|uuid|json|xml|inet|\w*blob|bytea|\w*binary)")
_MAY_CONFLICT = re.compile(r"(?i)REPLACE\b|INSERT\s+(?:\w+\s+)?(?:REPLACE|IGNORE)\b")
_BOOLEANS = {"t": "true", "f": "false", "1": "true", "0": "false"}


def read_dump(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    """Yield the chunks of the table that the settings name, or of the dump's only table."""
    name = request.settings.table
    if not name:
        if len(names := dump_table_names(source, request)) != 1:
            hint = request.setting_hint("table") if names else None
            raise DmError(f"{source.display_path} has {len(names)} tables.", hint=hint)
        name = names[0]
    table = _DumpTable(source, name)
    for statement in split_statements(source, request):
        if (action := parse_action(statement)) and action.table.lower() == name.lower():
            yield from table.apply(statement, action)
    if not table.columns:
        hint = suggest(name, dump_table_names(source, request), "tables")
        raise DmError(f"{source.display_path} has no table `{name}`.", hint=hint)
    yield table.flush()
    if table.computed_count:
        values = pluralize(table.computed_count, "value")
        notes.append(f"{source.name}: {values} that the database would compute read as empty")


class _DumpTable:
    """Collects the rows of one table from its statements, and rejects those that only a database could apply."""

    def __init__(self, source: InputFile, name: str) -> None:
        self._location = f"{source.display_path}, line"
        self._name = name
        self._rows: list[RowValues] = []
        self._lines: list[int] = []
        self._row_count = 0
        self._last_auto_increment = 0
        # False for SQLite, which stores a decimal as a float and dumps it with twenty digits of noise.
        self._has_exact_decimals = False
        self._keys: list[_UniqueKey] = []
        self.columns: list[ColumnDefinition] = []
        self.computed_count = 0

    def apply(self, statement: DumpStatement, action: TableAction) -> Iterator[ChunkJob]:
        if action.verb in ("insert", "copy"):
            yield from self._add_rows(statement, action)
        elif action.verb == "alter":
            if _CHANGES_COLUMNS.match(statement.text, action.end):
                raise self._needs_database_error(statement)
        elif self._row_count and not re.match(r"(?i)CREATE\s+TABLE\s+IF", statement.text):
            raise self._needs_database_error(statement)
        elif action.verb == "create" and not self._row_count:
            self.columns = column_definitions(statement, action.end)
            positions = {column.name.lower(): position for position, column in enumerate(self.columns)}
            keys = (key for key in unique_keys(statement, action.end) if key and positions.keys() >= set(key))
            self._keys = [_UniqueKey([positions[name] for name in key]) for key in keys]

    def flush(self) -> ChunkJob:
        """Return a job for the rows that were collected since the last call."""
        names = unique_column_names(column.name for column in self.columns)
        cells = list(zip(*self._rows, strict=True)) or [()] * len(names)
        source_types: dict[FieldPath, SourceType] = {}
        for index, column in enumerate(self.columns):
            is_exact = self._has_exact_decimals and column.type.startswith(("numeric", "dec"))
            is_text = _TEXT_TYPE.match(column.type)
            source_types[names[index],] = "string" if is_text else "exact" if is_exact else "number"
            if column.type.startswith("bool"):
                cells[index] = tuple(cell and _BOOLEANS.get(cell, cell) for cell in cells[index])
        lines, self._rows, self._lines = np.array(self._lines, np.int64), [], []
        columns = {name: normalize_nfc(string_array(values)) for name, values in zip(names, cells, strict=True)}
        return partial(Chunk, columns, self._location, lines, source_types)

    def _add_rows(self, statement: DumpStatement, action: TableAction) -> Iterator[ChunkJob]:
        self._has_exact_decimals |= statement.mysql or statement.copy_rows is not None
        listed, position = parse_bracketed_list(statement, action.end)
        names = [unquote_identifier(name) for name in listed]
        known = {column.name.lower() for column in self.columns}
        if new := [ColumnDefinition(name) for name in names if name.lower() not in known]:
            if self._rows:
                yield self.flush()
            self.columns = [*self.columns, *new]
        positions = {name.lower(): index for index, name in enumerate(names)}
        order = [positions.get(column.name.lower()) for column in self.columns]
        in_order = not names or order == list(range(len(order)))
        may_conflict = bool(_MAY_CONFLICT.match(statement.text))
        for line, cells in self._parse_rows(statement, position):
            self.columns = self.columns or [ColumnDefinition("")] * len(cells)
            if len(cells) != (width := len(names or self.columns)):
                counts = f"{pluralize(len(cells), 'value')} for {pluralize(width, 'column')}"
                raise DmError(f"{self._location} {line} has {counts}.")
            self._rows.append(cells if in_order else self._reorder(cells, order))
            if any(key.repeats(self._rows[-1], check=may_conflict) for key in self._keys):
                raise self._needs_database_error(statement)
            self._lines.append(line)
            self._row_count += 1
            if len(self._rows) * len(self.columns) >= _CELLS_PER_CHUNK:
                yield self.flush()

    def _parse_rows(self, statement: DumpStatement, position: int) -> Iterator[tuple[int, RowValues]]:
        if statement.copy_rows is not None:
            if not re.compile(r"(?i)\s*FROM\s+stdin\s*\Z").match(statement.text, position):
                raise self._needs_database_error(statement, position)
            for line, row in enumerate(statement.copy_rows.split("\n")[:-1], statement.line):
                yield line, parse_copy_row(row.removesuffix("\r"))
            return
        if not (found := _VALUES.match(statement.text, position)):
            raise self._needs_database_error(statement, position)
        line, counted_to = statement.line, 0
        try:
            for start, cells in parse_value_rows(statement.text, found.end(), statement.mysql):
                line, counted_to = line + statement.text.count("\n", counted_to, start), start
                yield line, cells
        except NotLiteralError as error:
            raise self._needs_database_error(statement, error.position) from None

    def _reorder(self, cells: RowValues, order: list[int | None]) -> RowValues:
        """Put a row's values in the table's column order, with defaults for the missing ones."""
        return [self._default(each) if at is None else cells[at] for at, each in zip(order, self.columns, strict=True)]

    def _default(self, column: ColumnDefinition) -> str | None:
        # Auto-increment values are known only while no row has supplied its own.
        if column.is_auto_increment and self._last_auto_increment == self._row_count:
            self._last_auto_increment += 1
            return str(self._last_auto_increment)
        self.computed_count += column.is_computed
        return column.default

    def _needs_database_error(self, statement: DumpStatement, position: int = 0) -> DmError:
        line = statement.line + statement.text.count("\n", 0, position)
        rest = " ".join(statement.text[position : position + 200].split())
        if not rest:
            return DmError(f"{self._location} {line} is cut short.")
        cause = f"{self._location} {line} needs a database to compute the rows of `{self._name}`: {quote_value(rest)}."
        hint = "a dump is read, never run: load it into a database, and dump that again or read it with `database`"
        return DmError(cause, hint=hint)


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
