"""The driver for every other database, through the SQLAlchemy dialect that its URL names."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from dmgen.catalog.databases.driver import Batches, Connection, ConnectOptions, TableName, require_only_reads
from dmgen.errors import DmError
from dmgen.formats.database_rows import empty_batch, inferred_field

_BATCH_ROWS = 10_000
# The code of the type TIMESTAMP in MySQL's protocol.
_MYSQL_TIMESTAMP = 7
# The dialects that are built on these know how to refuse writes.
_READ_ONLY_STATEMENTS = {
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "postgresql": "SET TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = true",
}
# Packages whose name is not `sqlalchemy-` and the scheme, and modules that are not named after their package.
_DIALECT_PACKAGES = {
    "awsathena": "pyathena[sqlalchemy]",
    "clickhouse": "clickhouse-sqlalchemy",
    "clickhousedb": "clickhouse-connect",
    "cockroachdb": "sqlalchemy-cockroachdb",
    "databricks": "databricks-sqlalchemy",
    "db2": "ibm-db-sa",
    "hive": "pyhive[hive]",
    "redshift": "sqlalchemy-redshift",
    "teradatasql": "teradatasqlalchemy",
    "trino": "trino[sqlalchemy]",
}
_MODULE_PACKAGES = {"MySQLdb": "mysqlclient", "psycopg2": "psycopg2-binary"}
# In this order, since a bool is an int and a datetime is a date. Other values become text.
_KINDS: tuple[tuple[type | tuple[type, ...], str], ...] = (
    (bool, "bool"),
    ((int, Decimal), "exact"),
    (float, "float"),
    (datetime, "time"),
    (date, "date"),
    (timedelta, "duration"),
    ((bytes, bytearray, memoryview), "binary"),
)
_TYPES = {
    "bool": pa.bool_(),
    "float": pa.float64(),
    "time": pa.timestamp("us"),
    "instant": pa.timestamp("us", "UTC"),
    "date": pa.date32(),
    "duration": pa.duration("us"),
    "binary": pa.binary(),
    "text": pa.string(),
    "unknown": pa.null(),
}


class SqlAlchemyConnection(Connection):
    """A transaction that is never committed. The values arrive as Python objects, which show the columns' types."""

    def __init__(self, address: str, options: ConnectOptions) -> None:
        engine = _create_engine(address)
        self._tables: dict[str, tuple[str | None, str]] = {}
        with ExitStack() as opened:
            opened.callback(engine.dispose)
            self._connection = opened.enter_context(engine.connect())
            self._dialect, self._inspector = engine.dialect, sa.inspect(self._connection)
            self.default_schema = self._inspector.default_schema_name
            self._prepare_session()
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    def cancel(self) -> None:
        driver_connection = self._connection.connection.driver_connection
        for method in ("cancel", "interrupt"):
            if stop := getattr(driver_connection, method, None):
                stop()

    def tables(self) -> list[TableName]:
        names = [*self._inspector.get_table_names(), *self._inspector.get_view_names()]
        return [TableName(self.default_schema or "", name) for name in sorted(set(names))]

    def table_sql(self, name: str) -> str:
        schema, _, table = name.rpartition(".")
        sql = ".".join(map(self.quote, name.split(".")))
        self._tables[sql] = schema or None, table
        return sql

    def describe(self, table_sql: str) -> pa.Schema:
        names, (schema, table) = super().describe(table_sql).names, self._tables[table_sql]
        kinds = {}
        # A column whose type stays unknown is always fetched.
        with suppress(sa.exc.NoSuchTableError, NotImplementedError):
            kinds = {each["name"]: _declared_kind(each["type"]) for each in self._inspector.get_columns(table, schema)}
        return pa.schema(_field(name, kinds.get(name, "unknown")) for name in names)

    def primary_key(self, table_sql: str) -> list[str]:
        schema, table = self._tables[table_sql]
        with suppress(sa.exc.NoSuchTableError, NotImplementedError):
            return list(self._inspector.get_pk_constraint(table, schema).get("constrained_columns") or ())
        return []

    def quote(self, name: str) -> str:
        quoted = self._dialect.identifier_preparer.quote(name)
        # SQLAlchemy escapes `%` for a statement that has parameters, and these have none.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def on_or_after(self, column_sql: str, day: date) -> str:
        # Each dialect has its own way to write a date, and some need its type to be stated.
        literal = sa.literal(day).compile(dialect=self._dialect, compile_kwargs={"literal_binds": True})
        return f"{column_sql} >= {literal}"

    def batches(self, query: str) -> Batches:
        require_only_reads(query)
        options = {"stream_results": True, "max_row_buffer": _BATCH_ROWS, "no_parameters": True}
        with self._connection.exec_driver_sql(query, execution_options=options) as result:
            names, in_utc = list(result.keys()), self._utc_positions(result)
            kinds = ["unknown"] * len(names)
            yield empty_batch(pa.schema(map(_field, names, kinds)))
            for rows in result.partitions(_BATCH_ROWS):
                columns = list(zip(*rows, strict=True))
                for position in in_utc:
                    times = columns[position]
                    columns[position] = tuple(t.replace(tzinfo=UTC) if isinstance(t, datetime) else None for t in times)
                kinds = list(map(_kind_of_values, names, columns, kinds))
                schema = pa.schema(map(_field, names, kinds))
                yield pa.RecordBatch.from_arrays(list(map(_array, columns, kinds)), schema=schema)

    def _prepare_session(self) -> None:
        families = (each.__module__.split(".")[:3] for each in type(self._dialect).__mro__)
        family = next((module[2] for module in families if module[:2] == ["sqlalchemy", "dialects"]), "")
        self._has_mysql_timestamps = family == "mysql" and self._try("SET time_zone = '+00:00'")
        if family in _READ_ONLY_STATEMENTS:
            self._try(_READ_ONLY_STATEMENTS[family])

    def _try(self, statement: str) -> bool:
        """Start a new transaction with a statement, which a server that shares only the protocol may reject."""
        self._connection.rollback()
        try:
            self._connection.exec_driver_sql(statement)
        except sa.exc.DBAPIError:
            self._connection.rollback()
            return False
        return True

    def _utc_positions(self, result: sa.CursorResult[Any]) -> list[int]:
        """Return the positions of the columns whose times are in UTC, though their values do not say so."""
        described = result.cursor.description if self._has_mysql_timestamps else ()
        return [position for position, column in enumerate(described) if column[1] == _MYSQL_TIMESTAMP]


