"""Compiles plans to SQL (`sql/`), and runs them on DuckDB (`duckdb/`) or Spark (`spark/`)."""
