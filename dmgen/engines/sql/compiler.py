"""Compiles each step of a plan to SQL."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, assert_never

from dmgen.engines.sql.column_types import convert_column
from dmgen.engines.sql.dialect import SqlDialect, distinct_identifiers
from dmgen.engines.sql.expressions import ExpressionWriter
from dmgen.engines.sql.query_builder import OrderKey, QueryBuilder, Relation, order_by
from dmgen.plan import nodes
from dmgen.plan.exprs import all_of, conjuncts
from dmgen.plan.nodes import Apply, Expr, InTable, Literal, Plan, Ref, Uses, Window
from dmgen.plan.passes.windows import with_fewer_windows
from dmgen.plan.steps import where
from dmgen.plan.types import BOOL, INT, NULL, Type

_MAX_ORDER_KEYS = 32
_FILTERS_BEFORE_FENCE = 50
# DuckDB reserves space for this many keys in each group, and there may be millions of groups.
_MAX_PREFILTER_ROWS = 25


class ScanSql(NamedTuple):
    """The SQL that reads a table: the FROM item, the columns converted to the language's types, and the row order."""

    sql: str
    columns: Sequence[str]
    order: Sequence[OrderKey]


def duckdb_scan_sql(
    sql: str, types: Sequence[Any], dialect: SqlDialect, row_numbers: Sequence[str] | None = None
) -> ScanSql:
    """Return the SQL that reads a DuckDB table whose columns have these Arrow types."""
    aliases = [f"s{position}" for position in range(len(types))]
    columns = [convert_column(alias, type_, dialect)[0] for alias, type_ in zip(aliases, types, strict=True)]
    order = [OrderKey(number, INT) for number in row_numbers or ["row_number() OVER ()"]]
    return ScanSql(f"{sql} AS stored({', '.join(aliases)})", columns, order)


