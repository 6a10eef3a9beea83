"""The embedded engine, which runs plans on DuckDB."""
