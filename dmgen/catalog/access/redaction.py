"""Redacts errors and notes that could reveal hidden data, since a parser's message may quote any cell."""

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
# The start of the message that `ServiceCode.to_dm_error` writes, here or in a remote service.
_EXCEPTION = re.compile(r".*? failed with \w+")


@contextmanager
def redact_errors(source: Source) -> Iterator[None]:
    """Replace an error with a generic one, if the source has rules that hide rows or columns."""
    try:
        yield
    except DmError as error:
        if isinstance(error, UnavailableError) or not source.settings.hides_cells:
            raise
        message = f"{source.id} cannot be read, and the cause may quote what its rules hide."
        raise DmError(message, hint=_CAUSES_HINT) from None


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
    """Return the table without the notes and the details of ambiguities that may quote hidden cells."""

    def redact(name: str, ambiguity: Ambiguity) -> Ambiguity:
        if not table.row_rule and not any(f"{name}.".startswith(f"{column}.") for column in table.private):
            return ambiguity
        state = "is ambiguous" if ambiguity.is_unusable else "is text, because some of its values do not fit the others"
        return Ambiguity(f"Column `{name}` of {table.id} {state}; {_CAUSES_HINT}.", ambiguity.is_unusable)

    # Under a row rule even a line number reveals something. A private cell can appear only in backticks.
    notes = [note for note in table.notes if not table.row_rule and not (table.private and "`" in note)]
    if len(notes) < len(table.notes):
        notes.append("a part of the source was left out or changed as it was read (`dmgen tables --causes` says which)")
    ambiguities = {name: redact(name, ambiguity) for name, ambiguity in table.ambiguities.items()}
    return replace(table, ambiguities=ambiguities, notes=tuple(notes))
