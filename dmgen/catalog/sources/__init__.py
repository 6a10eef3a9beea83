"""The sources of tables: local files, URLs and fetched entities."""
