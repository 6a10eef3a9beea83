"""Builds the SQL text that the SQLite and PostgreSQL readers send to their databases."""

from __future__ import annotations


def add_condition(query: str, condition: str | None) -> str:
    """Wrap a query so that the database returns only the rows that meet the condition, if there is one."""
    # The line end closes a comment at the end of the query.
    return f"SELECT * FROM ({query}\n) AS whole WHERE {condition}" if condition else query


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
