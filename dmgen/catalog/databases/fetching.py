"""Fetches a query's result, or the selected part of a table, through a connection."""

from __future__ import annotations

import calendar
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import chain
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

from dmgen.catalog.databases.driver import Batches, Connection
from dmgen.catalog.selection import EVERYTHING, RowExtent, Selection
from dmgen.formats.database_rows import empty_batch, is_retyped, source_type_of, store_database_rows
from dmgen.formats.names import unique_column_names
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import ReadRequest
from dmgen.language.syntax.literals import parse_literal
from dmgen.plan.types import Duration, matching_names
from dmgen.settings.service import ReadSettings, TableSettings

# A fetcher's cursor, as a column and a number or a date. Rows before it are not read.
Cursor = tuple[str, int | date]

# The type of a column of numbers that has not been fetched, where only its values would show their places.
_SOME_NUMBER = pa.decimal128(38, 2)
# A change of the clocks moves a cutoff by at most this, and a session's midnight is at most the second after UTC's.
_CLOCK_CHANGE, _LATEST_MIDNIGHT = timedelta(hours=2), timedelta(hours=12)


class FetchedTable(NamedTuple):
    """The rows that were fetched, with the part of the table that they are, and the columns of the whole."""

    parsed: ParsedTable
    selection: Selection = EVERYTHING
    all_columns: pa.Schema | None = None


def fetch_whole(
    connection: Connection, settings: TableSettings, request: ReadRequest, since: Cursor | None
) -> FetchedTable:
    """Fetch every column of a table or a query."""
    condition = since and _from_cursor(connection, *since)
    if settings.sql:
        query = settings.sql.strip().rstrip(";")
        # The line end closes a comment at the end of the query.
        batches = connection.batches(f"SELECT * FROM ({query}\n) whole WHERE {condition}" if condition else query)
    else:
        table = _Table(connection, settings.table or "")
        batches = table.batches(list(table.columns), condition)
    with closing(batches):
        return FetchedTable(store_database_rows(batches, request))


def fetch_selection(
    connection: Connection, settings: TableSettings, request: ReadRequest, selection: Selection, now: datetime
) -> FetchedTable:
    """Fetch at least the selected part of a table."""
    table, range_ = _Table(connection, settings.table or ""), settings.default_range
    if selection.rows == RowExtent.NONE:
        return _describe(table, request)
    range_columns = matching_names(range_.column, table.columns) if range_ else []
    wanted = {*(table.columns if selection.columns is None else selection.columns), *range_columns}
    names = [name for name, field in table.columns.items() if name in wanted or _has_unknown_kind(field, settings)]
    # Even a count of rows needs one column.
    names = names or [min(table.columns, key=lambda name: not pa.types.is_primitive(table.columns[name].type))]
    start = None
    # A row rule gives each viewer another newest row, and so another range.
    if selection.rows == RowExtent.DEFAULT_RANGE and range_ and range_columns and settings.rows is None:
        start = _range_start(table, range_columns[0], range_.last, now.astimezone(ZoneInfo(request.timezone)))
    with closing(table.batches(names, start and start.condition)) as batches:
        parsed = store_database_rows(chain(batches, start.boundary_rows(names) if start else ()), request)
    rows = RowExtent.DEFAULT_RANGE if start else RowExtent.ALL
    if len(names) == len(table.columns):
        return FetchedTable(parsed, Selection(rows, None))
    fetched = dict(zip(names, parsed.schema, strict=True))
    all_columns = pa.schema(fetched.get(each.name, each) for each in _describe(table, request).parsed.schema)
    # The selection may name a column that has since been dropped, and must not be fetched again for that.
    return FetchedTable(parsed, Selection.of(rows, wanted.union(names)), all_columns)


class _RangeStart(NamedTuple):
    """Where the rows of a default range begin. `Table` applies the exact range, so this may be a few days early."""

    column: str
    condition: str
    # The newest date that the condition leaves out, as an array of one value, which may be null.
    newest_hidden: pa.Array

    def boundary_rows(self, names: list[str]) -> list[pa.RecordBatch]:
        """Return a row with only that date, from which `Table` knows that a program's dates reach outside the range."""
        arrays = [self.newest_hidden if name == self.column else pa.nulls(1) for name in names]
        return [] if self.newest_hidden.null_count else [pa.RecordBatch.from_arrays(arrays, names)]


