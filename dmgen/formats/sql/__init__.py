"""Tables that SQL describes: SQLite files, dumps and live databases."""
