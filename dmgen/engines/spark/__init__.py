"""The Spark engine. It subclasses the SQL compiler, and overrides only what differs from DuckDB."""