class SqlCompiler:
    """Compiles one plan, which must have no parameters, to one query.

    `scan_sql` says how to read a table of the catalog, and `sql_types` returns the Arrow types of a user's query.
    """

    def __init__(
        self,
        dialect: SqlDialect,
        scan_sql: Callable[[nodes.Scan], ScanSql],
        sql_types: Callable[[nodes.RawSql], Sequence[Any]],
    ) -> None:
        self._dialect = dialect
        self._scan_sql = scan_sql
        self._sql_types = sql_types
        self._query = QueryBuilder()
        self._relations: dict[Plan, Relation] = {}
        self._filter_counts = Counter[str]()

    def query(self, plan: Plan, *, ordered: bool = True) -> str:
        """Return the SQL that selects the plan's rows, in their order unless that is not needed."""
        result = self.relation(with_fewer_windows(plan))
        columns = ", ".join(self._output_column(result.columns[name], type_) for name, type_ in plan.fields)
        order = "" if result.is_streaming or not ordered else order_by(result.order)
        return self._query.with_ctes(f"SELECT {columns} FROM {result.name}{order}")

    def schema_query(self, plan: nodes.RawSql) -> str:
        """Return a query that has the columns of a user's query, and no rows."""
        return self._query.with_ctes(f"SELECT * FROM ({self._user_query(plan.parts)}\n) LIMIT 0")

    def relation(self, plan: Plan) -> Relation:
        """Compile a plan. One that is used several times is compiled once."""
        if plan in self._relations:
            return self._relations[plan]
        match node := nodes.concrete(plan):
            case nodes.Scan():
                result = self._scan(node)
            case nodes.Values():
                result = self._values(node)
            case nodes.RequireUnique() | nodes.PublishAll() | nodes.Pivoted():
                # These change no rows. Unique keys are checked by a separate query, which the optimiser cannot drop.
                result = self.relation(node.input)
            case nodes.Filter():
                result = self._filter(node)
            case nodes.Projection():
                result = self._project(node)
            case nodes.Aggregate():
                result = self._aggregate(node)
            case nodes.Sort():
                result = self._sort(node)
            case nodes.Slice():
                result = self._slice(node)
            case nodes.Explode():
                result = self._explode(node)
            case nodes.Join():
                result = self._join(node)
            case nodes.Union():
                result = self._union(node)
            case nodes.RawSql():
                result = self._raw_sql(node)
            case _:
                assert_never(node)
        self._relations[plan] = self._query.collapse_order(result) if len(result.order) > _MAX_ORDER_KEYS else result
        return self._relations[plan]

    def _user_query(self, parts: Iterable[str | Plan | Expr]) -> str:
        """Return the text of `Sql(...)`. Each table in braces becomes a CTE with its real column names, in order."""
        writer = self._writer(Relation("", {}, ()))
        names: dict[Plan, str] = {}
        pieces = []
        for part in parts:
            if isinstance(part, Plan) and part not in names:
                table = self.relation(part)
                visible = distinct_identifiers(table.columns)
                columns = ", ".join(f"{sql} AS {visible[name]}" for name, sql in table.columns.items())
                order = "" if table.is_streaming else order_by(table.order)
                select = f"SELECT {columns} FROM {table.name}{order}"
                names[part] = self._query.define(select, {}, (), is_streaming=True).name
            if isinstance(part, Expr):
                pieces.append(writer.value(part) if part.type.item else f"({writer.value(part)})")
            else:
                pieces.append(part if isinstance(part, str) else f"{names[part]} ")
        return "".join(pieces).rstrip().rstrip(";")

    def _output_column(self, sql: str, type_: Type) -> str:
        return f"CAST({sql} AS {self._dialect.type(type_)})" if type_.kind in ("decimal", "null") else sql

    def _writer(self, source: Relation) -> ExpressionWriter:
        return ExpressionWriter(source, self._dialect, self.relation)

    def _read(self, plan: Plan, scan: ScanSql, *, is_streaming: bool) -> Relation:
        columns = dict(zip(plan.refs, scan.columns, strict=True))
        return self._query.select(columns, scan.order, f"FROM {scan.sql}", is_streaming=is_streaming)

    def _scan(self, plan: nodes.Scan) -> Relation:
        return self._read(plan, self._table_sql(plan), is_streaming=True)

    def _table_sql(self, plan: nodes.Scan) -> ScanSql:
        """Return the SQL that reads a table, with null for each column that it does not store."""
        if not plan.unfetched:
            return self._scan_sql(plan)
        fetched = tuple(field for field in plan.fields if field.name not in plan.unfetched)
        scan = self._scan_sql(nodes.Scan(plan.table, plan.fingerprint, fetched))
        stored = dict(zip((field.name for field in fetched), scan.columns, strict=True))
        return scan._replace(
            columns=[stored.get(name) or self._dialect.literal(None, type_) for name, type_ in plan.fields]
        )

    def _raw_sql(self, plan: nodes.RawSql) -> Relation:
        scan = duckdb_scan_sql(f"({self._user_query(plan.parts)}\n)", self._sql_types(plan), self._dialect)
        return self._read(plan, scan, is_streaming=False)

    def _values(self, plan: nodes.Values) -> Relation:
        cells = list(zip(*plan.rows, strict=True)) or [()] * len(plan.fields)
        lists = map(self._dialect.list_literal, cells, (field.type for field in plan.fields))
        columns = {name: f"unnest({sql})" for name, sql in zip(plan.refs, lists, strict=True)}
        order = [OrderKey(f"unnest(range({len(plan.rows)}))", INT)] if len(plan.rows) > 1 else []
        return self._query.select(columns, order, "")

    def _filter(self, plan: nodes.Filter) -> Relation:
        source = self.relation(plan.input)
        writer = self._writer(source)
        joins = {term: self._as_join(term, writer) for term in conjuncts(plan.condition)}
        condition = writer.condition(all_of(term for term, join in joins.items() if not join))
        self._filter_counts[source.name] += 1
        # DuckDB merges all the filters of a computed table in quadratic time, unless OFFSET 0 fences one off.
        is_fenced = not source.is_streaming and self._filter_counts[source.name] == _FILTERS_BEFORE_FENCE
        rows = f"(SELECT * FROM {source.name} OFFSET 0)" if is_fenced else source.name
        select = f"SELECT * FROM {rows}{''.join(joins.values())} WHERE {condition}"
        # DuckDB may turn a long IN list or a subquery into a join, which does not preserve the order.
        is_streaming = source.is_streaming and not plan.condition.uses & Uses.TABLE and " IN (" not in select
        return self._query.define(select, source.columns, source.order, is_streaming=is_streaming, is_cheap=True)

    def _as_join(self, term: Expr, writer: ExpressionWriter) -> str:
        """Return a join for an `in` test against a table, or else "". The engine can then choose the side to hash."""
        kind, inner = ("ANTI", term.args[0]) if isinstance(term, Apply) and term.op == "not" else ("SEMI", term)
        if not isinstance(inner, InTable) or inner.value.uses != Uses.COLUMNS:
            return ""
        if NULL in (inner.value.type, inner.table.fields[0].type):
            return ""
        table, name = self.relation(inner.table), self._query.column_name()
        [column] = table.columns.values()
        subquery = f"(SELECT {column} AS {name} FROM {table.name})"
        return f" {kind} JOIN {subquery} ON {writer.value(inner.value)} IS NOT DISTINCT FROM {name}"

    def _project(self, plan: nodes.Projection) -> Relation:
        source = self.relation(plan.input)
        if all(isinstance(expr, Ref) for _, expr in plan.columns):
            renamed = {name: source.columns[expr.name] for name, expr in plan.columns if isinstance(expr, Ref)}
            return source._replace(columns=renamed)
        writer = self._writer(source)
        columns = {name: writer.value(expr) for name, expr in plan.columns}
        is_streaming = source.is_streaming and not any(expr.uses & ~Uses.COLUMNS for _, expr in plan.columns)
        is_streaming = is_streaming and not any(" IN (" in sql for sql in columns.values())
        return self._query.select(columns, source.order, f"FROM {source.name}", is_streaming=is_streaming)

    def _aggregate(self, plan: nodes.Aggregate) -> Relation:
        source = self.relation(plan.input)
        writer = self._writer(source)
        keys = {name: writer.value(expr) for name, expr in plan.keys}
        measures = {name: writer.value(measure) for name, measure in plan.measures}
        order = [OrderKey(keys[name], expr.type) for name, expr in plan.keys if expr.type != NULL]
        positions = ", ".join(str(position + 1) for position in range(len(set(keys.values()))))
        group_by = f" GROUP BY {positions}" if keys else ""
        return self._query.select(keys | measures, order, f"FROM {source.name}{group_by}")

    def _sort(self, plan: nodes.Sort) -> Relation:
        if faster := _top_per_group_as_slice(plan):
            return self.relation(faster)
        source = self.relation(plan.input)
        order = [*self._writer(source).sort_keys(plan.keys), *source.order]
        return self._query.select(source.columns, order, f"FROM {source.name}")

    def _slice(self, plan: nodes.Slice) -> Relation:
        source = self.relation(plan.input)
        if not plan.per:
            order = "" if source.is_streaming or plan.any_rows else order_by(source.order)
            tail = f"{source.name}{order} LIMIT {plan.stop - plan.start} OFFSET {plan.start}"
            return self._query.define(f"SELECT * FROM {tail}", source.columns, source.order)
        per = list(dict.fromkeys(source.columns[name] for name in plan.per))
        keys = [key for key in source.order if key.sql not in per]
        rows = source.name
        if len(keys) > 1 and 0 < plan.stop <= _MAX_PREFILTER_ROWS and keys[0].type.kind not in ("list", "row"):
            rows = f"({_candidate_rows(source.name, per, keys[0], plan.stop)})"
        number = f"row_number() OVER (PARTITION BY {', '.join(per)}{order_by(keys)})"
        in_range = f"BETWEEN {plan.start + 1} AND {plan.stop}" if plan.start else f"<= {plan.stop}"
        return self._query.define(f"SELECT * FROM {rows} QUALIFY {number} {in_range}", source.columns, source.order)

    def _explode(self, plan: nodes.Explode) -> Relation:
        source = self.relation(plan.input)
        tail = f"FROM (SELECT *, {self._writer(source).value(plan.items)} AS items FROM {source.name})"
        order = [*source.order, OrderKey("unnest(range(length(items)))", INT)]
        return self._query.select({**source.columns, plan.name: "unnest(items)"}, order, tail)

    def _join(self, plan: nodes.Join) -> Relation:
        left, right = _qualified(self.relation(plan.left), "l"), _qualified(self.relation(plan.right), "r")
        both = {**left.columns, **right.columns}
        condition = self._writer(Relation("", both, ())).condition(plan.condition)
        unmatched_last = [OrderKey("l.present", BOOL)] if plan.kind in ("right", "full") else []
        source = f"(SELECT *, TRUE AS present FROM {left.name})" if unmatched_last else left.name
        tail = f"FROM {source} AS l {plan.kind.upper()} JOIN {right.name} AS r ON {condition}"
        if plan.kind in ("semi", "anti"):
            return self._query.select(left.columns, left.order, tail)
        return self._query.select(both, [*unmatched_last, *left.order, *right.order], tail)

    def _union(self, plan: nodes.Union) -> Relation:
        branches = [self.relation(table) for table in plan.inputs]
        # Branches share an order column wherever their keys agree in position, type and direction.
        orders = [{(n, key.type, key.descending): key.sql for n, key in enumerate(each.order)} for each in branches]
        slots = sorted(dict.fromkeys(slot for order in orders for slot in order), key=lambda slot: slot[0])
        selects = []
        for number, (branch, order) in enumerate(zip(branches, orders, strict=True)):
            order_values = (order.get(slot) or self._dialect.literal(None, slot[1]) for slot in slots)
            values = [str(number), *order_values, *(branch.columns[name] for name in plan.refs)]
            selects.append(f"SELECT {', '.join(f'{sql} AS u{n}' for n, sql in enumerate(values))} FROM {branch.name}")
        keys = [OrderKey("u0", INT), *(OrderKey(f"u{n}", *slot[1:]) for n, slot in enumerate(slots, 1))]
        columns = {name: f"u{n}" for n, name in enumerate(plan.refs, len(keys))}
        return self._query.select(columns, keys, f"FROM ({_union_all(selects)})")


