"""Writes the names and strings in the SQL that readers send to their databases."""

from __future__ import annotations

# An infinite date or time is read as one of these, which compare the same way and which every engine can hold.
EARLIEST_DATE, LATEST_DATE = "0001-01-01", "9999-12-31"


def table_name(schema: str, table: str) -> str:
    """Return the name that a table of a database file has in settings and IDs."""
    return table if schema == "main" else f"{schema}.{table}"


def quote_identifier(name: str, quote: str = '"') -> str:
    return quote + name.replace(quote, quote * 2) + quote


def quote_string(text: str) -> str:
    """Quote a string in the standard way, in which a backslash is no escape."""
    return quote_identifier(text, "'")


def without_infinity(column: str, *, has_zone: bool) -> str:
    """Return the SQL, for PostgreSQL or DuckDB, that reads an infinite date or time as the last or the first day."""
    # In a zone west of UTC, the start of the first day would fall in the year 0.
    first, last = ("0001-01-02 00:00:00Z", f"{LATEST_DATE} 00:00:00Z") if has_zone else (EARLIEST_DATE, LATEST_DATE)
    return f"CASE {column} WHEN 'infinity' THEN '{last}' WHEN '-infinity' THEN '{first}' ELSE {column} END"
