"""The columns that Spark reads, as the language's types. They are the types that `engines.column_types` gives."""

from __future__ import annotations

import pyarrow as pa
from pyarrow import types

from dmgen.catalog.cluster.frames import backquoted, is_list, spark_type
from dmgen.engines.column_types import convert_column
from dmgen.engines.spark.borrowing import DuckDbUdfs
from dmgen.engines.spark.dialect import SparkDialect, duration_struct, named_struct
from dmgen.errors import DmError

_MICROSECONDS_PER = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "DIV 1000"}


class _NeedsDuckDb(Exception):
    """Spark would not give the value that DuckDB gives."""


def _column_sql(sql: str, name: str, stored: pa.DataType, dialect: SparkDialect, borrowing: DuckDbUdfs) -> str:
    theirs, type_ = convert_column("a0", stored, borrowing.duckdb_dialect)
    if types.is_null(stored):
        return "NULL"
    if spark_type(stored):
        try:
            return _native_column_sql(sql, stored, dialect, 0)
        except _NeedsDuckDb:
            if "[ns" not in str(stored) and "duration" not in str(stored):
                return borrowing.call(theirs, type_, [sql])
    # Only a query that needs the column meets this.
    fault = DmError(f"Spark cannot read the column `{name}`, which is stored as {stored}.", hint="`Drop` it")
    return f"CAST({dialect.raise_error(fault)} AS {dialect.type(type_)})"


def _native_column_sql(sql: str, stored: pa.DataType, dialect: SparkDialect, depth: int) -> str:
    if types.is_null(stored):
        return "CAST(NULL AS BOOLEAN)"
    if types.is_float32(stored) or spark_type(stored) == "BINARY":
        raise _NeedsDuckDb
    if types.is_float64(stored):
        return f"nanvl({sql}, NULL)"
    if types.is_timestamp(stored):
        if stored.unit == "ns":
            count = f"({sql} DIV 1000 + {sql} % 1000 DIV 500)"
            if stored.tz or dialect.zone == "UTC":
                return f"timestamp_micros({count})"
            sql = f"timestampadd(MICROSECOND, {count}, TIMESTAMP_NTZ '1970-01-01')"
        return sql if stored.tz else dialect.from_local_time(sql)
    if types.is_duration(stored):
        return duration_struct(f"({sql} {_MICROSECONDS_PER[stored.unit]})")
    if is_list(stored):
        return f"transform({sql}, item{depth} -> {_native_column_sql(f'item{depth}', stored.value_type, dialect, depth + 1)})"
    if types.is_struct(stored):
        fields = named_struct(
            _native_column_sql(f"{sql}.{backquoted(each.name)}", each.type, dialect, depth) for each in stored
        )
        return f"CASE WHEN {sql} IS NOT NULL THEN {fields} END"
    return sql