def _union_all(selects: Sequence[str]) -> str:
    """Join the SELECTs in a balanced tree, since the engine limits how deeply a query may nest."""
    if len(selects) <= 8:
        return " UNION ALL ".join(selects)
    middle = len(selects) // 2
    return f"({_union_all(selects[:middle])}) UNION ALL ({_union_all(selects[middle:])})"


def _qualified(relation: Relation, side: str) -> Relation:
    columns = {name: f"{side}.{sql}" for name, sql in relation.columns.items()}
    order = tuple(key._replace(sql=f"{side}.{key.sql}") for key in relation.order)
    return relation._replace(columns=columns, order=order)


def _top_per_group_as_slice(plan: nodes.Sort) -> Plan | None:
    """Recognise the plan of `Top` with `per`, which numbers all the rows, and return a much faster slice."""
    top = plan.input.input if isinstance(plan.input, nodes.PublishAll) else plan.input
    filtered = top.input if isinstance(top, nodes.Projection) else None
    if not (isinstance(filtered, nodes.Filter) and isinstance(numbered := filtered.input, nodes.Projection)):
        return None
    match numbered.columns[-1][1]:
        case Apply("le", (Window("row_number", per=per, order=order), Literal(int(count)))) as condition:
            names = tuple(key.name for key in per if isinstance(key, Ref))
            keys = (*((key, False) for key in per), *order)
            if names and len(names) == len(per) and plan.keys == keys and top == where(numbered.input, condition):
                return nodes.Slice(nodes.Sort(numbered.input, keys), 0, max(count, 0), names)
    return None


def _candidate_rows(table: str, per: Sequence[str], key: OrderKey, count: int) -> str:
    """Select the rows that the first sort key does not rule out. With several keys, DuckDB would sort them all."""
    best, as_good = ("max", ">=") if key.descending else ("min", "<=")
    edges = f"SELECT {', '.join(per)}, {best}({key.sql}, {count})[{count}] AS edge FROM {table} GROUP BY ALL"
    same_group = " AND ".join(f"l.{name} IS NOT DISTINCT FROM r.{name}" for name in per)
    may_qualify = f"edge IS NULL OR l.{key.sql} {as_good} edge"
    return f"SELECT l.* FROM {table} AS l JOIN ({edges}) AS r ON {same_group} WHERE {may_qualify}"
