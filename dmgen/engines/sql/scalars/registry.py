"""The registry that maps each scalar operation to the function or template that writes its SQL."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.engines.sql.dialect import SqlDialect
from dmgen.plan.nodes import Apply

ScalarWriter = Callable[[Apply, Sequence[str], SqlDialect], str]
# In a template, {0}, {1} and {2} are the operands, {operands} lists them all, and {detail} is `Apply.detail`.
WRITERS: dict[str, ScalarWriter | str] = {}


def writer_for(*ops: str, table: dict[str, ScalarWriter | str] = WRITERS) -> Callable[[ScalarWriter], ScalarWriter]:
    """Return a decorator that registers a function as the writer of these operations."""

    def register(writer: ScalarWriter) -> ScalarWriter:
        table.update(dict.fromkeys(ops, writer))
        return writer

    return register


def apply_writer(writer: ScalarWriter | str, operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if isinstance(writer, str):
        return writer.format(*args, operands=", ".join(args), detail=operation.detail)
    return writer(operation, args, dialect)
