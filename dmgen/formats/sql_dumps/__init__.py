"""The reader for SQLite, MySQL and PostgreSQL dumps, which are parsed and never executed."""
