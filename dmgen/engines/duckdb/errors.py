"""Translates DuckDB's exceptions to errors in the terms of the dmgen language."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from dmgen.engines.duckdb.user_sql import clean_message
from dmgen.engines.sql.dialect import ERROR_PREFIX
from dmgen.errors import DmError
from dmgen.plan.types import MAX_DIGITS

_REGEX_ERROR = re.compile(
    r"(missing [\])]|unexpected \)|invalid (escape|character class|perl|named|repetition)|no argument for rep"
    r"|bad repetition|trailing \\|pattern too large).*"
)
_DAMAGED_FILE = re.compile(
    r"Parquet (file|metadata)|(Failed to read|enough bytes from|Corrupted) file|TProtocolException|Out of buffer"
    r"|don't know what type|converted type can only"
)


@contextmanager
def translate_duckdb_errors(*, is_user_sql: bool = False) -> Iterator[None]:
    """Raise a DmError for any DuckDB exception in the block. `is_user_sql` says whether it runs a `Sql(...)`."""
    try:
        yield
    except duckdb.Error as error:
        raise _translate(error, is_user_sql) from None
    except RuntimeError as error:
        # This is how DuckDB reports a Ctrl-C.
        if str(error) != "Query interrupted":
            raise
        raise KeyboardInterrupt from None


def out_of_memory() -> DmError:
    hint = "look for a `Join` whose keys repeat on both sides"
    return DmError("This needs more memory than is available.", hint=hint)


def date_out_of_range() -> DmError:
    return DmError("A date or a duration here is out of range.")


def too_many_digits() -> DmError:
    message = f"A number here grows past the limit of {MAX_DIGITS} digits, or is too large for its use."
    return DmError(message, hint="divide by 1 to continue with a float, which is not exact")


def _translate(error: duckdb.Error, is_user_sql: bool) -> DmError:
    message = str(error).partition("\n")[0]
    if ERROR_PREFIX in message:
        return DmError(message.partition(ERROR_PREFIX)[2].partition("'")[0])
    if isinstance(error, duckdb.OutOfMemoryException):
        return out_of_memory()
    if isinstance(error, duckdb.InvalidInputException) and (regex_error := _REGEX_ERROR.search(message)):
        hint = "patterns use RE2 syntax, which has no look-around and no back-references"
        return DmError(f"This pattern cannot be read: {regex_error[0]}", hint=hint)
    if _DAMAGED_FILE.search(message) and not isinstance(error, duckdb.BinderException | duckdb.CatalogException):
        return DmError(f"This reads a Parquet file that is damaged: {clean_message(message)}", hint="export it again")
    if is_user_sql:
        hint = "give a table in braces a name, as in `from {games} as g`"
        lacks_alias = "Referenced table" in message
        return DmError(f"This SQL fails: {clean_message(str(error))}", hint=hint if lacks_alias else None)
    if isinstance(error, duckdb.OutOfRangeException | duckdb.ConversionException):
        if re.search(r"date|time|interval", message, re.IGNORECASE):
            return date_out_of_range()
        return too_many_digits()
    return DmError(f"This could not be computed: {clean_message(message)}")
