"""SQL over Arrow tables, with the language's types and its ways of writing values."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from dmgen.catalog.source import Context
from dmgen.engines.column_types import adopt
from dmgen.engines.dialect import Dialect, quoted
from dmgen.engines.faults import translated
from dmgen.engines.text_forms import plain
from dmgen.plan.types import NULL, TEXT, Field, Type, common_type, list_of


class Column(NamedTuple):
    sql: str
    type: Type

    @property
    def text(self) -> str:
        return plain(self.sql, self.type)


@dataclass(frozen=True)
class View:
    """Its columns go by position, as the engine cannot tell `Name` from `name`."""

    name: str
    columns: dict[str, Column]

    def __getitem__(self, name: str) -> str:
        return self.columns[name].sql

    @property
    def fields(self) -> list[Field]:
        return [Field(name, column.type) for name, column in self.columns.items()]


class Workspace:
    def __init__(self, connection: duckdb.DuckDBPyConnection, zone: str) -> None:
        self._connection = connection
        self._dialect = Dialect(zone)
        self._count = 0

    def view(self, table: pa.Table) -> View:
        self._count += 1
        name, places = f"t{self._count}", [f"c{place}" for place in range(table.num_columns)]
        self._connection.register(f"{name}_stored", _Stream(table.rename_columns(places)))
        adopted = [adopt(place, field.type, self._dialect) for place, field in zip(places, table.schema, strict=True)]
        selected = ", ".join(f"{sql} AS {place}" for place, (sql, _) in zip(places, adopted, strict=True))
        self._connection.execute(f"CREATE VIEW {name} AS SELECT {selected} FROM {name}_stored")
        columns = (Column(f"{name}.{place}", type_) for place, (_, type_) in zip(places, adopted, strict=True))
        return View(name, dict(zip(table.column_names, columns, strict=True)))

    def select(self, columns: dict[str, str], rest: str) -> pa.Table:
        """A time has its zone, so that it stays the same instant if the project's zone is changed."""
        selected = ", ".join(f"{sql} AS o{place}" for place, sql in enumerate(columns.values()))
        table = self._connection.sql(f"SELECT {selected} {rest}").to_arrow_table()
        zoned = [
            each.cast(pa.timestamp("us", "UTC")) if pa.types.is_timestamp(each.type) else each for each in table.columns
        ]
        return pa.Table.from_arrays(zoned, names=list(columns))

    def cast(self, column: Column | None, type_: Type) -> str:
        if column and column.type == type_:
            return column.sql
        if not column or column.type == NULL:
            return self._dialect.literal(None, type_)
        return column.text if type_ == TEXT else f"CAST({column.sql} AS {self._dialect.type(type_)})"


@contextmanager
def workspace(context: Context) -> Iterator[Workspace]:
    config: dict[str, Any] = {"temp_directory": str(spill_folder(context)), "autoinstall_known_extensions": False}
    with translated(users_sql=False), duckdb.connect(config=config) as connection:
        connection.execute(f"SET TimeZone = {quoted(context.timezone)}; SET Calendar = 'gregorian'")
        yield Workspace(connection, context.timezone)


def spill_folder(context: Context) -> Path:
    return context.store.directory / f"spill-{os.getpid()}-{os.urandom(4).hex()}"


def in_key_order(key: str) -> str:
    return f"ORDER BY TRY_CAST({key} AS BIGINT) NULLS LAST, {key}"


def shared_type(columns: Sequence[Column | None]) -> Type:
    """The type that holds the values of them all, which is text if no other does."""
    shared = NULL
    for column in filter(None, columns):
        shared = _either(shared, column.type) or TEXT
    return shared


def _either(first: Type, second: Type) -> Type | None:
    if first.item and second.item:
        return list_of(item) if (item := _either(first.item, second.item)) else None
    if not first.kind == second.kind == "row":
        return common_type(first, second)
    one, other = dict(first.fields), dict(second.fields)
    fields = [
        Field(name, type_) for name in one | other if (type_ := _either(one.get(name, NULL), other.get(name, NULL)))
    ]
    # The engine casts a row by the names that both have.
    return Type("row", fields=tuple(fields)) if len(fields) == len(one | other) and one.keys() & other else None


class _Stream:
    """Given the table itself, the engine would import pandas, which takes 0.3 s."""

    def __init__(self, table: pa.Table) -> None:
        self.__arrow_c_stream__ = table.__arrow_c_stream__
        self.__arrow_c_schema__ = table.schema.__arrow_c_schema__
