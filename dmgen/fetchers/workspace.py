"""A DuckDB connection that runs SQL over Arrow tables, with the language's types and value formatting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.cache.store import spill_folder
from dmgen.catalog.source import SourceContext
from dmgen.engines.duckdb.connections import connect
from dmgen.engines.duckdb.errors import translate_duckdb_errors
from dmgen.engines.sql.column_types import convert_column
from dmgen.engines.sql.dialect import SqlDialect, field_names, nullable_struct
from dmgen.engines.sql.formatting import to_text_sql
from dmgen.plan.types import NULL, TEXT, Field, Type, common_type, list_of


class SqlColumn(NamedTuple):
    sql: str
    type: Type

    @property
    def text(self) -> str:
        """SQL for the value as a string. Decimals lose their trailing zeros, which depend on the rest of the column."""
        string = to_text_sql(self.sql, self.type)
        return f"rtrim(rtrim({string}, '0'), '.')" if self.type.kind == "decimal" and self.type.scale else string


@dataclass(frozen=True)
class SqlView:
    """An Arrow table as a SQL view. SQL refers to its columns by position, because DuckDB ignores case in names."""

    name: str
    columns: dict[str, SqlColumn]

    def __getitem__(self, name: str) -> str:
        return self.columns[name].sql

    @property
    def fields(self) -> list[Field]:
        return [Field(name, column.type) for name, column in self.columns.items()]


class Workspace:
    """Makes Arrow tables available to SQL as views, and returns the results of queries as Arrow tables."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, zone: str) -> None:
        self._connection = connection
        self._dialect = SqlDialect(zone)
        self._count = 0

    def view(self, table: pa.Table) -> SqlView:
        self._count += 1
        name, aliases = f"t{self._count}", [f"c{index}" for index in range(table.num_columns)]
        arrays = [pa.nulls(len(each)) if each.null_count == len(each) > 0 else each for each in table.columns]
        self._connection.register(f"{name}_stored", _ArrowStream(pa.Table.from_arrays(arrays, names=aliases)))
        selected, columns = [], {}
        for column_name, alias, array in zip(table.column_names, aliases, arrays, strict=True):
            sql, type_ = convert_column(alias, array.type, self._dialect)
            selected.append(f"{sql} AS {alias}")
            columns[column_name] = SqlColumn(f"{name}.{alias}", _without_guessed_types(type_, array))
        self._connection.execute(f"CREATE VIEW {name} AS SELECT {', '.join(selected)} FROM {name}_stored")
        return SqlView(name, columns)

    def select(self, columns: dict[str, str], rest: str) -> pa.Table:
        """Run `SELECT columns rest`. Timestamps are returned in UTC, so that they survive a change of time zone."""
        selected = ", ".join(f"{sql} AS o{index}" for index, sql in enumerate(columns.values()))
        table = self._connection.sql(f"SELECT {selected} {rest}").to_arrow_table()
        utc = pa.timestamp("us", "UTC")
        arrays = [each.cast(utc) if pa.types.is_timestamp(each.type) else each for each in table.columns]
        return pa.Table.from_arrays(arrays, names=list(columns))

    def cast(self, column: SqlColumn | None, type_: Type, depth: int = 0) -> str:
        """Return SQL that casts a column to a type from `shared_type`. A missing column is null."""
        if column and column.type == type_:
            return column.sql
        if not column or column.type == NULL:
            return self._dialect.literal(None, type_)
        if type_.item and column.type.item:
            item = self.cast(SqlColumn(f"each{depth}", column.type.item), type_.item, depth + 1)
            return f"list_transform({column.sql}, lambda each{depth}: {item})"
        if type_.kind == "row":
            names = field_names(column.type)
            old = {name: SqlColumn(f"({column.sql}).{names[name]}", inner) for name, inner in column.type.fields}
            values = (self.cast(old.get(name), inner, depth) for name, inner in type_.fields)
            return nullable_struct(column.sql, field_names(type_).values(), values)
        return column.text if type_ == TEXT else f"CAST({column.sql} AS {self._dialect.type(type_)})"


@contextmanager
def open_workspace(context: SourceContext) -> Iterator[Workspace]:
    config = {"temp_directory": spill_folder(context.store.directory)}
    with translate_duckdb_errors(), connect(context.timezone, config) as connection:
        yield Workspace(connection, context.timezone)


def order_by_key(key: str) -> str:
    """Return the ORDER BY clause for entity keys: whole numbers first, by value, and then the other strings."""
    return f"ORDER BY TRY_CAST({key} AS BIGINT) NULLS LAST, {key}"


def shared_type(columns: Sequence[SqlColumn | None]) -> Type:
    """Return the type that holds the values of all the columns, which is text if no other type does."""
    return reduce(_unify_types, (column.type for column in columns if column), NULL)


def _without_guessed_types(type_: Type, values: pa.ChunkedArray) -> Type:
    """Use the null type for nested parts without values, so that a guessed type cannot turn real values into text."""
    if type_.item:
        return list_of(_nested_type(type_.item, pc.list_flatten(values)))
    if type_.kind != "row":
        return type_
    parts = zip(type_.fields, values.flatten(), strict=True)
    fields = (Field(name, _nested_type(inner, part)) for (name, inner), part in parts)
    return Type("row", fields=tuple(fields))


def _nested_type(type_: Type, values: pa.ChunkedArray) -> Type:
    return _without_guessed_types(type_, values) if values.null_count < len(values) else NULL


def _unify_types(first: Type, second: Type) -> Type:
    if first.item and second.item:
        return list_of(_unify_types(first.item, second.item))
    if not first.kind == second.kind == "row":
        return common_type(first, second) or TEXT
    one, other = dict(first.fields), dict(second.fields)
    fields = (Field(name, _unify_types(one.get(name, NULL), other.get(name, NULL))) for name in one | other)
    return Type("row", fields=tuple(fields))


class _ArrowStream:
    """Exposes a table only as an Arrow stream. Given the table itself, DuckDB imports pandas, which takes 0.3 s."""

    def __init__(self, table: pa.Table) -> None:
        self.__arrow_c_stream__ = table.__arrow_c_stream__
        self.__arrow_c_schema__ = table.schema.__arrow_c_schema__
