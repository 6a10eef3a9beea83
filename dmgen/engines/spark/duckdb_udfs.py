"""Runs the operations that would differ on Spark, such as patterns and date formats, in DuckDB on the executors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql.functions import ArrowUDFType, arrow_udf

from dmgen.cache.digests import digest
from dmgen.catalog.spark.cluster import Cluster
from dmgen.catalog.spark.errors import encode_error
from dmgen.engines.spark.dialect import SparkDialect
from dmgen.engines.spark.value_conversion import evaluate_in_duckdb, from_spark, to_spark
from dmgen.engines.sql.dialect import SqlDialect
from dmgen.engines.sql.scalars import scalar_sql
from dmgen.errors import DmError
from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import NULL, Type


class DuckDbUdfs:
    """The user-defined functions (UDFs) that one Spark query needs. Each evaluates one DuckDB expression."""

    def __init__(self, dialect: SparkDialect) -> None:
        self.duckdb_dialect = SqlDialect(dialect.zone)
        self._spark_dialect = dialect
        self._functions: dict[str, tuple[str, str]] = {}

    def apply(self, operation: Apply, args: Sequence[str]) -> str:
        """Return the Spark SQL that calls a UDF for a scalar operation."""
        passed, operands = list[str](), []
        for arg, sql in zip(operation.args, args, strict=True):
            if isinstance(arg, Literal) or arg.type == NULL:
                operands.append(self.duckdb_dialect.literal(arg.value if isinstance(arg, Literal) else None, arg.type))
            else:
                operands.append(from_spark(f"a{len(passed)}", arg.type, self.duckdb_dialect))
                passed.append(f"CAST({sql} AS {self._spark_dialect.type(arg.type)})")
        return self.call(scalar_sql(operation, operands, self.duckdb_dialect), operation.type, passed or ["0"])

    def call(self, sql: str, result: Type, args: Sequence[str]) -> str:
        """Return the Spark SQL that calls a UDF for `sql`, a DuckDB expression whose arguments are a0, a1 and so on."""
        function = (to_spark(f"({sql})", result), self._spark_dialect.type(result))
        self._functions[name := f"duckdb_{digest(function)[:16]}"] = function
        return f"{name}({', '.join(args)})"

    def register(self, cluster: Cluster) -> None:
        for name, (sql, result) in self._functions.items():
            cluster.prepare_python()
            cluster.once(name, partial(_register, cluster.spark, name, sql, result, self._spark_dialect.zone))


def _register(spark: Any, name: str, sql: str, result: str, zone: str) -> None:
    def evaluate(*columns: pa.Array) -> pa.Array:
        try:
            return evaluate_in_duckdb([sql], columns, zone).column(0).combine_chunks()
        except DmError as error:
            # Spark calls a UDF for every row, even in a branch that the row does not take, so no value may be quoted.
            cause = error.message.partition(": ")[0].rstrip(".")
            raise RuntimeError(encode_error(DmError(f"{cause}.", hint=error.hint))) from None

    # Spark would inspect the annotations, which are only strings here.
    evaluate.__annotations__ = {}
    [column] = spark.sql(f"SELECT CAST(NULL AS {result})").schema
    spark.udf.register(name, arrow_udf(evaluate, column.dataType, ArrowUDFType.SCALAR))
