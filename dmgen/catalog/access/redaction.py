"""What a reader says of a table may quote any of its cells, so it is withheld where some of them are."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dmgen.catalog.source import Source, SourceContext, UnavailableError
from dmgen.catalog.table import LoadedTable
from dmgen.errors import DmError
from dmgen.plan.types import Ambiguity

_CAUSES_HINT = "the project's author can run `dmgen tables --causes` to see why"
# The start of the message that `Code.located` writes, in this process or in that of a remote service.
_EXCEPTION = re.compile(r".*? failed with \w+")


@contextmanager
def redact_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except DmError as error:
        if isinstance(error, UnavailableError) or not source.settings.hides_cells:
            raise
        raise DmError(
            f"{source.id} cannot be read, and the cause may quote what its rules hide.", hint=_CAUSES_HINT
        ) from None


@contextmanager
def redact_exception_text(context: SourceContext) -> Iterator[None]:
    """Log the text of a service's exception, which may hold data or a password, and give a viewer only its type."""
    try:
        yield
    except DmError as error:
        if not context.hides_exceptions or not (failure := _EXCEPTION.match(error.message)):
            raise
        print(error, file=sys.stderr)
        raise DmError(f"{failure[0]}.", hint="the server's log has the details") from None


def redact_notes(table: LoadedTable) -> LoadedTable:
    def doubt(name: str, given: Ambiguity) -> Ambiguity:
        if not table.row_rule and not any(f"{name}.".startswith(f"{column}.") for column in table.private):
            return given
        state = "is ambiguous" if given.is_unusable else "is text, because some of its values do not fit the others"
        return Ambiguity(f"Column `{name}` of {table.id} {state}; {_CAUSES_HINT}.", given.is_unusable)

    # Even a line's number tells of rows, whereas a cell is quoted only in backticks.
    notes = [note for note in table.notes if not table.row_rule and not (table.private and "`" in note)]
    if len(notes) < len(table.notes):
        notes.append("a part of the source was left out or changed as it was read (`dmgen tables --causes` says which)")
    return replace(
        table, ambiguities={name: doubt(name, each) for name, each in table.ambiguities.items()}, notes=tuple(notes)
    )
