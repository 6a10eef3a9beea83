"""Fetches a query's result, or the selected part of a table, through a connection."""

from __future__ import annotations

import calendar
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

from dmgen.catalog.databases.driver import Connection
from dmgen.catalog.selection import EVERYTHING, RowExtent, Selection
from dmgen.formats.database_rows import empty_batch, is_retyped, source_type_of, store_database_rows
from dmgen.formats.names import unique_column_names
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import ReadRequest
from dmgen.language.syntax.literals import parse_literal
from dmgen.plan.types import Duration, matching_names
from dmgen.settings.service import DefaultRange, ReadSettings, TableSettings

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
    conditions = [_from_cursor(connection, *since)] if since else []
    if settings.sql:
        # The line end closes a comment at the end of the query.
        query = settings.sql.strip().rstrip(";")
        query = f"SELECT * FROM ({query}\n) whole WHERE {conditions[0]}" if conditions else query
    else:
        table = _Table(connection, settings.table or "")
        query = table.query(table.columns, conditions)
    with closing(connection.batches(query)) as batches:
        return FetchedTable(store_database_rows(batches, request))


def fetch_selection(
    connection: Connection, settings: TableSettings, request: ReadRequest, selection: Selection, now: datetime
) -> FetchedTable:
    """Fetch at least the selected part of a table."""
    table = _Table(connection, settings.table or "")
    if selection.rows == RowExtent.NONE:
        return _describe(table, request)
    range_column = settings.default_range and next(
        iter(matching_names(settings.default_range.column, table.columns)), None
    )
    names = [
        name
        for name, field in table.columns.items()
        if selection.columns is None or name in selection.columns or name == range_column or _is_open(field, settings)
    ]
    # Even a count of rows needs one column.
    names = names or [min(table.columns, key=lambda name: not pa.types.is_primitive(table.columns[name].type))]
    conditions, boundary = list[str](), list[pa.RecordBatch]()
    # A row rule gives each viewer another newest row, and so another range.
    if selection.rows == RowExtent.DEFAULT_RANGE and range_column and settings.default_range and settings.rows is None:
        conditions, boundary = _default_range(table, range_column, names, settings.default_range, request, now)
    with closing(connection.batches(table.query(names, conditions))) as batches:
        named = (batch.rename_columns(names) if batch.schema.names != names else batch for batch in batches)
        parsed = store_database_rows(chain(named, boundary), request)
    rows = RowExtent.DEFAULT_RANGE if conditions else RowExtent.ALL
    if len(names) == len(table.columns):
        return FetchedTable(parsed, Selection(rows, None))
    fetched = dict(zip(names, parsed.schema, strict=True))
    described = _describe(table, request).parsed.schema
    all_columns = pa.schema(fetched.get(each.name, each) for each in described)
    # The selection may name a column that has since been dropped, and must not be fetched again for that.
    return FetchedTable(parsed, Selection.of(rows, (*names, *(selection.columns or ()))), all_columns)


class _Table:
    """A table's name in SQL and its columns, which are keyed by their names in programs."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self.sql = connection.table_sql(name)
        self.schema = connection.describe(self.sql)
        self.columns: Mapping[str, pa.Field] = dict(
            zip(unique_column_names(self.schema.names), self.schema, strict=True)
        )

    def query(self, names: Iterable[str], conditions: list[str]) -> str:
        """Return the query for these columns, sorted by the primary key so that the row order is repeatable."""
        connection = self.connection
        listed = ", ".join(connection.column_sql(self.columns[name]) for name in names)
        where = f" WHERE {conditions[0]}" if conditions else ""
        key = connection.primary_key(self.sql)
        order = (
            f" ORDER BY {', '.join(map(connection.quote, key))}" if key and set(key) <= set(self.schema.names) else ""
        )
        return f"SELECT {listed} FROM {self.sql}{where}{order}"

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


def _is_open(field: pa.Field, settings: ReadSettings) -> bool:
    """Return whether only a column's values show its kind, which a program may depend on without naming it."""
    return field.type == pa.null() or is_retyped(field, settings)


def _from_cursor(connection: Connection, column: str, start: int | date) -> str:
    name = connection.quote(column)
    return (
        f"{name} IS NULL OR {connection.on_or_after(name, start) if isinstance(start, date) else f'{name} >= {start}'}"
    )


def _default_range(
    table: _Table, column: str, names: list[str], range_: DefaultRange, request: ReadRequest, now: datetime
) -> tuple[list[str], list[pa.RecordBatch]]:
    """Return a condition that keeps the default range and all later rows, and a row that stands for the earlier ones.

    That row has only the newest of their dates, from which `Table` knows that a program's dates reach outside the
    range. `Table` applies the exact range, so the condition may keep up to a few days more.
    """
    field, zone = table.columns[column], ZoneInfo(request.timezone)
    if not (pa.types.is_date(field.type) or pa.types.is_timestamp(field.type)):
        return [], []
    column_sql, today = table.connection.quote(field.name), now.astimezone(zone).date()
    # The first day is after now in every time zone, and the second is before it.
    for limit in (today + timedelta(days=2), today - timedelta(days=1)):
        [newest] = table.newest_before(column_sql, limit).to_pylist()
        if not isinstance(newest, date):
            return [], []
        local = _local_time(newest, zone)
        if local <= now:
            break
    with suppress(OverflowError, ValueError):
        cutoff = _earlier_by(local, parse_literal(range_.last).value)
        if isinstance(newest, datetime):
            cutoff = (cutoff.astimezone(UTC) - _LATEST_MIDNIGHT if newest.tzinfo else cutoff) - _CLOCK_CHANGE
        hidden = table.newest_before(column_sql, cutoff.date())
        row = pa.RecordBatch.from_arrays([hidden if name == column else pa.nulls(1) for name in names], names)
        return [table.connection.on_or_after(column_sql, cutoff.date())], [] if hidden.null_count else [row]
    return [], []


def _local_time(value: date, zone: ZoneInfo) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _earlier_by(moment: datetime, length: Duration) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 - length.months, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year, month + 1, day) - timedelta(length.days, 0, length.microseconds)
