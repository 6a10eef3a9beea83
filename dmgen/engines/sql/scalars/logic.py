"""SQL for comparisons, conditionals, lists and nested rows."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.engines.sql.dialect import SqlDialect, field_names
from dmgen.engines.sql.scalars.registry import WRITERS, writer_for
from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import NULL

# In SQL, these may be null where the language gives false.
NULLABLE_PREDICATES = frozenset(["and", "or", "match", "one_of", "lt", "le", "gt", "ge", "in_span", "list_has"])
NULLABLE_PREDICATES |= {"contains", "starts_with", "ends_with", "matches"}

_TEMPLATES = {
    "match": "({0} = {1})",
    "lt": "({0} < {1})",
    "le": "({0} <= {1})",
    "gt": "({0} > {1})",
    "ge": "({0} >= {1})",
    # The two further operands bound the span in every state, so that a site need not publish the rows outside them.
    "in_span": "({0} >= {1} AND {0} < {2})",
    "not": "(NOT coalesce({0}, FALSE))",
    "least": "least({operands})",
    "greatest": "greatest({operands})",
    "list": "[{operands}]",
    "list_has": "(list_position({0}, {1}) > 0)",
    "coalesce": "coalesce({0}, {1})",
    "item": "list_extract({0}, CAST({1} AS BIGINT) + CAST({1} >= 0 AS INTEGER))",
    "sublist": "list_slice({0}, {1} + 1, {2})",
}
WRITERS.update(_TEMPLATES)


def plain_equality(operation: Apply, args: Sequence[str]) -> str | None:
    """Return a plain `=` for a comparison with a constant, if it is one. Parquet scans can skip rows by it."""
    has_constant = any(isinstance(arg, Literal) and arg.value is not None for arg in operation.args)
    return f"({args[0]} = {args[1]})" if operation.op == "eq" and has_constant else None


@writer_for("eq")
def _equal(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if NULL in (arg.type for arg in operation.args):
        return f"({args[0]} IS NULL AND {args[1]} IS NULL)"
    return f"({args[0]} IS NOT DISTINCT FROM {args[1]})"


@writer_for("and", "or")
def _and_or(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    # A single term gets no parentheses: Spark would parse `WHERE (c1)` as a table alias with a column list.
    return f"({f' {operation.op.upper()} '.join(args)})" if len(args) > 1 else args[0]


@writer_for("one_of")
def _one_of(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"({args[0]} IN ({', '.join(args[1:])}))"


@writer_for("case")
def _case(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    branches = " ".join(f"WHEN {when} THEN {then}" for when, then in zip(args[:-1:2], args[1::2], strict=True))
    return f"CASE {branches} ELSE {args[-1]} END"


@writer_for("cast")
def _cast(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    source, target = operation.args[0].type, dialect.type(operation.type)
    if source == NULL:
        return dialect.literal(None, operation.type)
    return args[0] if dialect.type(source) == target else f"CAST({args[0]} AS {target})"


@writer_for("field")
def _field(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"({args[0]}).{field_names(operation.args[0].type)[operation.detail]}"
