"""The table of the writers of scalar operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.engines.dialect import Dialect
from dmgen.plan.nodes import Apply

Writer = Callable[[Apply, Sequence[str], Dialect], str]
# In a template, {0}, {1} and {2} are the operands, and {time} is the type of times.
WRITERS: dict[str, Writer | str] = {}


def writes(*ops: str, table: dict[str, Writer | str] = WRITERS) -> Callable[[Writer], Writer]:
    def register(writer: Writer) -> Writer:
        table.update(dict.fromkeys(ops, writer))
        return writer

    return register


def written(writer: Writer | str, operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return (
        writer.format(*args, time=dialect.timestamp_type)
        if isinstance(writer, str)
        else writer(operation, args, dialect)
    )
