"""Compiles a plan to one SQL query in the dialect of DuckDB."""
