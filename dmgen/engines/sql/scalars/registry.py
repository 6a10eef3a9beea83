"""The table of the writers of scalar operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.engines.sql.dialect import SqlDialect
from dmgen.plan.nodes import Apply

ScalarWriter = Callable[[Apply, Sequence[str], SqlDialect], str]
# In a template, {0}, {1} and {2} are the operands, and {time} is the type of times.
WRITERS: dict[str, ScalarWriter | str] = {}


def writer_for(*ops: str, table: dict[str, ScalarWriter | str] = WRITERS) -> Callable[[ScalarWriter], ScalarWriter]:
    def register(writer: ScalarWriter) -> ScalarWriter:
        table.update(dict.fromkeys(ops, writer))
        return writer

    return register


def apply_writer(writer: ScalarWriter | str, operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return (
        writer.format(*args, time=dialect.timestamp_type)
        if isinstance(writer, str)
        else writer(operation, args, dialect)
    )