def _create_engine(url: str) -> sa.Engine:
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except sa.exc.NoSuchModuleError:
        scheme = url.partition(":")[0].partition("+")[0].lower()
        hint = f"correct the start of the URL, or install the SQLAlchemy dialect for `{scheme}`"
        if scheme in _DIALECT_PACKAGES:
            hint = f'pip install "{_DIALECT_PACKAGES[scheme]}"'
        raise DmError("its driver is not installed", hint=hint) from None
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        raise DmError(
            "its driver is not installed", hint=f"pip install {_MODULE_PACKAGES.get(module, module)}"
        ) from None


def _kind_of_class(class_: type) -> str:
    return next((kind for classes, kind in _KINDS if issubclass(class_, classes)), "text")


def _declared_kind(type_: Any) -> str:
    if isinstance(type_, sa.types.NullType):
        return "unknown"
    with suppress(NotImplementedError):
        return "unknown" if type_.python_type is object else _kind_of_class(type_.python_type)
    return "unknown"


def _kind_of_values(name: str, values: Sequence[object], earlier: str) -> str:
    """Return the kind of a column from a batch of its values, and from its kind in the batches before."""
    kinds = {_kind_of_class(each) for each in set(map(type, values)) - {type(None)}}
    if kinds == {"time"}:
        kinds = {"instant" if each.tzinfo else "time" for each in values if isinstance(each, datetime)}
    if kinds <= {"exact", "float"} and (earlier == "float" or (earlier == "unknown" and "float" in kinds)):
        return "float"
    if earlier == "exact":
        kinds.discard("float")
    if len(kinds := (kinds | {earlier}) - {"unknown"}) > 1:
        raise DmError(f"its column `{name}` mixes values of several types", hint="cast it to one type in `sql`")
    return next(iter(kinds), "unknown")


def _field(name: str, kind: str) -> pa.Field:
    return inferred_field(name, "exact") if kind == "exact" else pa.field(name, _TYPES[kind])


def _array(values: Sequence[Any], kind: str) -> pa.Array:
    if kind in ("exact", "text"):
        return pa.array([each if each is None or type(each) is str else _as_text(each) for each in values], pa.string())
    if kind == "float":
        values = [each if each is None else float(each) for each in values]
    return pa.array(values, _TYPES[kind])


def _as_text(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)
