"""Compiles the steps of a plan whose SQL differs on Spark."""

from __future__ import annotations

from collections.abc import Callable, Container

from dmgen.engines.spark.dialect import SparkDialect
from dmgen.engines.spark.duckdb_udfs import DuckDbUdfs
from dmgen.engines.spark.expressions import SparkExpressionWriter
from dmgen.engines.spark.scalars import native_writer
from dmgen.engines.sql.compiler import ScanSql, SqlCompiler
from dmgen.engines.sql.query_builder import OrderKey, Relation, order_by
from dmgen.plan.exprs import subexpressions
from dmgen.plan.nodes import Apply, Explode, Filter, Scan, Slice, Uses, Values
from dmgen.plan.types import INT, Type

# Spark needs the sum of a LIMIT and its OFFSET to fit 32 bits.
_MAX_ROWS = 2**30 - 1


class SparkCompiler(SqlCompiler):
    """Compiles a plan that has no `Sql` to Spark SQL. `secured` has the tables whose first filter is a row rule."""

    _dialect: SparkDialect

    def __init__(
        self, dialect: SparkDialect, scan_sql: Callable[[Scan], ScanSql], udfs: DuckDbUdfs, secured: Container[str]
    ) -> None:
        super().__init__(dialect, scan_sql, lambda _: ())
        self._udfs = udfs
        self._secured = secured

    def _output_column(self, sql: str, type_: Type) -> str:
        return f"CAST({sql} AS {self._dialect.type(type_)}) AS {self._query.column_name()}"

    def _writer(self, source: Relation) -> SparkExpressionWriter:
        return SparkExpressionWriter(source, self._dialect, self.relation, self._udfs)

    def _scan(self, plan: Scan) -> Relation:
        return self._read(plan, self._table_sql(plan), is_streaming=False)

    def _filter(self, plan: Filter) -> Relation:
        filtered = super()._filter(plan)
        if not (isinstance(plan.input, Scan) and plan.input.table in self._secured):
            return filtered
        operations = (part for part in subexpressions(plan.condition) if isinstance(part, Apply))
        if not plan.condition.uses & Uses.TABLE and all(native_writer(op, self._dialect.zone) for op in operations):
            return filtered
        # Spark would evaluate such a rule last, so an error in the viewer's own condition could reveal a hidden row.
        # It never moves a condition past a nondeterministic one, such as this.
        select = f"SELECT * FROM {filtered.name} WHERE spark_partition_id() >= 0"
        return self._query.define(select, filtered.columns, filtered.order)

    def _values(self, plan: Values) -> Relation:
        rows = []
        for number, row in enumerate(plan.rows or [(None,) * len(plan.fields)]):
            cells = (self._dialect.literal(cell, field.type) for cell, field in zip(row, plan.fields, strict=True))
            rows.append(f"({', '.join([str(number), *cells])})")
        columns = {name: f"col{number}" for number, name in enumerate(plan.refs, 2)}
        order = [OrderKey("col1", INT)] if len(plan.rows) > 1 else []
        tail = f"FROM VALUES {', '.join(rows)} AS written{'' if plan.rows else ' WHERE FALSE'}"
        return self._query.select(columns, order, tail)

    def _slice(self, plan: Slice) -> Relation:
        source = self.relation(plan.input)
        if not plan.per:
            start, stop = (min(end, _MAX_ROWS) for end in (plan.start, plan.stop))
            order = "" if plan.any_rows else order_by(source.order)
            tail = f"{source.name}{order} LIMIT {stop - start}{f' OFFSET {start}' * bool(start)}"
            return self._query.define(f"SELECT * FROM {tail}", source.columns, source.order)
        per, number = list(dict.fromkeys(source.columns[name] for name in plan.per)), self._query.column_name()
        order = order_by(key for key in source.order if key.sql not in per) or " ORDER BY NULL"
        numbered = f"SELECT *, row_number() OVER (PARTITION BY {', '.join(per)}{order}) AS {number} FROM {source.name}"
        select = f"SELECT * FROM ({numbered}) WHERE {number} > {plan.start} AND {number} <= {min(plan.stop, _MAX_ROWS)}"
        return self._query.define(select, source.columns, source.order)

    def _explode(self, plan: Explode) -> Relation:
        source = self.relation(plan.input)
        listed = f"(SELECT *, {self._writer(source).value(plan.items)} AS items FROM {source.name})"
        tail = f"FROM {listed} LATERAL VIEW posexplode(items) exploded AS place, item"
        return self._query.select({**source.columns, plan.name: "item"}, [*source.order, OrderKey("place", INT)], tail)