class _Table:
    """A table's name in SQL and its columns, which are keyed by their names in programs."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self.sql = connection.table_sql(name)
        self.schema = connection.describe(self.sql)
        self.columns = dict(zip(unique_column_names(self.schema.names), self.schema, strict=True))

    def batches(self, names: list[str], condition: str | None) -> Batches:
        """Yield these columns, sorted by the primary key so that the row order is repeatable."""
        connection, fields = self.connection, [self.columns[name] for name in names]
        query = f"SELECT {', '.join(map(connection.column_sql, fields))} FROM {self.sql}"
        query += f" WHERE {condition}" if condition else ""
        if (key := connection.primary_key(self.sql)) and set(key) <= set(self.schema.names):
            query += f" ORDER BY {', '.join(map(connection.quote, key))}"
        with closing(connection.batches(query)) as batches:
            for batch in batches:
                received = zip(names, batch.schema, fields, strict=True)
                # `column_sql` may widen a 32-bit float for the transfer, and 19.99 would then be 19.9899997711.
                schema = pa.schema(
                    (field if field.type == pa.float32() else sent).with_name(name) for name, sent, field in received
                )
                yield pa.RecordBatch.from_arrays(batch.columns, schema=schema)

    def newest_before(self, column_sql: str, day: date) -> pa.Array:
        """Return the greatest value of a date column before a day, as an array of one value, which may be null."""
        is_before = f"NOT ({self.connection.on_or_after(column_sql, day)})"
        *_, batch = self.connection.batches(f"SELECT max({column_sql}) FROM {self.sql} WHERE {is_before}")
        return batch.column(0)


def _describe(table: _Table, request: ReadRequest) -> FetchedTable:
    """Return a table without its rows. No column is left untyped, or a program would fold its uses into nulls."""
    stored = store_database_rows([empty_batch(table.schema)], request)
    if pa.null() in stored.schema.types:
        guesses = (_SOME_NUMBER if source_type_of(each) == "exact" else pa.string() for each in table.schema)
        typed = zip(stored.schema, guesses, strict=True)
        schema = pa.schema(field.with_type(guess) if field.type == pa.null() else field for field, guess in typed)
        stored = store_database_rows([empty_batch(schema)], replace(request, settings=ReadSettings()))
    return FetchedTable(stored, Selection(RowExtent.NONE, None))


def _has_unknown_kind(field: pa.Field, settings: ReadSettings) -> bool:
    """Return whether only a column's values show its kind, which a program may depend on without naming it."""
    return field.type == pa.null() or is_retyped(field, settings)


def _from_cursor(connection: Connection, column: str, start: int | date) -> str:
    name = connection.quote(column)
    return (
        f"{name} IS NULL OR {connection.on_or_after(name, start) if isinstance(start, date) else f'{name} >= {start}'}"
    )


def _range_start(table: _Table, column: str, length: str, now: datetime) -> _RangeStart | None:
    """Return the start of a default range, or None if all the rows are needed. `now` is in the project's zone."""
    field = table.columns[column]
    if not (pa.types.is_date(field.type) or pa.types.is_timestamp(field.type)):
        return None
    column_sql = table.connection.quote(field.name)
    # The first day is after now in every time zone, and the second is before it.
    for limit in (now.date() + timedelta(days=2), now.date() - timedelta(days=1)):
        [newest] = table.newest_before(column_sql, limit).to_pylist()
        if not isinstance(newest, date):
            return None
        if (local := _local_time(newest, now.tzinfo)).timestamp() <= now.timestamp():
            break
    try:
        cutoff = _earlier_by(local, parse_literal(length).value)
        if isinstance(newest, datetime):
            cutoff = (cutoff.astimezone(UTC) - _LATEST_MIDNIGHT if newest.tzinfo else cutoff) - _CLOCK_CHANGE
    except (OverflowError, ValueError):
        return None
    condition = table.connection.on_or_after(column_sql, cutoff.date())
    return _RangeStart(column, condition, table.newest_before(column_sql, cutoff.date()))


def _local_time(value: date, zone: tzinfo | None) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _earlier_by(moment: datetime, length: Duration) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 - length.months, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year, month + 1, day) - timedelta(length.days, 0, length.microseconds)
