"""The default engine, which runs plans on an embedded DuckDB."""
