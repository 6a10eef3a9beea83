"""Writes the names and strings in the SQL that readers send to their databases."""

from __future__ import annotations


def duckdb_table_name(schema: str, table: str) -> str:
    """Return the name that a table of a DuckDB file has in settings and IDs."""
    return table if schema == "main" else f"{schema}.{table}"


def quote_identifier(name: str, quote: str = '"') -> str:
    return quote + name.replace(quote, quote * 2) + quote


def quote_string(text: str) -> str:
    """Quote a string in the standard way, in which a backslash is no escape."""
    return quote_identifier(text, "'")
