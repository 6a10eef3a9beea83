"""Spark as the engine. The compiler is DuckDB's, and only what Spark's SQL says differently is written here."""
