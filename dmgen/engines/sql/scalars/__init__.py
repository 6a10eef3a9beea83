"""Writes the SQL of each scalar operation (`Apply`), given the SQL of its operands."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.engines.sql.dialect import SqlDialect
from dmgen.engines.sql.scalars import datetimes, logic, numbers, strings  # noqa: F401 (they register their writers)
from dmgen.engines.sql.scalars.registry import WRITERS, ScalarWriter, apply_writer
from dmgen.plan.nodes import Apply, Literal

_LONG_OPERAND = 1_000


def scalar_sql(
    operation: Apply, args: Sequence[str], dialect: SqlDialect, writer: ScalarWriter | str | None = None
) -> str:
    """Return the SQL of an operation. `writer` overrides DuckDB's writer for another dialect."""
    writer = writer or WRITERS[operation.op]
    sql = apply_writer(writer, operation, args, dialect)
    computed = {n: arg for n, arg in enumerate(args) if not isinstance(operation.args[n], Literal)}
    longest = max(computed.values(), key=len, default="")
    if len(longest) < _LONG_OPERAND or sql.count(longest) <= args.count(longest):
        return sql
    # SQL that repeats an operand would double in size at each level of nesting, so long operands are bound to names.
    named = [f"bound.o{n}" if n in computed else arg for n, arg in enumerate(args)]
    bindings = {f"o{n}": arg for n, arg in computed.items()}
    return dialect.with_bindings(bindings, apply_writer(writer, operation, named, dialect))
