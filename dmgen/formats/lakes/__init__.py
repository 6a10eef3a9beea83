"""Readers of lake tables: folders of data files with metadata that says which are current, as in Delta and Iceberg."""
