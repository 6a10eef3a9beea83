"""The table of the writers of scalar operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.engines.dialect import Dialect, quoted
from dmgen.plan.nodes import Apply

# Starts the message of a fault that SQL raises on the language's behalf.
OWN_ERROR = "dmgen: "

Writer = Callable[[Apply, Sequence[str], Dialect], str]
# In a template, {0}, {1} and {2} are the operands, and {time} is the type of times.
WRITERS: dict[str, Writer | str] = {}


def writes(*ops: str) -> Callable[[Writer], Writer]:
    def register(writer: Writer) -> Writer:
        WRITERS.update(dict.fromkeys(ops, writer))
        return writer

    return register


def unless(refused: str, message: str, sql: str) -> str:
    """The value, or a fault where the condition `refused` holds."""
    # A cast that fails, because the engine moves no filter past its `error` function and allows it in no window.
    fault = f"CAST(CASE WHEN {refused} THEN {quoted(OWN_ERROR + message)} END AS BOOLEAN)"
    return f"CASE WHEN {fault} THEN NULL ELSE {sql} END"
