"""Compiles a plan to one query in DuckDB's SQL. The Spark engine subclasses these classes where its SQL differs."""
