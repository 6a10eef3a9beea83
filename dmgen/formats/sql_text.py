"""Asking a live database for only some of a query's rows."""

from __future__ import annotations


def add_condition(query: str, condition: str | None) -> str:
    # The line end closes a comment at the end of the query.
    return f"SELECT * FROM ({query}\n) AS whole WHERE {condition}" if condition else query


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
